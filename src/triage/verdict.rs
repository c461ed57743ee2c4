//! Whether a failure on a pull request is its fault. Missing evidence excuses nothing.

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use super::behaviour::Behaviour;
use crate::model::{Outcome, RunId, Time};

/// A base run further from the pull request's than this says nothing about it.
const MAX_DISTANCE: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    New,
    NoBaseline,
    Infrastructure,
    Flaky,
    Known,
    OnBase,
}

impl Verdict {
    /// Its name, and the class of its mark.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::New => ("new", "new"),
            Self::NoBaseline => ("no-baseline", "warning"),
            Self::Infrastructure => ("infrastructure", "warning"),
            Self::Flaky => ("flaky", "flaky"),
            Self::Known => ("known", "skipped"),
            Self::OnBase => ("on-base", "skipped"),
        }
    }
}

/// The same test in one run of the base branch.
#[derive(Clone, Copy)]
pub struct BaseRun {
    pub run: RunId,
    pub at: Time,
    pub outcome: Outcome,
    pub has_same_cause: bool,
}

pub struct Facts<'a> {
    pub at: Time,
    pub passed_on_retry: bool,
    /// Such as "`main` on gfx942".
    pub base_name: String,
    /// Of the nearest variant that ran it, oldest first, and none that has the pull request in it.
    pub base: &'a [BaseRun],
    /// Those of known issues that catch it.
    pub tickets: &'a [String],
    /// The machine that it ran on, if its cause follows that one.
    pub bad_machine: Option<&'a str>,
}

/// The verdict, its sentence, and the run that shows it.
pub fn judge(facts: &Facts<'_>) -> (Verdict, String, Option<RunId>) {
    let Facts { base, base_name: name, .. } = facts;
    let split = base.partition_point(|run| run.at <= facts.at);
    let near: Vec<&BaseRun> = [split.checked_sub(1), Some(split)]
        .into_iter()
        .flatten()
        .filter_map(|index| base.get(index))
        .filter(|run| (run.at - facts.at).abs() <= MAX_DISTANCE)
        .collect();
    let alike = base.iter().filter(|run| run.has_same_cause);
    let is_flaky = matches!(
        Behaviour::of(
            &base.iter().map(|run| (run.at, Some(run.outcome))).collect::<Vec<_>>(),
            true
        ),
        Behaviour::Flaky { .. }
    );
    let on_base = near.iter().find(|run| run.has_same_cause && run.outcome == Outcome::Failed);
    match (on_base, near.first()) {
        _ if facts.passed_on_retry => (Verdict::Flaky, "It passed on a retry.".into(), None),
        (Some(run), _) if !is_flaky => (
            Verdict::OnBase,
            format!("{name} failed it with the same cause on {}.", run.at.date_naive()),
            Some(run.run),
        ),
        _ if !facts.tickets.is_empty() => {
            (Verdict::Known, format!("It is a known issue: `{}`.", facts.tickets.join(", ")), None)
        }
        _ if let Some(machine) = facts.bad_machine => (
            Verdict::Infrastructure,
            format!("Its cause follows `{machine}`, which it ran on."),
            None,
        ),
        _ if is_flaky && let Some(last) = alike.clone().next_back() => (
            Verdict::Flaky,
            format!(
                "{name} failed it with the same cause in {} of {} runs.",
                alike.count(),
                base.len()
            ),
            Some(last.run),
        ),
        (_, Some(run)) if run.outcome == Outcome::Failed => {
            (Verdict::New, format!("{name} fails it too, but with another cause."), Some(run.run))
        }
        (_, Some(run)) => {
            (Verdict::New, format!("{name} passed it on {}.", run.at.date_naive()), Some(run.run))
        }
        (_, None) => {
            (Verdict::NoBaseline, format!("{name} has not run it within 30 days of this."), None)
        }
    }
}

/// The one line that a pull request's page opens with. `gaps` are runs that are incomplete or of an earlier head.
pub fn headline(verdicts: &[Verdict], runs: usize, gaps: usize) -> String {
    let count = |verdict| verdicts.iter().filter(|own| **own == verdict).count();
    let parts = [
        (count(Verdict::New), "new failure", ""),
        (count(Verdict::NoBaseline), "failure", " that the base says nothing about"),
    ];
    let to_see: Vec<String> = parts
        .iter()
        .filter(|part| part.0 > 0)
        .map(|(count, noun, rest)| {
            format!("{count} {noun}{}{rest}", if *count == 1 { "" } else { "s" })
        })
        .collect();
    let main = match () {
        () if runs == 0 => return "No test results are stored for this pull request.".into(),
        () if !to_see.is_empty() => format!("Look at {}.", to_see.join(" and ")),
        () if count(Verdict::Infrastructure) > 0 => {
            "No failure points to this change, but a job or machine failed; run it again.".into()
        }
        () if verdicts.is_empty() => "No test failed.".into(),
        () => "Nothing to look at: each failure is on the base, known or flaky.".into(),
    };
    if gaps > 0 {
        format!("{main} {gaps} of its {runs} run(s) are incomplete or of an earlier push.")
    } else {
        main
    }
}
