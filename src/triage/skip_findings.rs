//! Skips and their evidence to findings.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{
    skip_evidence::{Evidence, Sample, Standing},
    skip_scope::{self, Case, Fit, Place},
};
use crate::{
    model::{Finding, Judgement, Purpose, Reading, RunId, Selector, TestId},
    recognize::Targets,
};

/// What a skip's source alone shows.
pub fn of_source(
    selector: &Selector,
    reading: &Reading,
    [defect, missing, covered_by]: [Option<&str>; 3],
) -> Vec<Judgement> {
    let unread = match reading {
        Reading::Unread(why) if !selector.is_in_tests() => Some(why.as_str()),
        _ => None,
    };
    let redundant = covered_by.map(|other| format!("{other} covers all that it does."));
    let found = [
        (Finding::Unread, unread),
        (Finding::Malformed, defect),
        (Finding::Dead, missing),
        (Finding::Redundant, redundant.as_deref()),
    ];
    found
        .into_iter()
        .filter_map(|(finding, evidence)| Some(Judgement::new(finding, evidence?)))
        .collect()
}

pub struct Subject<'a> {
    pub skip: &'a Case,
    /// Sorted.
    pub tests: Vec<TestId>,
    pub lanes: Vec<(&'a Place, Fit, Option<&'a Evidence>)>,
    /// The lanes on which tests of it are failing, with how many and the latest run.
    pub failing: Vec<(&'a Place, i64, RunId)>,
}

/// Judges a project's skips together, since some findings rest on other skips.
pub fn judge(subjects: &[Subject<'_>], targets: &Targets) -> Vec<Vec<Judgement>> {
    let ineffective: Vec<Option<Judgement>> = subjects.iter().map(Subject::ineffective).collect();
    let mut lists: HashMap<(i32, &str), Vec<usize>> = HashMap::default();
    let mut alike: HashMap<(&str, &str), Vec<&Case>> = HashMap::default();
    let mut in_tests: HashMap<TestId, Vec<&Subject<'_>>> = HashMap::default();
    for (index, subject @ Subject { skip, .. }) in subjects.iter().enumerate() {
        lists
            .entry((skip.list_id, &skip.mechanism))
            .or_default()
            .extend((!subject.tests.is_empty()).then_some(index));
        alike.entry((&skip.mechanism, &skip.pattern)).or_default().push(skip);
        if skip.selector.is_in_tests() && skip.pull_number.is_none() && ineffective[index].is_none()
        {
            subject.tests.iter().for_each(|&test| in_tests.entry(test).or_default().push(subject));
        }
    }
    let judge_one = |(subject, own): (&Subject<'_>, &Option<Judgement>)| {
        let skip = subject.skip;
        let mut found = skip.read_findings.clone();
        found.retain(|one| one.finding != Finding::Dead || subject.tests.is_empty());
        if skip.pull_number.is_some() || skip.selector == Selector::Reason {
            return found;
        }
        found.extend(own.clone());
        if subject.tests.is_empty() {
            let fellows = &lists[&(skip.list_id, skip.mechanism.as_str())];
            found.extend(subject.dead(fellows.iter().map(|&index| &subjects[index])));
        }
        let lanes: Vec<_> =
            subject.lanes.iter().map(|(place, _, evidence)| (&place.target, *evidence)).collect();
        let standings = Standing::per_target(&skip.scope, &lanes, targets);
        found.extend(
            removable(&standings)
                .or_else(|| overbroad(&standings).filter(|_| skip.scope.condition.is_none())),
        );
        found.extend(subject.redundant(
            subject.tests.first().and_then(|test| in_tests.get(test)).map_or(&[], Vec::as_slice),
        ));
        found.extend(
            subject.unported(&alike[&(skip.mechanism.as_str(), skip.pattern.as_str())], targets),
        );
        found.sort_by_key(|one| one.finding);
        found.dedup_by_key(|one| one.finding);
        found
    };
    subjects.iter().zip(&ineffective).map(judge_one).collect()
}

fn with_runs(
    finding: Finding,
    evidence: String,
    runs: impl IntoIterator<Item = RunId>,
) -> Judgement {
    let runs: BTreeSet<RunId> = runs.into_iter().collect();
    Judgement { finding, evidence, runs: runs.into_iter().take(8).collect() }
}

fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(names)).join(", ")
}

fn describe(sample: &Sample) -> String {
    match sample.tests {
        1 => format!("`{}`", sample.name),
        tests => format!("`{}` and {} more", sample.name, tests - 1),
    }
}

