//! News from outside that a repository has changed.

use crate::{
    app::{App, Result},
    model::RepoName,
    store::{ci::rechecks, operations::prompts},
};

/// Has a worker poll the repository now rather than at its next turn, and read the checks on this
/// commit again.
pub async fn prompt(app: &App, repo: &RepoName, checked_commit: Option<&str>) -> Result<()> {
    let mut db = app.store.db().await?;
    if let Some(sha) = checked_commit {
        rechecks::reopen(&mut db, repo.as_str(), sha).await?;
    }
    Ok(prompts::add(&mut db, &repo.as_str().to_lowercase()).await?)
}
