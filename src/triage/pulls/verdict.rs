//! Whether a failure on a pull request is its fault. Missing evidence excuses nothing.

use std::collections::BTreeSet;

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use super::baseline::{self, BaseHistory, BaseRun};
use crate::{
    model::{FailureKind, Outcome, RunId, Target, Time},
    recognize::Targets,
    triage::{behaviour::Behaviour, job_failures::is_of_the_machine},
};

/// A base run further from the pull request's than this says nothing about it.
const MAX_DISTANCE: TimeDelta = TimeDelta::days(30);

// The most pressing comes first.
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
    pub fn label(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::NoBaseline => "no-baseline",
            Self::Infrastructure => "infrastructure",
            Self::Flaky => "flaky",
            Self::Known => "known",
            Self::OnBase => "on-base",
        }
    }

    /// The author has to look at it, or to run it again.
    pub fn needs_attention(self) -> bool {
        matches!(self, Self::New | Self::NoBaseline | Self::Infrastructure)
    }

    /// The test fails without the pull request too, so its author need not reproduce it.
    pub fn is_inherited(self) -> bool {
        matches!(self, Self::Known | Self::OnBase)
    }
}

/// One failure of a test on a pull request.
pub struct Facts<'a> {
    pub at: Time,
    pub target: &'a Target,
    pub passed_on_retry: bool,
    /// The branch that the pull request is for.
    pub pull_branch: &'a str,
    /// The branch that it is compared with, which differs for a stacked one.
    pub base_branch: &'a str,
    /// The nearest lane first.
    pub base: &'a [BaseHistory<'a>],
    /// Those of known issues that catch it.
    pub tickets: &'a [String],
    /// The machine that it ran on, if its cause follows that one.
    pub bad_machine: Option<&'a str>,
}

pub struct Ruling {
    pub verdict: Verdict,
    /// A sentence, in which what came from outside stands between backticks.
    pub evidence: String,
    /// The run that shows it.
    pub base_run: Option<RunId>,
}

impl Ruling {
    fn new(verdict: Verdict, evidence: impl Into<String>) -> Self {
        Self { verdict, evidence: evidence.into(), base_run: None }
    }

    fn shown_by(self, base: &BaseRun) -> Self {
        Self { base_run: Some(base.run), ..self }
    }
}

/// The first verdict that holds counts.
pub fn of_test(facts: &Facts<'_>, targets: &Targets) -> Ruling {
    if facts.passed_on_retry {
        return Ruling::new(Verdict::Flaky, "It passed on a retry.");
    }
    let mut base = format!("`{}`", facts.base_branch);
    if *facts.target != Target::any() {
        base += &format!(" on {}", facts.target);
    }
    let failed_alike = |run: &&BaseRun| run.has_same_cause && run.outcome == Outcome::Failed;
    let lanes = baseline::runs_to_compare(facts.base, facts.target, targets);
    let excusing =
        lanes.iter().find(|runs| neighbours(runs, facts.at).iter().any(|run| failed_alike(&run)));
    let runs = excusing.or(lanes.first()).copied().unwrap_or_default();
    let neighbours = neighbours(runs, facts.at);
    let is_flaky = flickers(runs);

    if !is_flaky && let Some(run) = neighbours.iter().find(failed_alike) {
        let evidence = format!("{base} failed it with the same cause on {}.", run.at.date_naive());
        return Ruling::new(Verdict::OnBase, evidence).shown_by(run);
    }
    if !facts.tickets.is_empty() {
        let evidence = format!("It is a known issue: `{}`.", facts.tickets.join(", "));
        return Ruling::new(Verdict::Known, evidence);
    }
    if let Some(machine) = facts.bad_machine {
        let evidence = format!("Its cause follows `{machine}`, which it ran on.");
        return Ruling::new(Verdict::Infrastructure, evidence);
    }
    let alike: Vec<&BaseRun> = runs.iter().filter(|run| run.has_same_cause).collect();
    if is_flaky && let Some(last) = alike.last() {
        let share = format!("{} of {} runs", alike.len(), runs.len());
        let evidence = format!("{base} failed it with the same cause in {share}.");
        return Ruling::new(Verdict::Flaky, evidence).shown_by(last);
    }
    match neighbours.first() {
        Some(run) if run.outcome == Outcome::Failed => {
            let evidence = format!("{base} fails it too, but with another cause.");
            Ruling::new(Verdict::New, evidence).shown_by(run)
        }
        Some(run) => {
            let evidence = format!("{base} passed it on {}.", run.at.date_naive());
            Ruling::new(Verdict::New, evidence).shown_by(run)
        }
        None if *facts.target == Target::unknown() => on_unknown_gpu(facts),
        None => {
            let days = MAX_DISTANCE.num_days();
            let evidence = format!("{base} has not run it within {days} days of this.");
            Ruling::new(Verdict::NoBaseline, evidence)
        }
    }
}

