//! A test's failures since its last pass, in one lane. Runs are given by their place in the lane.

use chrono::TimeDelta;

use super::quiet::Coverage;
use crate::model::{CauseId, FailureState, Outcome, Time};

const NEW_FOR: TimeDelta = TimeDelta::days(7);
const GONE_AFTER: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Streak {
    pub last_passed: Option<usize>,
    /// Once the streak is dated, the first failure that has the cause of the last.
    pub first_failed: usize,
    /// The failure before that one, which had another cause.
    pub failed_otherwise: Option<usize>,
    pub last_failed: usize,
    /// The newest run with any result for the test; after `last_failed` if it has been skipped.
    pub last_seen: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Update {
    Open(Streak),
    Fixed,
    /// The streak's ends do not tell; the history has to be read again.
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct RunMark {
    pub ran_at: Time,
    pub complete: bool,
}

impl Streak {
    /// Takes in the test's outcome in a run that has just arrived or grown, at any place.
    pub fn with(mut self, run: usize, outcome: Outcome) -> Update {
        match outcome {
            _ if Some(run) < self.last_passed => {}
            Outcome::Skipped | Outcome::Xfailed => self.last_seen = self.last_seen.max(run),
            Outcome::Failed if Some(run) == self.last_passed => return Update::Unknown,
            Outcome::Failed => {
                self.first_failed = self.first_failed.min(run);
                self.last_failed = self.last_failed.max(run);
                self.last_seen = self.last_seen.max(run);
            }
            _ if run >= self.last_failed => return Update::Fixed,
            _ if run < self.first_failed => self.last_passed = Some(run),
            _ => return Update::Unknown,
        }
        Update::Open(self)
    }

    /// `failures` are all of the test's in the lane, in any order.
    pub fn dated(self, failures: &[(usize, CauseId)]) -> Self {
        let own = || failures.iter().filter(|(run, _)| Some(*run) > self.last_passed);
        let present = own().find(|(run, _)| *run == self.last_failed).map(|(_, cause)| cause);
        let alike = own().filter(|(_, cause)| Some(cause) == present).map(|(run, _)| *run);
        let first_failed = alike.min().unwrap_or(self.first_failed);
        let failed_otherwise = own().map(|(run, _)| *run).filter(|&run| run < first_failed).max();
        Self { first_failed, failed_otherwise, ..self }
    }

    /// Whether the test has been seen in one run and never again.
    pub fn is_one_off(&self, runs: usize) -> bool {
        let has_past = self.last_passed.or(self.failed_otherwise).is_some();
        !has_past && self.first_failed == self.last_seen && self.last_seen + 1 < runs
    }

    pub fn state(&self, runs: &[RunMark]) -> FailureState {
        let Some(latest) = runs.last() else { return FailureState::Gone };
        if self.last_failed + 1 == runs.len() {
            let has_baseline = self.first_failed > 0;
            let is_recent = latest.ran_at - runs[self.first_failed].ran_at < NEW_FOR;
            return if has_baseline && is_recent {
                FailureState::New
            } else {
                FailureState::Failing
            };
        }
        let mut absent_from = runs.iter().skip(self.last_seen + 1).filter(|run| run.complete);
        match (absent_from.next(), absent_from.next_back()) {
            (Some(first), Some(last)) if last.ran_at - first.ran_at >= GONE_AFTER => {
                FailureState::Gone
            }
            _ => FailureState::NotRun,
        }
    }
}

/// Finds a streak by going back from the lane's newest run.
#[derive(Clone, Debug, Default)]
pub struct Search {
    last_seen: Option<usize>,
    failed: Option<(usize, usize)>,
    last_passed: Option<usize>,
    /// The quiet runs after its last failure, while that has not been found.
    quiet_runs: Vec<(usize, Coverage)>,
    /// Of the run of the earliest failure so far.
    failed_in: Option<Coverage>,
}

impl Search {
    /// `outcome` is `None` for a run that does not name the test.
    pub fn see(&mut self, run: usize, outcome: Option<Outcome>, coverage: Coverage) {
        if self.is_done() {
            return;
        }
        let Some(outcome) = outcome else { return self.see_unnamed(run, coverage) };
        self.last_seen.get_or_insert(run);
        if outcome.ended_in_pass() {
            self.last_passed = Some(run);
        } else if outcome == Outcome::Failed {
            let mut later = std::mem::take(&mut self.quiet_runs).into_iter();
            self.last_passed =
                later.find(|(_, later)| later.shows_a_pass(coverage)).map(|(run, _)| run);
            if !self.is_done() {
                self.failed = Some((run, self.failed.map_or(run, |(_, last)| last)));
                self.failed_in = Some(coverage);
            }
        }
    }

    fn see_unnamed(&mut self, run: usize, coverage: Coverage) {
        match self.failed_in {
            Some(failed_in) => self.last_passed = coverage.shows_a_pass(failed_in).then_some(run),
            None if coverage.is_quiet() => self.quiet_runs.push((run, coverage)),
            None => {}
        }
    }

    pub fn is_done(&self) -> bool {
        self.last_passed.is_some()
    }

    pub fn streak(&self) -> Option<Streak> {
        let (first_failed, last_failed) = self.failed?;
        Some(Streak {
            last_passed: self.last_passed,
            first_failed,
            failed_otherwise: None,
            last_failed,
            last_seen: self.last_seen?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(history: &[Option<Outcome>]) -> Option<Streak> {
        let mut search = Search::default();
        for (run, outcome) in history.iter().enumerate().rev() {
            search.see(run, *outcome, Coverage::default());
        }
        search.streak()
    }

    /// One letter per day: passed, failed, skipped, absent, or absent from an incomplete run.
    fn state(days: &str) -> Option<FailureState> {
        let outcome = |day| match day {
            'p' => Some(Outcome::Passed),
            'f' => Some(Outcome::Failed),
            's' => Some(Outcome::Skipped),
            _ => None,
        };
        let runs: Vec<_> = (0..)
            .zip(days.chars())
            .map(|(n, day)| RunMark {
                ran_at: Time::default() + TimeDelta::days(n),
                complete: day != '?',
            })
            .collect();
        Some(search(&days.chars().map(outcome).collect::<Vec<_>>())?.state(&runs))
    }

    #[test]
    fn new_needs_a_baseline_and_lasts_seven_days() {
        assert_eq!(state("f"), Some(FailureState::Failing));
        assert_eq!(state("ff"), Some(FailureState::Failing));
        assert_eq!(state("pfffffff"), Some(FailureState::New));
        assert_eq!(state("pffffffff"), Some(FailureState::Failing));
    }

    #[test]
    fn only_a_pass_fixes_and_only_complete_runs_make_a_test_gone() {
        assert_eq!(state("fp"), None);
        assert_eq!(state("f-"), Some(FailureState::NotRun));
        assert_eq!(state(&format!("f{}", "s".repeat(40))), Some(FailureState::NotRun));
        assert_eq!(state(&format!("f{}", "?".repeat(40))), Some(FailureState::NotRun));
        assert_eq!(state(&format!("f{}", "-".repeat(31))), Some(FailureState::Gone));
    }

    #[test]
    fn a_failure_is_dated_by_the_first_that_had_its_cause() {
        let failed = Some(Outcome::Failed);
        let streak =
            search(&[failed, Some(Outcome::Passed), failed, failed, failed, failed]).unwrap();
        let dates = |causes: [i64; 5]| {
            let failures = Vec::from_iter([0, 2, 3, 4, 5].into_iter().zip(causes.map(CauseId)));
            let dated = streak.dated(&failures);
            (dated.first_failed, dated.failed_otherwise)
        };
        assert_eq!(dates([2, 1, 1, 1, 2]), (5, Some(4)));
        assert_eq!(dates([1, 1, 2, 2, 1]), (2, None));
        assert_eq!(dates([1, 1, 2, 1, 2]), (3, Some(2)));
    }

    #[test]
    fn a_quiet_run_of_its_suite_is_a_pass_before_and_after_a_failure() {
        // Each run is the size of the suite, and whether the test failed in it.
        let find = |runs: &[(i32, bool)]| {
            let mut search = Search::default();
            for (run, &(size, has_failed)) in runs.iter().enumerate().rev() {
                let coverage =
                    Coverage { is_complete: true, suite: Some(size), ..Coverage::default() };
                search.see(run, has_failed.then_some(Outcome::Failed), coverage);
            }
            search.streak().map(|streak| (streak.last_passed, streak.first_failed))
        };
        assert_eq!(find(&[(5, true), (5, false), (4, false)]), None);
        assert_eq!(find(&[(5, true), (4, false)]), Some((None, 0)));
        assert_eq!(find(&[(5, true), (5, false), (5, true)]), Some((Some(1), 2)));
    }

    #[test]
    fn updating_in_any_order_agrees_with_reading_the_history() {
        let mut random = fastrand::Rng::with_seed(1);
        let outcomes =
            [Outcome::Passed, Outcome::Failed, Outcome::Failed, Outcome::Skipped, Outcome::Flaky];
        for _ in 0..2000 {
            let mut history = [None; 6];
            let mut known: Option<Streak> = None;
            for _ in 0..10 {
                let (run, outcome) = (random.usize(..6), outcomes[random.usize(..5)]);
                // A run that has a real result never goes back to a skip.
                if history[run].is_some_and(Outcome::ran) && !outcome.ran() {
                    continue;
                }
                history[run] = Some(outcome);
                let expected = search(&history);
                match known.map(|streak| streak.with(run, outcome)) {
                    Some(Update::Open(streak)) => assert_eq!(Some(streak), expected),
                    Some(Update::Fixed) => assert_eq!(expected, None),
                    Some(Update::Unknown) | None => {}
                }
                known = expected;
            }
        }
    }
}
