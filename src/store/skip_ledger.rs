//! Reads skips back, with their tickets and the tests that they cover.

use foldhash::HashMap;
use serde::Serialize;

use super::{Db, Result, Window, outcomes::TestKey, pulls::PullLink};
use crate::model::{LaneId, Mechanism, Mention, MentionOrigin, SkipId, Target, TestId, Time};

#[derive(Debug, Serialize)]
pub struct Skip {
    pub id: SkipId,
    pub project: String,
    /// The repository, or the folder that the list was imported from.
    pub source: String,
    /// `None`: all branches.
    pub branch: Option<String>,
    pub path: String,
    pub line: i32,
    pub url: Option<String>,
    pub mechanism: Mechanism,
    pub pattern: String,
    pub prefix: String,
    pub reason: String,
    /// Empty: all.
    pub targets: Vec<Target>,
    pub added_at: Option<Time>,
    pub added_commit: Option<String>,
    pub pull: Option<PullLink>,
    pub tickets: Vec<String>,
    pub ticket_origins: Vec<Mention>,
    pub findings: Vec<&'static str>,
    pub tests: i64,
    /// How many of its tests failed when they last ran.
    pub failing: i64,
}

#[derive(Clone, Copy, Default)]
pub struct SkipFilter<'a> {
    pub project: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub id: Option<SkipId>,
    pub covering: Option<TestId>,
    /// Part of the pattern, path, comment or a ticket's key.
    pub text: Option<&'a str>,
    pub has_ticket: Option<bool>,
    pub hides_failures: bool,
}

/// The skips in the window, and how many there are in all.
pub async fn list(db: &mut Db, filter: SkipFilter<'_>, window: Window) -> Result<(Vec<Skip>, i64)> {
    let rows = sqlx::query!(
        r#"WITH chosen AS (
               SELECT s.*, project.name AS project, coalesce(r.name, s.folder) AS source, r.web_url, count(*) OVER () AS total
               FROM current_skip s
               JOIN project ON project.id = s.project_id
               LEFT JOIN repository r ON r.id = s.repository_id
               WHERE ($1::text IS NULL OR project.name = $1)
                 AND ($2::text IS NULL OR s.branch = $2 OR s.covers_all_branches)
                 AND ($3::bigint IS NULL OR s.id = $3)
                 AND ($4::integer IS NULL OR s.id IN (SELECT skip_id FROM skip_test WHERE test_id = $4))
                 AND ($5::text IS NULL OR strpos(lower(s.pattern || ' ' || s.path || ' ' || s.reason), lower($5)) > 0
                      OR EXISTS (SELECT FROM skip_ticket t WHERE t.skip_id = s.id AND lower(t.key) = lower($5)))
                 AND ($6::boolean IS NULL OR $6 = EXISTS (SELECT FROM skip_ticket t WHERE t.skip_id = s.id))
                 AND (NOT $7 OR EXISTS (SELECT FROM skip_failure f WHERE f.skip_id = s.id))
               ORDER BY project.name, source, s.branch, s.path, s.line, s.id OFFSET $8 LIMIT $9
           )
           SELECT s.id AS "id!", s.project AS "project!", s.source AS "source!", s.path AS "path!", s.line AS "line!",
                  CASE WHEN NOT s.covers_all_branches THEN s.branch END AS branch,
                  s.web_url || '/blob/' || s.commit_sha || '/' || s.path || '#L' || s.line AS url,
                  s.mechanism AS "mechanism!: Mechanism", s.pattern AS "pattern!", s.prefix, s.reason AS "reason!",
                  s.added_at, s.added_commit, s.total AS "total!",
                  pull.repository AS pull_repository, pull.number AS pull_number, pull.url AS pull_url,
                  coalesce(pull.title, pull.subject) AS pull_title,
                  (SELECT count(*) FROM skip_test WHERE skip_id = s.id) AS "tests!",
                  (SELECT count(DISTINCT test_id) FROM skip_failure WHERE skip_id = s.id) AS "failing!"
           FROM chosen s
           LEFT JOIN commit_pull pull ON (pull.repository_id, pull.sha) = (s.repository_id, s.added_commit)
           ORDER BY s.project, s.source, s.branch, s.path, s.line, s.id"#,
        filter.project,
        filter.branch,
        filter.id.map(|id| id.0),
        filter.covering.map(|id| id.0),
        filter.text,
        filter.has_ticket,
        filter.hides_failures,
        window.offset,
        window.limit,
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let total = rows.first().map_or(0, |row| row.total);
    let mut mentions = tickets(db, &rows.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
    let skips = rows.into_iter().map(|row| {
        let ticket_origins = mentions.remove(&row.id).unwrap_or_default();
        Skip {
            id: row.id.into(),
            project: row.project,
            source: row.source,
            branch: row.branch,
            path: row.path,
            line: row.line,
            url: row.url,
            mechanism: row.mechanism,
            pattern: row.pattern,
            prefix: row.prefix.unwrap_or_default(),
            reason: row.reason,
            targets: Vec::new(),
            added_at: row.added_at,
            added_commit: row.added_commit,
            pull: PullLink::from_columns(
                row.pull_repository,
                row.pull_number,
                row.pull_title,
                row.pull_url,
            ),
            tickets: ticket_origins.iter().map(|mention| mention.key.clone()).collect(),
            findings: if ticket_origins.is_empty() { vec!["untracked"] } else { Vec::new() },
            ticket_origins,
            tests: row.tests,
            failing: row.failing,
        }
    });
    Ok((skips.collect(), total))
}

/// Each key once, with the most direct place where it was found.
async fn tickets(db: &mut Db, skips: &[i64]) -> Result<HashMap<i64, Vec<Mention>>> {
    let rows = sqlx::query!(
        r#"SELECT skip_id AS "skip_id!", key AS "key!", origin AS "origin!: MentionOrigin"
           FROM skip_ticket WHERE skip_id = ANY ($1)"#,
        skips
    );
    let mut by_skip: HashMap<i64, Vec<Mention>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        by_skip.entry(row.skip_id).or_default().push(Mention { key: row.key, origin: row.origin });
    }
    for mentions in by_skip.values_mut() {
        mentions.sort();
        mentions.dedup_by(|later, first| later.key == first.key);
    }
    Ok(by_skip)
}

