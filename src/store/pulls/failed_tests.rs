//! The failures of a pull request's latest runs, each with its verdict.

use std::collections::BTreeSet;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::summaries::PullBrief;
use crate::{
    model::{CauseId, LaneId, Outcome, RunId, Target, TestId, TestName, Time},
    recognize::{Targets, cut, repro},
    store::{
        Db, Result,
        failures::diagnosis,
        results::{
            lanes::LiveLane,
            outcomes::{Outcomes, TestKey},
            run_details,
            runs::RunSummary,
        },
    },
    triage::verdict::{self, BaseRun, Facts, Verdict},
};

const BASE_RUNS_BEFORE: i64 = 20;
/// More than anyone reads; the rest count as unjudged.
const MAX_JUDGED: i64 = 300;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PullFailure {
    /// For a failure outside the tests, the job's name.
    pub test: String,
    pub test_id: Option<TestId>,
    pub target: Target,
    pub verdict: Verdict,
    pub evidence: String,
    pub message: String,
    pub cause: Option<CauseId>,
    pub command: Option<String>,
    pub run: RunId,
    pub base_run: Option<RunId>,
    pub job_url: Option<String>,
}

/// The latest run of each of its lanes.
pub async fn runs(db: &mut Db, pull: &PullBrief) -> Result<Vec<RunSummary>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT DISTINCT ON (lane.target, lane.variant) run.id AS "id: RunId" FROM lane JOIN run ON run.lane_id = lane.id
        WHERE (repository_id, pull_number, purpose) = ($1, $2, 'health') ORDER BY lane.target, lane.variant, run.ran_at DESC"#,
        pull.repository_id.0,
        pull.number
    );
    let mut found = Vec::new();
    for id in ids.fetch_all(&mut *db).await? {
        found.extend(crate::store::results::runs::get(db, id).await?);
    }
    Ok(found)
}

/// `base` are the lanes of its base branch.
pub async fn of_run(
    db: &mut Db,
    pull: &PullBrief,
    run: &RunSummary,
    base: &[&LiveLane],
    targets: &Targets,
) -> Result<Vec<PullFailure>> {
    let rows = sqlx::query!(
        r#"SELECT f.file_id, f.test_id, f.verdict AS "outcome!: Outcome", coalesce(merged_into, cause.id) AS "cause!: CauseId", file.path, test.name,
            message.text, message.trace, job.url, job.runner, array_to_string(job.labels, ' ') AS pool,
            ARRAY(SELECT DISTINCT ticket FROM issue_sighting s JOIN known_issue ON id = issue_id WHERE (s.lane_id, s.test_id, s.cause_id) = ($2, f.test_id, f.cause_id)) AS "tickets!"
        FROM failure f JOIN cause ON cause.id = f.cause_id JOIN test ON test.id = f.test_id JOIN test_file file ON file.id = f.file_id
        JOIN message ON message.id = f.message_id JOIN report ON report.id = f.report_id LEFT JOIN job ON job.id = report.job_id
        WHERE f.run_id = $1 AND f.verdict IS NOT NULL ORDER BY f.verdict, file.path, test.name LIMIT $3"#,
        run.id.0, run.lane_id.0, MAX_JUDGED,
    ).fetch_all(&mut *db).await?;
    let keys: Vec<TestKey> =
        rows.iter().map(|row| TestKey::new(row.file_id, row.test_id)).collect();
    let mut lanes: Vec<&LiveLane> = base
        .iter()
        .copied()
        .filter(|lane| !keys.is_empty() && lane.project == run.project)
        .collect();
    lanes.sort_by_cached_key(|lane| {
        (lane.target != run.target, distance(&lane.variant, &run.variant))
    });
    // With its own target unknown, the others are told of, and excuse nothing.
    lanes.retain(|lane| {
        targets.overlap(&lane.target, &run.target)
            || (run.target == Target::unknown() && lane.target != Target::cuda())
    });
    let (mut histories, mut pending) = (Histories::default(), keys.clone());
    for lane in &lanes {
        if !pending.is_empty() {
            histories
                .extend(histories_in(db, lane.id, run.ran_at, pull.landed_at, &pending).await?);
        }
        // Only the nearest lane that ran a test is asked.
        pending.retain(|key| {
            run.target == Target::unknown() || !histories.contains_key(&(lane.id, key.test))
        });
    }
    let causes: Vec<CauseId> =
        BTreeSet::from_iter(rows.iter().map(|row| row.cause)).into_iter().take(20).collect();
    let diagnoses = diagnosis::of_causes(
        db,
        &causes,
        &lanes.iter().map(|&lane| lane.clone()).collect::<Vec<_>>(),
        (3, 2),
        targets,
    )
    .await?;

    let mut failures = Vec::new();
    for (row, key) in rows.into_iter().zip(keys) {
        let on = |lane: &LiveLane| {
            let runs = histories.get(&(lane.id, key.test))?;
            Some(
                runs.iter()
                    .map(|&(run, at, outcome, cause)| BaseRun {
                        run,
                        at,
                        outcome,
                        has_same_cause: cause == Some(row.cause),
                    })
                    .collect::<Vec<_>>(),
            )
        };
        let nearest = lanes
            .iter()
            .filter(|lane| targets.overlap(&lane.target, &run.target))
            .find_map(|lane| on(lane));
        let follows = diagnoses
            .get(&row.cause)
            .and_then(|found| found.machines.follows.as_ref())
            .map(|(machine, _)| machine.as_str());
        let (verdict, mut evidence, base_run) = verdict::judge(&Facts {
            at: run.ran_at,
            passed_on_retry: row.outcome == Outcome::Flaky,
            base_name: format!(
                "`{}` on {}",
                lanes.first().map_or(&pull.branch, |lane| &lane.branch),
                run.target
            ),
            base: nearest.as_deref().unwrap_or_default(),
            tickets: &row.tickets,
            bad_machine: follows.filter(|machine| {
                [&row.runner, &row.pool]
                    .into_iter()
                    .flatten()
                    .any(|own| machine.split_once(' ').is_some_and(|(_, name)| name == own))
            }),
        });
        if verdict == Verdict::NoBaseline && run.target == Target::unknown() {
            let word = |last: BaseRun| {
                if last.has_same_cause {
                    "fails the same way"
                } else if last.outcome == Outcome::Failed {
                    "fails otherwise"
                } else {
                    "passes"
                }
            };
            let others =
                BTreeSet::from_iter(lanes.iter().filter_map(|lane| {
                    Some(format!("{} on {}", word(on(lane)?.pop()?), lane.target))
                }));
            let others = if others.is_empty() {
                "has not run it".to_owned()
            } else {
                Vec::from_iter(others).join(", ")
            };
            evidence = format!(
                "Nothing names the GPU, so no base run compares. On `{}` it {others}.",
                pull.branch
            );
        }
        let test = TestName::new(row.path, row.name);
        failures.push(PullFailure {
            command: repro::command(&test, [row.text.as_str(), &row.trace]),
            test: test.to_string(),
            test_id: Some(key.test),
            target: run.target.clone(),
            verdict,
            evidence,
            message: cut(&row.text, 1000).to_owned(),
            cause: Some(row.cause),
            run: run.id,
            base_run,
            job_url: row.url,
        });
    }
    let other = |test: String, verdict, evidence: String, job_url| PullFailure {
        test,
        test_id: None,
        target: run.target.clone(),
        verdict,
        evidence,
        message: String::new(),
        cause: None,
        command: None,
        run: run.id,
        base_run: None,
        job_url,
    };
    let unjudged = run.counts.failed as usize - failures.len().min(run.counts.failed as usize);
    let mut more: Vec<PullFailure> = (unjudged > 0)
        .then(|| {
            other(
                format!("{unjudged} more"),
                Verdict::NoBaseline,
                "They are not named, or too many to judge one by one.".into(),
                None,
            )
        })
        .into_iter()
        .collect();
    for job in run_details::jobs(db, &[run.id])
        .await?
        .into_iter()
        .filter(|job| job.infrastructure && !job.is_superseded)
    {
        let step = job.failed_step.map_or("outside its tests".to_owned(), |step| {
            format!("at the step `{}`", step.replace('`', "'"))
        });
        more.push(other(
            job.name,
            Verdict::Infrastructure,
            format!("The job failed {step}, and no test did."),
            job.url,
        ));
    }
    failures.extend(more);
    Ok(failures)
}

