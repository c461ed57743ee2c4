//! Open failures, joined to their runs, job, pull request, skips and tickets.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::known_issues;
use crate::{
    model::{CauseId, FailureState, LaneId, PullLink, RunId, Target, TestId, TestName, Time},
    recognize::{TicketFinder, TicketScope},
    store::{
        Db, Result, Window,
        results::outcomes::TestKey,
        skips::ledger::{self, SkipBrief},
        target_names,
    },
};

#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct FailureFilter<'a> {
    pub project: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub targets: Option<&'a [Target]>,
    pub variant: Option<&'a str>,
    pub state: Option<FailureState>,
    pub causes: Option<&'a [CauseId]>,
    pub test: Option<TestId>,
}

impl FailureFilter<'_> {
    fn cause_ids(&self) -> Option<Vec<i64>> {
        self.causes.map(|causes| causes.iter().map(|cause| cause.0).collect())
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunLink {
    pub run: RunId,
    pub at: Time,
    pub commit: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct OpenFailure {
    pub test: TestName,
    pub test_id: TestId,
    #[serde(skip)]
    pub key: TestKey,
    #[serde(skip)]
    pub lane: LaneId,
    pub project: String,
    pub repository: Option<String>,
    pub branch: String,
    pub target: Target,
    pub variant: String,
    pub state: FailureState,
    pub cause: CauseId,
    pub message: String,
    pub first_failure: RunLink,
    pub last_failure: RunLink,
    pub last_pass: Option<RunLink>,
    /// Set when reports have shown the test as skipped since; empty where they give no reason.
    pub skipped_because: Option<String>,
    pub job_url: Option<String>,
    /// The pull request that brought the commit of the first failure.
    pub pull: Option<PullLink>,
    pub skips: Vec<SkipBrief>,
    pub tickets: Vec<String>,
}

/// The failures of each cause that fall in `per_cause`: new ones first, then by name.
pub async fn list(
    db: &mut Db,
    filter: FailureFilter<'_>,
    per_cause: Window,
    finder: &TicketFinder,
) -> Result<Vec<OpenFailure>> {
    if filter.test.is_some() {
        let mut all = after(db, filter, (0, 0), i64::MAX, finder).await?;
        all.sort_by_key(|failure| failure.cause);
        return Ok(all);
    }
    // Tests that were stored together have their ids in the order of their names.
    let keys = sqlx::query!(
        r#"SELECT lane_id AS "lane!", file_id AS "file!", test_id AS "test!" FROM (
            SELECT o.*, c.cause_id, row_number() OVER (
                PARTITION BY c.cause_id ORDER BY c.state <> 'new', c.state = 'not-run', o.file_id, o.test_id, lane.target, lane.branch, lane.id) AS place
            FROM counted_failures($1, $2, $3, $4, $6) c JOIN lane ON lane.id = c.lane_id CROSS JOIN LATERAL (
                SELECT lane_id, file_id, test_id FROM open_failure
                WHERE (cause_id, lane_id, state, is_echo) = (c.cause_id, c.lane_id, c.state, c.is_echo) ORDER BY file_id, test_id LIMIT $8) o
            WHERE $5::text IS NULL OR c.state = $5
        ) ranked WHERE place > $7 AND place <= $8 ORDER BY cause_id, place"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.cause_ids() as Option<Vec<i64>>,
        per_cause.offset,
        per_cause.offset.saturating_add(per_cause.limit),
    );
    let keys: Vec<_> = keys
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| [row.lane, row.file, row.test])
        .collect();
    get(db, &keys, finder).await
}

