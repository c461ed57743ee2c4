//! What a rule would catch, before it is stored.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, IssueId, KnownIssue, Os, Target},
    store::{Db, Result, target_names},
};

const PREVIEWED_PER_LANE: i64 = 1000;

/// What a rule catches on one target.
#[derive(Serialize, JsonSchema)]
pub struct Catch {
    pub target: Target,
    pub open: i64,
    /// Tests that have failed so at any time.
    pub tests: i64,
    pub causes: Vec<CauseId>,
    /// Of the open failures, how many have a ticket by something else, and which.
    pub taken: i64,
    pub other_tickets: Vec<String>,
    /// A lane has so many that not all were counted.
    pub is_partial: bool,
}

/// `own` is the stored rule that this one would replace.
pub async fn of_rule(db: &mut Db, rule: &KnownIssue, own: Option<IssueId>) -> Result<Vec<Catch>> {
    // Each OFFSET 0 makes the planner look a row up by its key.
    sqlx::query_as!(
        Catch,
        r#"WITH caught AS MATERIALIZED (
            SELECT s.*, target, branch, pull_number IS NULL AND purpose IN ('health', 'jobs') AS counts,
                count(*) OVER (PARTITION BY lane.id) AS of_lane
            FROM lane
            CROSS JOIN LATERAL (SELECT * FROM caught_by($1, $2, $3, $4, $5, $6, lane.id) LIMIT $8) s
            WHERE lane_fits(lane, $9, $10, $11)
        )
        SELECT target AS "target!",
            count(DISTINCT (branch, o.test_id)) FILTER (WHERE o.test_id IS NOT NULL) AS "open!",
            count(DISTINCT s.test_id) AS "tests!",
            array_agg(DISTINCT coalesce(cause.merged_into, cause.id)) AS "causes!: _",
            count(DISTINCT (branch, o.test_id)) FILTER (WHERE t.key IS NOT NULL) AS "taken!",
            array_remove(array_agg(DISTINCT t.key), NULL) AS "other_tickets!",
            max(of_lane) = $8 AS "is_partial!"
        FROM caught s JOIN cause ON cause.id = s.cause_id
        LEFT JOIN LATERAL (
            SELECT lane_id, test_id FROM open_failure
            WHERE (lane_id, file_id, test_id, own_cause_id) = (s.lane_id, s.file_id, s.test_id, s.cause_id)
                AND state <> 'gone' AND counts
            OFFSET 0
        ) o ON true
        LEFT JOIN LATERAL (
            SELECT key FROM tickets_of(o.lane_id, o.test_id, s.cause_id)
            WHERE coalesce(issue_id <> $7, true) OFFSET 0
        ) t ON true
        GROUP BY target"#,
        rule.project,
        &rule.causes as &[CauseId],
        rule.message,
        rule.tests,
        rule.branches,
        target_names(Some(&rule.targets)) as Option<Vec<&str>>,
        own.map(|id| id.0),
        PREVIEWED_PER_LANE,
        rule.components,
        rule.os as Option<Os>,
        rule.repository,
    )
    .fetch_all(db)
    .await
}

/// The first of these patterns that names a test which has failed in the project.
pub async fn first_naming_a_test(
    db: &mut Db,
    project: &str,
    patterns: &[String],
) -> Result<Option<String>> {
    for pattern in patterns {
        let names_one = sqlx::query_scalar!(
            r#"SELECT EXISTS (SELECT FROM caught_by($1, '{}', NULL, $2, NULL, '{}', NULL)) AS "any!""#,
            project,
            pattern
        );
        if names_one.fetch_one(&mut *db).await? {
            return Ok(Some(pattern.clone()));
        }
    }
    Ok(None)
}

pub async fn is_in_a_title(db: &mut Db, pattern: &str) -> Result<bool> {
    sqlx::query_scalar!(r#"SELECT EXISTS (SELECT FROM causes_titled($1)) AS "any!""#, pattern)
        .fetch_one(db)
        .await
}
