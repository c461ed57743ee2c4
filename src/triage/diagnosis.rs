//! The morning's questions about a cause: is it new or flaky, does it fail elsewhere, and is it the
//! machine?

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{
    behaviour::Behaviour,
    machine::{Machines, Trial},
    reach::{Elsewhere, Spread},
    wrong_chip::WrongChip,
};
use crate::{
    model::{JobId, Outcome, Target, TestId, TestName, Time},
    recognize::Targets,
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diagnosis {
    /// The most pressing among the tests that were looked at.
    pub behaviour: Behaviour,
    pub reach: Spread,
    pub machines: Machines,
    #[schemars(with = "(TestId, TestName)")]
    pub example: Example,
}

/// The test that behaves worst.
#[derive(Clone, Debug)]
pub struct Example {
    pub id: TestId,
    pub name: TestName,
}

/// The API has it as a pair.
impl Serialize for Example {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.id, &self.name).serialize(serializer)
    }
}

/// One of a cause's tests in one lane. A diagnosis rests on a sample of these.
pub struct SampledTest<'a> {
    pub id: TestId,
    pub name: &'a TestName,
    pub is_open: bool,
    /// It is known to have passed, perhaps before `history` begins.
    pub has_passed: bool,
    /// The lane's latest runs, oldest first.
    pub history: Vec<InRun<'a>>,
    pub elsewhere: Vec<Elsewhere>,
}

/// How a test did in one run.
pub struct InRun<'a> {
    pub at: Time,
    pub outcome: Option<Outcome>,
    /// It failed with the cause in question, and not in some other way.
    pub shows_cause: bool,
    pub job: Option<RanIn<'a>>,
}

#[derive(Clone, Copy)]
pub struct RanIn<'a> {
    pub job: JobId,
    pub pool: &'a str,
    pub runner: &'a str,
    /// The target that CI asked for, and the chips that the job lists.
    pub asked: &'a Target,
    pub chips: &'a [String],
}

impl SampledTest<'_> {
    fn behaviour(&self) -> Behaviour {
        let history: Vec<_> = self.history.iter().map(|run| (run.at, run.outcome)).collect();
        Behaviour::of(&history, self.has_passed)
    }
}

