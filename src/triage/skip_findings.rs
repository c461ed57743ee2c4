//! Skips and their evidence to findings.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{
    skip_evidence::{Evidence, Sample, Standing},
    skip_scope::{self, Case, Fit, Place},
};
use crate::{
    model::{Finding, Judgement, Purpose, Reading, RunId, Selector, SkipEntry, TestId, TestName},
    recognize::Targets,
};

/// How many of the runs that show a finding are kept with it.
const MAX_RUNS: usize = 8;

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

/// A skip, with its tests and what runs say of them.
pub struct Subject<'a> {
    pub skip: &'a Case,
    /// Sorted.
    pub tests: Vec<TestId>,
    /// Those in its scope. One in which none of its tests has run has no evidence.
    pub lanes: Vec<(&'a Place, Fit, Option<&'a Evidence>)>,
    /// The lanes on which tests of it are failing, with how many and the latest run.
    pub failing: Vec<(&'a Place, i64, RunId)>,
    /// Some run has had a file of the name that it is about, in whatever folder.
    pub is_file_known: bool,
}

/// Judges a project's skips together, since some findings rest on other skips.
pub fn judge(subjects: &[Subject<'_>], targets: &Targets) -> Vec<Vec<Judgement>> {
    let others = Others::index(subjects);
    subjects.iter().map(|subject| subject.findings(&others, targets)).collect()
}

/// A project's skips, in the ways in which a finding looks for related ones.
#[derive(Default)]
struct Others<'a> {
    /// Those that cover some test, by list and mechanism.
    by_list: HashMap<(i32, &'a str), Vec<&'a Subject<'a>>>,
    /// All of them, by mechanism and pattern.
    by_pattern: HashMap<(&'a str, &'a str), Vec<&'a Case>>,
    /// Those that stand in a test's source and are in force, by each test that they cover.
    by_test: HashMap<TestId, Vec<&'a Subject<'a>>>,
}

impl<'a> Others<'a> {
    fn index(subjects: &'a [Subject<'a>]) -> Self {
        let mut others = Self::default();
        for subject in subjects {
            let skip = subject.skip;
            others.by_pattern.entry((&skip.mechanism, &skip.pattern)).or_default().push(skip);
            if !subject.tests.is_empty() {
                others.by_list.entry((skip.list_id, &skip.mechanism)).or_default().push(subject);
            }
            let is_in_force = skip.pull_number.is_none() && subject.ran_anyway().next().is_none();
            if skip.selector.is_in_tests() && is_in_force {
                for &test in &subject.tests {
                    others.by_test.entry(test).or_default().push(subject);
                }
            }
        }
        others
    }

    fn in_list_of(&self, skip: &'a Case) -> &[&'a Subject<'a>] {
        self.by_list.get(&(skip.list_id, skip.mechanism.as_str())).map_or(&[], Vec::as_slice)
    }

    fn in_source_of(&self, test: TestId) -> &[&'a Subject<'a>] {
        self.by_test.get(&test).map_or(&[], Vec::as_slice)
    }

    /// The same entry in the same file on a branch, merged or pending.
    fn copies_on(&self, skip: &'a Case, branch: &str) -> impl Iterator<Item = &'a Case> {
        let alike = self.by_pattern.get(&(skip.mechanism.as_str(), skip.pattern.as_str()));
        alike.into_iter().flatten().copied().filter(move |other| {
            other.path == skip.path && (other.covers_all_branches || other.branch == branch)
        })
    }
}

/// A lane on which tests of a skip are failing.
struct FailingLane<'a> {
    target: &'a str,
    tests: i64,
    run: RunId,
}

impl<'a> Subject<'a> {
    fn findings(&self, others: &Others<'a>, targets: &Targets) -> Vec<Judgement> {
        let mut found = self.skip.read_findings.clone();
        // A run that has its tests outweighs a source that seems to lack them.
        if !self.tests.is_empty() {
            found.retain(|one| one.finding != Finding::Dead);
        }
        if self.skip.pull_number.is_some() || self.skip.selector == Selector::Reason {
            return found;
        }
        found.extend(self.ineffective());
        found.extend(self.dead(others));
        found.extend(self.removable_or_overbroad(targets));
        found.extend(self.redundant(others));
        found.extend(self.unported(others, targets));
        found.sort_by_key(|one| one.finding);
        found.dedup_by_key(|one| one.finding);
        found
    }

