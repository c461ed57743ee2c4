//! The tests that fail on a pull request, and how they did on its base branch.

use foldhash::HashMap;

use crate::{
    model::{CauseId, LaneId, Outcome, PullBrief, RunId, TestId, TestName, Time},
    store::{
        Db, Result,
        results::{
            outcomes::{Outcomes, TestKey},
            runs::{self, RunSummary},
        },
    },
};

const BASE_RUNS_BEFORE: i64 = 20;
const BASE_RUNS_AFTER: i64 = 3;

/// The latest run of each of its lanes.
pub async fn latest_runs(db: &mut Db, pull: &PullBrief) -> Result<Vec<RunSummary>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT DISTINCT ON (lane.target, lane.variant) run.id AS "id: RunId"
        FROM lane JOIN run ON run.lane_id = lane.id
        WHERE (repository_id, pull_number, purpose) = ($1, $2, 'health')
        ORDER BY lane.target, lane.variant, run.ran_at DESC"#,
        pull.repository_id.0,
        pull.number
    )
    .fetch_all(&mut *db)
    .await?;
    let mut found = Vec::new();
    for id in ids {
        let run = runs::get(db, id).await?;
        found.extend(run);
    }
    Ok(found)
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
    pub job_url: Option<String>,
    pub runner: Option<String>,
    pub pool: Option<String>,
}

/// Those that failed for good come before those that passed on a retry.
pub async fn of_run(db: &mut Db, run: &RunSummary, limit: i64) -> Result<Vec<FailedTest>> {
    let rows = sqlx::query!(
        r#"SELECT f.file_id, f.test_id, f.verdict AS "outcome!: Outcome",
            coalesce(merged_into, cause.id) AS "cause!: CauseId", file.path, test.name,
            message.text, message.trace,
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