/// In the order of their tests' and lanes' ids, from after such a pair.
pub async fn after(
    db: &mut Db,
    filter: FailureFilter<'_>,
    last: (i32, i32),
    limit: i64,
    finder: &TicketFinder,
) -> Result<Vec<OpenFailure>> {
    let keys = sqlx::query!(
        r#"SELECT o.lane_id AS "lane!", file_id AS "file!", test_id AS "test!"
        FROM (SELECT DISTINCT lane_id FROM counted_failures($1, $2, $3, $4, $6) WHERE $5::text IS NULL OR state = $5) c CROSS JOIN LATERAL (
            SELECT lane_id, file_id, test_id FROM open_failure
            WHERE lane_id = c.lane_id AND test_id >= $7 AND (test_id, lane_id) > ($7, $8) AND ($4 IS NOT NULL OR NOT is_echo)
                AND ($10::integer IS NULL OR test_id = $10) AND state <> 'gone' AND ($5 IS NULL OR state = $5)
                AND ($6::bigint[] IS NULL OR cause_id = ANY ($6))
            ORDER BY test_id LIMIT $9) o
        ORDER BY test_id, o.lane_id LIMIT $9"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.cause_ids() as Option<Vec<i64>>,
        last.0,
        last.1,
        limit,
        filter.test.map(|test| test.0),
    );
    let keys: Vec<_> = keys
        .fetch_all(&mut *db)
        .await?
        .into_iter()
        .map(|row| [row.lane, row.file, row.test])
        .collect();
    get(db, &keys, finder).await
}

/// By the ids of their lanes, files and tests, in the order given. As one join of all its tables, the
/// query would take longer to plan than to run.
async fn get(db: &mut Db, keys: &[[i32; 3]], finder: &TicketFinder) -> Result<Vec<OpenFailure>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let [lanes, files, tests] =
        [0, 1, 2].map(|index| keys.iter().map(|key| key[index]).collect::<Vec<_>>());
    let rows = sqlx::query!(
        r#"WITH o AS MATERIALIZED (
            SELECT o.*, place, file.path, test.name, lane.repository_id, lane.branch, lane.target, lane.variant,
                (SELECT name FROM project WHERE id = lane.project_id) AS project
            FROM unnest($1::integer[], $2::integer[], $3::integer[]) WITH ORDINALITY wanted (lane_id, file_id, test_id, place)
            JOIN open_failure o USING (lane_id, file_id, test_id) JOIN test ON test.id = o.test_id
            JOIN test_file file ON file.id = o.file_id JOIN lane ON lane.id = o.lane_id
        )
        SELECT o.lane_id AS "lane_id!", o.file_id AS "file_id!", o.test_id AS "test_id!", o.path, o.name, o.state AS "state!: FailureState", o.cause_id AS "cause_id!",
            o.last_seen_run_id <> o.last_failed_run_id AS "skipped!", (SELECT text FROM reason WHERE id = o.reason_id) AS reason,
            o.project AS "project!", (SELECT name FROM repository WHERE id = o.repository_id) AS repository, o.branch, o.target, o.variant,
            (SELECT text FROM message WHERE id = f.message_id) AS "message!",
            coalesce((SELECT url FROM report JOIN job ON job.id = job_id WHERE report.id = f.report_id),
                (SELECT url FROM pipeline WHERE id = last.pipeline_id)) AS job_url,
            first.id AS first_id, first.ran_at AS first_at, first.commit_sha AS first_commit,
            last.id AS last_id, last.ran_at AS last_at, last.commit_sha AS last_commit,
            pass.id AS "pass_id?", pass.ran_at AS "pass_at?", pass.commit_sha AS pass_commit,
            pull.repository AS pull_repository, pull.number AS pull_number, pull.url AS pull_url, coalesce(pull.title, pull.subject) AS pull_title
        FROM o JOIN run first ON first.id = o.first_failed_run_id JOIN run last ON last.id = o.last_failed_run_id
        JOIN failure f ON (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id) AND f.verdict IS NOT NULL
        LEFT JOIN run pass ON pass.id = o.last_passed_run_id
        LEFT JOIN LATERAL (SELECT * FROM commit_pull WHERE (repository_id, sha) = (o.repository_id, first.commit_sha) OFFSET 0) pull ON true
        ORDER BY o.place"#,
        &lanes,
        &files,
        &tests
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let pairs: Vec<_> = rows.iter().map(|row| (LaneId(row.lane_id), TestId(row.test_id))).collect();
    let mut skips = ledger::covering(db, &pairs).await?;
    let mut known = known_issues::tickets_of(db, &pairs).await?;
    let failures = rows.into_iter().zip(pairs).map(|(row, pair)| {
        let skips = skips.remove(&pair).unwrap_or_default();
        let scope = TicketScope { repository: row.repository.as_deref(), upstream: None };
        let mut tickets = finder.tickets(row.reason.as_deref().unwrap_or_default(), scope);
        tickets.extend(skips.iter().flat_map(|skip| skip.tickets.clone()));
        tickets.extend(known.remove(&pair).unwrap_or_default());
        tickets.sort();
        tickets.dedup();
        OpenFailure {
            test: TestName::new(row.path, row.name),
            test_id: pair.1,
            key: TestKey::new(row.file_id, row.test_id),
            lane: pair.0,
            project: row.project,
            repository: row.repository,
            branch: row.branch,
            target: row.target.into(),
            variant: row.variant,
            state: row.state,
            cause: row.cause_id.into(),
            message: row.message,
            first_failure: RunLink {
                run: row.first_id.into(),
                at: row.first_at,
                commit: row.first_commit,
            },
            last_failure: RunLink {
                run: row.last_id.into(),
                at: row.last_at,
                commit: row.last_commit,
            },
            last_pass: (row.pass_id.zip(row.pass_at)).map(|(run, at)| RunLink {
                run: run.into(),
                at,
                commit: row.pass_commit,
            }),
            skipped_because: row.skipped.then(|| row.reason.unwrap_or_default()),
            job_url: row.job_url,
            pull: PullLink::from_columns(
                row.pull_repository,
                row.pull_number,
                row.pull_title,
                row.pull_url,
            ),
            skips,
            tickets,
        }
    });
    Ok(failures.collect())
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct StateCounts {
    pub new: i64,
    pub failing: i64,
    pub not_run: i64,
}