impl Subject<'_> {
    fn ran_anyway(&self) -> impl Iterator<Item = (&Place, &Sample)> {
        let certain = self
            .lanes
            .iter()
            .filter(|(place, fit, _)| *fit == Fit::Yes && place.purpose == Purpose::Health);
        certain.filter_map(|(place, _, evidence)| Some((*place, (*evidence)?.ran_anyway.as_ref()?)))
    }

    fn ineffective(&self) -> Option<Judgement> {
        let (_, latest) = self.ran_anyway().max_by_key(|(place, sample)| (sample.at, place.id))?;
        let evidence = format!(
            "{} ran anyway on {} ({}), last on {}.",
            describe(latest),
            listed(self.ran_anyway().map(|(place, _)| place.target.as_str())),
            listed(self.ran_anyway().map(|(place, _)| place.branch.as_str())),
            latest.at.date_naive(),
        );
        Some(with_runs(
            Finding::Ineffective,
            evidence,
            self.ran_anyway().map(|(_, sample)| sample.run),
        ))
    }

    /// A test that a skip has always hidden is in no run. So only a run that paid no heed to the
    /// list can show that there is no such test.
    fn dead<'a>(
        &self,
        fellows: impl ExactSizeIterator<Item = &'a Subject<'a>>,
    ) -> Option<Judgement> {
        if self.skip.selector.is_in_tests() || self.skip.selector == Selector::Unknown {
            return None;
        }
        let with_tests = fellows.len();
        let is_own = |place: &Place| {
            self.lanes.iter().any(|(own, fit, _)| own.id == place.id && *fit == Fit::Yes)
        };
        let since_added = |sample: &Sample| Some(sample.at) >= self.skip.added_at;
        let runs: Vec<RunId> = fellows
            .filter_map(|fellow| {
                Some(
                    fellow
                        .ran_anyway()
                        .find(|(place, sample)| is_own(place) && since_added(sample))?
                        .1
                        .run,
                )
            })
            .collect();
        let evidence = format!(
            "No run has such a test, though the tests of {} other entries of its list ran.",
            runs.len()
        );
        (runs.len() * 2 > with_tests).then(|| with_runs(Finding::Dead, evidence, runs))
    }

    /// Another list may be another runner's, but a skip in the test holds for all of them.
    fn redundant(&self, in_tests: &[&Subject<'_>]) -> Option<Judgement> {
        let wider = in_tests.iter().find(|other| {
            let holds_on = |place: &Place| {
                other.lanes.iter().any(|(own, fit, _)| own.id == place.id && *fit == Fit::Yes)
            };
            other.skip.selector != Selector::Reason
                && self.tests.iter().all(|test| other.tests.binary_search(test).is_ok())
                && self.lanes.iter().all(|(place, _, _)| holds_on(place))
        })?;
        let evidence = format!(
            "`{}` at {}:{} skips all of its tests, on every lane.",
            wider.skip.pattern, wider.skip.path, wider.skip.line
        );
        (!self.skip.selector.is_in_tests() && !self.lanes.is_empty())
            .then(|| Judgement::new(Finding::Redundant, evidence))
    }

    fn unported(&self, alike: &[&Case], targets: &Targets) -> Option<Judgement> {
        let skip = self.skip;
        let twin_on = |place: &Place, is_pending: bool| {
            alike.iter().find(|other| {
                (other.covers_all_branches || other.branch == place.branch)
                    && other.pull_number.is_some() == is_pending
                    && other.path == skip.path
            })
        };
        let is_sibling = |place: &Place| {
            let is_same_repository = place.repository == skip.repository
                || self.lanes.iter().any(|(own, _, _)| own.repository == place.repository);
            !place.is_default_branch
                && is_same_repository
                && skip_scope::fit(&skip.scope, place, targets) != Fit::No
        };
        let lacking: Vec<_> = self
            .failing
            .iter()
            .filter(|(place, _, _)| is_sibling(place) && twin_on(place, false).is_none())
            .collect();
        let branches: BTreeSet<&str> =
            lacking.iter().map(|(place, _, _)| place.branch.as_str()).collect();
        let sentences: Vec<String> = branches
            .iter()
            .filter_map(|branch| {
                let own = || lacking.iter().filter(|(place, _, _)| place.branch == *branch);
                let pending = twin_on(own().next()?.0, true).and_then(|twin| twin.pull_number);
                let remedy = pending.map_or("lacks it".to_owned(), |number| {
                    format!("has it pending in PR #{number}")
                });
                let (tests, on) =
                    (own().map(|one| one.1).max()?, listed(own().map(|one| one.0.target.as_str())));
                Some(format!("{branch} fails {tests} of its tests on {on}, and {remedy}."))
            })
            .collect();
        (!sentences.is_empty()).then(|| {
            with_runs(Finding::Unported, sentences.join(" "), lacking.iter().map(|one| one.2))
        })
    }
}

fn removable(standings: &[Standing]) -> Option<Judgement> {
    let each = standings
        .iter()
        .map(|one| format!("{} on {} ({} needed)", one.passes, one.target, one.needed));
    let evidence = format!("Passes in a row: {}.", each.collect::<Vec<_>>().join(", "));
    let runs = standings.iter().filter_map(|one| Some(one.passing.as_ref()?.run));
    (!standings.is_empty() && standings.iter().all(Standing::is_proven))
        .then(|| with_runs(Finding::Removable, evidence, runs))
}

/// It is needed for some test on some target, and hides others that pass.
fn overbroad(standings: &[Standing]) -> Option<Judgement> {
    let needed: Vec<&Standing> = standings.iter().filter(|one| one.troubled.is_some()).collect();
    let needless: Vec<&Standing> =
        standings.iter().filter(|one| one.troubled.is_none() && one.passing.is_some()).collect();
    let names = |all: &[&Standing]| listed(all.iter().map(|one| one.target.as_str()));
    let mixed = needed.iter().find_map(|one| {
        Some((
            one,
            one.passing.as_ref().filter(|passing| {
                Some(passing.test) != one.troubled.as_ref().map(|bad| bad.test)
            })?,
        ))
    });
    let sentences = [
        mixed.map(|(one, passing)| {
            format!("It also hides {}, which passed on {}.", describe(passing), one.target)
        }),
        (!needed.is_empty() && !needless.is_empty()).then(|| {
            format!("Its tests failed on {}, but passed on {}.", names(&needed), names(&needless))
        }),
    ];
    let evidence = sentences.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let runs = needless.iter().chain(&needed).filter_map(|one| Some(one.passing.as_ref()?.run));
    (!evidence.is_empty()).then(|| with_runs(Finding::Overbroad, evidence, runs))
}
