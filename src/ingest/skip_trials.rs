//! Weighs the runs of the pull requests that take skips out.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use crate::{
    model::{Finding, Judgement, LaneId, Os, ProjectId, Purpose, RunId, SkipId, Target},
    recognize::{Targets, glob},
    store::{
        Db,
        results::outcomes::{Outcomes, TestKey},
        skips::trials::{self, Remover, TrialFilter, TrialRun},
    },
    triage::{
        skip_findings::Subject,
        skip_scope::{self, Fit, Place},
        skip_trial::{self, TrialOnTarget, TrialResult, TriedTest},
    },
};

pub async fn refresh(
    db: &mut Db,
    targets: &Targets,
    project: ProjectId,
    subjects: &[Subject<'_>],
    tests: &HashMap<SkipId, Vec<TestKey>>,
) -> Result<()> {
    for remover in trials::removers(db, project).await? {
        let tried =
            Vec::from_iter(subjects.iter().filter(|one| remover.skips.contains(&one.skip.id)));
        let trial = Runs::load(db, project, &remover, &tried, tests).await?;
        for subject in tried {
            let keys = tests.get(&subject.skip.id).map_or(&[][..], Vec::as_slice);
            trials::save(db, &remover, subject.skip.id, &trial.judge(subject, keys, targets))
                .await?;
        }
    }
    Ok(())
}

/// A skip is removable once its newest trial has passed on every target.
pub async fn add_findings(
    db: &mut Db,
    project: &str,
    subjects: &[Subject<'_>],
    found: &mut [Vec<Judgement>],
) -> Result<()> {
    let all =
        trials::list(db, TrialFilter { project: Some(project), ..TrialFilter::default() }).await?;
    let oldest_first =
        all.iter().rev().filter(|trial| trial.targets.iter().any(|one| one.run.is_some()));
    let newest: HashMap<SkipId, _> = oldest_first.map(|trial| (trial.skip, trial)).collect();
    for (subject, found) in subjects.iter().zip(found) {
        let Some(trial) = newest.get(&subject.skip.id) else { continue };
        let result = skip_trial::overall(&trial.targets);
        // What the trial has shown outweighs what older runs did.
        found.retain(|one| match one.finding {
            Finding::Removable => result == TrialResult::NotRun,
            Finding::Overbroad => result != TrialResult::CanGo,
            _ => true,
        });
        if result == TrialResult::CanGo {
            let evidence = format!(
                "PR #{} tried it. {}",
                trial.pull.number,
                skip_trial::sentence(&trial.targets)
            );
            let runs = trial.targets.iter().filter_map(|one| one.run).collect();
            found.push(Judgement { finding: Finding::Removable, evidence, runs });
            found.sort_by_key(|one| one.finding);
        }
    }
    Ok(())
}

/// Those of one pull request, and the latest of the branch's lanes.
struct Runs {
    of_pull: Vec<TrialRun>,
    of_branch: HashMap<LaneId, RunId>,
    outcomes: Outcomes,
}

impl Runs {
    async fn load(
        db: &mut Db,
        project: ProjectId,
        remover: &Remover,
        tried: &[&Subject<'_>],
        tests: &HashMap<SkipId, Vec<TestKey>>,
    ) -> Result<Self> {
        let of_pull = trials::runs(db, project, remover).await?;
        let lanes = BTreeSet::from_iter(
            tried.iter().flat_map(|one| &one.lanes).map(|(place, ..)| place.id),
        );
        let of_branch = HashMap::from_iter(trials::latest_runs(db, &Vec::from_iter(lanes)).await?);
        let keys = BTreeSet::from_iter(
            tried.iter().filter_map(|one| tests.get(&one.skip.id)).flatten().copied(),
        );
        let ids =
            Vec::from_iter(of_pull.iter().map(|run| run.id).chain(of_branch.values().copied()));
        let outcomes = Outcomes::load(db, &ids, Some(&Vec::from_iter(keys))).await?;
        Ok(Self { of_pull, of_branch, outcomes })
    }

    /// For each target and OS in the skip's scope that the branch or the pull request is tested on.
    fn judge(
        &self,
        subject: &Subject<'_>,
        tests: &[TestKey],
        targets: &Targets,
    ) -> Vec<TrialOnTarget> {
        let skip = subject.skip;
        let is_in_scope = |run: &&TrialRun| {
            skip_scope::fit(&skip.scope, &run.place, targets) != Fit::No
                && skip
                    .variants
                    .as_ref()
                    .is_none_or(|pattern| glob::matches(pattern, &run.place.variant))
        };
        let runs = Vec::from_iter(self.of_pull.iter().filter(is_in_scope));
        let lanes = subject.lanes.iter().map(|&(place, ..)| place);
        let lanes = Vec::from_iter(lanes.filter(|place| place.purpose == Purpose::Health));
        let is_at = |place: &Place, (target, os): &(Target, Os)| {
            os_of(place) == *os && targets.overlap(&place.target, target)
        };

        let mut columns: Vec<(Target, Os)> =
            lanes.iter().map(|place| (place.target.clone(), os_of(place))).collect();
        for run in &runs {
            if !columns.iter().any(|column| is_at(&run.place, column)) {
                columns.push((run.place.target.clone(), os_of(&run.place)));
            }
        }
        columns.sort_by_cached_key(|(target, os)| (*os, targets.sort_key(target)));
        columns.dedup();
        let judge = |column: (Target, Os)| {
            let own = Vec::from_iter(runs.iter().copied().filter(|run| is_at(&run.place, &column)));
            let on_branch = lanes.iter().filter(|place| is_at(place, &column));
            let on_branch = Vec::from_iter(
                on_branch.filter_map(|place| self.of_branch.get(&place.id).copied()),
            );
            let tried = Vec::from_iter(tests.iter().map(|&key| self.tried(key, &own, &on_branch)));
            skip_trial::judge(column.0, column.1, &tried)
        };
        columns.into_iter().map(judge).collect()
    }

    fn tried(&self, key: TestKey, runs: &[&TrialRun], on_branch: &[RunId]) -> TriedTest {
        let has_file = |run: RunId| self.outcomes.has_file(run, key.file);
        let with_file = Vec::from_iter(runs.iter().filter(|run| has_file(run.id)));
        let may_be_missing = match with_file[..] {
            [] => on_branch.iter().any(|&run| has_file(run)),
            _ => with_file.iter().any(|run| !run.complete),
        };
        let outcome_in = |run: &&TrialRun| Some((run.id, self.outcomes.outcome(run.id, key)?));
        TriedTest { outcomes: runs.iter().filter_map(outcome_in).collect(), may_be_missing }
    }
}

fn os_of(place: &Place) -> Os {
    if place.os() == "windows" { Os::Windows } else { Os::Linux }
}
