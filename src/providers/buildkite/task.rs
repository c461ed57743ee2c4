//! The kinds of work. They are stored as JSON, so a released kind keeps its key, name and fields.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{
    clients::buildkite::{Listing, wire::Artifact},
    config::Source,
    model::{ProviderName, StoredPipeline, Time},
    providers::{feeds, queueing},
    store::{
        Db,
        operations::tasks::{self, NewTask},
    },
};

/// Puts a task before all of a lesser rank in its class, however much newer those are.
const RANK: i64 = 1 << 40;

/// `pipeline` is `ORG/SLUG`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    Poll {
        pipeline: String,
        since: Time,
    },
    List(NextPage),
    Watch {
        pipeline: String,
        number: i64,
    },
    /// It is run again if `updated_at` changes while it runs.
    Build {
        pipeline: String,
        number: i64,
        updated_at: Time,
    },
    Job(WantedJob),
}

/// Each page is a task, so that a long list outlasts the pauses of the rate limit.
#[derive(Debug, Serialize, Deserialize)]
pub struct NextPage {
    pub pipeline: String,
    pub listing: Listing,
    /// What comes after a build that is known has been listed before.
    pub stops_at_known: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct WantedJob {
    /// Buildkite's ids of the build and the job.
    pub build: String,
    pub id: String,
    pub name: String,
    pub has_failed: bool,
    pub has_lost_its_agent: bool,
    pub artifacts: Vec<Artifact>,
}

impl Task {
    pub fn to_read(build: &StoredPipeline) -> Result<Self> {
        Ok(Self::Build {
            pipeline: build.workflow_path.clone(),
            number: build.number.context("the build has no number")?,
            updated_at: build.updated_at,
        })
    }

    /// Requests are scarce, so builds come first, then their red jobs, and last the green ones.
    pub async fn enqueue_for(
        &self,
        db: &mut Db,
        source: &Source,
        build: &StoredPipeline,
    ) -> Result<()> {
        let mut task = queueing::for_pipeline(self.for_queue(source)?, build);
        task.priority += match self {
            Self::Job(job) if job.has_failed => RANK,
            Self::Job(_) => 0,
            _ => 2 * RANK,
        };
        if let Self::Job(job) = self {
            let number = build.number.unwrap_or_default();
            task.description =
                format!("job {} of build {number} of {}", job.name, build.workflow_path);
        }
        Ok(tasks::enqueue(db, &task).await?)
    }

    pub fn for_queue(&self, source: &Source) -> Result<NewTask> {
        let (key, description) = match self {
            Self::Poll { pipeline, .. } => {
                (format!("poll {pipeline}"), format!("builds of {pipeline}"))
            }
            Self::List(NextPage { pipeline, listing, .. }) => (
                format!("list {pipeline} {}", listing.query()),
                format!("earlier builds of {pipeline}"),
            ),
            Self::Watch { pipeline, number } => (
                format!("watch {pipeline} {number}"),
                format!("state of build {number} of {pipeline}"),
            ),
            Self::Build { pipeline, number, .. } => {
                (format!("build {pipeline} {number}"), format!("build {number} of {pipeline}"))
            }
            Self::Job(job) => (format!("job {}", job.id), format!("job {}", job.name)),
        };
        feeds::task(ProviderName::Buildkite, source, &key, description, self)
    }
}
