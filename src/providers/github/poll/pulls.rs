//! Lists the pull requests that have changed.

use anyhow::Result;
use chrono::TimeDelta;

use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{Pull, Repository, Time},
    providers::github::{context::Context, pulls},
    store::{
        ci::http_pages::{self, SeenPage},
        pulls::pull_requests::{self, Cursor},
    },
};

/// Rows shift between pages while they are read, so a poll goes a little past the last one's end.
const OVERLAP: TimeDelta = TimeDelta::minutes(10);

pub async fn run(
    context: &Context,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    let first_url = context
        .github
        .url(&repository.name, "/pulls?state=all&sort=updated&direction=desc&per_page=100");
    let mut db = context.store.db().await?;
    if let Some(labels) = context.config.state_labels(source.repo.as_str())? {
        pull_requests::save_state_labels(&mut db, repository.id, &labels).await?;
    }
    let covered = pull_requests::cursor(&mut db, repository.id)
        .await?
        .filter(|cursor| cursor.oldest <= since);
    // Any change moves a pull request to the first page, so that page's ETag speaks for all.
    let mut etag = http_pages::get(&mut db, &first_url).await?.etag.filter(|_| covered.is_some());
    drop(db);
    let stop_at = covered.map_or(since, |cursor| cursor.newest - OVERLAP);
    let mut first_etag = None;
    let mut newest = since;
    let mut visited = Vec::new();
    let mut next = Some(first_url.clone());
    while let Some(url) = next.filter(|url| !visited.contains(url)) {
        let page = match context.github.page(&url, etag.take().as_deref()).await {
            Ok(Some(page)) => page,
            // Pull requests can be switched off for a repository.
            Ok(None) | Err(github::Error::Missing { .. }) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let found: Vec<Pull> = page.rows::<wire::Pull>()?.into_iter().map(Pull::from).collect();
        let mut transaction = context.store.begin().await?;
        for pull in &found {
            newest = newest.max(pull.updated_at);
            if pull.updated_at >= stop_at {
                pulls::save(context, &mut transaction, source, repository, pull).await?;
            }
        }
        transaction.commit().await?;
        first_etag.get_or_insert(page.etag);
        next = page.next_url.filter(|_| found.iter().all(|pull| pull.updated_at >= stop_at));
        visited.push(url);
    }
    let mut transaction = context.store.begin().await?;
    pull_requests::save_cursor(&mut transaction, repository.id, Cursor { oldest: since, newest })
        .await?;
    let first_page = SeenPage { etag: first_etag.flatten(), ..SeenPage::default() };
    http_pages::save(&mut transaction, &first_url, &first_page).await?;
    Ok(transaction.commit().await?)
}
