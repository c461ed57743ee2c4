//! Finds skips, and reads them back with their tickets and findings.

use chrono::NaiveDate;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use crate::{
    model::{
        Finding, Judgement, Mention, MentionOrigin, PullLink, Reading, Scope, SkipEntry, SkipId,
        SkipState, Target, TestId, Time,
    },
    store::{
        Db, Result, Window,
        caches::{Question, memory},
        target_names,
    },
    triage::skip_explanation::Facts,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct Skip {
    pub id: SkipId,
    pub state: SkipState,
    pub project: String,
    /// The repository, or the folder that the list was imported from.
    pub source: String,
    /// `None`: all branches.
    pub branch: Option<String>,
    pub path: String,
    pub line: i32,
    pub url: Option<String>,
    pub mechanism: String,
    pub pattern: String,
    pub prefix: String,
    pub reason: String,
    #[serde(flatten)]
    pub scope: Scope,
    pub reading: Reading,
    pub added_at: Option<Time>,
    pub added_commit: Option<String>,
    pub removed_at: Option<Time>,
    pub pull: Option<PullLink>,
    pub owner: Option<String>,
    pub revisit_on: Option<NaiveDate>,
    pub tickets: Vec<String>,
    pub ticket_origins: Vec<Mention>,
    pub findings: Vec<Finding>,
    pub evidence: Vec<Judgement>,
    pub tests: i32,
    /// How many of its tests failed when they last ran.
    pub failing: i32,
}

impl Skip {
    pub fn place(&self) -> String {
        if self.line == 0 { self.path.clone() } else { format!("{}:{}", self.path, self.line) }
    }

    /// A skip that is known only from reports has its reason for a pattern.
    pub fn has_own_reason(&self) -> bool {
        !self.reason.is_empty() && self.reason != self.pattern
    }

    pub fn has(&self, finding: Finding) -> bool {
        self.findings.contains(&finding)
    }
}

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct SkipFilter<'a> {
    pub project: Option<&'a str>,
    pub branch: Option<&'a str>,
    /// A target, and after it its chips or its family.
    pub targets: Option<&'a [Target]>,
    pub covering: Option<TestId>,
    /// Part of the pattern, path or comment, or a ticket's key.
    pub text: Option<&'a str>,
    /// They cover a test that the text names, and so fit it too.
    pub named_by_text: &'a [SkipId],
    pub ticket: Option<&'a str>,
    pub mechanism: Option<&'a str>,
}

/// Enough of a skip to count and choose it by.
#[derive(Clone)]
pub struct Outline {
    pub id: SkipId,
    pub project: String,
    pub component: Option<String>,
    pub state: SkipState,
    pub branch: String,
    pub mechanism: String,
    pub owner: Option<String>,
    pub revisit_on: Option<NaiveDate>,
    pub added_at: Option<Time>,
    pub removed_at: Option<Time>,
    pub failing: i32,
    pub findings: Vec<Finding>,
    project_rank: i64,
    list_rank: i64,
    line: i32,
}

impl Outline {
    /// Whether it keeps tests from running, as far as is known.
    pub fn hides_tests(&self) -> bool {
        self.state == SkipState::Active
            && !SkipEntry::lets_tests_run(&self.mechanism)
            && self.findings.iter().all(|finding| *finding > Finding::Malformed)
    }

    pub fn is_current(&self) -> bool {
        matches!(self.state, SkipState::Active | SkipState::Pending)
    }
}

#[derive(Hash)]
struct Outlines<'a> {
    filter: SkipFilter<'a>,
}

impl Question for Outlines<'_> {
    type Answer = Vec<Outline>;
}

/// In the order of their places, with removed ones among them.
pub async fn find(db: &mut Db, filter: SkipFilter<'_>) -> Result<Vec<Outline>> {
    let slot = memory::until_write(db, &Outlines { filter }).await?;
    slot.get_or_try_init(|| read_outlines(db, filter)).await.cloned()
}

