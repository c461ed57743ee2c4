//! What became of one branch's tests on one target in a week, with its variants folded together.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    diff::{Change, Ended},
    variants::{self, InVariant},
};
use crate::model::{CauseId, FileId, LaneId, TestId};

const EXAMPLES_KEPT: usize = 5;
/// Stands for the id of the reason where a skip gives none.
const NO_REASON: i32 = 0;

/// A test's result in one run.
#[derive(Clone, Copy)]
pub struct RunResult {
    pub ended: Ended,
    pub reason_id: Option<i32>,
}

/// A test in one variant.
#[derive(Clone, Copy)]
pub struct LaneTest {
    pub lane: LaneId,
    pub file: FileId,
    pub test: TestId,
}

pub struct ChangedTest {
    /// The variant that shows the change.
    pub place: LaneTest,
    pub change: Change,
    /// Why it is skipped at the end of the week.
    pub reason_id: i32,
    /// Why it fails then.
    cause: Option<CauseId>,
}

/// Skipped before the week, and run at its end.
struct RegainedTest {
    place: LaneTest,
    former_reason_id: i32,
}

#[derive(Default)]
pub struct TestChanges {
    changed: Vec<ChangedTest>,
    regained: BTreeMap<(FileId, TestId), RegainedTest>,
}

impl TestChanges {
    /// Compares a test's results at the two ends of the week. `earlier` gives its last result in
    /// the runs that back an incomplete one.
    pub fn compare(
        &mut self,
        place: LaneTest,
        before: Option<RunResult>,
        after: Option<RunResult>,
        earlier: impl FnOnce() -> Option<RunResult>,
    ) {
        // A shard that was lost a week ago does not make its old failures new.
        let before = if before.is_none() && after.is_some() { earlier() } else { before };
        if let (Some(before), Some(after)) = (before, after)
            && !before.ended.outcome.ran()
            && after.ended.outcome.ran()
        {
            let former_reason_id = before.reason_id.unwrap_or(NO_REASON);
            self.regained
                .insert((place.file, place.test), RegainedTest { place, former_reason_id });
        }
        let ended = |result: Option<RunResult>| result.map(|result| result.ended);
        if let Some(change) = Change::between(ended(before), ended(after)) {
            let reason_id = after.and_then(|result| result.reason_id).unwrap_or(NO_REASON);
            let cause = after.and_then(|result| result.ended.cause);
            self.changed.push(ChangedTest { place, change, reason_id, cause });
        }
    }

    /// Leaves one change for each test.
    pub fn fold_variants(&mut self) {
        let place = |one: &ChangedTest| InVariant {
            test: (one.place.file, one.place.test),
            standing: one.change.standing(),
            tie_break: one.change,
        };
        self.changed = variants::fold(std::mem::take(&mut self.changed), place).counted;
    }

    /// By file and test, once the variants are folded.
    pub fn of_lane(&self, lane: LaneId, change: Change) -> impl Iterator<Item = &ChangedTest> {
        self.changed.iter().filter(move |one| one.change == change && one.place.lane == lane)
    }

    /// The tests from which a sum takes its examples.
    pub fn possible_examples(&self) -> Vec<TestId> {
        let changed = self
            .changed
            .iter()
            .filter(|one| !matches!(one.change, Change::StillFailing | Change::Fixed));
        let places =
            changed.map(|one| one.place).chain(self.regained.values().map(|one| one.place));
        places.map(|place| place.test).collect()
    }

