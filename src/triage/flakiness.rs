//! Whether a test has become flakier.

use serde::{Deserialize, Serialize};

use super::statistics::chance_of_excess;
use crate::model::{Outcome, Time};

/// Many tests are looked at each week, so the usual one in twenty would flag some by chance.
const SIGNIFICANCE_LEVEL: f64 = 0.01;
const FEWEST_FLICKERS: usize = 2;
/// A test that fails in more runs in a row was broken, not flaky.
const LONGEST_BRIEF_FAILURE: usize = 2;

/// A test's outcome in one run.
#[derive(Clone, Copy)]
pub struct Execution {
    pub at: Time,
    pub outcome: Outcome,
}

/// A flicker is a pass on a retry, or a failure that did not last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlickerRate {
    pub flickers: usize,
    pub runs: usize,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct FlickerTrend {
    pub this_week: FlickerRate,
    pub before: FlickerRate,
}

impl FlickerTrend {
    /// Adds a test's history in one lane, oldest first. Runs that skipped it do not count.
    pub fn add_lane(&mut self, history: impl IntoIterator<Item = Execution>, week_start: Time) {
        let history = Vec::from_iter(history.into_iter().filter(|one| one.outcome.ran()));
        let failed = |one: &Execution| one.outcome == Outcome::Failed;
        let mut spells = history.chunk_by(|a, b| failed(a) == failed(b)).peekable();
        while let Some(spell) = spells.next() {
            let has_ended = spells.peek().is_some();
            let was_brief = has_ended && spell.len() <= LONGEST_BRIEF_FAILURE;
            for one in spell {
                let rate = if one.at < week_start { &mut self.before } else { &mut self.this_week };
                rate.runs += 1;
                if one.outcome == Outcome::Flaky || (failed(one) && was_brief) {
                    rate.flickers += 1;
                }
            }
        }
    }

    /// Beyond what chance explains.
    pub fn has_grown(&self) -> bool {
        let Self { this_week, before } = self;
        this_week.flickers >= FEWEST_FLICKERS
            && chance_of_excess(
                (this_week.flickers, this_week.runs),
                (before.flickers, before.runs),
            ) < SIGNIFICANCE_LEVEL
    }
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    /// A letter for each daily run: `.` passed, `x` failed, `r` passed on a retry, `s` skipped.
    fn trend(before: &str, this_week: &str) -> FlickerTrend {
        let day = |number: usize| Time::UNIX_EPOCH + TimeDelta::days(number as i64);
        let letters = before.chars().chain(this_week.chars());
        let history = letters.enumerate().map(|(number, letter)| Execution {
            at: day(number),
            outcome: match letter {
                'x' => Outcome::Failed,
                'r' => Outcome::Flaky,
                's' => Outcome::Skipped,
                _ => Outcome::Passed,
            },
        });
        let mut trend = FlickerTrend::default();
        trend.add_lane(history, day(before.len()));
        trend
    }

    #[test]
    fn retries_and_short_failures_that_ended_are_flickers() {
        for (week, flickers, runs) in
            [(".r.", 1, 3), (".xx.", 2, 4), (".xxx.", 0, 5), ("..x", 0, 3), ("xsxsx.", 0, 4)]
        {
            assert_eq!(trend("", week).this_week, FlickerRate { flickers, runs }, "{week}");
        }
    }

    #[test]
    fn a_failure_across_the_start_of_the_week_counts_on_both_sides() {
        let trend = trend("..x", "x.");
        assert_eq!(trend.before, FlickerRate { flickers: 1, runs: 3 });
        assert_eq!(trend.this_week, FlickerRate { flickers: 1, runs: 2 });
    }

    #[test]
    fn only_growth_beyond_chance_is_news() {
        let quiet = ".".repeat(28);
        assert!(trend(&quiet, "x.r.x..").has_grown());
        assert!(!trend(&quiet, "x...x..").has_grown());
        assert!(!trend(&"x...".repeat(7), "x.r.x..").has_grown());
        assert!(!trend(&".".repeat(299), "r").has_grown());
    }
}
