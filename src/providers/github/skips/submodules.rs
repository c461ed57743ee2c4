//! Finds the bumps of submodules in a mirror's branches and pull requests, and queues their reading.

use std::sync::Arc;

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::reader::Reader;
use crate::{
    clients::git::submodules::{Move, Submodule},
    model::{Bump, RepoName},
    providers::github::task::Task,
    recognize::submodules,
    store::ci::bumps::{self, Origin},
};

/// Older bumps are seldom asked about, and each may cost requests.
const BUMPS_READ_FOR: TimeDelta = TimeDelta::days(45);
/// A pull request that moves more has been merged badly.
const MAX_BUMPS_OF_PULL: usize = 20;

impl Reader {
    pub async fn find_bumps_of_branch(self: &Arc<Self>, head: &str) -> Result<()> {
        let head = head.to_owned();
        let reading = self.with_git(move |reader| {
            let repo = &reader.mirror.repo;
            let known = repo.submodules(&head);
            Ok((repo.moves_since(&head, Utc::now() - BUMPS_READ_FOR, &known)?, known))
        });
        let (moves, known) = reading.await?;
        self.save_bumps(moves, &known, false).await
    }

    /// Which repository a submodule is comes from the base branch, since anyone can change that in a
    /// pull request.
    pub async fn find_bumps_of_pull(self: &Arc<Self>, base: &str, head: &str) -> Result<()> {
        let (base, head) = (base.to_owned(), head.to_owned());
        let reading = self.with_git(move |reader| {
            let repo = &reader.mirror.repo;
            let known = repo.submodules(&format!("refs/heads/{base}"));
            if known.is_empty() {
                return Ok((Vec::new(), known));
            }
            Ok((repo.moves_since_fork(&base, &head)?, known))
        });
        let (mut moves, known) = reading.await?;
        moves.truncate(MAX_BUMPS_OF_PULL);
        self.save_bumps(moves, &known, true).await
    }

    async fn save_bumps(
        &self,
        moves: Vec<Move>,
        known: &[Submodule],
        is_pull_head: bool,
    ) -> Result<()> {
        let config = &self.context.config;
        for Move { made_by, path, from, to } in moves {
            let submodule = known.iter().find(|submodule| submodule.path == path);
            let repository = submodule.and_then(|submodule| self.repository_at(&submodule.url));
            let mirrored = repository.as_ref().and_then(|name| config.source(name.as_str()));
            let bump = Bump { path, repository, from, to };
            let origin = Origin { repository: self.repository.id, sha: &made_by, is_pull_head };
            let mut transaction = self.context.store.begin().await?;
            if let Some(id) = bumps::save(&mut transaction, &origin, &bump).await? {
                let task = Task::Bump { id, path: bump.path, has_mirror: mirrored.is_some() };
                task.enqueue(&mut transaction, mirrored.unwrap_or(&self.source)).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// `None` for one that the configured GitHub cannot be expected to have.
    fn repository_at(&self, url: &str) -> Option<RepoName> {
        let config = &self.context.config;
        let address = submodules::parse(url, &self.repository.name)?;
        let own_host = config.github.api_url.host_str().unwrap_or_default();
        let is_github =
            |host: &str| host == "github.com" || host == own_host.trim_start_matches("api.");
        let is_source = config.source(address.repository.as_str()).is_some();
        (is_source || address.host.as_deref().is_none_or(is_github)).then_some(address.repository)
    }
}
