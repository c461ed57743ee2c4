//! The kinds of work. They are stored as JSON, so a released kind keeps its key, name and fields.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    config::Source,
    model::{ProviderName, StoredPipeline, Time},
    providers::{feeds, queueing},
    store::{
        Db,
        operations::tasks::{self, NewTask},
    },
};

/// A build's `id` is its address, with the number of any pull request after a `#`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Task {
    Poll {
        job: String,
        since: Time,
    },
    Links {
        site: String,
        since: Time,
    },
    Watch {
        id: String,
    },
    /// It is run again if `because` changes while it runs.
    Build {
        id: String,
        because: String,
    },
}

impl Task {
    pub fn for_queue(&self, source: &Source) -> Result<NewTask> {
        let (key, description) = match self {
            Self::Poll { job, .. } => (format!("poll {job}"), format!("builds of {job}")),
            Self::Links { site, .. } => {
                (format!("links {site}"), format!("links of {} to {site}", source.repo))
            }
            Self::Watch { id } => (format!("watch {id}"), format!("state of build {id}")),
            Self::Build { id, .. } => (format!("build {id}"), format!("build {id}")),
        };
        feeds::task(ProviderName::Jenkins, source, &key, description, self)
    }
}

pub async fn queue_reading(
    db: &mut Db,
    source: &Source,
    build: &StoredPipeline,
    because: &str,
) -> Result<()> {
    let task = Task::Build { id: build.provider_id.clone(), because: because.to_owned() };
    Ok(tasks::enqueue(db, &queueing::for_pipeline(task.for_queue(source)?, build)).await?)
}
