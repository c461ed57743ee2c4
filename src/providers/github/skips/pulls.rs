//! Reads the skips that an open pull request adds and removes. Each has a task of its own, so that
//! one which cannot be read holds up no other.

use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;
use foldhash::HashSet;

use super::reader::Reader;
use crate::{
    config::Source,
    model::{Repository, RepositoryId, SkipEntry},
    providers::github::{context::Context, mirror::Mirror, task::Task},
    store::skips::{
        lists::{self, Scan, SkipSource},
        pulls::{self, UnreadPull},
    },
    triage::pulls::baseline::landing_branch,
};

/// Queues those that will land on one of these branches.
pub async fn queue(
    context: &Context,
    source: &Source,
    repository: &Repository,
    branches: &[&str],
) -> Result<()> {
    let mut db = context.store.db().await?;
    for pull in pulls::unread_pulls(&mut db, repository.id).await? {
        let landing = landing_branch(&pull.base_branch, repository.default_branch.as_deref());
        if landing.is_some_and(|branch| branches.contains(&branch)) {
            let UnreadPull { number, head_sha: sha, .. } = pull;
            Task::PullSkips { repository: repository.id, number, sha }
                .enqueue(&mut db, source)
                .await?;
        }
    }
    Ok(())
}

pub async fn read_pull(
    context: &Context,
    source: &Source,
    repository: RepositoryId,
    number: i32,
) -> Result<()> {
    let repository = context.repository(repository).await?;
    let unread = pulls::unread_pulls(&mut context.store.db().await?, repository.id).await?;
    let Some(pull) = unread.into_iter().find(|pull| pull.number == number) else { return Ok(()) };
    let landing = landing_branch(&pull.base_branch, repository.default_branch.as_deref());
    let Some(landing) = landing.map(str::to_owned) else { return Ok(()) };
    let Some(reader) = Reader::open(context, source, repository).await? else { return Ok(()) };
    // A head that is not to be had stays unread, so the next poll looks for it again.
    let Some((scan, removes)) = scan(&reader, &pull, &landing).await? else { return Ok(()) };
    reader.find_bumps_of_pull(&landing, &pull.head_sha).await?;
    save(&reader, &UnreadPull { base_branch: landing, ..pull }, scan, &removes).await
}

/// The entries that a pull request takes out, each with its list's path.
type Removes = Vec<(String, SkipEntry)>;

async fn scan(
    reader: &Arc<Reader>,
    pull: &UnreadPull,
    landing: &str,
) -> Result<Option<(Scan, Removes)>> {
    let is_stacked = landing != pull.base_branch;
    let UnreadPull { number, base_branch, head_sha } = pull.clone();
    let scanning = reader.with_git(move |reader| {
        let Mirror { repo, url } = &reader.mirror;
        let Some(head) = repo.fetch_pull(url, number, &head_sha)? else { return Ok(None) };
        // Its base holds the pull requests below it in the stack, whose skips are not its own.
        if is_stacked {
            repo.fetch(url, &base_branch)?;
        }
        reader.scanner(&HashSet::default()).pull(repo, &base_branch, head).map(Some)
    });
    scanning.await
}

async fn save(reader: &Reader, pull: &UnreadPull, scan: Scan, removes: &Removes) -> Result<()> {
    let store = &reader.context.store;
    let own =
        SkipSource { pull_number: Some(pull.number), ..reader.skip_source(&pull.base_branch) };
    let mut parts = reader.by_project(own, scan);
    parts.retain(|(_, scan)| !scan.lists.is_empty());
    for (source, scan) in &parts {
        let mut transaction = store.begin().await?;
        lists::save(&mut transaction, source, scan, Utc::now()).await?;
        transaction.commit().await?;
    }
    let projects: Vec<&str> = parts.iter().map(|(source, _)| source.project).collect();
    let mut transaction = store.begin().await?;
    pulls::mark_pull_read(&mut transaction, reader.repository.id, pull, removes, &projects).await?;
    Ok(transaction.commit().await?)
}
