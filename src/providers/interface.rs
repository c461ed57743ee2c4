//! What the worker needs of a provider.

use anyhow::{Error, Result};
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{
    config::Source,
    model::{ProviderName, Quota, StoredPipeline, Time},
    store::operations::tasks::NewTask,
};

pub trait Provider: Send + Sync {
    fn name(&self) -> ProviderName;

    /// The tasks that look for what is new in a source since then, and queue all the others. There
    /// are none if the source has nothing on this service.
    fn polls(&self, source: &Source, since: Time) -> Result<Vec<NewTask>>;

    /// A task that asks whether one of its pipelines has ended, and if so has the source polled.
    fn watch(&self, source: &Source, pipeline: &StoredPipeline) -> Result<NewTask>;

    /// Does one of its tasks. Doing it twice must leave the same as doing it once.
    fn run<'a>(&'a self, source: &'a Source, payload: &'a Value) -> BoxFuture<'a, Result<()>>;

    /// What may get a task past this error. `None` for an error that is not its service's.
    fn remedy(&self, error: &Error) -> Option<Remedy>;

    /// Whether a sync has failed, now that this task has been given up with this error.
    fn fails_sync(&self, source: &Source, payload: &Value, error: &Error) -> bool;

    /// What its service's latest answers have told.
    fn limits(&self) -> Limits;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Another try after a short while.
    Retry,
    /// Waiting for the end of the pause that [`Provider::limits`] tells of.
    WaitForQuota,
    /// The service refuses the credentials, so none of its tasks would fare better.
    NewCredentials { has_ever_worked: bool },
    /// Asking again would not help.
    GiveUp,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Limits {
    pub quota: Option<Quota>,
    pub pause: Option<Pause>,
    pub backfill_paused_until: Option<Time>,
    /// How many of this process's requests have counted against the quota.
    pub spent: i64,
}

/// A time in which the service must not be asked anything.
#[derive(Clone, PartialEq, Eq)]
pub struct Pause {
    pub until: Time,
    /// A sentence for the log and the status page.
    pub reason: String,
}