    fn surely_holds_on(&self, place: &Place) -> bool {
        self.lanes.iter().any(|(own, fit, _)| own.id == place.id && *fit == Fit::Yes)
    }

    /// Where its tests ran, though it surely holds there and the lane is meant to heed it.
    fn ran_anyway(&self) -> impl Iterator<Item = (&Place, &Sample)> {
        let lanes = self.lanes.iter().filter(|_| !SkipEntry::lets_tests_run(&self.skip.mechanism));
        lanes
            .filter(|(place, fit, _)| *fit == Fit::Yes && place.purpose == Purpose::Health)
            .filter_map(|&(place, _, evidence)| Some((place, evidence?.ran_anyway.as_ref()?)))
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
        let runs = self.ran_anyway().map(|(_, sample)| sample.run);
        Some(with_runs(Finding::Ineffective, evidence, runs))
    }

    /// A test that a skip has always hidden is in no run. So only a run that paid no heed to the
    /// list, and that had the test's file, can show that there is no such test.
    fn dead(&self, others: &Others<'a>) -> Option<Judgement> {
        let selector = &self.skip.selector;
        if !self.tests.is_empty() || selector.is_in_tests() || *selector == Selector::Unknown {
            return None;
        }
        if !self.is_file_known && !names_no_test(self.skip) {
            return None;
        }
        let would_have_run_own = |(place, sample): &(&Place, &Sample)| {
            self.surely_holds_on(place) && Some(sample.at) >= self.skip.added_at
        };
        let entries = others.in_list_of(self.skip);
        let runs: Vec<RunId> = entries
            .iter()
            .filter_map(|entry| entry.ran_anyway().find(would_have_run_own))
            .map(|(_, sample)| sample.run)
            .collect();
        let most_ran = runs.len() * 2 > entries.len();
        let evidence = format!(
            "No run has such a test, though the tests of {} other entries of its list ran.",
            runs.len()
        );
        most_ran.then(|| with_runs(Finding::Dead, evidence, runs))
    }

    fn removable_or_overbroad(&self, targets: &Targets) -> Option<Judgement> {
        let scope = &self.skip.scope;
        let lanes: Vec<_> =
            self.lanes.iter().map(|(place, _, evidence)| (&place.target, *evidence)).collect();
        let standings = Standing::per_target(scope, &lanes, targets);
        // A skip with a condition may not hide the tests that passed.
        removable(&standings)
            .or_else(|| overbroad(&standings).filter(|_| scope.condition.is_none()))
    }

    /// Another list may be another runner's, but a skip in the test holds for all of them.
    fn redundant(&self, others: &Others<'a>) -> Option<Judgement> {
        if self.skip.selector.is_in_tests() || self.lanes.is_empty() {
            return None;
        }
        let first_test = *self.tests.first()?;
        let wider = others.in_source_of(first_test).iter().find(|other| {
            other.skip.selector != Selector::Reason
                && self.tests.iter().all(|test| other.tests.binary_search(test).is_ok())
                && self.lanes.iter().all(|(place, _, _)| other.surely_holds_on(place))
        })?;
        let Case { pattern, path, line, .. } = wider.skip;
        let evidence =
            format!("`{pattern}` at {path}:{line} skips all of its tests, on every lane.");
        Some(Judgement::new(Finding::Redundant, evidence))
    }

