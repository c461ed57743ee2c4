//! How a test has behaved in one lane.

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{Outcome, Time};

const RECENT: TimeDelta = TimeDelta::days(7);
/// So many failures in a row are no bad luck.
const STEADY: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Behaviour {
    BackAfterFix,
    New,
    Flaky { failures: usize, runs: usize },
    Failing,
    NeverPassed,
    NotRun,
    Fixed,
    Passing,
}

impl Behaviour {
    /// `history` is oldest first. `passed_earlier`: it is known to have passed before that begins.
    pub fn of(history: &[(Time, Option<Outcome>)], passed_earlier: bool) -> Self {
        let Some(&(now, Some(Outcome::Passed | Outcome::Flaky | Outcome::Failed))) = history.last()
        else {
            return Self::NotRun;
        };
        let ran: Vec<(Time, Outcome)> = history
            .iter()
            .filter_map(|&(at, outcome)| Some((at, outcome.filter(|outcome| outcome.ran())?)))
            .collect();
        let spells: Vec<&[(Time, Outcome)]> =
            ran.chunk_by(|a, b| (a.1 == Outcome::Failed) == (b.1 == Outcome::Failed)).collect();
        let bad: Vec<_> = spells.iter().filter(|spell| spell[0].1 == Outcome::Failed).collect();
        let streak = ran.iter().rev().take_while(|run| run.1 == Outcome::Failed).count();
        let flickers = ran.iter().any(|run| run.1 == Outcome::Flaky)
            || bad.len() >= 3
            || (bad.len() == 2 && bad.iter().all(|spell| spell.len() == 1));
        match bad.last() {
            _ if flickers && streak < STEADY => Self::Flaky {
                failures: ran.iter().filter(|run| run.1.had_failure()).count(),
                runs: ran.len(),
            },
            Some(spell)
                if streak == 0
                    && now - spell[spell.len() - 1].0
                        <= RECENT + (now - ran[ran.len().saturating_sub(2)].0) =>
            {
                Self::Fixed
            }
            _ if streak == 0 => Self::Passing,
            _ if bad.iter().rev().skip(1).any(|spell| spell.len() > 1) => Self::BackAfterFix,
            Some(spell) if spell[0].0 > history[0].0 && now - spell[0].0 < RECENT => Self::New,
            _ if streak == ran.len() && !passed_earlier => Self::NeverPassed,
            _ => Self::Failing,
        }
    }

    /// The more pressing, the lower.
    pub fn rank(self) -> usize {
        match self {
            Self::BackAfterFix => 0,
            Self::New => 1,
            Self::Failing | Self::NeverPassed => 2,
            Self::Flaky { .. } => 3,
            Self::NotRun => 4,
            Self::Fixed | Self::Passing => 5,
        }
    }
}

impl std::fmt::Display for Behaviour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Flaky { failures, runs } => return write!(f, "flaky, {failures} of {runs} runs"),
            Self::BackAfterFix => "back after a fix",
            Self::New => "new",
            Self::Failing => "failing",
            Self::NeverPassed => "never passed",
            Self::NotRun => "not retested",
            Self::Fixed => "fixed",
            Self::Passing => "passing",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_history_has_its_word() {
        for (marks, expected) in [
            ("....x", "new"),
            ("  x", "new"),
            (".xxxxxxxxx", "failing"),
            ("xxx", "never passed"),
            ("..x.x..x", "flaky, 3 of 8 runs"),
            ("..~..", "flaky, 1 of 5 runs"),
            (".~.xxxx", "new"),
            ("xxx.", "fixed"),
            ("xx............", "passing"),
            ("xxx...x", "back after a fix"),
            ("xx-", "not retested"),
            ("xx ", "not retested"),
        ] {
            let outcome = |mark| {
                [
                    ('.', Outcome::Passed),
                    ('x', Outcome::Failed),
                    ('~', Outcome::Flaky),
                    ('-', Outcome::Skipped),
                ]
                .into_iter()
                .find(|pair| pair.0 == mark)
                .map(|pair| pair.1)
            };
            let history: Vec<_> = (0..)
                .zip(marks.chars())
                .map(|(day, mark)| (Time::default() + TimeDelta::days(day), outcome(mark)))
                .collect();
            assert_eq!(Behaviour::of(&history, false).to_string(), expected, "{marks}");
        }
    }
}