/// What a job failure has besides the facts of a test's.
pub struct JobFacts<'a> {
    pub kind: FailureKind,
    pub message: &'a str,
    /// The base branch has results, and none of them has its cause.
    pub is_unheard_of: bool,
}

/// As for a test, but the error itself can tell whose fault it is.
pub fn of_job(facts: &Facts<'_>, job: &JobFacts<'_>, targets: &Targets) -> Ruling {
    let ruling = of_test(facts, targets);
    let is_in_the_code = matches!(job.kind, FailureKind::Build | FailureKind::Script);
    match ruling.verdict {
        Verdict::New | Verdict::NoBaseline if is_of_the_machine(job.message) => Ruling::new(
            Verdict::Infrastructure,
            "Its error is of the network, the disk or the runner.",
        ),
        Verdict::NoBaseline if is_in_the_code && job.is_unheard_of => {
            Ruling::new(Verdict::New, format!("`{}` has never had this error.", facts.base_branch))
        }
        _ => ruling,
    }
}

/// For a job that failed though none of its tests did, and of whose log nothing was kept.
pub fn of_unread_job(failed_step: Option<&str>) -> Ruling {
    let place = match failed_step {
        Some(step) => format!("at the step `{}`", step.replace('`', "'")),
        None => "outside its tests".to_owned(),
    };
    Ruling::new(Verdict::Infrastructure, format!("The job failed {place}, and no test did."))
}

/// For the failures that a run counts beyond those that were judged.
pub fn of_unjudged() -> Ruling {
    Ruling::new(Verdict::NoBaseline, "They are not named, or too many to judge one by one.")
}

/// The runs just before and just after a time, if they are near enough.
fn neighbours(runs: &[BaseRun], at: Time) -> Vec<BaseRun> {
    let (before, after) = runs.split_at(runs.partition_point(|run| run.at <= at));
    [before.last(), after.first()]
        .into_iter()
        .flatten()
        .filter(|run| (run.at - at).abs() <= MAX_DISTANCE)
        .copied()
        .collect()
}

fn flickers(runs: &[BaseRun]) -> bool {
    let history: Vec<_> = runs.iter().map(|run| (run.at, Some(run.outcome))).collect();
    matches!(Behaviour::of(&history, true), Behaviour::Flaky { .. })
}