    /// A release branch fails the same tests, and has no merged copy of the skip.
    fn unported(&self, others: &Others<'a>, targets: &Targets) -> Option<Judgement> {
        let copies_on = |branch| others.copies_on(self.skip, branch);
        let mut lacking: BTreeMap<&str, Vec<FailingLane<'_>>> = BTreeMap::new();
        for &(place, tests, run) in &self.failing {
            let has_it = copies_on(&place.branch).any(|copy| copy.pull_number.is_none());
            if !has_it && self.could_be_ported_to(place, targets) {
                let lane = FailingLane { target: place.target.as_str(), tests, run };
                lacking.entry(&place.branch).or_default().push(lane);
            }
        }
        if lacking.is_empty() {
            return None;
        }
        let mut sentences = Vec::new();
        for (branch, lanes) in &lacking {
            let tests = lanes.iter().map(|lane| lane.tests).max()?;
            let on = listed(lanes.iter().map(|lane| lane.target));
            let state = match copies_on(branch).find_map(|copy| copy.pull_number) {
                Some(number) => format!("has it pending in PR #{number}"),
                None => "lacks it".to_owned(),
            };
            sentences.push(format!("{branch} fails {tests} of its tests on {on}, and {state}."));
        }
        let runs = lacking.values().flatten().map(|lane| lane.run);
        Some(with_runs(Finding::Unported, sentences.join(" "), runs))
    }

    fn could_be_ported_to(&self, place: &Place, targets: &Targets) -> bool {
        let is_same_repository = place.repository == self.skip.repository
            || self.lanes.iter().any(|(own, _, _)| own.repository == place.repository);
        !place.is_default_branch
            && is_same_repository
            && skip_scope::fit(&self.skip.scope, place, targets) != Fit::No
    }
}

/// Whatever file it is in, a method is a test only if its name says so.
fn names_no_test(skip: &Case) -> bool {
    let name = TestName::as_written(&skip.pattern);
    let method = name.leaf().to_lowercase();
    skip.selector == Selector::IdPrefix
        && !name.class().is_empty()
        && !method.starts_with("test")
        && !"test".starts_with(&method)
}

/// Its tests have passed often enough on every target in its scope.
fn removable(standings: &[Standing]) -> Option<Judgement> {
    if standings.is_empty() || !standings.iter().all(Standing::is_proven) {
        return None;
    }
    let streaks: Vec<String> = standings
        .iter()
        .map(|one| format!("{} on {} ({} needed)", one.passes, one.target, one.needed))
        .collect();
    let evidence = format!("Passes in a row: {}.", streaks.join(", "));
    Some(with_runs(Finding::Removable, evidence, passing_runs(standings)))
}

/// It is needed for some test on some target, and hides others that pass.
fn overbroad(standings: &[Standing]) -> Option<Judgement> {
    let needed: Vec<&Standing> = standings.iter().filter(|one| one.troubled.is_some()).collect();
    let needless: Vec<&Standing> =
        standings.iter().filter(|one| one.troubled.is_none() && one.passing.is_some()).collect();
    let mut sentences = Vec::new();
    sentences.extend(needed.iter().copied().find_map(hides_another_test));
    if !needed.is_empty() && !needless.is_empty() {
        let failed_on = listed(needed.iter().map(|one| one.target.as_str()));
        let passed_on = listed(needless.iter().map(|one| one.target.as_str()));
        sentences.push(format!("Its tests failed on {failed_on}, but passed on {passed_on}."));
    }
    if sentences.is_empty() {
        return None;
    }
    Some(with_runs(Finding::Overbroad, sentences.join(" "), passing_runs(standings)))
}

/// The sentence for a target on which one of its tests fails and another passes.
fn hides_another_test(standing: &Standing) -> Option<String> {
    let passing = standing.passing.as_ref()?;
    let troubled = standing.troubled.as_ref()?;
    (passing.test != troubled.test).then(|| {
        format!("It also hides {}, which passed on {}.", describe(passing), standing.target)
    })
}

fn passing_runs(standings: &[Standing]) -> impl Iterator<Item = RunId> {
    standings.iter().filter_map(|one| one.passing.as_ref()).map(|sample| sample.run)
}

fn with_runs(
    finding: Finding,
    evidence: String,
    runs: impl IntoIterator<Item = RunId>,
) -> Judgement {
    let runs: BTreeSet<RunId> = runs.into_iter().collect();
    Judgement { finding, evidence, runs: runs.into_iter().take(MAX_RUNS).collect() }
}

/// In order, and each once.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(BTreeSet::from_iter(names)).join(", ")
}

fn describe(sample: &Sample) -> String {
    match sample.tests {
        1 => format!("`{}`", sample.name),
        tests => format!("`{}` and {} more", sample.name, tests - 1),
    }
}

#[cfg(test)]
mod tests;
