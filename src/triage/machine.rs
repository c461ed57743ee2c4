//! Whether a cause follows a runner or a pool.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{statistics::chance_of_excess, wrong_chip::WrongChip};
use crate::{model::Target, recognize::Targets};

const LEAST_FAILURES: usize = 3;
/// A suspect has at least so many times the failures of all the others together, or that many times
/// their rate and at least as many failures.
const LEAST_EXCESS: usize = 4;
const SIGNIFICANCE: f64 = 0.05;

/// A job that ran the cause's tests.
pub struct Trial<'a> {
    pub pool: &'a str,
    pub runner: &'a str,
    /// The target that CI asked for, and the chips that the job lists.
    pub asked: &'a Target,
    pub chips: &'a [String],
    pub failed: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Rate {
    pub name: String,
    pub failed: usize,
    pub jobs: usize,
}

/// The runner or pool that a cause follows. It is written as `runner mi300-3`.
#[derive(Clone, Debug)]
pub struct Suspect {
    kind: &'static str,
    pub name: String,
    pub evidence: String,
    /// It has many times the failures of all the others, and not only their rate.
    has_most_failures: bool,
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// The API has it as a pair.
impl Serialize for Suspect {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.to_string(), &self.evidence).serialize(serializer)
    }
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Machines {
    /// Such as `runner mi300-3`, with its evidence.
    #[schemars(with = "Option<(String, String)>")]
    pub follows: Option<Suspect>,
    /// The highest rate first.
    pub runners: Vec<Rate>,
    pub pools: Vec<Rate>,
    /// Among the jobs that failed.
    pub wrong_chips: Vec<WrongChip>,
    /// How many jobs failed in all.
    #[serde(skip)]
    pub failed: usize,
}

impl Machines {
    /// The trials are of the time since the cause first showed: passes before that clear no machine.
    /// `are_of_jobs` tells that no test failed, but the jobs themselves did.
    pub fn of(trials: &[Trial<'_>], are_of_jobs: bool, targets: &Targets) -> Self {
        let runners = rates(trials, |trial| trial.runner);
        let pools = rates(trials, |trial| trial.pool);
        let of_pool = || {
            let mut pool = suspect("pool", &pools)?;
            if has_rival(trials, &pool.name) {
                return Some(pool);
            }
            pool.evidence += " The others have other chips, so it may also be the chip.";
            // Tests often fail on one chip alone, so for them a rate is not enough.
            (are_of_jobs || pool.has_most_failures).then_some(pool)
        };
        let follows = suspect("runner", &runners).or_else(of_pool);
        let failed = Vec::from_iter(trials.iter().filter(|trial| trial.failed));
        let wrong_chips =
            WrongChip::among(failed.iter().map(|trial| (trial.asked, trial.chips)), targets);
        Self { follows, runners, pools, wrong_chips, failed: failed.len() }
    }
}

/// Whether another pool has run a target that this one has.
fn has_rival(trials: &[Trial<'_>], pool: &str) -> bool {
    let (own, others): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.pool == pool);
    others.iter().any(|other| own.iter().any(|trial| trial.asked == other.asked))
}

fn rates<'a>(trials: &[Trial<'a>], name_of: fn(&Trial<'a>) -> &'a str) -> Vec<Rate> {
    let mut by_name: BTreeMap<&str, Rate> = BTreeMap::new();
    for trial in trials.iter().filter(|trial| !name_of(trial).is_empty()) {
        let name = name_of(trial);
        let unseen = || Rate { name: name.to_owned(), failed: 0, jobs: 0 };
        let rate = by_name.entry(name).or_insert_with(unseen);
        rate.failed += usize::from(trial.failed);
        rate.jobs += 1;
    }
    let mut rates: Vec<Rate> = by_name.into_values().collect();
    rates.sort_by(|a, b| (b.failed * a.jobs, b.failed).cmp(&(a.failed * b.jobs, a.failed)));
    rates
}

