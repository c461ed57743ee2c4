//! Whether the rules still fit the names that CI uses.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use schemars::JsonSchema;
use serde::Serialize;

pub use crate::store::ci::rule_checks::CrowdedLane;
use crate::{
    app::Result,
    config::{Config, Rule},
    model::{Job, Pipeline, Time, text::few},
    store::{Db, ci::rule_checks},
};

/// A job that runs once a week is not missed yet.
const PATIENCE: TimeDelta = TimeDelta::days(8);
const JOBS_NAMED: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct RuleHealth {
    /// Those that did match come first.
    pub idle_rules: Vec<IdleRule>,
    pub crowded_lanes: Vec<CrowdedLane>,
}

/// A rule that matches none of the recent jobs of the sources that have it.
#[derive(Serialize, JsonSchema)]
pub struct IdleRule {
    /// The first source that has it.
    pub repository: String,
    /// Its place among that source's rules, from 1.
    pub number: usize,
    /// As the settings write them.
    pub conditions: String,
    /// Null if it matches none of the jobs that were looked at.
    pub last_matched_at: Option<Time>,
    /// The newest of those jobs.
    pub tried_until: Time,
    #[serde(skip)]
    is_for_ignoring: bool,
}

impl IdleRule {
    pub fn name(&self) -> String {
        format!("rule {} of {}", self.number, self.repository)
    }

    pub fn sentence(&self) -> String {
        match self.last_matched_at {
            Some(at) => {
                format!("it has matched no job since {}: {}", at.date_naive(), self.conditions)
            }
            None => format!("it matches none of the recent jobs: {}", self.conditions),
        }
    }

    /// One that only keeps jobs out is missed only if it once did.
    fn is_missed(&self) -> bool {
        self.last_matched_at.map_or(!self.is_for_ignoring, |at| self.tried_until - at > PATIENCE)
    }
}

pub fn name_of_lane(lane: &CrowdedLane) -> String {
    format!("lane {} {} {} {}", lane.project, lane.branch, lane.target, lane.variant)
}

pub fn sentence_of_lane(lane: &CrowdedLane) -> String {
    let jobs = few(&lane.jobs, JOBS_NAMED);
    format!(
        "these jobs share it, and are not shards of each other: {jobs}. Give each a variant or a shard"
    )
}

pub async fn of(db: &mut Db, config: &Config) -> Result<RuleHealth> {
    // Sources that are alike share their rules, and a rule is of use if it matches in any of them.
    let mut by_conditions: BTreeMap<String, IdleRule> = BTreeMap::new();
    for source in config.sources.iter().filter(|source| !source.rules.is_empty()) {
        let jobs = rule_checks::kinds_of_jobs(db, source.repo.as_str()).await?;
        let Some(newest) = jobs.iter().map(|(pipeline, _)| pipeline.created_at).max() else {
            continue;
        };
        let rules = (1..).zip(&source.rules);
        for (number, rule) in
            rules.filter(|(_, rule)| rule.is_expected_to_match(newest.date_naive()))
        {
            let known = by_conditions.entry(rule.conditions()).or_insert_with(|| IdleRule {
                repository: source.repo.to_string(),
                number,
                conditions: rule.conditions(),
                last_matched_at: None,
                tried_until: newest,
                is_for_ignoring: rule.ignore,
            });
            known.tried_until = known.tried_until.max(newest);
            known.last_matched_at = known.last_matched_at.max(last_match(rule, &jobs));
        }
    }
    let mut idle_rules = Vec::from_iter(by_conditions.into_values().filter(IdleRule::is_missed));
    idle_rules
        .sort_by_key(|rule| (rule.last_matched_at.is_none(), rule.repository.clone(), rule.number));
    Ok(RuleHealth { idle_rules, crowded_lanes: rule_checks::crowded_lanes(db).await? })
}

/// The jobs come newest first.
fn last_match(rule: &Rule, jobs: &[(Pipeline, Job)]) -> Option<Time> {
    let (pipeline, _) =
        jobs.iter().find(|(pipeline, job)| rule.matches(pipeline, Some(job)).is_some())?;
    Some(pipeline.created_at)
}
