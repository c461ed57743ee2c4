//! Reads the commits inside a bump: from the submodule's mirror where it is a source, and otherwise
//! from the API. Either way only the configured GitHub is asked.

use anyhow::Result;

use super::{
    context::Context,
    mirror::{self, Mirror, run_git},
    poll,
};
use crate::{
    clients::github::{Error, or_none, wire},
    model::{Bump, BumpCommit, BumpContents, BumpId, Commit, RepoName},
    store::ci::bumps,
};

const MAX_COMMITS: usize = 1000;
/// The API takes a request for each commit's files.
const MAX_COMMITS_WITH_FILES: usize = 40;

pub async fn read(context: &Context, id: BumpId) -> Result<()> {
    let Some(bump) = bumps::get(&mut context.store.db().await?, id).await? else { return Ok(()) };
    let Some(repository) = &bump.repository else { return Ok(()) };
    let contents = match from_mirror(context, repository, &bump).await {
        Ok(Some(contents)) => Ok(contents),
        // The API may have what the mirror lacks, and otherwise says why not.
        Ok(None) | Err(_) => from_api(context, repository, &bump).await,
    };
    let mut transaction = context.store.begin().await?;
    match contents {
        Ok(contents) => bumps::save_contents(&mut transaction, id, &contents).await?,
        Err(error) if error.may_pass() || error.stops_all_requests() => return Err(error.into()),
        Err(Error::Missing { .. }) => {
            let problem = format!("GitHub has no such commits in {repository}, or hides them");
            bumps::save_problem(&mut transaction, id, &problem).await?;
        }
        Err(error) => bumps::save_problem(&mut transaction, id, &error.to_string()).await?,
    }
    Ok(transaction.commit().await?)
}

async fn from_mirror(
    context: &Context,
    repository: &RepoName,
    bump: &Bump,
) -> Result<Option<BumpContents>> {
    let Some(source) = context.config.source(repository.as_str()) else { return Ok(None) };
    let repository = poll::refresh_repository(context, source).await?;
    let Some(Mirror { repo, url }) = mirror::open(context, source, &repository).await? else {
        return Ok(None);
    };
    let Bump { from, to, .. } = bump.clone();
    run_git(move || {
        for sha in [&to, &from] {
            repo.fetch_commit(&url, repository.default_branch.as_deref(), sha)?;
        }
        let added = repo.commits_between(&from, &to, MAX_COMMITS)?;
        if added.total > 0 {
            return Ok(Some(added));
        }
        let taken_out = repo.commits_between(&to, &from, MAX_COMMITS)?;
        Ok(Some(BumpContents { is_rollback: true, ..taken_out }))
    })
    .await
}

async fn from_api(
    context: &Context,
    repository: &RepoName,
    bump: &Bump,
) -> Result<BumpContents, Error> {
    let github = &context.github;
    let url = |path: String| github.url(repository.as_str(), &path);
    // Without paging, the answer has the newest 250 commits.
    let compare = |from: &str, to: &str| url(format!("/compare/{from}...{to}"));
    let mut found: wire::Comparison = github.get(&compare(&bump.from, &bump.to)).await?;
    let is_rollback = found.status.as_deref() == Some("behind");
    if is_rollback {
        found = github.get(&compare(&bump.to, &bump.from)).await?;
    }
    let total = found.total_commits.unwrap_or(found.commits.len());
    let reads_files = found.commits.len() <= MAX_COMMITS_WITH_FILES;
    let mut commits = Vec::new();
    for commit in found.commits.into_iter().map(Commit::from) {
        let mut files = None;
        if reads_files {
            let changed = github.get(&url(format!("/commits/{}", commit.sha))).await;
            files = or_none(changed)?.map(wire::ChangedFiles::into_paths);
        }
        commits.push(BumpCommit { commit, files });
    }
    Ok(BumpContents { commits, total, is_rollback })
}
