//! What the providers of Buildkite and Jenkins share.

use std::sync::Arc;

use anyhow::{Error, Result};
use chrono::Utc;
use serde::Serialize;

use super::{
    content::{Content, Fetched},
    interface::{Limits, Pause, Remedy},
};
use crate::{
    clients::rest::{self, Api, Kind},
    config::{Config, Source},
    ingest::placement::Placer,
    model::{Pipeline, ProviderName, Repository, TaskClass},
    store::{
        Db, Store,
        ci::{
            feeds::{self, Feed, Polled},
            repositories,
        },
        operations::tasks::NewTask,
    },
};

/// What each task works with. `client` speaks to its service.
pub struct Context<C> {
    pub store: Store,
    pub config: Arc<Config>,
    pub client: C,
}

impl<C> Context<C> {
    /// GitHub may not have been asked about it.
    pub async fn repository(&self, source: &Source) -> Result<Repository> {
        let mut db = self.store.db().await?;
        let id = repositories::find_or_create(&mut db, source.repo.as_str()).await?;
        Ok(repositories::get(&mut db, id).await?)
    }

    pub fn placer<'a>(&'a self, source: &'a Source, pipeline: &'a Pipeline) -> Placer<'a> {
        Placer { source, targets: &self.config.targets, pipeline }
    }

    pub async fn mark_polled(&self, db: &mut Db, feed: Feed<'_>, poll: &Polled) -> Result<()> {
        feeds::mark_polled(db, feed, poll).await?;
        // Otherwise that is the time of GitHub's last poll.
        if !self.config.github.has_credentials() {
            repositories::mark_polled(db, feed.repository).await?;
        }
        Ok(())
    }
}

/// It is as urgent as a poll. `description` follows "the" in a message.
pub fn task(
    provider: ProviderName,
    source: &Source,
    key: &str,
    description: String,
    payload: &impl Serialize,
) -> Result<NewTask> {
    Ok(NewTask {
        key: format!("{} {provider} {key}", source.key()),
        provider,
        source: source.key(),
        payload: serde_json::to_value(payload)?,
        description,
        class: TaskClass::Poll,
        priority: 0,
        part_of: key.to_owned(),
    })
}

/// A refused token does not stop the worker, since it has other services to read.
pub fn remedy(provider: ProviderName, error: &Error) -> Option<Remedy> {
    let error = error.downcast_ref::<rest::Error>().filter(|error| error.service == provider)?;
    Some(match error.kind {
        Kind::RateLimited => Remedy::WaitForQuota,
        Kind::Transient => Remedy::Retry,
        Kind::BadToken | Kind::Forbidden | Kind::Missing | Kind::TooLarge | Kind::Refused => {
            Remedy::GiveUp
        }
    })
}

pub fn is_bad_token(error: &Error) -> bool {
    error.downcast_ref::<rest::Error>().is_some_and(|error| error.kind == Kind::BadToken)
}

/// Of several sites, the pause of one holds up all.
pub fn limits<'a>(sites: impl IntoIterator<Item = &'a Api>) -> Limits {
    let mut limits = Limits::default();
    for api in sites {
        let pace = *api.pace();
        limits.quota = limits.quota.or(pace.quota);
        limits.spent += pace.spent;
        if let Some(until) = pace.paused_until(Utc::now()) {
            limits.pause = Some(Pause { until, reason: api.pause_reason() });
        }
    }
    limits
}

/// Fails with each error that another try, or another token, may get past.
pub fn fetched<T>(download: Result<std::fs::File, rest::Error>) -> Result<Fetched<T>> {
    match download {
        Ok(file) => Ok(Ok(file)),
        Err(error) if error.kind == Kind::Missing => {
            Ok(Err(Content::Nothing(format!("{} does not have it", error.service))))
        }
        Err(error) if error.kind == Kind::TooLarge => Ok(Err(Content::Unreadable(error.message))),
        Err(error) => Err(error.into()),
    }
}
