//! Asks between two polls whether a nightly has ended, since people are waiting for it.

use anyhow::Result;

use super::{context::Context, lists};
use crate::{
    clients::github::{or_none, wire},
    config::Source,
    store::{
        ci::{
            http_pages::{self, SeenPage},
            pipelines,
        },
        operations::prompts,
    },
};

pub async fn run(context: &Context, source: &Source, workflow_run: i64) -> Result<()> {
    let (_, repository) = context.pipeline(&workflow_run.to_string()).await?;
    let url = context.github.url(&repository.name, &format!("/actions/runs/{workflow_run}"));
    let seen = lists::last_seen(context, &url).await?;
    let answer = context.github.page(&url, seen.etag.as_deref()).await;
    let Some(page) = or_none(answer)?.flatten() else { return Ok(()) };
    let (pipeline, _) = page.decode::<wire::Run>()?.into_model();

    let mut transaction = context.store.begin().await?;
    pipelines::save(&mut transaction, repository.id, &pipeline).await?;
    let seen = SeenPage { etag: page.etag, ..SeenPage::default() };
    http_pages::save(&mut transaction, &url, &seen).await?;
    if pipeline.finished {
        prompts::add(&mut transaction, &source.key()).await?;
    }
    Ok(transaction.commit().await?)
}
