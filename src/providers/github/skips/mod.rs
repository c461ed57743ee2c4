//! Reads a repository's skips: those of its branches and pull requests, and its issues that disable
//! tests.

mod branches;
mod disabled_issues;

use anyhow::Result;

use super::context::Context;
use crate::{config::Source, model::RepositoryId};

pub async fn read(context: &Context, source: &Source, repository: RepositoryId) -> Result<()> {
    let repository = context.repository(repository).await?;
    if source.skips.disabled_issues {
        disabled_issues::read(context, source, &repository).await?;
    }
    branches::read(context, source, repository).await
}
