//! Whether a cause follows a runner or a pool.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::statistics::chance_of_excess;

const LEAST_FAILURES: usize = 3;

/// A job that ran the cause's tests.
pub struct Trial<'a> {
    pub pool: &'a str,
    pub runner: &'a str,
    pub failed: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Rate {
    pub name: String,
    pub failed: usize,
    pub jobs: usize,
}

#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Machines {
    /// Such as `runner mi300-3`, with its evidence.
    pub follows: Option<(String, String)>,
    /// The highest rate first.
    pub runners: Vec<Rate>,
    pub pools: Vec<Rate>,
}

impl Machines {
    /// The trials are of the time since the cause first showed: passes before that clear no machine.
    pub fn of(trials: &[Trial<'_>]) -> Self {
        let (runners, pools) =
            (rates(trials, |trial| trial.runner), rates(trials, |trial| trial.pool));
        Self {
            follows: culprit("runner", &runners).or_else(|| culprit("pool", &pools)),
            runners,
            pools,
        }
    }
}

fn rates<'a>(trials: &[Trial<'a>], name_of: fn(&Trial<'a>) -> &'a str) -> Vec<Rate> {
    let mut by_name: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for trial in trials.iter().filter(|trial| !name_of(trial).is_empty()) {
        let counts = by_name.entry(name_of(trial)).or_default();
        *counts = (counts.0 + usize::from(trial.failed), counts.1 + 1);
    }
    let mut rates: Vec<Rate> = by_name
        .into_iter()
        .map(|(name, (failed, jobs))| Rate { name: name.to_owned(), failed, jobs })
        .collect();
    rates.sort_by(|a, b| (b.failed * a.jobs, b.failed).cmp(&(a.failed * b.jobs, a.failed)));
    rates
}

fn culprit(kind: &str, rates: &[Rate]) -> Option<(String, String)> {
    let worst = rates.iter().max_by_key(|rate| rate.failed)?;
    let others = rates
        .iter()
        .filter(|rate| rate.name != worst.name)
        .fold((0, 0), |sum, rate| (sum.0 + rate.failed, sum.1 + rate.jobs));
    // Any of them could have come out worst, so the chance counts once for each.
    let is_beyond_chance =
        chance_of_excess((worst.failed, worst.jobs), others) * (rates.len() as f64) < 0.05;
    (worst.failed >= LEAST_FAILURES && worst.failed >= 4 * others.0 && is_beyond_chance).then(
        || {
            (
                format!("{kind} {}", worst.name),
                format!(
                    "It failed in {} of {} jobs there, and in {} of {} on the others.",
                    worst.failed, worst.jobs, others.0, others.1
                ),
            )
        },
    )
}