/// How many words are in one variant and not in the other.
fn distance(a: &str, b: &str) -> usize {
    BTreeSet::from_iter(a.split(' '))
        .symmetric_difference(&BTreeSet::from_iter(b.split(' ')))
        .count()
}

type Histories = HashMap<(LaneId, TestId), Vec<(RunId, Time, Outcome, Option<CauseId>)>>;

/// The tests' executions in the runs around a time, and before the pull request landed.
async fn histories_in(
    db: &mut Db,
    lane: LaneId,
    at: Time,
    landed_at: Option<Time>,
    keys: &[TestKey],
) -> Result<Histories> {
    let runs = sqlx::query!(
        r#"SELECT run.id AS "id!: RunId", run.ordered_at AS "at!" FROM (
            (SELECT id, ordered_at FROM run WHERE lane_id = $1 AND ordered_at <= $2 ORDER BY ordered_at DESC LIMIT $3)
            UNION ALL (SELECT id, ordered_at FROM run WHERE lane_id = $1 AND ordered_at > $2 ORDER BY ordered_at LIMIT 3)
        ) run WHERE $4::timestamptz IS NULL OR run.ordered_at < $4 - interval '5 seconds' ORDER BY run.ordered_at"#,
        lane.0, at, BASE_RUNS_BEFORE, landed_at,
    ).fetch_all(&mut *db).await?;
    let ids: Vec<RunId> = runs.iter().map(|run| run.id).collect();
    let outcomes = Outcomes::load(db, &ids, Some(keys)).await?;
    let causes = sqlx::query!(
        r#"SELECT run_id, test_id, coalesce(merged_into, id) AS "cause!: CauseId" FROM failure JOIN cause ON id = cause_id
        WHERE run_id = ANY ($1) AND test_id = ANY ($2) AND verdict IS NOT NULL"#,
        &ids as &[RunId],
        &keys.iter().map(|key| key.test.0).collect::<Vec<_>>()
    );
    let causes: HashMap<_, _> = causes
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| ((row.run_id, row.test_id), row.cause))
        .collect();
    let mut histories = Histories::default();
    for (run, key) in runs.iter().flat_map(|run| keys.iter().map(move |key| (run, key))) {
        if let Some(outcome) = outcomes.outcome(run.id, *key).filter(|outcome| outcome.ran()) {
            histories.entry((lane, key.test)).or_default().push((
                run.id,
                run.at,
                outcome,
                causes.get(&(run.id.0, key.test.0)).copied(),
            ));
        }
    }
    Ok(histories)
}
