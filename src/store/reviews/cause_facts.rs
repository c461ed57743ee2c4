//! What is known of the causes of a week's new failures.

use foldhash::HashMap;

use crate::{
    model::{CauseId, Time},
    store::{Db, Result},
    triage::week_changes::Example,
};

pub struct CauseFacts {
    own: CauseId,
    /// The cause that it counts under.
    pub id: CauseId,
    pub title: String,
    /// It failed so before the week, and passed in between.
    pub is_back: bool,
    pub tickets: Vec<String>,
}

/// By the failures' own cause. Each example is a test in which the cause is a new failure.
pub async fn of_examples(
    db: &mut Db,
    examples: &[(CauseId, Example)],
    week_start: Time,
) -> Result<HashMap<CauseId, CauseFacts>> {
    let rows = sqlx::query_as!(
        CauseFacts,
        r#"SELECT own.id AS own, head.id, head.title,
            bool_or(CASE WHEN earlier.at IS NULL THEN false ELSE EXISTS (
                SELECT FROM (
                    SELECT id, ordered_at FROM run WHERE lane_id = e.lane_id AND ran_at < $4
                    ORDER BY ordered_at DESC LIMIT 1
                ) last
                JOIN report_file rf ON rf.run_id = last.id AND rf.file_id = earlier.file_id
                JOIN result_set s ON s.id = rf.set_id
                WHERE earlier.at < last.ordered_at AND e.test_id = ANY (s.ran)
            ) END) AS "is_back!",
            coalesce(array_agg(DISTINCT t.key) FILTER (WHERE t.issue_id IS NOT NULL), '{}')
                || array_remove(array_agg(DISTINCT t.key) FILTER (WHERE t.issue_id IS NULL), NULL)
                AS "tickets!"
        FROM unnest($1::bigint[], $2::integer[], $3::integer[]) e (cause_id, lane_id, test_id)
        JOIN cause own ON own.id = e.cause_id
        JOIN cause head ON head.id = coalesce(own.merged_into, own.id)
        LEFT JOIN LATERAL (
            -- OFFSET 0 makes the planner start from the test's few failures.
            SELECT f.file_id, run.ordered_at AS at
            FROM (
                SELECT run_id, file_id FROM failure
                WHERE (test_id, cause_id, verdict) = (e.test_id, e.cause_id, 'failed') OFFSET 0
            ) f
            CROSS JOIN LATERAL (
                SELECT ordered_at FROM run
                WHERE id = f.run_id AND lane_id = e.lane_id AND ran_at < $4 OFFSET 0
            ) run
            ORDER BY run.ordered_at LIMIT 1
        ) earlier ON true
        LEFT JOIN LATERAL (SELECT * FROM tickets_of(e.lane_id, e.test_id, e.cause_id) OFFSET 0) t ON true
        GROUP BY own.id, head.id"#,
        &Vec::from_iter(examples.iter().map(|(cause, _)| cause.0)),
        &Vec::from_iter(examples.iter().map(|(_, example)| example.lane.0)),
        &Vec::from_iter(examples.iter().map(|(_, example)| example.test.0)),
        week_start,
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|facts| (facts.own, facts)).collect())
}
