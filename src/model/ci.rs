//! Pipelines and jobs, whichever provider ran them.

use std::{fmt, ops::Deref};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Time, Took,
    ids::{JobId, PipelineId, RepositoryId},
    text::regex,
};

/// A service that pipelines are read from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, sqlx::Type, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum ProviderName {
    #[default]
    GitHub,
    Buildkite,
    Jenkins,
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "GitHub",
            Self::Buildkite => "Buildkite",
            Self::Jenkins => "Jenkins",
        })
    }
}

/// One execution of CI, as its provider describes it.
#[derive(Clone, Debug, Default)]
pub struct Pipeline {
    pub provider: ProviderName,
    /// Tells it from all other pipelines of its provider.
    pub provider_id: String,
    /// What people know a build by, where that is not its id.
    pub number: Option<i64>,
    /// It stands for the checks and statuses that other CI systems have put on one commit.
    pub is_checks: bool,
    pub workflow_name: String,
    pub workflow_path: String,
    pub title: String,
    pub event: String,
    pub head_branch: String,
    pub head_sha: String,
    /// The head is in a fork, so its branch name says nothing about this repository's branches.
    pub from_fork: bool,
    pub pull_number: Option<i32>,
    /// The branch that its pull request is for, where its provider tells.
    pub base_branch: Option<String>,
    pub attempt: i32,
    pub finished: bool,
    pub url: Option<String>,
    pub committed_at: Option<Time>,
    pub created_at: Time,
    pub started_at: Time,
    pub updated_at: Time,
}

impl Pipeline {
    /// It can show as finished while jobs are still going or being stopped, but not for days.
    pub fn has_abandoned_its_jobs(&self, now: Time) -> bool {
        now - self.updated_at > chrono::TimeDelta::days(2)
    }

    /// The workflow's file name without its ending, which outlasts its title. Buildkite's is its
    /// pipeline's slug, and Jenkins' its job's name with the folders.
    pub fn workflow(&self) -> &str {
        match self.provider {
            ProviderName::GitHub | ProviderName::Buildkite => workflow_stem(&self.workflow_path),
            ProviderName::Jenkins => &self.workflow_path,
        }
    }

    /// Whether it tests a change that has not landed.
    pub fn is_for_pull(&self) -> bool {
        self.from_fork || self.event.starts_with("pull_request") || self.event == "merge_group"
    }

    /// The key of its run in each lane. Keys break ties in the order of runs, so they hold the
    /// provider's id: ours depends on what was synced first.
    pub fn run_key(&self) -> String {
        match self.provider {
            ProviderName::GitHub if self.is_checks => format!("checks {}", self.provider_id),
            ProviderName::GitHub => sortable_key("actions", &self.provider_id),
            ProviderName::Buildkite => format!("buildkite {}", self.provider_id),
            ProviderName::Jenkins => format!("jenkins {}", self.provider_id),
        }
    }
}

/// The key of a run or a report. Ids that are numbers sort as numbers in it.
pub fn sortable_key(prefix: &str, provider_id: &str) -> String {
    format!("{prefix} {provider_id:0>20}")
}

pub fn workflow_stem(path: &str) -> &str {
    let without_ref = path.split('@').next().unwrap_or_default();
    let file = without_ref.rsplit('/').next().unwrap_or_default();
    file.trim_end_matches(".yml").trim_end_matches(".yaml")
}

#[derive(Clone, Debug)]
pub struct StoredPipeline {
    pub id: PipelineId,
    /// Where it ran, which need not be what it tested.
    pub repository: RepositoryId,
    pub pipeline: Pipeline,
}

impl Deref for StoredPipeline {
    type Target = Pipeline;

    fn deref(&self) -> &Pipeline {
        &self.pipeline
    }
}

/// One attempt at one piece of a pipeline, on one machine.
#[derive(Clone, Debug, Default)]
pub struct Job {
    /// Tells it from all that its pipeline's provider reports in the same way.
    pub provider_id: String,
    pub reported_as: ReportedAs,
    pub name: String,
    pub attempt: i32,
    /// Where its provider tells. Otherwise a rule or its name may.
    pub shard: Option<Shard>,
    pub conclusion: Option<String>,
    /// It failed, and its pipeline was told to pass all the same.
    pub is_soft_failure: bool,
    pub labels: Vec<String>,
    pub runner: Option<String>,
    pub url: Option<String>,
    /// For a check or status, the page of the CI system that ran it.
    pub link: Option<String>,
    /// When it began to wait for a runner.
    pub queued_at: Option<Time>,
    pub started_at: Option<Time>,
    pub completed_at: Option<Time>,
    /// For a check or status, its summary.
    pub failed_step: Option<String>,
    pub has_test_step: bool,
    pub steps: Vec<Step>,
    /// When each of its upload steps ended.
    pub uploaded_at: Vec<Time>,
    /// The chips that its log or its reports list.
    pub gpus: Vec<String>,
    pub state: JobState,
}

/// One of several jobs that share out a suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    /// From 1.
    pub number: i32,
    pub total: i32,
}

/// It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub name: String,
    pub conclusion: Option<String>,
    pub started_at: Option<Time>,
    pub completed_at: Option<Time>,
}

impl Step {
    pub fn took(&self) -> Option<Took> {
        Took::between(self.started_at, self.completed_at)
    }
}

impl Job {
    pub fn failed_step_began(&self) -> Option<Time> {
        let failed = self.failed_step.as_ref()?;
        let is_it =
            |step: &&Step| step.name == *failed && step.conclusion.as_deref() != Some("success");
        self.steps.iter().find(is_it)?.started_at
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("failure" | "timed_out" | "startup_failure"))
    }

    /// By its provider's word. Its log may say so where that does not.
    pub fn has_timed_out(&self) -> bool {
        self.conclusion.as_deref() == Some("timed_out")
    }

    pub fn has_succeeded(&self) -> bool {
        self.conclusion.as_deref() == Some("success")
    }

    pub fn has_run(&self) -> bool {
        self.conclusion.as_deref().is_some_and(|conclusion| conclusion != "skipped")
    }

    /// The key of the report that holds all that it left.
    pub fn report_key(&self) -> String {
        sortable_key("job", &self.provider_id)
    }
}

#[derive(Clone, Debug)]
pub struct StoredJob {
    pub id: JobId,
    pub job: Job,
}

impl Deref for StoredJob {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

/// How a provider tells of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum ReportedAs {
    /// The provider ran it itself.
    #[default]
    Job,
    /// Another CI system ran it, and put a check with a text on the commit.
    Check,
    /// Another CI system ran it, and put just a line on the commit.
    Status,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum JobState {
    /// Nothing says that it runs tests on a GPU.
    #[default]
    Other,
    Ignored,
    /// It ran on a GPU, and no rule says where its results go.
    Unplaced,
    Wanted,
    Read,
}

/// Whether the name of a job or a step does.
pub fn speaks_of_tests(name: &str) -> bool {
    regex!(r"(?i)(\b|_|py|unit|g|c)test|(\b|_)ut\b").is_match(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_spelt_as_in_released_databases() {
        let pipeline = Pipeline { provider_id: "18234567890".into(), ..Pipeline::default() };
        assert_eq!(pipeline.run_key(), "actions 00000000018234567890");
        let job = Job { provider_id: "42".into(), ..Job::default() };
        assert_eq!(job.report_key(), "job 00000000000000000042");
    }

    #[test]
    fn a_key_keeps_a_long_id_whole() {
        let uuid = "0190046e-e199-453b-a302-a21a4d649d31";
        assert_eq!(sortable_key("job", uuid), format!("job {uuid}"));
    }
}
