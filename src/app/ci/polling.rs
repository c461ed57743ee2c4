//! News from outside that a repository has changed.

use crate::{
    app::{App, Result},
    model::RepoName,
    store::operations::tasks,
};

/// Has a worker poll the repository now rather than at its next turn.
pub async fn prompt(app: &App, repo: &RepoName) -> Result<()> {
    let mut db = app.store.db().await?;
    Ok(tasks::prompt(&mut db, &repo.as_str().to_lowercase()).await?)
}
