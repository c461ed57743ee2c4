//! The morning's questions about a cause: is it new or flaky, does it fail elsewhere, is it the machine?

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{CauseId, LaneId, RunId, Target, TestId, TestName},
    recognize::Targets,
    store::{
        Db, Result,
        caches::{Question, memory},
        results::{
            lanes::LiveLane,
            outcomes::{Outcomes, TestKey},
        },
    },
    triage::{
        behaviour::Behaviour,
        machine::{Machines, Trial},
        reach::Spread,
    },
};

const RUNS_READ: i64 = 30;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// The most pressing among the tests that were looked at.
    pub behaviour: Behaviour,
    pub reach: Spread,
    pub machines: Machines,
    pub example: (TestId, TestName),
}

struct Witness {
    cause: CauseId,
    lane: LaneId,
    key: TestKey,
    name: TestName,
    is_open: bool,
    has_passed: bool,
}

#[derive(Hash)]
struct Diagnoses<'a> {
    causes: &'a [CauseId],
    lanes: Vec<LaneId>,
    limits: (i64, i64),
}

impl Question for Diagnoses<'_> {
    type Answer = HashMap<CauseId, Diagnosis>;
}

/// Looks at up to `tests` of each cause's tests per lane, on up to `lanes` lanes, open failures first.
pub async fn of_causes(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
    limits: (i64, i64),
    targets: &Targets,
) -> Result<HashMap<CauseId, Diagnosis>> {
    let lanes: Vec<LaneId> = live.iter().map(|lane| lane.id).collect();
    let slot = memory::until_write(db, &Diagnoses { causes, lanes, limits }).await?;
    slot.get_or_try_init(|| work_out(db, causes, live, limits, targets)).await.cloned()
}

async fn work_out(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
    (lanes, tests): (i64, i64),
    targets: &Targets,
) -> Result<HashMap<CauseId, Diagnosis>> {
    let witnesses = witnesses(db, causes, live, lanes, tests).await?;
    let lane_of = |id: LaneId| live.iter().find(|lane| lane.id == id);
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id: RunId", run.lane_id, run.ran_at FROM unnest($1::integer[]) lane (id)
        CROSS JOIN LATERAL (SELECT * FROM run WHERE lane_id = lane.id ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2) run
        ORDER BY run.lane_id, run.ordered_at, run.ran_at, run.key"#,
        &live.iter().map(|lane| lane.id.0).collect::<Vec<_>>(), RUNS_READ,
    ).fetch_all(&mut *db).await?;
    let runs: HashMap<LaneId, _> = runs
        .chunk_by(|a, b| a.lane_id == b.lane_id)
        .map(|runs| (runs[0].lane_id.into(), runs))
        .collect();
    let runs_of = |witness: &Witness| runs.get(&witness.lane).copied().unwrap_or_default();
    // The latest run may have lost the shard.
    let latest = |lane: &LiveLane| {
        runs.get(&lane.id).copied().unwrap_or_default().iter().rev().take(3).map(|run| run.id)
    };
    // The baseline is on upstream's branch, whichever branch fails.
    let neighbours = |witness: &Witness| -> Vec<&LiveLane> {
        let own = lane_of(witness.lane);
        live.iter()
            .filter(|lane| {
                own.is_some_and(|own| {
                    lane.is_on_branch_of(own)
                        || (lane.project == own.project && lane.target == Target::cuda())
                })
            })
            .collect()
    };
    let wanted = witnesses.iter().flat_map(|witness| {
        let others = neighbours(witness).into_iter().flat_map(latest);
        runs_of(witness).iter().map(|run| run.id).chain(others).map(|run| (run, witness.key))
    });
    let wanted: Vec<_> = wanted.collect();
    let outcomes = Outcomes::load_pairs(db, &wanted).await?;
    let reports: BTreeSet<i64> =
        wanted.iter().filter_map(|&(run, key)| Some(outcomes.get(run, key)?.report_id)).collect();
    let jobs = sqlx::query!(
        r#"SELECT report.id, job.id AS job_id, array_to_string(labels, ' ') AS "pool!", coalesce(runner, '') AS "runner!"
        FROM report JOIN job ON job.id = job_id WHERE report.id IN (SELECT unnest($1::bigint[]))"#,
        &Vec::from_iter(reports)
    ).fetch_all(&mut *db).await?;
    let jobs: HashMap<i64, _> = jobs.into_iter().map(|job| (job.id, job)).collect();
    let own_failures = sqlx::query!(
        r#"SELECT DISTINCT run_id, test_id, coalesce(merged_into, cause.id) AS "cause!" FROM failure JOIN cause ON cause.id = cause_id
        WHERE test_id = ANY ($1) AND run_id IN (SELECT unnest($2::bigint[]))"#,
        &witnesses.iter().map(|witness| witness.key.test.0).collect::<Vec<_>>(),
        &Vec::from_iter(BTreeSet::from_iter(wanted.iter().map(|(run, _)| run.0))),
    ).fetch_all(&mut *db).await?;
    let own_failures: HashSet<(i64, i32, i64)> =
        own_failures.into_iter().map(|row| (row.run_id, row.test_id, row.cause)).collect();
    let mut failing = failing_targets(db, causes, live).await?;

    let diagnose = |all: &[Witness]| {
        let cause = all[0].cause;
        let behaviour = |witness: &Witness| {
            let history: Vec<_> = runs_of(witness)
                .iter()
                .map(|run| (run.ran_at, outcomes.outcome(run.id, witness.key)))
                .collect();
            Behaviour::of(&history, witness.has_passed)
        };
        let behaviours: HashMap<_, _> = all
            .iter()
            .map(|witness| ((witness.lane, witness.key.test), behaviour(witness)))
            .collect();
        let worst = all
            .iter()
            .min_by_key(|witness| {
                (!witness.is_open, behaviours[&(witness.lane, witness.key.test)].rank())
            })
            .unwrap_or(&all[0]);
        let others = all.iter().filter(|witness| witness.is_open).flat_map(|witness| {
            let last = |lane: &LiveLane| {
                Some((
                    lane.target.clone(),
                    latest(lane)
                        .find_map(|run| outcomes.outcome(run, witness.key))
                        .filter(|outcome| outcome.ran())?
                        .ended_in_pass(),
                ))
            };
            neighbours(witness).into_iter().filter_map(last).collect::<Vec<_>>()
        });
        let mut trials: BTreeMap<i64, Trial<'_>> = BTreeMap::new();
        for witness in all {
            let failed = |run: RunId| own_failures.contains(&(run.0, witness.key.test.0, cause.0));
            for run in runs_of(witness).iter().skip_while(|run| !failed(run.id)) {
                let job = outcomes
                    .get(run.id, witness.key)
                    .filter(|found| found.outcome.ran())
                    .and_then(|found| jobs.get(&found.report_id));
                if let Some(job) = job {
                    trials
                        .entry(job.job_id)
                        .or_insert(Trial { pool: &job.pool, runner: &job.runner, failed: false })
                        .failed |= failed(run.id);
                }
            }
        }
        let diagnosis = Diagnosis {
            behaviour: behaviours[&(worst.lane, worst.key.test)],
            reach: Spread::of(
                failing.remove(&cause).unwrap_or_default(),
                &others.collect::<Vec<_>>(),
                targets,
            ),
            machines: Machines::of(&trials.into_values().collect::<Vec<_>>()),
            example: (worst.key.test, worst.name.clone()),
        };
        (cause, diagnosis)
    };
    Ok(witnesses.chunk_by(|a, b| a.cause == b.cause).map(diagnose).collect())
}