async fn read_outlines(db: &mut Db, filter: SkipFilter<'_>) -> Result<Vec<Outline>> {
    let mut found = sqlx::query_as!(
        Outline,
        r#"SELECT s.id AS "id!", s.state AS "state!: _", s.branch AS "branch!",
                  s.mechanism AS "mechanism!", s.owner, s.revisit_on, s.added_at, s.removed_at,
                  s.failing AS "failing!", project.name AS project, s.scope->>'component' AS component,
                  all_findings(s.findings, s.revisit_on, t.all_done) AS "findings!: _",
                  list.project_rank AS "project_rank!", list.rank AS "list_rank!", s.line AS "line!"
           FROM known_skip s
           JOIN project ON project.id = s.project_id
           JOIN (
               SELECT l.id, rank() OVER (ORDER BY name) AS project_rank, rank() OVER (
                   ORDER BY name, repository_id, folder, branch, pull_number NULLS FIRST, path
               ) AS rank
               FROM skip_list l
               JOIN skip_source source ON source.id = source_id
               JOIN project ON project.id = project_id
           ) list ON list.id = s.list_id
           LEFT JOIN skip_tracking t ON t.skip_id = s.id
           WHERE s.state <> 'withdrawn' AND ($1::text IS NULL OR project.name = $1)
             AND ($2::text IS NULL OR s.branch = $2 OR s.covers_all_branches)
             AND ($3::text[] IS NULL OR (
                 $3[1] <> 'cuda'
                 AND (s.scope->'targets' = '[]' OR s.scope->'targets' ?| $3)
                 AND NOT s.scope->'except_targets'
                     ?| CASE WHEN $3[1] LIKE '%X' THEN $3[1:1] ELSE $3 END))
             AND ($4::integer IS NULL OR s.id IN (SELECT skip_id FROM skip_test WHERE test_id = $4))
             AND ($5::text IS NULL OR s.id = ANY ($8)
                 OR strpos(lower(s.pattern || ' ' || s.path || ' ' || s.reason), lower($5)) > 0
                 OR s.id IN (SELECT skip_id FROM skip_ticket WHERE lower(key) = lower($5)))
             AND ($6::text IS NULL
                 OR s.id IN (SELECT skip_id FROM skip_ticket WHERE lower(key) = lower($6)))
             AND ($7::text IS NULL OR s.mechanism = $7)"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.covering.map(|id| id.0),
        filter.text,
        filter.ticket,
        filter.mechanism,
        filter.named_by_text as &[SkipId],
    )
    .fetch_all(db)
    .await?;
    // Postgres takes longer to sort by so many columns than to find the rows.
    found.sort_by_key(|skip| {
        (skip.project_rank, skip.line == 0, skip.list_rank, skip.line, skip.id)
    });
    Ok(found)
}

/// The active and pending ones in the window.
pub async fn list(db: &mut Db, filter: SkipFilter<'_>, window: Window) -> Result<Vec<Skip>> {
    let outlines = read_outlines(db, filter).await?;
    let current = outlines.iter().filter(|skip| skip.is_current());
    let ids: Vec<SkipId> = current.map(|skip| skip.id).collect();
    get(db, window.of(&ids)).await
}

