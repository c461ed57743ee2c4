//! What is known of the causes of a week's new failures.

use foldhash::HashMap;

use crate::{
    model::{CauseId, LaneId, RunId},
    store::{
        Db, Result,
        caches::{Question, memo},
    },
    triage::{week_changes::Example, week_lanes::LaneWeek},
};

pub struct CauseFacts {
    own: CauseId,
    /// The cause that it counts under.
    pub id: CauseId,
    pub title: String,
    pub tickets: Vec<String>,
}

/// By the failures' own cause. Each example is a test in which the cause is a new failure.
pub async fn of_examples(
    db: &mut Db,
    examples: &[(CauseId, Example)],
) -> Result<HashMap<CauseId, CauseFacts>> {
    let rows = sqlx::query_as!(
        CauseFacts,
        r#"SELECT own.id AS own, head.id, head.title,
            coalesce(array_agg(DISTINCT t.key) FILTER (WHERE t.issue_id IS NOT NULL), '{}')
                || array_remove(array_agg(DISTINCT t.key) FILTER (WHERE t.issue_id IS NULL), NULL)
                AS "tickets!"
        FROM unnest($1::bigint[], $2::integer[], $3::integer[]) e (cause_id, lane_id, test_id)
        JOIN cause own ON own.id = e.cause_id
        JOIN cause head ON head.id = coalesce(own.merged_into, own.id)
        LEFT JOIN LATERAL (SELECT * FROM tickets_of(e.lane_id, e.test_id, e.cause_id) OFFSET 0) t ON true
        GROUP BY own.id, head.id"#,
        &Vec::from_iter(examples.iter().map(|(cause, _)| cause.0)),
        &Vec::from_iter(examples.iter().map(|(_, example)| example.lane.0)),
        &Vec::from_iter(examples.iter().map(|(_, example)| example.test.0)),
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|facts| (facts.own, facts)).collect())
}

#[derive(Hash)]
struct BackIn {
    /// Each lane's runs at the two ends of the week.
    ends: Vec<(RunId, RunId)>,
    /// It changes with any run of these lanes up to then.
    history: String,
}

impl Question for BackIn {
    type Answer = Vec<(LaneId, CauseId)>;
}

/// The own causes with which a test fails at the end of the week, that it had failed with in the
/// same lane, and had passed when the week began.
pub async fn back_after_a_fix(db: &mut Db, lanes: &[LaneWeek]) -> Result<Vec<(LaneId, CauseId)>> {
    let before = Vec::from_iter(lanes.iter().map(|lane| lane.runs.before.id));
    let after = Vec::from_iter(lanes.iter().map(|lane| lane.runs.after.id));
    let history = sqlx::query_scalar!(
        r#"SELECT concat_ws(' ', count(*), sum(run.id), sum(run.revision)) AS "history!"
        FROM run last JOIN run ON run.lane_id = last.lane_id AND run.ordered_at <= last.ordered_at
        WHERE last.id = ANY ($1)"#,
        &after as &[RunId]
    );
    let question = BackIn {
        ends: before.iter().copied().zip(after.iter().copied()).collect(),
        history: history.fetch_one(&mut *db).await?,
    };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    // Each OFFSET 0 makes the planner start from the few failures of one test.
    let rows = sqlx::query!(
        r#"WITH failed_before AS MATERIALIZED (
            SELECT DISTINCT before.lane_id, before.id AS before_id, f.file_id, f.test_id, f.cause_id
            FROM unnest($1::bigint[], $2::bigint[]) week (before_id, after_id)
            JOIN run before ON before.id = week.before_id
            JOIN failure f ON f.run_id = week.after_id AND f.verdict = 'failed'
            WHERE NOT EXISTS (
                SELECT FROM failure
                WHERE (run_id, file_id, test_id, verdict) = (before.id, f.file_id, f.test_id, 'failed')
            ) AND EXISTS (
                SELECT FROM (
                    SELECT run_id FROM failure
                    WHERE (test_id, cause_id, verdict) = (f.test_id, f.cause_id, 'failed') OFFSET 0
                ) alike
                WHERE EXISTS (
                    SELECT FROM run WHERE id = alike.run_id AND lane_id = before.lane_id
                        AND (ordered_at, ran_at) < (before.ordered_at, before.ran_at)
                    OFFSET 0
                )
                OFFSET 0
            )
        )
        SELECT DISTINCT lane_id AS "lane: LaneId", cause_id AS "cause: CauseId" FROM failed_before f
        WHERE EXISTS (
            SELECT FROM report_file rf JOIN result_set s ON s.id = rf.set_id
            WHERE (rf.run_id, rf.file_id) = (f.before_id, f.file_id)
                AND (f.test_id = ANY (s.ran) OR (rf.quiet_size > 0 AND f.test_id <> ALL (s.skipped)))
            OFFSET 0
        )"#,
        &before as &[RunId],
        &after as &[RunId],
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let back = Vec::from_iter(rows.into_iter().map(|row| (row.lane, row.cause)));
    memo::put(db, &question, &back).await?;
    Ok(back)
}
