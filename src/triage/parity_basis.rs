//! Chooses the runs that parity compares: those of one commit, complete on both sides.

use std::cmp::Reverse;

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

use super::parity_configs;
use crate::model::{LaneId, RunId, Target, Time};

/// A commit that lacks a configuration gives way to one this much older that has it.
const PATIENCE: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct SideRun {
    pub run: RunId,
    #[serde(skip)]
    pub lane: LaneId,
    /// What is kept of a comparison is out of date once this changes.
    #[serde(skip)]
    pub revision: i32,
    #[serde(skip)]
    pub complete: bool,
    pub target: Target,
    pub variant: String,
    pub branch: String,
    pub commit: Option<String>,
    /// The commit; for a run without one, what it shares with the other side of its sheet.
    #[serde(skip)]
    pub commit_key: String,
    pub at: Time,
    #[serde(skip)]
    pub ordered_at: Time,
}

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct Pairing {
    pub config: String,
    pub rocm: Vec<SideRun>,
    pub cuda: Vec<SideRun>,
}

impl Pairing {
    pub fn both_sides(&self) -> impl Iterator<Item = &SideRun> {
        self.rocm.iter().chain(&self.cuda)
    }
}

#[derive(Clone, Debug, Hash, Serialize, JsonSchema)]
pub struct Basis {
    pub project: String,
    pub target: Target,
    pub branch: String,
    pub commit: Option<String>,
    pub at: Time,
    pub runs: Vec<Pairing>,
    /// CUDA's configurations that the target did not run.
    pub left_out: Vec<String>,
}

/// A project's runs at the commits that CUDA has tested.
pub struct Commits {
    project: String,
    /// Newest first. The runs of each are by variant, with the one that counts first.
    commits: Vec<Vec<SideRun>>,
}

#[derive(Clone, Copy)]
enum Branches<'a> {
    Named(&'a str),
    Main,
    Any,
}

impl Branches<'_> {
    fn include(self, branch: &str) -> bool {
        match self {
            Self::Named(name) => branch == name,
            Self::Main => matches!(branch, "main" | "master"),
            Self::Any => true,
        }
    }
}

impl Commits {
    pub fn new(project: &str, mut runs: Vec<SideRun>) -> Self {
        let preference = |run: &SideRun| (Reverse(run.complete), Reverse(run.at), run.run);
        runs.sort_unstable_by(|a, b| {
            let by_place = (&a.commit_key, &a.variant).cmp(&(&b.commit_key, &b.variant));
            by_place.then_with(|| preference(a).cmp(&preference(b)))
        });
        let commits = runs.chunk_by(|a, b| a.commit_key == b.commit_key);
        let mut commits = Vec::from_iter(commits.map(<[SideRun]>::to_vec));
        commits.sort_by_cached_key(|runs| Reverse(runs.iter().map(|run| run.ordered_at).max()));
        Self { project: project.to_owned(), commits }
    }

    /// Of the runs before `until`. Without a branch, the main one is preferred to all others.
    pub fn basis(&self, target: &Target, branch: Option<&str>, until: Time) -> Option<Basis> {
        let best_on = |branches| self.best_on(target, branches, until);
        match branch {
            Some(name) => best_on(Branches::Named(name)),
            None => best_on(Branches::Main).or_else(|| best_on(Branches::Any)),
        }
    }

    fn best_on(&self, target: &Target, branches: Branches<'_>, until: Time) -> Option<Basis> {
        let mut usable =
            self.commits.iter().filter_map(|runs| self.at_commit(runs, target, branches, until));
        let mut best = usable.next()?;
        let oldest = best.at - PATIENCE;
        for older in usable.take_while(|older| older.at > oldest) {
            if older.runs.len() > best.runs.len() {
                best = older;
            }
        }
        Some(best)
    }

