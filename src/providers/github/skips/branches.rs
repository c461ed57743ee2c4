//! Reads the skips and the history of each tracked branch, from a git mirror.

use std::sync::Arc;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{pulls, reader::Reader};
use crate::{
    config::Source,
    model::{Commit, Repository},
    providers::github::{
        context::Context,
        mirror::{DORMANT_AFTER, Mirror},
        task::Task,
    },
    skips,
    store::{
        ci::{commits, pipelines},
        skips::lists::{self, SkipSource},
    },
};

/// A commit can land some time after its date.
const LANDING_DELAY: TimeDelta = TimeDelta::days(3);

/// Also queues the reading of the pull requests for those branches.
pub async fn read(context: &Context, source: &Source, repository: Repository) -> Result<()> {
    let Some(reader) = Reader::open(context, source, repository).await? else { return Ok(()) };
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

    let branches = Vec::from_iter(heads.iter().map(|(branch, _)| branch.as_str()));
    pulls::queue(context, source, &reader.repository, &branches).await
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
        self.find_bumps_of_branch(&commit.sha).await?;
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
}
