//! The tests that fail on a pull request, and how they did on its base branch.

use foldhash::HashMap;

use crate::{
    model::{
        CauseId, FailureKind, JobId, LaneId, Outcome, PipelineId, PullBrief, Purpose, Role, RunId,
        TestId, TestName, Time,
    },
    store::{
        Db, Result, Window,
        results::{
            outcomes::{Outcomes, TestKey},
            runs::{self, RunFilter, RunSummary},
        },
    },
};

const BASE_RUNS_BEFORE: i64 = 20;
const BASE_RUNS_AFTER: i64 = 3;

/// The latest run of each of its lanes of tests. Where the chips of a pool take turns, those of the
/// pool's latest pipeline.
pub async fn latest_runs(db: &mut Db, pull: &PullBrief) -> Result<Vec<RunSummary>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id!: RunId", are_all_shards_in AS "are_all_shards_in!" FROM (
            SELECT run.id, rank() OVER (pool ORDER BY run.ran_at DESC),
                reported_shards < shards
                    AND sum(reported_shards) OVER (pool ORDER BY run.ran_at RANGE CURRENT ROW) >= shards
                    AS are_all_shards_in
            FROM lane CROSS JOIN LATERAL (
                SELECT * FROM run WHERE lane_id = lane.id ORDER BY ran_at DESC, id DESC LIMIT 1
            ) run
            WHERE (repository_id, pull_number, purpose) = ($1, $2, 'health')
            WINDOW pool AS (PARTITION BY project_id, branch, variant, coalesce(pool_target, target))
        ) latest WHERE rank = 1"#,
        pull.repository_id.0,
        pull.number
    )
    .fetch_all(&mut *db)
    .await?;
    let mut found = summaries(db, &Vec::from_iter(rows.iter().map(|row| row.id))).await?;
    for run in &mut found {
        run.complete |= rows.iter().any(|row| row.id == run.id && row.are_all_shards_in);
    }
    Ok(found)
}

/// The runs that hold the job failures of these pipelines of it.
pub async fn runs_of_failed_jobs(
    db: &mut Db,
    pull: &PullBrief,
    wholes: &[PipelineId],
) -> Result<Vec<RunSummary>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT run.id AS "id: RunId" FROM lane JOIN run ON run.lane_id = lane.id
        JOIN pipeline part ON part.id = run.pipeline_id
        WHERE (lane.repository_id, lane.pull_number, purpose) = ($1, $2, 'jobs')
            AND coalesce(part.part_of, part.id) = ANY ($3)"#,
        pull.repository_id.0,
        pull.number,
        wholes as &[PipelineId],
    )
    .fetch_all(&mut *db)
    .await?;
    summaries(db, &ids).await
}

async fn summaries(db: &mut Db, ids: &[RunId]) -> Result<Vec<RunSummary>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut found =
        runs::list(db, &RunFilter { ids: Some(ids), ..RunFilter::default() }, Window::ALL).await?;
    found.sort_by(|a, b| {
        (&a.target, &a.variant, &a.branch).cmp(&(&b.target, &b.variant, &b.branch))
    });
    Ok(found)
}

/// Of the causes in these runs, those that one of the lanes has had too.
pub async fn causes_seen_in(db: &mut Db, runs: &[RunId], lanes: &[LaneId]) -> Result<Vec<CauseId>> {
    sqlx::query_scalar!(
        r#"SELECT head AS "id!: CauseId" FROM (
            SELECT DISTINCT coalesce(merged_into, id) AS head FROM cause
            WHERE id IN (SELECT cause_id FROM failure WHERE run_id = ANY ($1))
        ) own
        WHERE EXISTS (
            SELECT FROM sighting WHERE lane_id = ANY ($2)
                AND cause_id = ANY (ARRAY(SELECT id FROM cause WHERE id = head OR merged_into = head))
        )"#,
        runs as &[RunId],
        lanes as &[LaneId],
    )
    .fetch_all(db)
    .await
}

/// The job whose own outcome a failed test stands for.
pub struct FailedJob {
    pub name: String,
    pub kind: FailureKind,
    pub is_gate: bool,
}

pub struct FailedTest {
    pub key: TestKey,
    pub name: TestName,
    pub outcome: Outcome,
    pub cause: CauseId,
    pub message: String,
    pub trace: String,
    /// Those of the known issues that catch it.
    pub tickets: Vec<String>,
    pub job_failure: Option<FailedJob>,
    pub component: Option<String>,
    pub job_id: Option<JobId>,
    pub job_url: Option<String>,
    pub runner: Option<String>,
    pub pool: Option<String>,
}

