//! Reads a repository's skips: those of its branches and pull requests, and its issues that disable
//! tests. Opens the pull requests that people have asked for. While it has the mirror at hand, it also
//! finds the bumps of submodules.

mod branches;
mod disabled_issues;
mod pulls;
mod reader;
mod requests;
mod submodules;

use anyhow::Result;

pub use self::{pulls::read_pull, requests::open_waiting};
use super::context::Context;
use crate::{config::Source, model::RepositoryId};

pub async fn read(context: &Context, source: &Source, repository: RepositoryId) -> Result<()> {
    let repository = context.repository(repository).await?;
    if source.skips.disabled_issues {
        disabled_issues::read(context, source, &repository).await?;
    }
    branches::read(context, source, repository).await
}
