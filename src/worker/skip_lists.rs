//! Reads the skips and the history of each tracked branch, from a git mirror.

use std::sync::Arc;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use foldhash::HashSet;
use tokio::task::spawn_blocking;

use super::{Worker, disabled_issues, task::Task};
use crate::{
    clients::{git::Repo, github},
    config::Source,
    ingest::skip_scan::Scanner,
    model::{Repository, RepositoryId},
    recognize::{TicketScope, glob},
    store::{
        ci::{commits, repositories, workflow_runs},
        skips::lists::{self, Scan, SkipSource, UnreadPull},
    },
};

/// A branch with neither a commit this recent nor a run is no longer tested.
pub const DORMANT_AFTER: TimeDelta = TimeDelta::days(180);

pub async fn run(worker: &Worker, source: &Source, repository: RepositoryId) -> Result<()> {
    let repository = repositories::get(&mut worker.store.db().await?, repository).await?;
    if source.skips.disabled_issues {
        disabled_issues::run(worker, source, &repository).await?;
    }
    let Some((mirror, url)) = mirror(worker, source, &repository).await? else { return Ok(()) };
    let (mirror, url, heads) =
        blocking(move || mirror.remote_branches(&url).map(|heads| (mirror, url, heads))).await?;
    let reader = Reader { worker: worker.clone(), source: source.clone(), repository, mirror, url };
    let reader = Arc::new(reader);
    let default_branch = reader.repository.default_branch.as_deref();
    let tested =
        workflow_runs::branches(&mut worker.store.db().await?, reader.repository.id).await?;
    let heads: Vec<_> =
        heads.into_iter().filter(|(branch, _)| source.tracks(branch, default_branch)).collect();
    for (branch, head) in &heads {
        reader
            .branch(
                branch,
                head,
                Some(branch.as_str()) == default_branch || tested.contains(branch),
            )
            .await?;
    }
    let pulls = lists::unread_pulls(&mut worker.store.db().await?, reader.repository.id).await?;
    for pull in
        pulls.into_iter().filter(|pull| heads.iter().any(|(branch, _)| *branch == pull.base_branch))
    {
        reader.pull(pull).await?;
    }
    Ok(())
}

/// The source's mirror and the address that it is of. `None` where it is not to be cloned.
pub async fn mirror(
    worker: &Worker,
    source: &Source,
    repository: &Repository,
) -> Result<Option<(Repo, String)>> {
    let is_wanted = !source.skips.files.as_ref().is_some_and(Vec::is_empty);
    let Some(url) = repository.clone_url.clone().filter(|url| is_wanted && !url.is_empty()) else {
        return Ok(None);
    };
    let folder = worker.config.data_dir.join("mirrors").join(source.key());
    let is_github = url.starts_with(&format!("{}/", worker.config.github_web_url()));
    let token =
        if is_github { Some(worker.github.token_for(&repository.name).await?) } else { None };
    blocking(move || Ok(Some((Repo::mirror(&folder, &url, token.as_ref())?, url)))).await
}

struct Reader {
    worker: Worker,
    source: Source,
    repository: Repository,
    mirror: Repo,
    url: String,
}

