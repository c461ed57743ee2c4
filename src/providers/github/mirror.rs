//! The git mirror of a source's repository.

use anyhow::Result;
use chrono::TimeDelta;
use tokio::task::spawn_blocking;

use super::context::Context;
use crate::{
    clients::{git::Repo, github},
    config::Source,
    model::Repository,
};

/// How far back a branch's history is read. A branch with neither a commit this recent nor a run is
/// no longer tested.
pub const DORMANT_AFTER: TimeDelta = TimeDelta::days(180);

pub struct Mirror {
    pub repo: Repo,
    /// What it is a mirror of.
    pub url: String,
}

/// `None` where the repository is not to be cloned.
pub async fn open(
    context: &Context,
    source: &Source,
    repository: &Repository,
) -> Result<Option<Mirror>> {
    let url = repository.clone_url.clone().unwrap_or_default();
    let has_no_skip_files = source.skips.files.as_ref().is_some_and(Vec::is_empty);
    if url.is_empty() || has_no_skip_files {
        return Ok(None);
    }
    let folder = context.config.mirror_folder(source);
    let is_on_github = url.starts_with(&format!("{}/", context.config.github_web_url()));
    let token =
        if is_on_github { Some(context.github.token_for(&repository.name).await?) } else { None };
    let time_limit = context.config.github.git_limit;
    run_git(move || {
        let repo = Repo::mirror(&folder, &url, token.as_ref(), time_limit)?;
        Ok(Some(Mirror { repo, url }))
    })
    .await
}

/// git does not say which of its failures will pass, so the task rests after each.
pub async fn run_git<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let result = spawn_blocking(work).await?;
    Ok(result.map_err(|error| github::Error::Refused(format!("{error:#}")))?)
}
