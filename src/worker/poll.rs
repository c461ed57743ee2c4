//! Looks for what is new in a repository, and queues the work for it.

use anyhow::Result;

use super::{Worker, poll_checks, poll_pulls, poll_runs, task::Task};
use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{Repository, Time},
    store::{
        ci::{
            http_pages::{self, SeenPage},
            repositories::{self, Described},
            workflow_runs,
        },
        operations::incidents,
        results::lanes,
    },
};

pub async fn run(worker: &Worker, source: &Source, since: Time) -> Result<()> {
    let repository = refresh_repository(worker, source).await?;
    worker.github.remember_id(&repository.name, repository.github_id.unwrap_or(0));
    // A project may have pull requests and no results.
    let mut transaction = worker.store.begin().await?;
    lanes::lock_project(&mut transaction, source.project()).await?;
    transaction.commit().await?;
    // Before the runs, which are placed by their pull requests. A token that may not read them
    // still gets its runs.
    let pulls = match poll_pulls::run(worker, source, &repository, since).await {
        Err(error) if !matches!(error.downcast_ref(), Some(github::Error::Refused(_))) => {
            return Err(error);
        }
        pulls => pulls,
    };
    poll_runs::run(worker, source, &repository, since).await?;
    if source.reads_checks() {
        poll_checks::run(worker, source, &repository, since).await?;
    }

    let mut transaction = worker.store.begin().await?;
    for run in workflow_runs::unread(&mut transaction, repository.id, since).await? {
        let is_wanted = if run.is_checks() {
            source.reads_checks()
        } else {
            source.wants(&run, repository.default_branch.as_deref())
        };
        let (repository, id, created_at) = (repository.id, run.id, run.created_at);
        let task = match run.is_checks() {
            true => Task::Checks { repository, id, sha: run.head_sha, created_at },
            false => Task::WorkflowRun { repository, id, attempt: run.attempt, created_at },
        };
        if is_wanted {
            task.enqueue(&mut transaction, source).await?;
        }
    }
    Task::SkipLists { repository: repository.id }.enqueue(&mut transaction, source).await?;
    repositories::mark_polled(&mut transaction, repository.id).await?;
    http_pages::forget_old(&mut transaction).await?;
    incidents::forget_old(&mut transaction).await?;
    transaction.commit().await?;
    pulls
}

async fn refresh_repository(worker: &Worker, source: &Source) -> Result<Repository> {
    let url = worker.github.url(source.repo.as_str(), "");
    let mut db = worker.store.db().await?;
    // Under a name that it has since lost, a 304 would not say which repository is meant.
    let known = repositories::find(&mut db, source.repo.as_str()).await?;
    let etag = http_pages::get(&mut db, &url).await?.etag.filter(|_| known.is_some());
    let page = worker.github.page(&url, etag.as_deref()).await.map_err(|error| match error {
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