impl Reader {
    async fn branch(self: &Arc<Self>, branch: &str, head: &str, is_tested: bool) -> Result<()> {
        let settings = format!("{} {:?}", env!("CARGO_PKG_VERSION"), self.source.skips);
        let own = SkipSource { settings: &settings, ..self.skip_source(branch) };
        let mut db = self.worker.store.db().await?;
        if lists::is_current(&mut db, &own, head).await? {
            return Ok(());
        }
        let known = lists::with_origin(&mut db, self.repository.id, branch).await?;
        let newest = commits::newest(&mut db, self.repository.id, branch).await?;
        // A commit can land some time after its date.
        let since = newest.map_or(Utc::now() - DORMANT_AFTER, |newest| newest - TimeDelta::days(3));
        drop(db);
        let (reader, branch, head) = (Arc::clone(self), branch.to_owned(), head.to_owned());
        let scan = blocking(move || {
            let reference = format!("refs/heads/{branch}");
            if !reader.mirror.commit(&reference).is_ok_and(|commit| commit.sha == head) {
                reader.mirror.fetch(&reader.url, &branch)?;
            }
            let commit = reader.mirror.commit(&reference)?;
            let is_live = is_tested || commit.committed_at > Some(Utc::now() - DORMANT_AFTER);
            let read = || {
                Ok((
                    reader.mirror.commits_since(&commit.sha, since)?,
                    reader.scanner(&known).commit(&reader.mirror, commit)?,
                ))
            };
            is_live.then(read).transpose()
        });
        let Some((history, scan)) = scan.await? else { return Ok(()) };
        let mut transaction = self.worker.store.begin().await?;
        commits::save(&mut transaction, self.repository.id, own.branch, &history).await?;
        transaction.commit().await?;
        for (source, scan) in self.by_project(own, scan) {
            let mut transaction = self.worker.store.begin().await?;
            for commit in lists::save(&mut transaction, &source, &scan, Utc::now()).await? {
                Task::PullsOfCommit { repository: self.repository.id, sha: commit.sha }
                    .enqueue(&mut transaction, &self.source)
                    .await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    async fn pull(self: &Arc<Self>, pull: UnreadPull) -> Result<()> {
        let (reader, number, base, sha) =
            (Arc::clone(self), pull.number, pull.base_branch.clone(), pull.head_sha.clone());
        let scan = blocking(move || {
            reader.scanner(&HashSet::default()).pull(
                &reader.mirror,
                &base,
                reader.mirror.fetch_pull(&reader.url, number, &sha)?,
            )
        });
        // Its head may be gone with its fork, or by a force-push whose own head comes with the next poll.
        let (scan, removes) = scan
            .await
            .inspect_err(|error| tracing::debug!("no skips of pull request {number}: {error:#}"))
            .unwrap_or_default();
        let mut parts = self.by_project(
            SkipSource { pull_number: Some(number), ..self.skip_source(&pull.base_branch) },
            scan,
        );
        parts.retain(|(_, scan)| !scan.lists.is_empty());
        for (source, scan) in &parts {
            let mut transaction = self.worker.store.begin().await?;
            lists::save(&mut transaction, source, scan, Utc::now()).await?;
            transaction.commit().await?;
        }
        let projects: Vec<&str> = parts.iter().map(|(source, _)| source.project).collect();
        let mut transaction = self.worker.store.begin().await?;
        lists::mark_pull_read(&mut transaction, self.repository.id, &pull, &removes, &projects)
            .await?;
        Ok(transaction.commit().await?)
    }

    fn scanner<'a>(&'a self, known: &'a HashSet<(String, String, i32)>) -> Scanner<'a> {
        Scanner {
            config: &self.worker.config,
            scope: TicketScope::of(&self.repository),
            files: self.source.skips.files.as_deref(),
            known,
        }
    }

    fn skip_source<'a>(&'a self, branch: &'a str) -> SkipSource<'a> {
        SkipSource {
            project: self.source.project(),
            repository: Some(self.repository.id),
            branch,
            covers_all_branches: self.source.skips.all_branches
                && self.repository.default_branch.as_deref() == Some(branch),
            prefix: self.source.skips.prefix.as_deref(),
            ..SkipSource::default()
        }
    }

    /// The source's own project comes last, since its row says that the commit has been read.
    fn by_project<'a>(
        &'a self,
        own: SkipSource<'a>,
        mut scan: Scan,
    ) -> Vec<(SkipSource<'a>, Scan)> {
        let mut parts = Vec::new();
        for other in &self.source.skips.others {
            let lists = scan
                .lists
                .extract_if(.., |list| glob::matches_any(&other.files, &list.path))
                .collect();
            let part = Scan {
                commit: scan.commit.clone(),
                is_whole: scan.is_whole,
                lists,
                named_files: scan.named_files.clone(),
            };
            parts.push((
                SkipSource { project: &other.project, variants: other.variants.as_deref(), ..own },
                part,
            ));
        }
        parts.push((own, scan));
        parts
    }
}

/// git does not say which of its failures will pass, so each waits for the next poll.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    Ok(spawn_blocking(work).await?.map_err(|error| github::Error::Refused(format!("{error:#}")))?)
}
