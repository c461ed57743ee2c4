//! Open failures, joined to their runs, job, pull request, skips and tickets.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{
        CauseId, FailureState, JobId, LaneId, Os, PullLink, Purpose, RunId, Target, TestId,
        TestName, Time,
    },
    recognize::{TicketFinder, TicketScope},
    store::{
        Db, Result, Window,
        results::outcomes::TestKey,
        skips::hiding::{self, SkipBrief},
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
    pub component: Option<&'a str>,
    pub os: Option<Os>,
    /// `Health` for the failures of tests alone, and `Jobs` for job failures alone.
    pub purpose: Option<Purpose>,
    pub lanes: Option<&'a [LaneId]>,
}

impl<'a> FailureFilter<'a> {
    pub fn of_cause(id: &'a CauseId) -> Self {
        Self { causes: Some(std::slice::from_ref(id)), ..Self::default() }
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
    pub component: Option<String>,
    pub os: Os,
    pub state: FailureState,
    pub cause: CauseId,
    pub message: String,
    pub first_failure: RunLink,
    pub last_failure: RunLink,
    pub last_pass: Option<RunLink>,
    /// Set when reports have shown the test as skipped since; empty where they give no reason.
    pub skipped_because: Option<String>,
    /// The job in which it last failed.
    pub job_id: Option<JobId>,
    pub job_url: Option<String>,
    /// The pull request that brought the commit of the first failure.
    pub pull: Option<PullLink>,
    pub skips: Vec<SkipBrief>,
    pub tickets: Vec<String>,
}

impl OpenFailure {
    /// `Some` for a job failure.
    pub fn failed_job(&self) -> Option<JobId> {
        self.job_id.filter(|_| self.test.component().is_some())
    }
}

struct FailureKey {
    lane_id: i32,
    file_id: i32,
    test_id: i32,
}

/// The failures of each cause that fall in `per_cause`: new ones first, then by name.
pub async fn list(
    db: &mut Db,
    filter: FailureFilter<'_>,
    per_cause: Window,
    finder: &TicketFinder,
) -> Result<Vec<OpenFailure>> {
    if filter.test.is_some() {
        let mut all = after(db, filter, None, i64::MAX, finder).await?;
        all.sort_by_key(|failure| failure.cause);
        return Ok(all);
    }
    listed(db, filter, per_cause, Listing::default(), finder).await
}

#[derive(Clone, Copy, Default)]
pub struct Listing {
    /// Only those that the inbox counts.
    pub only_without_ticket: bool,
    /// The failures of a test stand together, in place of the new ones coming first.
    pub by_test: bool,
}

/// As [`list`], for a filter that names no test.
pub async fn listed(
    db: &mut Db,
    filter: FailureFilter<'_>,
    per_cause: Window,
    listing: Listing,
    finder: &TicketFinder,
) -> Result<Vec<OpenFailure>> {
    let keys = keys_in(db, filter, per_cause, listing).await?;
    get(db, &keys, finder).await
}

async fn keys_in(
    db: &mut Db,
    filter: FailureFilter<'_>,
    per_cause: Window,
    listing: Listing,
) -> Result<Vec<FailureKey>> {
    // Tests that were stored together have their ids in the order of their names.
    sqlx::query_as!(
        FailureKey,
        r#"SELECT lane_id AS "lane_id!", file_id AS "file_id!", test_id AS "test_id!" FROM (
            SELECT o.*, c.cause_id, row_number() OVER (
                PARTITION BY c.cause_id
                ORDER BY $14 OR c.state <> 'new', $14 OR c.state = 'not-run', o.file_id, o.test_id,
                    lane.target, lane.branch, lane.id
            ) AS place
            FROM counted_failures($1, $2, $3, $4, $6, $9, $10, $11, $12) c
            JOIN lane ON lane.id = c.lane_id
            CROSS JOIN LATERAL (
                SELECT lane_id, file_id, test_id FROM open_failure
                WHERE (cause_id, lane_id, state, is_folded) = (c.cause_id, c.lane_id, c.state, c.is_folded)
                    AND NOT ($13 AND EXISTS (SELECT FROM tickets_of(lane_id, test_id, own_cause_id)))
                ORDER BY file_id, test_id LIMIT $8
            ) o
            WHERE ($5::text IS NULL OR c.state = $5) AND NOT ($13 AND lane.target = 'cuda' AND $3 IS NULL)
        ) ranked
        WHERE place > $7 AND place <= $8 ORDER BY cause_id, place"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.causes as Option<&[CauseId]>,
        per_cause.offset,
        per_cause.offset.saturating_add(per_cause.limit),
        filter.component,
        filter.os as Option<Os>,
        filter.purpose as Option<Purpose>,
        filter.lanes as Option<&[LaneId]>,
        listing.only_without_ticket,
        listing.by_test,
    )
    .fetch_all(db)
    .await
}