/// Those that failed for good come before those that passed on a retry.
pub async fn of_run(db: &mut Db, run: &RunSummary, limit: i64) -> Result<Vec<FailedTest>> {
    let rows = sqlx::query!(
        r#"SELECT f.file_id, f.test_id, f.verdict AS "outcome!: Outcome",
            coalesce(merged_into, cause.id) AS "cause!: CauseId", file.path, test.name,
            message.text, message.trace, job.id AS "job_id?: JobId", job.name AS "job_name?", job.component,
            job.failure_kind AS "kind: FailureKind", job.role AS "role: Role",
            job.url, job.runner, array_to_string(job.labels, ' ') AS pool,
            ARRAY(
                SELECT DISTINCT key FROM tickets_of($2, f.test_id, f.cause_id) WHERE issue_id IS NOT NULL
            ) AS "tickets!"
        FROM failure f
        JOIN cause ON cause.id = f.cause_id
        JOIN test ON test.id = f.test_id
        JOIN test_file file ON file.id = f.file_id
        JOIN message ON message.id = f.message_id
        JOIN report ON report.id = f.report_id
        LEFT JOIN job ON job.id = report.job_id
        WHERE f.run_id = $1 AND f.verdict IS NOT NULL
        ORDER BY f.verdict, file.path, test.name LIMIT $3"#,
        run.id.0,
        run.lane_id.0,
        limit,
    )
    .fetch_all(db)
    .await?;
    let tests = rows.into_iter().map(|row| FailedTest {
        key: TestKey::new(row.file_id, row.test_id),
        name: TestName::new(row.path, row.name),
        outcome: row.outcome,
        cause: row.cause,
        message: row.text,
        trace: row.trace,
        tickets: row.tickets,
        job_failure: row.job_name.filter(|_| run.purpose == Purpose::Jobs).map(|name| FailedJob {
            name,
            kind: row.kind.unwrap_or(FailureKind::Script),
            is_gate: row.role.is_some_and(Role::is_gate),
        }),
        component: row.component,
        job_id: row.job_id,
        job_url: row.url,
        runner: row.runner,
        pool: row.pool,
    });
    Ok(tests.collect())
}

/// Which runs of a lane are read.
#[derive(Clone, Copy)]
pub struct Period {
    pub around: Time,
    pub before: Option<Time>,
}

/// A test in a run that ran it.
pub struct Execution {
    pub run: RunId,
    pub at: Time,
    pub outcome: Outcome,
    pub cause: Option<CauseId>,
}

/// Oldest first. A test that never ran is left out.
pub type Executions = HashMap<TestId, Vec<Execution>>;

pub async fn executions(
    db: &mut Db,
    lane: LaneId,
    period: Period,
    keys: &[TestKey],
) -> Result<Executions> {
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id!: RunId", run.ordered_at AS "at!" FROM (
            (SELECT id, ordered_at FROM run WHERE lane_id = $1 AND ordered_at <= $2
                ORDER BY ordered_at DESC LIMIT $3)
            UNION ALL
            (SELECT id, ordered_at FROM run WHERE lane_id = $1 AND ordered_at > $2
                ORDER BY ordered_at LIMIT $4)
        ) run
        WHERE $5::timestamptz IS NULL OR run.ordered_at < $5
        ORDER BY run.ordered_at"#,
        lane.0,
        period.around,
        BASE_RUNS_BEFORE,
        BASE_RUNS_AFTER,
        period.before,
    )
    .fetch_all(&mut *db)
    .await?;
    let ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
    let outcomes = Outcomes::load(db, &ids, Some(keys)).await?;
    let causes = causes_in(db, &ids, keys).await?;

    let mut executions = Executions::default();
    for run in &runs {
        for key in keys {
            let Some(outcome) = outcomes.outcome(run.id, *key).filter(|found| found.ran()) else {
                continue;
            };
            let cause = causes.get(&(run.id, key.test)).copied();
            let execution = Execution { run: run.id, at: run.at, outcome, cause };
            executions.entry(key.test).or_default().push(execution);
        }
    }
    Ok(executions)
}

async fn causes_in(
    db: &mut Db,
    runs: &[RunId],
    keys: &[TestKey],
) -> Result<HashMap<(RunId, TestId), CauseId>> {
    let tests: Vec<TestId> = keys.iter().map(|key| key.test).collect();
    let rows = sqlx::query!(
        r#"SELECT run_id, test_id, coalesce(merged_into, id) AS "cause!: CauseId"
        FROM failure JOIN cause ON id = cause_id
        WHERE run_id = ANY ($1) AND test_id = ANY ($2) AND verdict IS NOT NULL"#,
        runs as &[RunId],
        &tests as &[TestId]
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| ((row.run_id.into(), row.test_id.into()), row.cause)).collect())
}
