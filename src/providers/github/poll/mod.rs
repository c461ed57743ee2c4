//! Looks for what is new in a repository, and queues the work for it.

mod checks;
mod pulls;
mod runs;

use anyhow::Result;

use super::{context::Context, task::Task};
use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{ProviderName, Repository, StoredPipeline, Time},
    store::{
        Db,
        ci::{
            http_pages::{self, SeenPage},
            pipelines, rechecks,
            repositories::{self, Described},
        },
        operations::incidents,
        results::lanes,
        skips::requests,
    },
};

pub async fn run(context: &Context, source: &Source, since: Time) -> Result<()> {
    let repository = refresh_repository(context, source).await?;
    context.github.remember_id(&repository.name, repository.github_id.unwrap_or(0));
    // A project may have pull requests and no results.
    let mut transaction = context.store.begin().await?;
    lanes::ensure_project(&mut transaction, source.project()).await?;
    transaction.commit().await?;
    // Runs are placed by their pull requests. Those are listed after the runs, so that one which is
    // opened in between is not missed. A token that may read only one of the two still gets that.
    let listing_of_runs = runs::run(context, source, &repository, since).await;
    let is_refusal =
        |error: &anyhow::Error| matches!(error.downcast_ref(), Some(github::Error::Refused(_)));
    if listing_of_runs.as_ref().is_err_and(|error| !is_refusal(error)) {
        return listing_of_runs;
    }
    let refusal_of_pulls = match pulls::run(context, source, &repository, since).await {
        Ok(()) => None,
        Err(error) if is_refusal(&error) => Some(error),
        Err(error) => return Err(error),
    };
    listing_of_runs?;
    if source.reads_checks() {
        checks::run(context, source, &repository, since).await?;
    }

    let mut transaction = context.store.begin().await?;
    queue_work(&mut transaction, source, &repository, since).await?;
    repositories::mark_polled(&mut transaction, repository.id).await?;
    http_pages::forget_old(&mut transaction).await?;
    incidents::forget_old(&mut transaction).await?;
    transaction.commit().await?;
    refusal_of_pulls.map_or(Ok(()), Err)
}

async fn queue_work(
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    for pipeline in pipelines::unread(db, ProviderName::GitHub, repository.id, since).await? {
        let is_wanted = if pipeline.is_checks {
            source.reads_checks()
        } else {
            source.wants(&pipeline, repository.default_branch.as_deref())
        };
        if is_wanted {
            task_to_read(&pipeline)?.enqueue_for(db, source, &pipeline).await?;
        }
    }
    if source.reads_checks() {
        for pipeline in rechecks::due(db, repository.id).await? {
            task_to_read(&pipeline)?.enqueue(db, source).await?;
        }
    }
    if !requests::waiting(db, repository.id).await?.is_empty() {
        Task::SkipRequests { repository: repository.id }.enqueue(db, source).await?;
    }
    Task::SkipLists { repository: repository.id }.enqueue(db, source).await
}

fn task_to_read(pipeline: &StoredPipeline) -> Result<Task> {
    let repository = pipeline.repository;
    let created_at = pipeline.created_at;
    if pipeline.is_checks {
        let id = pipeline.provider_id.clone();
        return Ok(Task::Checks { repository, id, sha: pipeline.head_sha.clone(), created_at });
    }
    let id = pipeline.provider_id.parse()?;
    Ok(Task::WorkflowRun { repository, id, attempt: pipeline.attempt, created_at })
}

pub async fn refresh_repository(context: &Context, source: &Source) -> Result<Repository> {
    let url = context.github.url(source.repo.as_str(), "");
    let mut db = context.store.db().await?;
    // Under a name that it has since lost, a 304 would not say which repository is meant.
    let known = repositories::find(&mut db, source.repo.as_str()).await?;
    let etag = http_pages::get(&mut db, &url).await?.etag.filter(|_| known.is_some());
    let page = context.github.page(&url, etag.as_deref()).await.map_err(|error| match error {
        github::Error::Missing { .. } => github::Error::NoRepository(source.repo.to_string()),
        other => other,
    })?;
    let id = match (page, known) {
        (Some(page), _) => {
            let found: wire::Repository = page.decode()?;
            let web_url = found.web_url();
            let described = Described {
                github_id: found.id,
                name: found.full_name.as_str(),
                default_branch: found.default_branch.as_deref(),
                clone_url: found.clone_url.as_deref(),
                web_url: web_url.as_deref(),
                upstream: found.parent.as_ref().and_then(|parent| parent.full_name.as_deref()),
            };
            let id = repositories::save(&mut db, &described).await?;
            http_pages::save(&mut db, &url, &SeenPage { etag: page.etag, ..SeenPage::default() })
                .await?;
            id
        }
        (None, Some(id)) => id,
        (None, None) => anyhow::bail!("GitHub answered 304 to a request without an ETag"),
    };
    Ok(repositories::get(&mut db, id).await?)
}
