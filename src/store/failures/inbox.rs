//! Causes with open failures, and what each costs.

use chrono::NaiveDate;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::open_failures::FailureFilter;
use crate::{
    model::{CauseId, JobId, LaneId, Os, PipelineId, Purpose, Time, jobs_and_tests},
    store::{
        Db, Result,
        caches::{Question, memory},
        target_names,
    },
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InboxCause {
    pub id: CauseId,
    pub title: String,
    /// Of tests and of jobs.
    pub failures: i64,
    /// How many of them are job failures.
    pub job_failures: i64,
    /// The lanes in which its tests failed when they last ran. Each costs at least one job.
    #[serde(skip)]
    pub test_lanes: i64,
    /// How many components it keeps from being tested, each counted once for every target.
    pub blocked: i64,
    /// The inbox is ordered by it: the higher, the worse.
    pub impact: i64,
    pub new: i64,
    pub not_run: i64,
    pub since: Time,
    pub projects: Vec<String>,
    pub branches: Vec<String>,
    pub targets: Vec<String>,
    pub components: Vec<String>,
    pub systems: Vec<Os>,
    pub assignee: Option<String>,
    pub snoozed_until: Option<NaiveDate>,
    /// Those of known issues that name it, but do not reach these failures.
    pub known_elsewhere: Vec<String>,
    /// Those of its failures in the same lanes.
    pub tickets: Vec<String>,
}

impl InboxCause {
    pub fn cost(&self) -> String {
        jobs_and_tests(self.job_failures, self.failures - self.job_failures)
    }
}

/// Which of a cause's open failures count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counted {
    WithoutTicket,
    All,
}

#[derive(Hash)]
struct Causes<'a> {
    filter: FailureFilter<'a>,
    counted: Counted,
}

impl Question for Causes<'_> {
    type Answer = Vec<InboxCause>;
}

/// In the order of their ids, and with `blocked` and `impact` left at zero. CUDA's own failures are
/// not ROCm's to triage.
pub async fn list(
    db: &mut Db,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<Vec<InboxCause>> {
    if filter.causes.is_some() {
        return read(db, filter, counted).await;
    }
    let slot = memory::until_write(db, &Causes { filter, counted }).await?;
    slot.get_or_try_init(|| read(db, filter, counted)).await.cloned()
}

async fn read(db: &mut Db, filter: FailureFilter<'_>, counted: Counted) -> Result<Vec<InboxCause>> {
    sqlx::query_as!(
        InboxCause,
        r#"WITH per_lane AS MATERIALIZED (
            SELECT cause_id, lane_id, sum(counted) AS failures,
                sum(counted * (state = 'new')::integer) AS new,
                sum(counted * (state = 'not-run')::integer) AS not_run,
                min(since) AS since
            FROM counted_failures($1, $2, $3, NULL, $4, $5, $6, $7, $9),
                LATERAL (SELECT CASE WHEN $8 THEN failures ELSE untriaged END) own (counted)
            WHERE counted > 0 GROUP BY cause_id, lane_id
        ), placed AS (
            SELECT per_lane.*, name, branch, target, components, os, purpose
            FROM per_lane JOIN lane ON lane.id = lane_id JOIN project ON project.id = project_id
            WHERE target <> 'cuda' OR $3 IS NOT NULL
        ), per_cause AS (
            SELECT cause_id, sum(failures)::bigint AS failures, sum(new)::bigint AS new,
                sum(not_run)::bigint AS not_run, min(since) AS since,
                coalesce(sum(failures) FILTER (WHERE purpose = 'jobs'), 0)::bigint AS job_failures,
                count(*) FILTER (WHERE purpose <> 'jobs' AND failures > not_run) AS test_lanes,
                array_agg(DISTINCT name) AS projects, array_agg(DISTINCT branch) AS branches,
                array_agg(DISTINCT target) AS targets, array_agg(DISTINCT os) AS systems
            FROM placed GROUP BY cause_id
        ), parts AS (
            SELECT cause_id, array_agg(DISTINCT component) AS components
            FROM placed, unnest(components) component GROUP BY cause_id
        ), ticketed AS (
            SELECT cause_id, array_agg(DISTINCT key) AS keys
            FROM ticket_count JOIN per_lane USING (cause_id, lane_id) GROUP BY cause_id
        ), named AS (
            SELECT cause_id, array_agg(ticket) AS tickets, array_agg(project) AS homes
            FROM known_issue, unnest(causes) cause_id WHERE is_active GROUP BY cause_id
        )
        SELECT cause.id, title, failures AS "failures!", new AS "new!", not_run AS "not_run!",
            job_failures AS "job_failures!", test_lanes AS "test_lanes!",
            0::bigint AS "blocked!", 0::bigint AS "impact!",
            since AS "since!", projects AS "projects!", branches AS "branches!", targets AS "targets!",
            coalesce(components, '{}') AS "components!", systems AS "systems!: Vec<Os>",
            assignee, CASE WHEN snoozed_until > current_date THEN snoozed_until END AS snoozed_until,
            coalesce(keys, '{}') AS "tickets!",
            ARRAY(
                SELECT DISTINCT ticket FROM unnest(named.tickets, named.homes) one (ticket, project)
                WHERE project = ANY (projects)
            ) AS "known_elsewhere!"
        FROM per_cause JOIN cause ON cause.id = cause_id
        LEFT JOIN cause_triage USING (cause_id)
        LEFT JOIN parts USING (cause_id)
        LEFT JOIN ticketed USING (cause_id)
        LEFT JOIN named USING (cause_id)
        ORDER BY cause.id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.causes as Option<&[CauseId]>,
        filter.component,
        filter.os as Option<Os>,
        filter.purpose as Option<Purpose>,
        counted == Counted::All,
        filter.lanes as Option<&[LaneId]>,
    )
    .fetch_all(db)
    .await
}