    /// `None` unless the sides share a configuration, and all of the shared ones are complete.
    fn at_commit(
        &self,
        runs: &[SideRun],
        target: &Target,
        branches: Branches<'_>,
        until: Time,
    ) -> Option<Basis> {
        let in_time = || runs.iter().filter(|run| run.at < until);
        let on_target = in_time().filter(|run| run.target == *target);
        let rocm = one_per_variant(on_target.filter(|run| branches.include(&run.branch)));
        let first = rocm.first()?;
        let cuda = one_per_variant(in_time().filter(|run| run.target.as_str() == "cuda"));

        let mut compared = Vec::new();
        let mut left_out = Vec::new();
        for (config, chosen) in parity_configs::pair(&variants(&rocm), &variants(&cuda)) {
            if chosen.rocm.is_empty() {
                left_out.push(config);
            } else {
                let rocm = pick(&rocm, &chosen.rocm);
                let cuda = pick(&cuda, &chosen.cuda);
                compared.push(Pairing { config, rocm, cuda });
            }
        }
        let is_complete = compared.iter().flat_map(Pairing::both_sides).all(|run| run.complete);
        if compared.is_empty() || !is_complete {
            return None;
        }
        Some(Basis {
            project: self.project.clone(),
            target: target.clone(),
            branch: first.branch.clone(),
            commit: first.commit.clone(),
            at: first.at,
            runs: compared,
            left_out,
        })
    }
}

fn one_per_variant<'a>(runs: impl Iterator<Item = &'a SideRun>) -> Vec<&'a SideRun> {
    let mut runs = Vec::from_iter(runs);
    runs.dedup_by_key(|run| &run.variant);
    runs
}

fn variants<'a>(runs: &[&'a SideRun]) -> Vec<&'a str> {
    runs.iter().map(|run| run.variant.as_str()).collect()
}

fn pick(runs: &[&SideRun], indexes: &[usize]) -> Vec<SideRun> {
    indexes.iter().map(|&index| runs[index].clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::days(number)
    }

    /// Of that day's commit, which is named by the day.
    fn run(number: i64, target: &str, variant: &str) -> SideRun {
        SideRun {
            run: RunId(number),
            lane: LaneId(1),
            revision: 1,
            complete: true,
            target: target.into(),
            variant: variant.into(),
            branch: "main".into(),
            commit: Some(number.to_string()),
            commit_key: number.to_string(),
            at: day(number),
            ordered_at: day(number),
        }
    }

    fn both(number: i64, variant: &str) -> Vec<SideRun> {
        vec![run(number, "gfx942", variant), run(number, "cuda", variant)]
    }

    fn basis(runs: &[Vec<SideRun>], branch: Option<&str>, until: i64) -> Option<Basis> {
        Commits::new("p", runs.concat()).basis(&"gfx942".into(), branch, day(until))
    }

    #[test]
    fn the_newest_commit_that_is_complete_on_both_sides_counts() {
        let cut_off = |number| SideRun { complete: false, ..run(number, "gfx942", "") };
        let runs = [
            both(1, ""),
            both(2, ""),
            vec![SideRun { at: day(3), ..cut_off(2) }],
            vec![cut_off(4), run(4, "cuda", "")],
            vec![run(5, "cuda", "")],
        ];
        assert_eq!(basis(&runs, None, 9).unwrap().at, day(2));
        assert_eq!(basis(&runs, None, 2).unwrap().at, day(1));
        assert!(basis(&runs, None, 1).is_none());
    }

    #[test]
    fn a_commit_with_more_configurations_is_preferred_for_a_week() {
        let with_partial_commit_on = |number| {
            let partial = [both(number, "default"), vec![run(number, "cuda", "inductor")]];
            basis(&[both(1, "default"), both(1, "inductor"), partial.concat()], None, 99).unwrap()
        };
        assert_eq!(with_partial_commit_on(7).at, day(1));
        let later = with_partial_commit_on(8);
        assert_eq!(later.at, day(8));
        assert_eq!(later.left_out, ["inductor"]);
    }

    #[test]
    fn another_branch_counts_if_it_is_named_or_main_has_no_figure() {
        let release =
            vec![SideRun { branch: "release".into(), ..run(2, "gfx942", "") }, run(2, "cuda", "")];
        let runs = [both(1, ""), release];
        assert_eq!(basis(&runs, None, 9).unwrap().branch, "main");
        assert_eq!(basis(&runs, Some("release"), 9).unwrap().branch, "release");
        assert_eq!(basis(&runs[1..], None, 9).unwrap().branch, "release");
        assert!(basis(&runs, Some("other"), 9).is_none());
    }
}
