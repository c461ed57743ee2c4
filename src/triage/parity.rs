//! ROCm against CUDA, by the formula of AMD's parity report.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Outcome;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ParityFigures {
    /// The tests with any result on each side.
    pub cuda_total: i64,
    pub rocm_total: i64,
    /// Skipped or absent on ROCm, and passed on CUDA.
    pub skipped: i64,
    pub missed: i64,
    /// Failed on ROCm. These are listed apart, and are no part of the percentage.
    pub failed: i64,
    pub rocm_only: i64,
    /// Rounded to two places.
    pub agree_percent: f64,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum GapKind {
    Skipped,
    Missed,
    Failed,
}

impl GapKind {
    pub const ALL: [Self; 3] = [Self::Skipped, Self::Missed, Self::Failed];

    /// Its name, and the class of its mark.
    pub fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Skipped => ("skipped", "skipped"),
            Self::Missed => ("missed", "not-run"),
            Self::Failed => ("failed", "failed"),
        }
    }
}

impl ParityFigures {
    pub fn count(&mut self, rocm: Option<Outcome>, cuda: Option<Outcome>) -> Option<GapKind> {
        let passes = |side: Option<Outcome>| side.is_some_and(Outcome::ended_in_pass);
        self.cuda_total += i64::from(cuda.is_some());
        self.rocm_total += i64::from(rocm.is_some());
        self.rocm_only += i64::from(passes(rocm) && !passes(cuda));
        let gap = match rocm {
            Some(Outcome::Failed) => Some((GapKind::Failed, &mut self.failed)),
            Some(Outcome::Skipped) if passes(cuda) => Some((GapKind::Skipped, &mut self.skipped)),
            None if passes(cuda) => Some((GapKind::Missed, &mut self.missed)),
            _ => None,
        };
        let kind = gap.map(|(kind, count)| {
            *count += 1;
            kind
        });
        let disagree = (self.skipped + self.missed) as f64 / self.cuda_total.max(1) as f64;
        self.agree_percent = ((1.0 - disagree) * 10_000.0).round() / 100.0;
        kind
    }
}

/// Of a test's results in one configuration, the one with the highest rank counts.
pub fn rank(outcome: Outcome) -> u8 {
    match outcome {
        Outcome::Passed | Outcome::Flaky => 3,
        Outcome::Xfailed => 2,
        Outcome::Skipped => 1,
        Outcome::Failed => 0,
    }
}

pub fn status(outcome: Option<Outcome>) -> &'static str {
    match outcome {
        None => "MISSED",
        Some(Outcome::Passed | Outcome::Flaky) => "PASSED",
        Some(Outcome::Xfailed) => "XFAILED",
        Some(Outcome::Skipped) => "SKIPPED",
        Some(Outcome::Failed) => "FAILED",
    }
}

/// AMD's configuration that a variant names, if any, and its other words.
fn split(variant: &str) -> (Option<&'static str>, BTreeSet<&str>) {
    let named = |word: &str| {
        ["default", "distributed", "inductor"].into_iter().find(|name| {
            word == *name || (*name == "distributed" && word.starts_with("distributed_"))
        })
    };
    (
        variant.split(' ').find_map(named),
        variant.split_whitespace().filter(|word| named(word).is_none()).collect(),
    )
}

/// For each of CUDA's configurations, the indexes of the ROCm variants and of the CUDA variants
/// that stand for it: the plainest of CUDA's, and the nearest of ROCm's.
pub fn pair(rocm: &[&str], cuda: &[&str]) -> BTreeMap<String, [Vec<usize>; 2]> {
    let nearest = |variants: &[&str], config: Option<&str>, words: &BTreeSet<&str>| {
        let fitting =
            variants.iter().map(|variant| split(variant)).enumerate().filter(|(_, (own, _))| {
                *own == config || (config.or(*own) == Some("default") && variants.len() == 1)
            });
        let distances: Vec<_> = fitting
            .map(|(index, (_, own))| (index, own.symmetric_difference(words).count()))
            .collect();
        let least = distances.iter().map(|one| one.1).min();
        distances
            .into_iter()
            .filter(|one| Some(one.1) == least)
            .map(|one| one.0)
            .collect::<Vec<_>>()
    };
    let mut pairs = BTreeMap::new();
    for (index, variant) in cuda.iter().enumerate() {
        let (name, own) = match split(variant) {
            (Some(config), _) => (config, nearest(cuda, Some(config), &BTreeSet::new())),
            (None, _) => (if variant.is_empty() { "default" } else { variant }, vec![index]),
        };
        let (config, words) = split(cuda[own[0]]);
        pairs.insert(name.to_owned(), [nearest(rocm, config, &words), own]);
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_configuration_is_compared_with_its_own() {
        let pairs = pair(
            &["default preview", "default trunk", "distributed", "distributed_4gpu", "slow"],
            &[
                "default trunk",
                "default trunk mem_leak_check",
                "distributed trunk",
                "inductor trunk",
            ],
        );
        assert_eq!(pairs["default"], [vec![1], vec![0]]);
        assert_eq!(pairs["distributed"], [vec![2, 3], vec![2]]);
        assert_eq!(pairs["inductor"], [vec![], vec![3]]);
    }
}