/// A build or a sanity check that failed when it last ran.
pub struct OpenGate {
    pub cause: CauseId,
    pub job: JobId,
    pub whole: PipelineId,
}

/// The newest first.
pub async fn open_gates(
    db: &mut Db,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<Vec<OpenGate>> {
    sqlx::query_as!(
        OpenGate,
        r#"SELECT o.cause_id AS cause, job.id AS job, coalesce(p.part_of, p.id) AS "whole!"
        FROM counted_failures($1, $2, $3, NULL, $4, $5, $6, 'jobs', $8) c
        JOIN open_failure o USING (lane_id, cause_id, state)
        JOIN failure f ON (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id)
        JOIN report ON report.id = f.report_id
        JOIN job ON job.id = report.job_id
        JOIN pipeline p ON p.id = job.pipeline_id
        WHERE f.verdict IS NOT NULL AND job.role IN ('build', 'sanity') AND ($7 OR c.untriaged > 0)
        ORDER BY p.created_at DESC, job.id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.causes as Option<&[CauseId]>,
        filter.component,
        filter.os as Option<Os>,
        counted == Counted::All,
        filter.lanes as Option<&[LaneId]>,
    )
    .fetch_all(db)
    .await
}

/// A lane's open failures that have no ticket.
#[derive(Default)]
pub struct Untriaged {
    pub failures: i64,
    /// Their causes, less the snoozed ones.
    pub waiting: Vec<CauseId>,
}

pub async fn untriaged_by_lane(db: &mut Db) -> Result<HashMap<LaneId, Untriaged>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", sum(untriaged) AS "failures!",
            array_agg(cause_id) FILTER (WHERE coalesce(snoozed_until <= current_date, true))
                AS "waiting: Vec<CauseId>"
        FROM counted_failures(NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
        LEFT JOIN cause_triage USING (cause_id)
        WHERE untriaged > 0 GROUP BY lane_id"#
    );
    let by_lane = rows.fetch_all(db).await?.into_iter().map(|row| {
        let waiting = row.waiting.unwrap_or_default();
        (row.lane_id.into(), Untriaged { failures: row.failures, waiting })
    });
    Ok(by_lane.collect())
}

/// Whether a cause that is new has not been announced. While a backfill goes on, failures only seem new.
pub async fn has_news(db: &mut Db, since: Time) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT NOT EXISTS (SELECT FROM task WHERE given_up_at IS NULL AND last_error IS NULL)
            AND EXISTS (
                SELECT FROM failure_count o WHERE state = 'new' AND since >= $1
                    AND NOT EXISTS (SELECT FROM announcement WHERE cause_id = o.cause_id)
            ) AS "any!""#,
        since
    )
    .fetch_one(db)
    .await
}

/// False if it has been announced. Any other claim waits until this transaction has ended.
pub async fn claim_announcement(db: &mut Db, cause: CauseId) -> Result<bool> {
    let claim = sqlx::query!(
        "INSERT INTO announcement (cause_id) VALUES ($1) ON CONFLICT DO NOTHING",
        cause.0
    );
    Ok(claim.execute(db).await?.rows_affected() > 0)
}
