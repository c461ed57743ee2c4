//! Reads the skips and the history of each tracked branch, from a git mirror.

use std::sync::Arc;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use foldhash::HashSet;

use crate::{
    config::Source,
    ingest::skip_scan::Scanner,
    model::{Commit, Repository},
    providers::github::{
        context::Context,
        mirror::{self, DORMANT_AFTER, Mirror, run_git},
        task::Task,
    },
    recognize::{TicketScope, glob},
    skips,
    store::{
        ci::{commits, pipelines},
        skips::lists::{self, Scan, SkipSource, UnreadPull},
    },
};

/// A commit can land some time after its date.
const LANDING_DELAY: TimeDelta = TimeDelta::days(3);

pub async fn read(context: &Context, source: &Source, repository: Repository) -> Result<()> {
    let Some(mirror) = mirror::open(context, source, &repository).await? else { return Ok(()) };
    let reader = Reader { context: context.clone(), source: source.clone(), repository, mirror };
    let reader = Arc::new(reader);
    let default_branch = reader.repository.default_branch.as_deref();
    let mut heads =
        reader.with_git(|reader| reader.mirror.repo.remote_branches(&reader.mirror.url)).await?;
    heads.retain(|(branch, _)| source.tracks(branch, default_branch));

    let mut db = context.store.db().await?;
    let tested = pipelines::branches(&mut db, reader.repository.id).await?;
    drop(db);
    for (branch, head) in &heads {
        let is_tested = Some(branch.as_str()) == default_branch || tested.contains(branch);
        reader.branch(branch, head, is_tested).await?;
    }

    let mut db = context.store.db().await?;
    let pulls = lists::unread_pulls(&mut db, reader.repository.id).await?;
    drop(db);
    for pull in pulls {
        if heads.iter().any(|(branch, _)| *branch == pull.base_branch) {
            reader.pull(pull).await?;
        }
    }
    Ok(())
}

struct Reader {
    context: Context,
    source: Source,
    repository: Repository,
    mirror: Mirror,
}

impl Reader {
    async fn branch(self: &Arc<Self>, branch: &str, head: &str, is_tested: bool) -> Result<()> {
        let settings = format!(
            "{} {} {:?} {:?}",
            env!("CARGO_PKG_VERSION"),
            skips::VERSION,
            self.source.skips,
            self.context.config.predicates
        );
        let own = SkipSource { settings: &settings, ..self.skip_source(branch) };
        let mut db = self.context.store.db().await?;
        if lists::is_current(&mut db, &own, head).await? {
            return Ok(());
        }
        let known = lists::with_origin(&mut db, self.repository.id, branch).await?;
        let newest = commits::newest(&mut db, self.repository.id, branch).await?;
        drop(db);
        let since = newest.map_or(Utc::now() - DORMANT_AFTER, |newest| newest - LANDING_DELAY);
        let commit = self.fetch_head(branch.to_owned(), head.to_owned()).await?;
        let is_recent = commit.committed_at > Some(Utc::now() - DORMANT_AFTER);
        if !is_tested && !is_recent {
            return Ok(());
        }
        let reading = self.with_git(move |reader| {
            let history = reader.mirror.repo.commits_since(&commit.sha, since)?;
            let scan = reader.scanner(&known).commit(&reader.mirror.repo, commit)?;
            Ok((history, scan))
        });
        let (history, scan) = reading.await?;
        let mut transaction = self.context.store.begin().await?;
        commits::save(&mut transaction, self.repository.id, own.branch, &history).await?;
        transaction.commit().await?;
        for (source, scan) in self.by_project(own, scan) {
            let mut transaction = self.context.store.begin().await?;
            for commit in
                lists::save(&mut transaction, &source, &scan, Utc::now()).await?.new_commits
            {
                Task::PullsOfCommit { repository: self.repository.id, sha: commit.sha }
                    .enqueue(&mut transaction, &self.source)
                    .await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Fetches the branch, unless the mirror has it at this head already.
    async fn fetch_head(self: &Arc<Self>, branch: String, head: String) -> Result<Commit> {
        self.with_git(move |reader| {
            let Mirror { repo, url } = &reader.mirror;
            let reference = format!("refs/heads/{branch}");
            if !repo.commit(&reference).is_ok_and(|commit| commit.sha == head) {
                repo.fetch(url, &branch)?;
            }
            repo.commit(&reference)
        })
        .await
    }

    async fn pull(self: &Arc<Self>, pull: UnreadPull) -> Result<()> {
        let number = pull.number;
        let base = pull.base_branch.clone();
        let sha = pull.head_sha.clone();
        let scan = self.with_git(move |reader| {
            let Mirror { repo, url } = &reader.mirror;
            let head = repo.fetch_pull(url, number, &sha)?;
            reader.scanner(&HashSet::default()).pull(repo, &base, head)
        });
        // Its head may be gone with its fork, or by a force-push whose own head comes with the next
        // poll.
        let (scan, removes) = scan
            .await
            .inspect_err(|error| tracing::debug!("no skips of pull request {number}: {error:#}"))
            .unwrap_or_default();
        let own = SkipSource { pull_number: Some(number), ..self.skip_source(&pull.base_branch) };
        let mut parts = self.by_project(own, scan);
        parts.retain(|(_, scan)| !scan.lists.is_empty());
        for (source, scan) in &parts {
            let mut transaction = self.context.store.begin().await?;
            lists::save(&mut transaction, source, scan, Utc::now()).await?;
            transaction.commit().await?;
        }
        let projects: Vec<&str> = parts.iter().map(|(source, _)| source.project).collect();
        let mut transaction = self.context.store.begin().await?;
        lists::mark_pull_read(&mut transaction, self.repository.id, &pull, &removes, &projects)
            .await?;
        Ok(transaction.commit().await?)
    }

    async fn with_git<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let reader = Arc::clone(self);
        run_git(move || work(&reader)).await
    }

    fn scanner<'a>(&'a self, known: &'a HashSet<(String, String, i32)>) -> Scanner<'a> {
        Scanner {
            config: &self.context.config,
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