impl StateCounts {
    pub fn total(&self) -> i64 {
        self.new + self.failing + self.not_run
    }

    pub fn of(&self, state: FailureState) -> i64 {
        match state {
            FailureState::New => self.new,
            FailureState::Failing => self.failing,
            FailureState::NotRun => self.not_run,
            FailureState::Gone => 0,
        }
    }
}

impl std::iter::Sum for StateCounts {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            new: a.new + b.new,
            failing: a.failing + b.failing,
            not_run: a.not_run + b.not_run,
        })
    }
}

/// How many open failures each lane has. One that several variants share counts for one of them.
pub async fn counts_by_lane(
    db: &mut Db,
    filter: FailureFilter<'_>,
) -> Result<HashMap<LaneId, StateCounts>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", sum(failures * (state = 'new')::integer) AS "new!",
            sum(failures * (state = 'failing')::integer) AS "failing!", sum(failures * (state = 'not-run')::integer) AS "not_run!"
        FROM counted_failures($1, $2, $3, $4, $5) GROUP BY lane_id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.cause_ids() as Option<Vec<i64>>,
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| {
            (
                row.lane_id.into(),
                StateCounts { new: row.new, failing: row.failing, not_run: row.not_run },
            )
        })
        .collect())
}

#[derive(Serialize, JsonSchema)]
pub struct CauseGroup {
    pub id: CauseId,
    pub title: String,
    pub failures: i64,
    pub since: Time,
    /// How many causes there are in all.
    #[serde(skip)]
    pub of_causes: i64,
}

/// Causes with new failures first, then the newest, then the largest.
pub async fn causes(
    db: &mut Db,
    filter: FailureFilter<'_>,
    window: Window,
) -> Result<Vec<CauseGroup>> {
    sqlx::query_as!(
        CauseGroup,
        r#"SELECT cause.id, cause.title, sum(o.failures) AS "failures!", min(o.since) AS "since!",
                  count(*) OVER () AS "of_causes!"
           FROM counted_failures($1, $2, $3, $4, $6) o JOIN cause ON cause.id = o.cause_id
           WHERE ($5::text IS NULL OR o.state = $5)
           GROUP BY cause.id
           ORDER BY bool_or(o.state = 'new') DESC, min(o.since)::date DESC, sum(o.failures) DESC, cause.title, cause.id
           OFFSET $7 LIMIT $8"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.cause_ids() as Option<Vec<i64>>,
        window.offset,
        window.limit,
    )
    .fetch_all(db)
    .await
}