    /// The examples are the first by `order`.
    pub fn sum<Order: Ord>(mut self, order: impl Fn(TestId) -> Order) -> WeekChanges {
        self.changed.sort_by_cached_key(|one| order(one.place.test));
        let mut regained = Vec::from_iter(self.regained.into_values());
        regained.sort_by_cached_key(|one| order(one.place.test));
        let mut sum = WeekChanges::default();
        for ChangedTest { place, change, reason_id, cause } in self.changed {
            *sum.counts.entry(change).or_default() += 1;
            match change {
                Change::NewFailures => {
                    if let Some(cause) = cause {
                        sum.causes.entry(cause).or_default().add(place);
                    }
                }
                Change::NewlySkipped => sum.lost.entry(reason_id).or_default().add(place),
                Change::NotRun => sum.absent.entry(place.file.0).or_default().add(place),
                Change::StillFailing | Change::Fixed => {}
            }
        }
        for regained in regained {
            sum.regained.entry(regained.former_reason_id).or_default().add(regained.place);
        }
        sum
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct WeekChanges {
    counts: BTreeMap<Change, i64>,
    /// The new failures, by their own cause.
    pub causes: BTreeMap<CauseId, Tally>,
    /// The newly skipped tests, by the id of the reason.
    pub lost: BTreeMap<i32, Tally>,
    /// The tests that run again, by the id of the former reason.
    pub regained: BTreeMap<i32, Tally>,
    /// The tests that were not run, by the id of the file.
    pub absent: BTreeMap<i32, Tally>,
}

impl WeekChanges {
    pub fn count(&self, change: Change) -> i64 {
        self.counts.get(&change).copied().unwrap_or(0)
    }
}

/// Tests with something in common.
#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub tests: i64,
    pub examples: Vec<Example>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Example {
    pub lane: LaneId,
    pub test: TestId,
}

impl Tally {
    fn add(&mut self, LaneTest { lane, test, .. }: LaneTest) {
        self.tests += 1;
        if self.examples.len() < EXAMPLES_KEPT {
            self.examples.push(Example { lane, test });
        }
    }

    pub fn first_test(&self) -> Option<TestId> {
        self.examples.first().map(|example| example.test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome;

    const PASSED: Option<RunResult> = result(Outcome::Passed, None, None);
    const FAILED: Option<RunResult> = result(Outcome::Failed, Some(CauseId(9)), None);

    const fn result(
        outcome: Outcome,
        cause: Option<CauseId>,
        reason_id: Option<i32>,
    ) -> Option<RunResult> {
        Some(RunResult { ended: Ended { outcome, cause }, reason_id })
    }

    fn skipped(reason_id: Option<i32>) -> Option<RunResult> {
        result(Outcome::Skipped, None, reason_id)
    }

    fn place(lane: i32, test: i32) -> LaneTest {
        LaneTest { lane: LaneId(lane), file: FileId(3), test: TestId(test) }
    }

    fn summed(mut changes: TestChanges) -> WeekChanges {
        changes.fold_variants();
        changes.sum(|test| test)
    }

    /// New failures, still failing, fixed, newly skipped and not run.
    fn counts(sum: &WeekChanges) -> [i64; 5] {
        Change::ALL.map(|change| sum.count(change))
    }

    #[test]
    fn an_earlier_run_speaks_only_for_a_test_that_has_a_result_again() {
        let mut changes = TestChanges::default();
        changes.compare(place(1, 1), None, FAILED, || FAILED);
        changes.compare(place(1, 2), None, None, || PASSED);
        changes.compare(place(1, 3), PASSED, FAILED, || FAILED);
        assert_eq!(counts(&summed(changes)), [1, 1, 0, 0, 0]);
    }

    #[test]
    fn a_test_counts_once_and_is_not_new_if_another_variant_has_long_failed_it() {
        let mut changes = TestChanges::default();
        changes.compare(place(1, 1), PASSED, FAILED, || None);
        changes.compare(place(1, 2), FAILED, PASSED, || None);
        changes.compare(place(2, 1), FAILED, FAILED, || None);
        changes.compare(place(2, 2), PASSED, FAILED, || None);
        let sum = summed(changes);
        assert_eq!(counts(&sum), [1, 1, 0, 0, 0]);
        assert_eq!(sum.causes[&CauseId(9)].examples[0].lane, LaneId(2));
    }

    #[test]
    fn coverage_is_tallied_by_reason_and_by_file() {
        let mut changes = TestChanges::default();
        changes.compare(place(1, 1), FAILED, skipped(Some(7)), || None);
        changes.compare(place(1, 2), PASSED, skipped(None), || None);
        changes.compare(place(1, 3), skipped(Some(8)), PASSED, || None);
        for test in 10..20 {
            changes.compare(place(1, test), PASSED, None, || None);
        }
        let sum = summed(changes);
        assert_eq!(counts(&sum), [0, 0, 0, 2, 10]);
        assert_eq!(sum.lost[&7].first_test(), Some(TestId(1)));
        assert_eq!(sum.lost[&NO_REASON].first_test(), Some(TestId(2)));
        assert_eq!(sum.regained[&8].first_test(), Some(TestId(3)));
        assert_eq!(sum.absent[&3].tests, 10);
        assert_eq!(sum.absent[&3].examples.len(), EXAMPLES_KEPT);
    }
}