/// In the order of their tests' and lanes' ids, from after such a pair.
pub async fn after(
    db: &mut Db,
    filter: FailureFilter<'_>,
    last: Option<(TestId, LaneId)>,
    limit: i64,
    finder: &TicketFinder,
) -> Result<Vec<OpenFailure>> {
    let (last_test, last_lane) = last.unwrap_or((TestId(0), LaneId(0)));
    let keys = sqlx::query_as!(
        FailureKey,
        r#"SELECT o.lane_id AS "lane_id!", file_id AS "file_id!", test_id AS "test_id!" FROM (
            SELECT DISTINCT lane_id FROM counted_failures($1, $2, $3, $4, $6, $11, $12, $13, $14)
            WHERE $5::text IS NULL OR state = $5
        ) c
        CROSS JOIN LATERAL (
            SELECT lane_id, file_id, test_id FROM open_failure
            WHERE lane_id = c.lane_id AND test_id >= $7 AND (test_id, lane_id) > ($7, $8)
                AND (coalesce($4, $11, $12) IS NOT NULL OR NOT is_folded)
                AND ($10::integer IS NULL OR test_id = $10)
                AND state <> 'gone' AND ($5 IS NULL OR state = $5)
                AND ($6::bigint[] IS NULL OR cause_id = ANY ($6))
            ORDER BY test_id LIMIT $9
        ) o
        ORDER BY test_id, o.lane_id LIMIT $9"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.variant,
        filter.state.map(FailureState::as_str),
        filter.causes as Option<&[CauseId]>,
        last_test.0,
        last_lane.0,
        limit,
        filter.test.map(|test| test.0),
        filter.component,
        filter.os as Option<Os>,
        filter.purpose as Option<Purpose>,
        filter.lanes as Option<&[LaneId]>,
    )
    .fetch_all(&mut *db)
    .await?;
    get(db, &keys, finder).await
}

/// In the order given. As one join of all its tables, the query would take longer to plan than to
/// run.
async fn get(db: &mut Db, keys: &[FailureKey], finder: &TicketFinder) -> Result<Vec<OpenFailure>> {
    if keys.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query!(
        r#"WITH o AS MATERIALIZED (
            SELECT o.*, place, file.path, test.name, lane.repository_id, lane.branch, lane.target,
                lane.variant, lane.os, (SELECT name FROM project WHERE id = lane.project_id) AS project
            FROM unnest($1::integer[], $2::integer[], $3::integer[])
                WITH ORDINALITY wanted (lane_id, file_id, test_id, place)
            JOIN open_failure o USING (lane_id, file_id, test_id)
            JOIN test ON test.id = o.test_id
            JOIN test_file file ON file.id = o.file_id
            JOIN lane ON lane.id = o.lane_id
        )
        SELECT o.lane_id AS "lane_id!", o.file_id AS "file_id!", o.test_id AS "test_id!", o.path, o.name,
            o.state AS "state!: FailureState", o.cause_id AS "cause_id!",
            o.project AS "project!", o.branch, o.target, o.variant, o.os AS "os: Os",
            o.last_seen_run_id <> o.last_failed_run_id AS "skipped!",
            (SELECT text FROM reason WHERE id = o.reason_id) AS reason,
            (SELECT name FROM repository WHERE id = o.repository_id) AS repository,
            (SELECT text FROM message WHERE id = f.message_id) AS "message!",
            job.id AS "job_id?: JobId", job.component AS "component?",
            coalesce(job.url, (SELECT url FROM pipeline WHERE id = last.pipeline_id)) AS job_url,
            ARRAY(SELECT key FROM tickets_of(o.lane_id, o.test_id, o.own_cause_id)) AS "tickets!",
            first.id AS first_id, first.ran_at AS first_at, first.commit_sha AS first_commit,
            last.id AS last_id, last.ran_at AS last_at, last.commit_sha AS last_commit,
            pass.id AS "pass_id?", pass.ran_at AS "pass_at?", pass.commit_sha AS pass_commit,
            pull.repository AS pull_repository, pull.number AS pull_number, pull.url AS pull_url,
            coalesce(pull.title, pull.subject) AS pull_title
        FROM o
        JOIN run first ON first.id = o.first_failed_run_id
        JOIN run last ON last.id = o.last_failed_run_id
        JOIN failure f ON (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id)
            AND f.verdict IS NOT NULL
        LEFT JOIN LATERAL (
            SELECT job.id, component, url FROM report JOIN job ON job.id = job_id
            WHERE report.id = f.report_id OFFSET 0
        ) job ON true
        LEFT JOIN run pass ON pass.id = o.last_passed_run_id
        LEFT JOIN LATERAL (
            SELECT * FROM commit_pull WHERE (repository_id, sha) = (o.repository_id, first.commit_sha)
            OFFSET 0
        ) pull ON true
        ORDER BY o.place"#,
        &Vec::from_iter(keys.iter().map(|key| key.lane_id)),
        &Vec::from_iter(keys.iter().map(|key| key.file_id)),
        &Vec::from_iter(keys.iter().map(|key| key.test_id)),
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let pairs: Vec<_> = rows.iter().map(|row| (LaneId(row.lane_id), TestId(row.test_id))).collect();
    let mut skips = hiding::covering(db, &pairs).await?;
    let failures = rows.into_iter().zip(pairs).map(|(row, (lane, test_id))| {
        let skips = skips.remove(&(lane, test_id)).unwrap_or_default();
        let scope = TicketScope { repository: row.repository.as_deref(), upstream: None };
        // The reason with which it has been skipped since may name one more.
        let mut tickets = finder.tickets(row.reason.as_deref().unwrap_or_default(), scope);
        tickets.extend(row.tickets);
        tickets.sort();
        tickets.dedup();
        OpenFailure {
            test: TestName::new(row.path, row.name),
            test_id,
            key: TestKey::new(row.file_id, row.test_id),
            lane,
            project: row.project,
            repository: row.repository,
            branch: row.branch,
            target: row.target.into(),
            variant: row.variant,
            component: row.component,
            os: row.os,
            job_id: row.job_id,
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