/// A skip as it stands beside a failure.
#[derive(Clone, Debug, Serialize)]
pub struct SkipBrief {
    pub id: SkipId,
    pub path: String,
    pub line: i32,
    pub pattern: String,
    pub pull: Option<PullLink>,
    pub tickets: Vec<String>,
}

/// The skips that cover each test in its lane.
pub async fn covering(
    db: &mut Db,
    tests: &[(LaneId, TestId)],
) -> Result<HashMap<(LaneId, TestId), Vec<SkipBrief>>> {
    let rows = sqlx::query!(
        r#"SELECT wanted.lane_id AS "lane_id!", wanted.test_id AS "test_id!", s.id AS "id!", s.path AS "path!",
                  s.line AS "line!", s.pattern AS "pattern!", pull.repository AS pull_repository,
                  pull.number AS pull_number, pull.url AS pull_url, coalesce(pull.title, pull.subject) AS pull_title
           FROM unnest($1::integer[], $2::integer[]) wanted (lane_id, test_id)
           JOIN skip_test USING (test_id)
           JOIN skip_lane USING (skip_id, lane_id)
           JOIN current_skip s ON s.id = skip_test.skip_id
           LEFT JOIN commit_pull pull ON (pull.repository_id, pull.sha) = (s.repository_id, s.added_commit)
           ORDER BY s.path, s.line, s.id"#,
        &tests.iter().map(|(lane, _)| lane.0).collect::<Vec<_>>(),
        &tests.iter().map(|(_, test)| test.0).collect::<Vec<_>>(),
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let mentions = tickets(db, &rows.iter().map(|row| row.id).collect::<Vec<_>>()).await?;
    let mut by_test: HashMap<_, Vec<SkipBrief>> = HashMap::default();
    for row in rows {
        by_test.entry((row.lane_id.into(), row.test_id.into())).or_default().push(SkipBrief {
            id: row.id.into(),
            path: row.path,
            line: row.line,
            pattern: row.pattern,
            pull: PullLink::from_columns(
                row.pull_repository,
                row.pull_number,
                row.pull_title,
                row.pull_url,
            ),
            tickets: mentions
                .get(&row.id)
                .into_iter()
                .flatten()
                .map(|mention| mention.key.clone())
                .collect(),
        });
    }
    Ok(by_test)
}

/// The tests that a skip covers, each with the targets on which it failed when it last ran.
pub async fn covered_tests(db: &mut Db, skip: SkipId) -> Result<HashMap<TestKey, Vec<String>>> {
    let rows = sqlx::query!(
        r#"SELECT t.file_id, t.test_id, array_remove(array_agg(DISTINCT lane.target), NULL) AS "targets!"
           FROM skip_test t
           LEFT JOIN skip_failure f USING (skip_id, test_id)
           LEFT JOIN lane ON lane.id = f.lane_id
           WHERE t.skip_id = $1 GROUP BY t.file_id, t.test_id"#,
        skip.0
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (TestKey::new(row.file_id, row.test_id), row.targets))
        .collect())
}

pub struct SkipTotals {
    pub skips: i64,
    pub without_ticket: i64,
    pub hiding_failures: i64,
    pub branches: Vec<String>,
}

pub async fn totals(
    db: &mut Db,
    project: Option<&str>,
    branch: Option<&str>,
) -> Result<SkipTotals> {
    sqlx::query_as!(
        SkipTotals,
        r#"SELECT count(*) FILTER (WHERE chosen) AS "skips!",
                  count(*) FILTER (WHERE chosen AND NOT EXISTS (SELECT FROM skip_ticket WHERE skip_id = s.id)) AS "without_ticket!",
                  count(*) FILTER (WHERE chosen AND EXISTS (SELECT FROM skip_failure WHERE skip_id = s.id)) AS "hiding_failures!",
                  coalesce(array_agg(DISTINCT s.branch) FILTER (WHERE s.branch <> ''), '{}') AS "branches!"
           FROM current_skip s JOIN project ON project.id = s.project_id,
           LATERAL (SELECT $2::text IS NULL OR s.branch = $2 OR s.covers_all_branches AS chosen) branch
           WHERE $1::text IS NULL OR project.name = $1"#,
        project,
        branch,
    )
    .fetch_one(db)
    .await
}
