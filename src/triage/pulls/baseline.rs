//! What a pull request's failures are compared with: which branch, and which of its lanes.

use std::collections::BTreeSet;

use crate::{
    model::{Outcome, PullBrief, RunId, Target, Time},
    recognize::{Targets, regex},
};

/// A test in one run of the base branch.
#[derive(Clone, Copy)]
pub struct BaseRun {
    pub run: RunId,
    pub at: Time,
    pub outcome: Outcome,
    pub has_same_cause: bool,
}

/// A test in one lane of the base branch.
pub struct BaseHistory<'a> {
    pub target: &'a Target,
    pub distance: Distance,
    /// Those that ran it, oldest first, and none that has the pull request in it.
    pub runs: Vec<BaseRun>,
}

/// What tells the lanes of a branch apart.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub target: &'a Target,
    pub variant: &'a str,
}

/// How far a lane is from a run: by target, then by the words of the run's variant that it lacks. A
/// lane that only says more, as a nightly names its tier, is as near as one that says the same.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    is_other_target: bool,
    lacking_words: usize,
}

pub fn distance(base: Setup<'_>, run: Setup<'_>) -> Distance {
    Distance {
        is_other_target: base.target != run.target,
        lacking_words: words_only_in(run.variant, base.variant),
    }
}

pub fn branch(pull: &PullBrief) -> Option<&str> {
    landing_branch(&pull.branch, pull.default_branch.as_deref())
}

/// A stacked pull request is for a branch of its own, and lands on the default one.
pub fn landing_branch<'a>(base: &'a str, default_branch: Option<&'a str>) -> Option<&'a str> {
    let is_stacked = regex!(r"^gh/.*/base$").is_match(base);
    if is_stacked { default_branch } else { Some(base) }
}

/// The lanes that say something about a run, the nearest first.
pub fn nearest_first<'a, Lane>(
    mut lanes: Vec<&'a Lane>,
    setup_of: fn(&'a Lane) -> Setup<'a>,
    run: Setup<'_>,
    targets: &Targets,
) -> Vec<&'a Lane> {
    lanes.retain(|lane| {
        let target = setup_of(lane).target;
        targets.overlap(target, run.target)
            || (asks_every_lane(run.target) && *target != Target::cuda())
    });
    lanes.sort_by_cached_key(|lane| {
        let base = setup_of(lane);
        (distance(base, run), words_only_in(base.variant, run.variant))
    });
    lanes
}

/// Only the nearest lanes that ran a test are asked about it, unless nothing names the run's GPU.
/// Then all are told of, though they excuse nothing.
pub fn asks_every_lane(target: &Target) -> bool {
    *target == Target::unknown()
}

/// The runs that a failure on this target may be judged by. `histories` has the nearest lane first.
/// Several may be as near, as a branch's pushes and its nightly are to a tier between them.
pub fn runs_to_compare<'a>(
    histories: &'a [BaseHistory<'_>],
    target: &Target,
    targets: &Targets,
) -> Vec<&'a [BaseRun]> {
    if asks_every_lane(target) {
        return Vec::new();
    }
    let telling = histories
        .iter()
        .filter(|history| !history.runs.is_empty() && targets.overlap(history.target, target));
    let nearest = telling.clone().map(|history| history.distance).min();
    telling
        .filter(|history| Some(history.distance) == nearest)
        .map(|history| &history.runs[..])
        .collect()
}

fn words_only_in(variant: &str, other: &str) -> usize {
    let others: BTreeSet<&str> = other.split_whitespace().collect();
    variant.split_whitespace().filter(|word| !others.contains(word)).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        model::PullState,
        triage::pulls::examples::{day, pull},
    };

    /// Lanes are written as `target/variant`.
    fn chosen(run: &str, lanes: &[&str]) -> Vec<String> {
        type Lane = (Target, String);
        fn read(lane: &str) -> Lane {
            let (target, variant) = lane.split_once('/').unwrap();
            (target.into(), variant.into())
        }
        fn setup((target, variant): &Lane) -> Setup<'_> {
            Setup { target, variant }
        }
        let lanes: Vec<Lane> = lanes.iter().map(|lane| read(lane)).collect();
        nearest_first(lanes.iter().collect(), setup, setup(&read(run)), &Targets::new(&[]))
            .iter()
            .map(|(target, variant)| format!("{target}/{variant}"))
            .collect()
    }

    #[test]
    fn a_stacked_pull_request_is_compared_with_the_default_branch() {
        assert_eq!(branch(&pull(1, "gh/ann/12/base", PullState::Open)), Some("main"));
        assert_eq!(branch(&pull(1, "release/2.0", PullState::Open)), Some("release/2.0"));
    }

    #[test]
    fn the_same_chip_comes_before_its_family_and_other_chips_do_not_count() {
        let lanes = ["gfx110X/unit fast", "gfx942/unit fast", "gfx1100/slow", "gfx1100/unit"];
        assert_eq!(
            chosen("gfx1100/unit fast", &lanes),
            ["gfx1100/unit", "gfx1100/slow", "gfx110X/unit fast"]
        );
    }

    #[test]
    fn a_run_on_an_unknown_gpu_hears_of_all_but_cuda() {
        assert_eq!(chosen("unknown/", &["cuda/", "gfx942/", "gfx950/"]), ["gfx942/", "gfx950/"]);
    }

    #[test]
    fn a_failure_is_judged_by_the_nearest_lane_of_its_target_that_ran_the_test() {
        let target = Target::from("gfx942");
        let run = |id| BaseRun {
            run: RunId(id),
            at: day(id),
            outcome: Outcome::Passed,
            has_same_cause: false,
        };
        let histories = [(0, vec![]), (1, vec![run(1)]), (1, vec![run(2)]), (2, vec![run(3)])].map(
            |(lacking_words, runs)| BaseHistory {
                target: &target,
                distance: Distance { lacking_words, ..Distance::default() },
                runs,
            },
        );
        let targets = Targets::new(&[]);
        let compared = runs_to_compare(&histories, &target, &targets);
        assert_eq!(
            compared.iter().map(|runs| runs[0].run).collect::<Vec<_>>(),
            [RunId(1), RunId(2)]
        );
        let unknown = Target::unknown();
        let on_unknown = histories.map(|history| BaseHistory { target: &unknown, ..history });
        assert!(runs_to_compare(&on_unknown, &unknown, &targets).is_empty());
    }
}
