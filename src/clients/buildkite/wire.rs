//! Buildkite's answers, as far as they are used, and what they are in the product's words.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::{
    clients::transport::web_link,
    model::{
        self, Pipeline, ProviderName, Shard, Time,
        text::{one_line, regex},
    },
};

/// The exit status of a job whose agent has gone.
const AGENT_LOST: i64 = -1;

#[derive(Deserialize)]
pub struct AccessToken {
    pub scopes: Vec<String>,
}

#[derive(Deserialize)]
pub struct Build {
    id: String,
    pub number: i64,
    state: String,
    commit: Option<String>,
    branch: Option<String>,
    message: Option<String>,
    source: Option<String>,
    web_url: Option<String>,
    pull_request: Option<PullRequest>,
    merge_queue: Option<serde_json::Value>,
    pub created_at: Time,
    started_at: Option<Time>,
    finished_at: Option<Time>,
    jobs: Option<Vec<Job>>,
}

#[derive(Deserialize)]
struct PullRequest {
    /// A number in a string.
    id: Option<serde_json::Value>,
    base: Option<String>,
}

#[derive(Deserialize)]
struct Job {
    id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    name: Option<String>,
    command: Option<String>,
    state: Option<String>,
    web_url: Option<String>,
    exit_status: Option<serde_json::Value>,
    soft_failed: Option<bool>,
    agent_query_rules: Option<Vec<String>>,
    agent: Option<Agent>,
    retried_in_job_id: Option<String>,
    retries_count: Option<u16>,
    parallel_group_index: Option<u16>,
    parallel_group_total: Option<u16>,
    runnable_at: Option<Time>,
    started_at: Option<Time>,
    finished_at: Option<Time>,
}

#[derive(Deserialize)]
struct Agent {
    name: Option<String>,
    meta_data: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    pub id: String,
    pub job_id: String,
    pub path: String,
    pub state: Option<String>,
    pub file_size: Option<u64>,
}

impl Build {
    /// A build that waits at a block step has run all that it will, until somebody lets it go on.
    pub fn has_ended(&self) -> bool {
        ["passed", "failed", "canceled", "blocked", "skipped", "not_run", "waiting_failed"]
            .contains(&self.state.as_str())
    }

    pub fn to_pipeline(&self, pipeline: &str) -> Pipeline {
        let pull = self.pull_request.as_ref();
        let pull_number = pull.and_then(|pull| whole_number(pull.id.as_ref()?)?.try_into().ok());
        let branch = one_line(self.branch.as_deref().unwrap_or_default());
        let event = match self.source.as_deref() {
            _ if self.merge_queue.is_some() => "merge_group",
            _ if pull_number.is_some() => "pull_request",
            Some("schedule") => "schedule",
            Some("webhook") | None => "push",
            Some(_) => "manual",
        };
        let subject = self.message.as_deref().and_then(|message| message.lines().next());
        Pipeline {
            provider: ProviderName::Buildkite,
            provider_id: self.id.clone(),
            number: Some(self.number),
            workflow_name: model::workflow_stem(pipeline).to_owned(),
            workflow_path: pipeline.to_owned(),
            title: plain(subject.unwrap_or_default()),
            event: event.to_owned(),
            // A fork's branch has its owner before it.
            from_fork: branch.contains(':'),
            head_branch: branch,
            head_sha: one_line(self.commit.as_deref().unwrap_or_default()),
            pull_number,
            base_branch: pull.and_then(|pull| pull.base.as_deref()).map(one_line),
            attempt: 1,
            finished: self.has_ended(),
            url: web_link(self.web_url.clone()),
            created_at: self.created_at,
            started_at: self.started_at.unwrap_or(self.created_at),
            updated_at: self.finished_at.or(self.started_at).unwrap_or(self.created_at),
            ..Pipeline::default()
        }
    }

    /// Those that run a command.
    pub fn to_jobs(&self) -> Vec<model::Job> {
        let scripts = Vec::from_iter(self.scripts());
        let tries_before: HashMap<&str, &str> = scripts
            .iter()
            .filter_map(|&(id, job)| Some((job.retried_in_job_id.as_deref()?, id)))
            .collect();
        let to_job = |&(id, job): &(&str, &Job)| {
            let earlier = std::iter::successors(tries_before.get(id), |id| tries_before.get(**id));
            let retries = earlier.take(scripts.len()).count() as i32;
            let mut made = job.to_model(id, retries.max(job.retries_count.unwrap_or(0).into()) + 1);
            let has_namesake = scripts.iter().any(|(_, other)| {
                other.name == job.name && other.parallel_group_index != job.parallel_group_index
            });
            // The product tells shards apart by their names.
            if let Some(Shard { number, total }) = made.shard.filter(|_| has_namesake) {
                made.name += &format!(" (shard {number}/{total})");
            }
            made
        };
        scripts.iter().map(to_job).collect()
    }

    pub fn has_lost_the_agent_of(&self, id: &str) -> bool {
        let mut own = self.scripts().filter(|(own, _)| *own == id);
        own.any(|(_, job)| job.exit_status.as_ref().and_then(whole_number) == Some(AGENT_LOST))
    }

    fn scripts(&self) -> impl Iterator<Item = (&str, &Job)> {
        let scripts =
            self.jobs.iter().flatten().filter(|job| job.kind.as_deref() == Some("script"));
        scripts.filter_map(|job| Some((job.id.as_deref()?, job)))
    }
}

impl Job {
    fn to_model(&self, id: &str, attempt: i32) -> model::Job {
        let name = plain(self.name.as_deref().or(self.command.as_deref()).unwrap_or_default());
        let agent = self.agent.as_ref();
        let tags =
            self.agent_query_rules.iter().chain(agent.and_then(|agent| agent.meta_data.as_ref()));
        let queue = tags.flatten().find_map(|tag| tag.strip_prefix("queue="));
        let shard = self.parallel_group_index.zip(self.parallel_group_total);
        model::Job {
            provider_id: id.to_owned(),
            // Its steps are not known, so any on a GPU counts as a test unless it says otherwise.
            has_test_step: !regex!(r"(?i)\b(build|sanity)\b").is_match(&name),
            name,
            attempt,
            shard: shard
                .filter(|&(_, total)| total > 1)
                .map(|(index, total)| Shard { number: i32::from(index) + 1, total: total.into() }),
            conclusion: self.conclusion().map(str::to_owned),
            is_soft_failure: self.soft_failed == Some(true),
            labels: Vec::from_iter(queue.map(one_line)),
            runner: agent.and_then(|agent| agent.name.as_deref()).map(one_line),
            url: web_link(self.web_url.clone()),
            queued_at: self.runnable_at,
            started_at: self.started_at,
            completed_at: self.finished_at,
            ..model::Job::default()
        }
    }

    /// In a build that has ended, a job that still waits is behind a block step.
    fn conclusion(&self) -> Option<&'static str> {
        Some(match self.state.as_deref()? {
            "passed" if self.soft_failed != Some(true) => "success",
            "passed" | "failed" => "failure",
            "timed_out" => "timed_out",
            "canceled" => "cancelled",
            "running" | "assigned" | "accepted" | "canceling" | "timing_out" => return None,
            _ => "skipped",
        })
    }
}

fn whole_number(value: &serde_json::Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Without the codes of emoji.
fn plain(text: &str) -> String {
    one_line(&regex!(r"(^|\s)(:[a-z0-9_+-]+:)+").replace_all(text, "$1"))
}
