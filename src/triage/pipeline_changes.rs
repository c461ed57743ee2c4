//! What a pipeline's jobs ran with that those of the pipeline before did not.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::Serialize;

use super::environments::listed;
use crate::model::{Environment, ShowCount, text::few};

const PLATFORMS_NAMED: usize = 3;

pub struct JobSetting {
    /// What makes it the same job in another pipeline, together with its platform.
    pub series: String,
    /// Such as `Linux gfx942`.
    pub platform: String,
    pub facts: Environment,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PipelineChange {
    /// Such as `driver`, `pool` or `torch`.
    pub name: String,
    pub before: String,
    pub after: String,
    pub platforms: Vec<String>,
    pub jobs: usize,
}

impl PipelineChange {
    pub fn sentence(&self) -> String {
        let Self { before, after, .. } = self;
        let subject = Environment::subject(&self.name);
        let (jobs, platforms) = (self.jobs.counting("job"), few(&self.platforms, PLATFORMS_NAMED));
        format!("{subject} went from {before} to {after} in {jobs} on {platforms}.")
    }
}

/// The machine comes first. A value that the platform had before is no change, since the chips and
/// drivers of a mixed pool take turns.
pub fn between(earlier: &[JobSetting], later: &[JobSetting]) -> Vec<PipelineChange> {
    let same_job =
        HashMap::from_iter(earlier.iter().map(|job| ((&job.series, &job.platform), job)));
    let mut had = HashSet::default();
    for job in earlier {
        had.extend(job.facts.facts().map(|fact| (&job.platform, fact)));
    }
    // For each new value: the platform and the old value of each job that got it.
    let mut changes: BTreeMap<(&str, &str), Vec<(&String, &str)>> = BTreeMap::new();
    for job in later {
        let Some(before) = same_job.get(&(&job.series, &job.platform)) else { continue };
        for fact in job.facts.facts().filter(|fact| !had.contains(&(&job.platform, *fact))) {
            if let Some(old) = before.facts.get(fact.0) {
                changes.entry(fact).or_default().push((&job.platform, old));
            }
        }
    }
    let changes = changes.into_iter().map(|((name, value), jobs)| PipelineChange {
        name: name.to_owned(),
        before: listed(jobs.iter().map(|(_, old)| *old)),
        after: Environment::brief(value),
        platforms: Vec::from_iter(BTreeSet::from_iter(
            jobs.iter().map(|&(platform, _)| platform.clone()),
        )),
        jobs: jobs.len(),
    });
    let mut changes = Vec::from_iter(changes);
    changes.sort_by_key(|change| Environment::rank(&change.name));
    changes
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::environments::tests::environment;

    #[test]
    fn chips_that_take_turns_and_facts_that_were_unknown_are_no_change() {
        let jobs = |facts: [&str; 2]| {
            let job = |(series, facts): (&str, &str)| JobSetting {
                series: series.to_owned(),
                platform: "Linux gfx110X".to_owned(),
                facts: environment(facts),
            };
            Vec::from_iter(["blas", "fft"].into_iter().zip(facts).map(job))
        };
        let earlier = jobs(["chip=gfx1100 driver=1", "chip=gfx1101 driver=1"]);
        let later = jobs(["chip=gfx1101 driver=2 kernel=6", "chip=gfx1100 driver=2"]);
        let found = Vec::from_iter(between(&earlier, &later).iter().map(PipelineChange::sentence));
        assert_eq!(found, ["The driver went from 1 to 2 in 2 jobs on Linux gfx110X."]);
    }
}