impl Diagnosis {
    /// `failing` are the targets on which the cause is open. `None` for an empty sample.
    pub fn of(
        sample: &[SampledTest<'_>],
        failing: &BTreeSet<Target>,
        targets: &Targets,
    ) -> Option<Self> {
        let worst = sample.iter().min_by_key(|test| (!test.is_open, test.behaviour().rank()))?;
        let open_tests = sample.iter().filter(|test| test.is_open);
        let elsewhere: Vec<_> = open_tests.flat_map(|test| test.elsewhere.clone()).collect();
        let trials = trials(sample);
        let are_of_jobs = sample.iter().all(|test| test.name.component().is_some());
        Some(Self {
            behaviour: worst.behaviour(),
            reach: Spread::of(failing, &misplaced(&trials, targets), &elsewhere, targets),
            machines: Machines::of(&trials, are_of_jobs, targets),
            example: Example { id: worst.id, name: worst.name.clone() },
        })
    }
}

/// The targets on which the cause has only shown in jobs that got another chip.
fn misplaced(trials: &[Trial<'_>], targets: &Targets) -> Vec<WrongChip> {
    let failed = trials.iter().filter(|trial| trial.failed && !trial.chips.is_empty());
    let failed = Vec::from_iter(failed.map(|trial| (trial.asked, trial.chips)));
    let mut wrong = WrongChip::among(failed.iter().copied(), targets);
    wrong.retain(|one| one.jobs == failed.iter().filter(|(asked, _)| **asked == one.asked).count());
    wrong
}

/// One for each job that ran a test since that test first showed the cause.
fn trials<'a>(sample: &[SampledTest<'a>]) -> Vec<Trial<'a>> {
    let mut by_job: BTreeMap<JobId, Trial<'a>> = BTreeMap::new();
    for test in sample {
        let since_first = test.history.iter().skip_while(|run| !run.shows_cause);
        for run in since_first.filter(|run| run.outcome.is_some_and(Outcome::ran)) {
            let Some(RanIn { job, pool, runner, asked, chips }) = run.job else { continue };
            let trial =
                by_job.entry(job).or_insert(Trial { pool, runner, asked, chips, failed: false });
            trial.failed |= run.shows_cause;
        }
    }
    by_job.into_values().collect()
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use chrono::TimeDelta;

    use super::*;

    static ASKED: LazyLock<Target> = LazyLock::new(|| "gfx942".into());

    /// `x` fails with the cause, `o` fails otherwise, `-` is skipped and `.` passes. Each day has
    /// one job, on the one runner.
    fn sampled<'a>(id: i32, name: &'a TestName, marks: &str) -> SampledTest<'a> {
        let in_run = |(day, mark)| InRun {
            at: Time::default() + TimeDelta::days(day),
            outcome: Some(match mark {
                '.' => Outcome::Passed,
                '-' => Outcome::Skipped,
                _ => Outcome::Failed,
            }),
            shows_cause: mark == 'x',
            job: Some(RanIn {
                job: JobId(day),
                pool: "mi300",
                runner: "mi300-1",
                asked: &ASKED,
                chips: &[],
            }),
        };
        SampledTest {
            id: TestId(id),
            name,
            is_open: marks.ends_with('x'),
            has_passed: false,
            history: (0..).zip(marks.chars()).map(in_run).collect(),
            elsewhere: Vec::new(),
        }
    }

    fn diagnose(sample: &[SampledTest<'_>]) -> Diagnosis {
        Diagnosis::of(sample, &["gfx942".into()].into(), &Targets::default()).unwrap()
    }

    #[test]
    fn the_most_pressing_open_test_is_the_example() {
        let name = TestName::new("a.py", "t");
        let sample = [(1, "xxx."), (2, "xxxx"), (3, "...x")];
        let found = diagnose(&sample.map(|(id, marks)| sampled(id, &name, marks)));
        assert_eq!((found.example.id, found.behaviour), (TestId(3), Behaviour::New));
    }

    #[test]
    fn a_job_counts_once_and_only_since_the_cause_showed() {
        let name = TestName::new("a.py", "t");
        let found = diagnose(&[sampled(1, &name, "..x-o."), sampled(2, &name, "..x-.x")]);
        let runner = &found.machines.runners[0];
        assert_eq!((runner.failed, runner.jobs), (2, 3));
    }

    #[test]
    fn a_failure_on_the_wrong_chip_says_nothing_of_the_right_one() {
        let (name, chips) = (TestName::new("a.py", "t"), ["gfx90a".to_owned()]);
        let mut test = sampled(1, &name, "..x");
        test.elsewhere = vec![Elsewhere { target: "gfx950".into(), passed: true }];
        test.history[2].job.as_mut().unwrap().chips = &chips;
        let found = diagnose(&[test]);
        assert_eq!(found.reach.verdict, "gfx942 jobs that ran on gfx90a");
        let sentence = found.machines.wrong_chips[0].sentence();
        assert_eq!(sentence, "1 job asked for gfx942, but its machine reported gfx90a.");

        let mut failed_before = sampled(1, &name, ".xx");
        let right_chip = ["gfx942".to_owned()];
        failed_before.history[1].job.as_mut().unwrap().chips = &right_chip;
        failed_before.history[2].job.as_mut().unwrap().chips = &chips;
        assert_eq!(diagnose(&[failed_before]).reach.verdict, "gfx942; ran on no other chip");
    }

    #[test]
    fn only_an_open_test_can_clear_another_target() {
        let name = TestName::new("a.py", "t");
        let passing_on = |target: &str, marks| SampledTest {
            elsewhere: vec![Elsewhere { target: target.into(), passed: true }],
            ..sampled(1, &name, marks)
        };
        let found = diagnose(&[passing_on("gfx950", ".x"), passing_on("gfx90a", "x.")]);
        assert_eq!(found.reach.passing, ["gfx950".into()]);
    }
}
