//! Causes with open failures that have no ticket.

use chrono::NaiveDate;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::open_failures::FailureFilter;
use crate::{
    model::{CauseId, LaneId, Time},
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
    pub failures: i64,
    pub new: i64,
    pub not_run: i64,
    pub since: Time,
    pub projects: Vec<String>,
    pub branches: Vec<String>,
    pub targets: Vec<String>,
    pub assignee: Option<String>,
    pub snoozed_until: Option<NaiveDate>,
    /// Those of known issues that name it, but do not reach these failures.
    pub known_elsewhere: Vec<String>,
}

#[derive(Hash)]
struct Untriaged<'a> {
    filter: FailureFilter<'a>,
}

impl Question for Untriaged<'_> {
    type Answer = Vec<InboxCause>;
}

/// Worst first: new ones, then those that still run, each by how widely and how much they fail.
/// CUDA's own failures are not ROCm's to triage.
pub async fn list(db: &mut Db, filter: FailureFilter<'_>) -> Result<Vec<InboxCause>> {
    if filter.causes.is_some() {
        return read(db, filter).await;
    }
    let slot = memory::until_write(db, &Untriaged { filter }).await?;
    slot.get_or_try_init(|| read(db, filter)).await.cloned()
}

async fn read(db: &mut Db, filter: FailureFilter<'_>) -> Result<Vec<InboxCause>> {
    sqlx::query_as!(
        InboxCause,
        r#"WITH per_lane AS (
            SELECT cause_id, lane_id, sum(untriaged) AS failures,
                sum(untriaged * (state = 'new')::integer) AS new,
                sum(untriaged * (state = 'not-run')::integer) AS not_run,
                min(since) AS since
            FROM counted_failures($1, $2, $3, NULL, $4) WHERE untriaged > 0
            GROUP BY cause_id, lane_id
        ), per_cause AS (
            SELECT cause_id, sum(failures)::bigint AS failures, sum(new)::bigint AS new,
                sum(not_run)::bigint AS not_run, min(since) AS since,
                array_agg(DISTINCT name) AS projects, array_agg(DISTINCT branch) AS branches,
                array_agg(DISTINCT target) AS targets
            FROM per_lane JOIN lane ON lane.id = lane_id JOIN project ON project.id = project_id
            WHERE target <> 'cuda' OR $3 IS NOT NULL GROUP BY cause_id
        ), named AS (
            SELECT cause_id, array_agg(ticket) AS tickets, array_agg(project) AS homes
            FROM known_issue, unnest(causes) cause_id WHERE is_active GROUP BY cause_id
        )
        SELECT cause.id, title, failures AS "failures!", new AS "new!", not_run AS "not_run!",
            since AS "since!", projects AS "projects!", branches AS "branches!", targets AS "targets!",
            assignee, CASE WHEN snoozed_until > current_date THEN snoozed_until END AS snoozed_until,
            ARRAY(
                SELECT DISTINCT ticket FROM unnest(named.tickets, named.homes) one (ticket, project)
                WHERE project = ANY (projects)
            ) AS "known_elsewhere!"
        FROM per_cause JOIN cause ON cause.id = cause_id
        LEFT JOIN cause_triage USING (cause_id)
        LEFT JOIN named USING (cause_id)
        ORDER BY new = 0, failures = not_run, cardinality(targets) DESC, failures DESC, since DESC,
            cause.id"#,
        filter.project,
        filter.branch,
        target_names(filter.targets) as Option<Vec<&str>>,
        filter.causes as Option<&[CauseId]>,
    )
    .fetch_all(db)
    .await
}

pub async fn counts_by_lane(db: &mut Db) -> Result<HashMap<LaneId, i64>> {
    let rows = sqlx::query!(
        r#"SELECT lane_id AS "lane_id!", sum(untriaged) AS "failures!"
        FROM counted_failures(NULL, NULL, NULL, NULL, NULL) WHERE untriaged > 0 GROUP BY lane_id"#
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.lane_id.into(), row.failures))
        .collect())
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