/// In the order given.
pub async fn get(db: &mut Db, ids: &[SkipId]) -> Result<Vec<Skip>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query_as!(
        SkipRow,
        r#"SELECT s.id AS "id!", s.state AS "state!: _", project.name AS project,
                  coalesce(r.name, ltrim(s.folder, '/')) AS "source!",
                  s.path AS "path!", s.line AS "line!",
                  CASE WHEN NOT s.covers_all_branches THEN s.branch END AS branch,
                  coalesce(s.url, CASE WHEN s.removed_at IS NULL THEN
                      r.web_url || '/blob/' || s.commit_sha || '/' || s.path || '#L' || s.line
                  END) AS url,
                  s.mechanism AS "mechanism!", s.pattern AS "pattern!", s.prefix,
                  s.reason AS "reason!", s.scope AS "scope!: _", s.reading AS "reading!: _",
                  s.added_at, s.added_commit, s.removed_at, s.owner, s.revisit_on,
                  s.tests AS "tests!", s.failing AS "failing!", s.judgements AS "judgements!: _",
                  all_findings(s.findings, s.revisit_on, t.all_done) AS "findings!: _",
                  pull.repository AS pull_repository, pull.number AS pull_number,
                  pull.url AS pull_url, pull.title AS pull_title
           FROM unnest($1::bigint[]) WITH ORDINALITY wanted (id, place)
           JOIN known_skip s USING (id)
           JOIN project ON project.id = s.project_id
           LEFT JOIN skip_tracking t ON t.skip_id = s.id
           LEFT JOIN repository r ON r.id = s.repository_id
           LEFT JOIN skip_pull pull ON pull.skip_id = s.id AND pull.skip_id = ANY ($1)
           ORDER BY wanted.place"#,
        ids as &[SkipId]
    )
    .fetch_all(&mut *db)
    .await?;
    let mut mentions = tickets(db, ids).await?;
    let skips = rows.into_iter().map(|row| {
        let own_mentions = mentions.remove(&row.id).unwrap_or_default();
        row.into_skip(own_mentions)
    });
    Ok(skips.collect())
}

struct SkipRow {
    id: SkipId,
    state: SkipState,
    project: String,
    source: String,
    branch: Option<String>,
    path: String,
    line: i32,
    url: Option<String>,
    mechanism: String,
    pattern: String,
    prefix: Option<String>,
    reason: String,
    scope: Json<Scope>,
    reading: Json<Reading>,
    added_at: Option<Time>,
    added_commit: Option<String>,
    removed_at: Option<Time>,
    owner: Option<String>,
    revisit_on: Option<NaiveDate>,
    tests: i32,
    failing: i32,
    judgements: Json<Vec<Judgement>>,
    findings: Vec<Finding>,
    pull_repository: Option<String>,
    pull_number: Option<i32>,
    pull_url: Option<String>,
    pull_title: Option<String>,
}

impl SkipRow {
    fn into_skip(self, ticket_origins: Vec<Mention>) -> Skip {
        let tickets: Vec<String> = ticket_origins.iter().map(|one| one.key.clone()).collect();
        let mut findings = if self.removed_at.is_none() { self.findings } else { Vec::new() };
        findings.sort();
        let facts =
            Facts { judgements: &self.judgements, revisit_on: self.revisit_on, tickets: &tickets };
        Skip {
            evidence: findings.iter().map(|&finding| facts.explain(finding)).collect(),
            id: self.id,
            state: self.state,
            project: self.project,
            source: self.source,
            branch: self.branch,
            path: self.path,
            line: self.line,
            url: self.url,
            mechanism: self.mechanism,
            pattern: self.pattern,
            prefix: self.prefix.unwrap_or_default(),
            reason: self.reason,
            scope: self.scope.0,
            reading: self.reading.0,
            added_at: self.added_at,
            added_commit: self.added_commit,
            removed_at: self.removed_at,
            pull: PullLink::from_columns(
                self.pull_repository,
                self.pull_number,
                self.pull_title,
                self.pull_url,
            ),
            owner: self.owner,
            revisit_on: self.revisit_on,
            tickets,
            ticket_origins,
            findings,
            tests: self.tests,
            failing: self.failing,
        }
    }
}

/// Each key once, with the most direct place where it was found.
async fn tickets(db: &mut Db, skips: &[SkipId]) -> Result<HashMap<SkipId, Vec<Mention>>> {
    let rows = sqlx::query!(
        r#"SELECT skip_id, key, origin AS "origin: MentionOrigin"
           FROM skip_ticket WHERE skip_id = ANY ($1)"#,
        skips as &[SkipId]
    );
    let mut by_skip: HashMap<SkipId, Vec<Mention>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        by_skip
            .entry(row.skip_id.into())
            .or_default()
            .push(Mention { key: row.key, origin: row.origin });
    }
    for mentions in by_skip.values_mut() {
        mentions.sort();
        mentions.dedup_by(|later, first| later.key == first.key);
    }
    Ok(by_skip)
}