fn suspect(kind: &'static str, rates: &[Rate]) -> Option<Suspect> {
    let Rate { name, failed, jobs } = rates.iter().max_by_key(|rate| rate.failed)?;
    let others = || rates.iter().filter(|rate| rate.name != *name);
    let other_failed: usize = others().map(|rate| rate.failed).sum();
    let other_jobs: usize = others().map(|rate| rate.jobs).sum();
    // Any of them could have come out worst, so the chance counts once for each.
    let chance =
        chance_of_excess((*failed, *jobs), (other_failed, other_jobs)) * rates.len() as f64;
    let has_most_failures = *failed >= LEAST_EXCESS * other_failed;
    let has_highest_rate =
        *failed >= other_failed && failed * other_jobs >= LEAST_EXCESS * other_failed * jobs;
    let stands_out = *failed >= LEAST_FAILURES && (has_most_failures || has_highest_rate);
    if !stands_out || chance >= SIGNIFICANCE {
        return None;
    }
    let evidence = format!(
        "It failed in {failed} of {jobs} jobs there, \
         and in {other_failed} of {other_jobs} on the others."
    );
    Some(Suspect { kind, name: name.clone(), evidence, has_most_failures })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each machine is a pool, a runner, and a mark for each job: `x` if it failed.
    fn follows(machines: &[(&'static str, &'static str, &str)]) -> Option<Suspect> {
        let asked = &Target::from("gfx942");
        let trials = machines.iter().flat_map(|&(pool, runner, marks)| {
            marks.chars().map(move |mark| Trial {
                pool,
                runner,
                asked,
                chips: &[],
                failed: mark == 'x',
            })
        });
        Machines::of(&trials.collect::<Vec<_>>(), false, &Targets::default()).follows
    }

    #[test]
    fn strays_elsewhere_hide_no_pool_unless_it_could_as_well_be_its_chip() {
        let (own, other) = (Target::from("gfx942"), Target::from("gfx950"));
        let pool_of = |others_ask_for, are_of_jobs| {
            let trial = |pool, asked, failed| Trial { pool, runner: "", asked, chips: &[], failed };
            let bad = (0..9).map(|_| trial("bad", &own, true));
            let strays = (0..30).map(|job| trial("good", others_ask_for, job < 4));
            let trials = Vec::from_iter(bad.chain(strays));
            Machines::of(&trials, are_of_jobs, &Targets::default()).follows.map(|pool| pool.name)
        };
        assert_eq!(pool_of(&own, false).as_deref(), Some("bad"));
        assert_eq!(pool_of(&other, true).as_deref(), Some("bad"));
        assert_eq!(pool_of(&other, false), None);
    }

    #[test]
    fn a_runner_that_alone_fails_is_named_with_its_numbers() {
        let found = follows(&[("p", "a", "xxxx"), ("p", "b", "....."), ("p", "c", ".....")]);
        assert_eq!(
            serde_json::to_value(found).unwrap(),
            serde_json::json!([
                "runner a",
                "It failed in 4 of 4 jobs there, and in 0 of 10 on the others."
            ])
        );
    }

    #[test]
    fn a_pool_of_short_lived_runners_is_named_as_a_pool() {
        let bad = ["a", "b", "c", "d"].map(|runner| ("old", runner, "x"));
        let found = follows(&[&bad[..], &[("new", "e", "..........")]].concat());
        assert_eq!(found.unwrap().to_string(), "pool old");
    }

    #[test]
    fn few_failures_a_single_machine_or_an_even_spread_blame_nothing() {
        assert!(follows(&[("p", "a", "xx"), ("p", "b", "....................")]).is_none());
        assert!(follows(&[("p", "a", "xxxxxxxx")]).is_none());
        assert!(follows(&[("p", "a", "xxxx."), ("p", "b", "xxx..")]).is_none());
        assert!(follows(&[("", "", "xxxx"), ("p", "b", "..........")]).is_none());
    }
}
