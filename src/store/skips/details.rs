//! What a skip's own page shows beside its row.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use crate::{
    model::{Excerpt, LaneId, Outcome, PullLink, RunId, Selector, SkipId, Target, TestId, Time},
    store::{
        Db, Result,
        results::outcomes::{Outcomes, TestKey},
    },
};

/// How many runs are read for the last outcomes: a budget, shared out among the lanes.
const RUNS_IN_ALL: usize = 1200;
const MIN_RUNS_PER_LANE: usize = 5;
const MAX_RUNS_PER_LANE: usize = 60;

pub struct Listing {
    pub selector: Json<Selector>,
    pub excerpt: Json<Excerpt>,
    pub removal: Option<String>,
}

pub async fn source(db: &mut Db, skip: SkipId) -> Result<Listing> {
    sqlx::query_as!(
        Listing,
        r#"SELECT selector AS "selector: _", excerpt AS "excerpt: _", removal
           FROM skip WHERE id = $1"#,
        skip.0
    )
    .fetch_one(db)
    .await
}

/// The same entry on other branches, and in pull requests.
pub async fn twins(db: &mut Db, skip: SkipId) -> Result<Vec<SkipId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id!: SkipId"
           FROM known_skip own JOIN current_skip other USING (project_id, mechanism, pattern, path)
           WHERE own.id = $1 AND other.source_id <> own.source_id
           ORDER BY other.branch, other.id LIMIT 30"#,
        skip.0
    )
    .fetch_all(db)
    .await
}

/// The open pull requests that take it out.
pub async fn removing_pulls(db: &mut Db, skip: SkipId) -> Result<Vec<PullLink>> {
    sqlx::query_as!(
        PullLink,
        r#"SELECT r.name AS repo, number, title AS "title?",
                  coalesce(r.web_url || '/pull/' || number, '') AS "url!"
           FROM skip_pull_removal
           JOIN pull USING (repository_id, number)
           JOIN repository r ON r.id = repository_id
           WHERE skip_id = $1 AND open"#,
        skip.0
    )
    .fetch_all(db)
    .await
}

/// Those of its tests that failed when they last ran in its scope.
pub async fn failing_tests(db: &mut Db, skip: SkipId) -> Result<Vec<TestKey>> {
    let rows = sqlx::query!(
        "SELECT DISTINCT o.file_id, test_id
         FROM skip_test JOIN open_failure o USING (test_id) JOIN skip_lane USING (skip_id, lane_id)
         WHERE skip_id = $1",
        skip.0
    )
    .fetch_all(db)
    .await?;
    Ok(rows.iter().map(|row| TestKey::new(row.file_id, row.test_id)).collect())
}

pub struct Lead {
    /// A ticket's key, or a message that may name some.
    pub text: String,
    pub origin: LeadOrigin,
}

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum LeadOrigin {
    KnownIssue,
    Change,
    OtherSkip,
    Error,
    SkipReason,
}

/// Where its commit or the failures of its tests point to a ticket, by origin.
pub async fn ticket_leads(db: &mut Db, skip: SkipId) -> Result<Vec<Lead>> {
    let mut leads = sqlx::query_as!(
        Lead,
        r#"WITH failures AS (
               SELECT o.* FROM skip_test JOIN open_failure o USING (test_id)
               WHERE skip_id = $1 ORDER BY last_failed_run_id DESC LIMIT 200
           )
           SELECT key AS "text!", 'other-skip' AS "origin!: _"
           FROM failures JOIN skip_test USING (test_id) JOIN skip_ticket USING (skip_id)
           UNION
           SELECT ticket, 'known-issue'
           FROM skip_test JOIN issue_sighting USING (test_id) JOIN known_issue ON id = issue_id
           WHERE skip_id = $1
           UNION
           SELECT left(message.text, 2000), 'error' FROM failures o
           JOIN failure f ON (f.run_id, f.file_id, f.test_id)
               = (o.last_failed_run_id, o.file_id, o.test_id)
           JOIN message ON message.id = f.message_id
           UNION
           SELECT text, 'skip-reason' FROM failures JOIN reason ON reason.id = reason_id
           UNION
           SELECT key, 'change' FROM skip_change_mention m
           WHERE skip_id = $1 AND NOT is_pull(key)
             AND NOT EXISTS (SELECT FROM skip_link WHERE (skip_id, key) = (m.skip_id, m.key))
           ORDER BY 1"#,
        skip.0
    )
    .fetch_all(db)
    .await?;
    leads.sort_by_key(|lead| lead.origin);
    Ok(leads)
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub struct LastRun {
    pub outcome: Outcome,
    pub run: RunId,
    pub at: Time,
    pub has_passed: bool,
}

/// For each test and target, the last outcome among the lanes' latest runs. A run in which the
/// test was skipped counts only if it ran in none.
pub async fn last_outcomes(
    db: &mut Db,
    lanes: &[LaneId],
    tests: &[TestKey],
    since: Option<Time>,
) -> Result<HashMap<(TestId, Target), LastRun>> {
    let per_lane = (RUNS_IN_ALL / lanes.len().max(1)).clamp(MIN_RUNS_PER_LANE, MAX_RUNS_PER_LANE);
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id: RunId", run.ran_at, lane.target
           FROM lane CROSS JOIN LATERAL (
               SELECT * FROM run
               WHERE lane_id = lane.id AND ordered_at >= coalesce($3::timestamptz, '-infinity')
               ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2
           ) run
           WHERE lane.id = ANY ($1) ORDER BY run.ordered_at, run.ran_at, run.id"#,
        lanes as &[LaneId],
        per_lane as i64,
        since,
    )
    .fetch_all(&mut *db)
    .await?;
    let run_ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
    let outcomes = Outcomes::load(db, &run_ids, Some(tests)).await?;

    let mut last: HashMap<(TestId, Target), LastRun> = HashMap::default();
    for run in &runs {
        for &key in tests {
            let Some(outcome) = outcomes.outcome(run.id, key) else { continue };
            let has_passed = outcome.ended_in_pass();
            let this = LastRun { outcome, run: run.id, at: run.ran_at, has_passed };
            let known = last.entry((key.test, run.target.as_str().into())).or_insert(this);
            if outcome.ran() || !known.outcome.ran() {
                *known = LastRun { has_passed: known.has_passed || has_passed, ..this };
            }
        }
    }
    Ok(last)
}