async fn witnesses(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
    lanes: i64,
    tests: i64,
) -> Result<Vec<Witness>> {
    let rows = sqlx::query!(
        r#"SELECT wanted.id AS "cause!", place.lane_id AS "lane_id!", place.is_open AS "is_open!", found.file_id AS "file_id!", found.test_id AS "test_id!",
            found.has_passed AS "has_passed!", (SELECT path FROM test_file WHERE id = found.file_id) AS "path!", test.name
        FROM unnest($1::bigint[]) wanted (id)
        CROSS JOIN LATERAL (SELECT array_agg(id) AS ids FROM cause WHERE id = wanted.id OR merged_into = wanted.id) members
        CROSS JOIN LATERAL (
            SELECT lane_id, bool_or(is_open) AS is_open FROM (
                SELECT lane_id, true AS is_open, state = 'new' AS is_new FROM failure_count WHERE cause_id = wanted.id
                UNION ALL SELECT live.id, false, false FROM unnest($2::integer[]) live (id), unnest(members.ids) member CROSS JOIN LATERAL (
                    SELECT FROM sighting s WHERE (s.cause_id, s.lane_id) = (member, live.id) LIMIT 1) once
            ) seen WHERE lane_id = ANY ($2) GROUP BY lane_id ORDER BY bool_or(is_new) DESC, 2 DESC, lane_id LIMIT $3
        ) place
        CROSS JOIN LATERAL (
            (SELECT file_id, test_id, has_passed FROM unnest('{new,failing,not-run,gone}'::text[]) WITH ORDINALITY own (state, rank) CROSS JOIN LATERAL (
                SELECT file_id, test_id, last_passed_run_id IS NOT NULL AS has_passed FROM open_failure o
                WHERE (o.cause_id, o.lane_id, o.state) = (wanted.id, place.lane_id, own.state) ORDER BY file_id, test_id LIMIT $4
            ) first ORDER BY rank LIMIT $4)
            UNION ALL
            (SELECT file_id, test_id, true FROM sighting WHERE NOT place.is_open AND cause_id = ANY (members.ids) AND lane_id = place.lane_id ORDER BY cause_id, test_id LIMIT $4)
        ) found
        JOIN test ON test.id = found.test_id ORDER BY wanted.id, "path!", test.name, place.lane_id"#,
        causes as &[CauseId],
        &live.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
        lanes,
        tests,
    );
    let witnesses = rows.fetch_all(db).await?.into_iter().map(|row| Witness {
        cause: row.cause.into(),
        lane: row.lane_id.into(),
        key: TestKey::new(row.file_id, row.test_id),
        name: TestName::new(row.path, row.name),
        is_open: row.is_open,
        has_passed: row.has_passed,
    });
    Ok(witnesses.collect())
}

async fn failing_targets(
    db: &mut Db,
    causes: &[CauseId],
    live: &[LiveLane],
) -> Result<HashMap<CauseId, BTreeSet<Target>>> {
    let rows = sqlx::query!(
        "SELECT DISTINCT cause_id, lane_id FROM failure_count WHERE cause_id = ANY ($1)",
        causes as &[CauseId]
    );
    let mut failing: HashMap<CauseId, BTreeSet<Target>> = HashMap::default();
    for row in rows.fetch_all(db).await? {
        failing.entry(row.cause_id.into()).or_default().extend(
            live.iter().find(|lane| lane.id.0 == row.lane_id).map(|lane| lane.target.clone()),
        );
    }
    Ok(failing)
}
