//! Tests that flickered more in a week than in the four before it, beyond chance.

use serde::{Deserialize, Serialize};

use super::week_lanes::LaneWeek;
use crate::{
    model::{Outcome, RunId, Target, TestId, Time},
    store::{
        Db, Result,
        caches::{Question, memo},
        results::outcomes::{Outcomes, TestKey},
    },
    triage::flakiness,
};

const CANDIDATES: i64 = 100;

#[derive(Serialize, Deserialize)]
pub struct Flakier {
    pub project: String,
    pub target: Target,
    pub test: TestId,
    /// Flickers and runs.
    pub now: (usize, usize),
    pub before: (usize, usize),
}

#[derive(Hash)]
struct FlakierSince {
    start: Time,
    /// Each with its revision.
    runs: Vec<(RunId, i32)>,
}

impl Question for FlakierSince {
    type Answer = Vec<Flakier>;
}

pub async fn find(db: &mut Db, lanes: &[LaneWeek], start: Time, end: Time) -> Result<Vec<Flakier>> {
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id: RunId", lane_id, revision, ran_at FROM unnest($1::integer[]) lane (id) CROSS JOIN LATERAL (
            SELECT * FROM run WHERE lane_id = lane.id AND ordered_at >= $2::timestamptz - interval '28 days' AND ordered_at < $3
            ORDER BY ordered_at DESC LIMIT 300) run ORDER BY lane_id, ordered_at, ran_at"#,
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(), start, end
    ).fetch_all(&mut *db).await?;
    let question =
        FlakierSince { start, runs: runs.iter().map(|run| (run.id, run.revision)).collect() };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let candidates = sqlx::query!(
        "SELECT f.file_id, f.test_id, lane.target, array_agg(DISTINCT lane.id) AS lanes
        FROM failure f JOIN run ON run.id = f.run_id JOIN lane ON lane.id = run.lane_id
        WHERE f.run_id = ANY ($1) AND f.verdict IS NOT NULL AND run.failed < 1000 AND NOT EXISTS (
            SELECT FROM open_failure o WHERE (o.lane_id, o.file_id, o.test_id) = (lane.id, f.file_id, f.test_id) AND o.first_failed_at <= run.ran_at)
        GROUP BY 1, 2, 3 HAVING count(*) >= 2 ORDER BY count(*) FILTER (WHERE verdict = 'flaky') DESC, count(*) DESC, 2, 3 LIMIT $2",
        &runs.iter().filter(|run| run.ran_at >= start).map(|run| run.id.0).collect::<Vec<_>>(), CANDIDATES
    ).fetch_all(&mut *db).await?;
    let mut found = Vec::new();
    for candidate in candidates {
        let (key, lane_ids) = (
            TestKey::new(candidate.file_id, candidate.test_id),
            candidate.lanes.unwrap_or_default(),
        );
        let Some(one) = lanes.iter().find(|lane| lane_ids.contains(&lane.id.0)) else { continue };
        let own: Vec<_> = runs
            .iter()
            .filter(|run| {
                lanes.iter().any(|lane| {
                    lane.id.0 == run.lane_id
                        && lane.target == one.target
                        && lane.project == one.project
                })
            })
            .collect();
        let outcomes =
            Outcomes::load(db, &own.iter().map(|run| run.id).collect::<Vec<_>>(), Some(&[key]))
                .await?;
        let mut counts = [(0, 0); 2];
        for lane in own.chunk_by(|a, b| a.lane_id == b.lane_id) {
            let (times, ran): (Vec<Time>, Vec<Outcome>) = lane
                .iter()
                .filter_map(|run| {
                    Some((
                        run.ran_at,
                        outcomes.outcome(run.id, key).filter(|outcome| outcome.ran())?,
                    ))
                })
                .unzip();
            for (at, flickered) in times.into_iter().zip(flakiness::flickers(&ran)) {
                let count = &mut counts[usize::from(at < start)];
                *count = (count.0 + usize::from(flickered), count.1 + 1);
            }
        }
        let [now, before] = counts;
        found.extend(flakiness::has_grown(now, before).then(|| Flakier {
            project: one.project.clone(),
            target: one.target.clone(),
            test: key.test,
            now,
            before,
        }));
    }
    memo::put(db, &question, &found).await?;
    Ok(found)
}
