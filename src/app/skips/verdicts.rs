//! What the pull requests that take skips out have shown.

use schemars::JsonSchema;
use serde::Serialize;

use super::{offer::PullOffer, trial};
pub use crate::triage::skip_trial::{TrialOnTarget, TrialResult};
use crate::{
    app::Result,
    config::Config,
    model::{Os, PullBrief, PullLink, ShowCount, SkipId, Target},
    store::{
        Db,
        skips::{
            ledger,
            trials::{self, Trial, TrialFilter},
        },
    },
    triage::skip_trial,
};

/// One skip in one pull request.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Verdict {
    pub skip: SkipId,
    pub pattern: String,
    pub pull: PullLink,
    pub is_open: bool,
    /// It can go only if it can on every target.
    pub result: TrialResult,
    pub targets: Vec<TrialOnTarget>,
}

impl Verdict {
    fn of(trial: Trial, pattern: &str) -> Self {
        Self {
            skip: trial.skip,
            pattern: pattern.to_owned(),
            pull: trial.pull,
            is_open: trial.is_open,
            result: skip_trial::overall(&trial.targets),
            targets: trial.targets,
        }
    }

    pub fn sentence(&self) -> String {
        skip_trial::sentence(&self.targets)
    }

    pub fn on(&self, (target, os): &(Target, Os)) -> Option<&TrialOnTarget> {
        self.targets.iter().find(|one| one.target == *target && one.os == *os)
    }
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct PullTrial {
    /// One for each skip that it takes out.
    pub verdicts: Vec<Verdict>,
    /// Each takes out just the skips that can go.
    pub offers: Vec<PullOffer>,
}

impl PullTrial {
    pub fn can_go(&self) -> Vec<SkipId> {
        let cleared = self.verdicts.iter().filter(|one| one.result == TrialResult::CanGo);
        cleared.map(|one| one.skip).collect()
    }

    pub fn columns(&self, config: &Config) -> Vec<(Target, Os)> {
        let all = self.verdicts.iter().flat_map(|one| &one.targets);
        let mut columns = Vec::from_iter(all.map(|one| (one.target.clone(), one.os)));
        columns.sort_by_cached_key(|(target, os)| (*os, config.targets.sort_key(target)));
        columns.dedup();
        columns
    }

    pub fn summary(&self) -> String {
        let count =
            |result| self.verdicts.iter().filter(|one| one.result == result).count().grouped();
        format!(
            "It takes out {}. Can go: {}. Tests still fail: {}. Not run on every target: {}.",
            self.verdicts.len().counting("skip"),
            count(TrialResult::CanGo),
            count(TrialResult::StillFails),
            count(TrialResult::NotRun),
        )
    }
}

pub async fn list(db: &mut Db, filter: TrialFilter<'_>) -> Result<Vec<Verdict>> {
    let trials = trials::list(db, filter).await?;
    let skips = ledger::get(db, &Vec::from_iter(trials.iter().map(|trial| trial.skip))).await?;
    Ok(trials
        .into_iter()
        .zip(skips)
        .map(|(trial, skip)| Verdict::of(trial, &skip.pattern))
        .collect())
}

pub async fn of_pull(db: &mut Db, config: &Config, pull: &PullBrief) -> Result<PullTrial> {
    let filter =
        TrialFilter { pull: Some((pull.repository_id, pull.number)), ..TrialFilter::default() };
    let mut found = PullTrial { verdicts: list(db, filter).await?, offers: Vec::new() };
    let can_go = found.can_go();
    if !can_go.is_empty() {
        let batches = trial::load(db, config, &can_go).await?.batches;
        found.offers = batches.into_iter().map(|batch| batch.offer).collect();
    }
    Ok(found)
}