/// Tells how the test does on each target, since any of them may be the one.
fn on_unknown_gpu(facts: &Facts<'_>) -> Ruling {
    let standing = |history: &BaseHistory<'_>| {
        let verb = match history.runs.last()? {
            last if last.has_same_cause => "fails the same way",
            last if last.outcome == Outcome::Failed => "fails otherwise",
            _ => "passes",
        };
        Some(format!("{verb} on {}", history.target))
    };
    let standings: BTreeSet<String> = facts.base.iter().filter_map(standing).collect();
    let elsewhere = if standings.is_empty() {
        "has not run it".to_owned()
    } else {
        Vec::from_iter(standings).join(", ")
    };
    let evidence = format!(
        "Nothing names the GPU, so no base run compares. On `{}` it {elsewhere}.",
        facts.pull_branch
    );
    Ruling::new(Verdict::NoBaseline, evidence)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::pulls::examples::day;

    /// A run a day from day 1: `.` passed, `x` failed with the same cause, `o` with another.
    fn history<'a>(target: &'a Target, days: &str) -> BaseHistory<'a> {
        let run = |(number, letter)| BaseRun {
            run: RunId(number),
            at: day(number),
            outcome: if letter == '.' { Outcome::Passed } else { Outcome::Failed },
            has_same_cause: letter == 'x',
        };
        BaseHistory {
            target,
            distance: Default::default(),
            runs: (1..).zip(days.chars()).map(run).collect(),
        }
    }

    fn failure<'a>(target: &'a Target, base: &'a [BaseHistory<'a>]) -> Facts<'a> {
        Facts {
            at: day(3),
            target,
            passed_on_retry: false,
            pull_branch: "main",
            base_branch: "main",
            base,
            tickets: &[],
            bad_machine: None,
        }
    }

    /// Of a failure on day 3, unless `change` says otherwise.
    fn rule(days: &str, change: impl FnOnce(&mut Facts<'_>)) -> Ruling {
        let target = Target::from("gfx942");
        let base = [history(&target, days)];
        let mut facts = failure(&target, &base);
        change(&mut facts);
        of_test(&facts, &Targets::new(&[]))
    }

    fn against(days: &str) -> Ruling {
        rule(days, |_| {})
    }

    #[test]
    fn the_base_excuses_a_failure_only_with_the_same_cause_just_before_or_after() {
        let before = against("..x");
        assert_eq!((before.verdict, before.base_run), (Verdict::OnBase, Some(RunId(3))));
        assert_eq!(
            before.evidence,
            "`main` on gfx942 failed it with the same cause on 1970-01-04."
        );
        let after = against("...x");
        assert_eq!((after.verdict, after.base_run), (Verdict::OnBase, Some(RunId(4))));

        let fixed_since = against("xx.");
        assert_eq!(fixed_since.verdict, Verdict::New);
        assert_eq!(fixed_since.evidence, "`main` on gfx942 passed it on 1970-01-04.");
        let otherwise = against("ooo");
        assert_eq!(otherwise.verdict, Verdict::New);
        assert!(otherwise.evidence.ends_with("but with another cause."));
    }

    #[test]
    fn flickering_on_the_base_excuses_only_the_same_cause() {
        let flaky = against("x.x.");
        assert_eq!((flaky.verdict, flaky.base_run), (Verdict::Flaky, Some(RunId(3))));
        assert!(flaky.evidence.ends_with("in 2 of 4 runs."));
        assert_eq!(against("o.o.").verdict, Verdict::New);
    }

    #[test]
    fn a_base_that_is_silent_or_over_thirty_days_away_excuses_nothing() {
        assert_eq!(against("").verdict, Verdict::NoBaseline);
        assert_eq!(rule("xxx", |facts| facts.at = day(33)).verdict, Verdict::OnBase);
        let stale = rule("xxx", |facts| facts.at = day(34));
        assert_eq!(stale.verdict, Verdict::NoBaseline);
        assert_eq!(stale.evidence, "`main` on gfx942 has not run it within 30 days of this.");
    }

    #[test]
    fn a_retry_comes_before_the_base_then_a_known_issue_then_the_machine() {
        let target = Target::from("gfx942");
        let base = [history(&target, "xxx")];
        let tickets = ["ROCM-1".to_owned()];
        let mut facts = Facts {
            passed_on_retry: true,
            tickets: &tickets,
            bad_machine: Some("runner mi300-3"),
            ..failure(&target, &base)
        };
        let verdict = |facts: &Facts<'_>| of_test(facts, &Targets::new(&[])).verdict;
        assert_eq!(verdict(&facts), Verdict::Flaky);
        facts.passed_on_retry = false;
        assert_eq!(verdict(&facts), Verdict::OnBase);
        facts.base = &[];
        assert_eq!(verdict(&facts), Verdict::Known);
        facts.tickets = &[];
        assert_eq!(verdict(&facts), Verdict::Infrastructure);
    }

    #[test]
    fn on_an_unknown_gpu_other_targets_are_told_of_and_excuse_nothing() {
        let chips = ["gfx90a", "gfx942", "gfx950"].map(Target::from);
        let base = [history(&chips[0], "x."), history(&chips[1], "xxx"), history(&chips[2], "")];
        let ruling = of_test(&failure(&Target::unknown(), &base), &Targets::new(&[]));
        assert_eq!(ruling.verdict, Verdict::NoBaseline);
        assert!(ruling.evidence.ends_with("it fails the same way on gfx942, passes on gfx90a."));
    }

    #[test]
    fn of_two_lanes_that_are_as_near_the_one_that_fails_alike_counts() {
        let target = Target::from("gfx942");
        let base = [history(&target, "..."), history(&target, ".xx")];
        assert_eq!(of_test(&failure(&target, &base), &Targets::new(&[])).verdict, Verdict::OnBase);
    }

    #[test]
    fn only_a_job_failure_that_is_the_machines_is_to_be_run_again() {
        use FailureKind::*;
        let target = Target::from("gfx942");
        for (days, kind, message, expected) in [
            ("...", Build, "a.cpp:4:1: error: no member", Verdict::New),
            ("", Build, "a.cpp:4:1: error: no member", Verdict::New),
            ("xxx", Build, "a.cpp:4:1: error: no member", Verdict::OnBase),
            ("...", Script, "SyntaxError: invalid syntax", Verdict::New),
            ("...", Setup, "undefined symbol: hsaInit", Verdict::New),
            ("...", Setup, "TLS handshake timeout", Verdict::Infrastructure),
            ("", Timeout, "blas ran out of time", Verdict::NoBaseline),
        ] {
            let base = [history(&target, days)];
            let job = JobFacts { kind, message, is_unheard_of: !days.contains('x') };
            let ruling = of_job(&failure(&target, &base), &job, &Targets::new(&[]));
            assert_eq!(ruling.verdict, expected, "{days} {message}");
        }
    }

    #[test]
    fn a_step_name_cannot_end_its_code_span() {
        assert_eq!(
            of_unread_job(Some("Run `make`")).evidence,
            "The job failed at the step `Run 'make'`, and no test did."
        );
    }
}
