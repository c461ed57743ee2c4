//! Lists the pull requests that have changed.

use anyhow::Result;
use chrono::TimeDelta;

use super::{Worker, task::Task};
use crate::{
    clients::github::{self, wire},
    config::Source,
    model::{MentionOrigin, Pull, Repository, Time},
    recognize::{TicketScope, ports::Home},
    store::{
        Db,
        ci::http_pages::{self, SeenPage},
        pulls::pull_requests::{self, Cursor},
    },
};

/// Rows shift between pages while they are read, so a poll goes a little past the last one's end.
const OVERLAP: TimeDelta = TimeDelta::minutes(10);

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: &Repository,
    since: Time,
) -> Result<()> {
    let first_url = worker
        .github
        .url(&repository.name, "/pulls?state=all&sort=updated&direction=desc&per_page=100");
    let mut db = worker.store.db().await?;
    let covered = pull_requests::cursor(&mut db, repository.id)
        .await?
        .filter(|cursor| cursor.oldest <= since);
    // Any change moves a pull request to the first page, so that page's ETag speaks for all.
    let mut etag = http_pages::get(&mut db, &first_url).await?.etag.filter(|_| covered.is_some());
    drop(db);
    let stop_at = covered.map_or(since, |cursor| cursor.newest - OVERLAP);
    let (mut first_etag, mut newest) = (None, since);
    let mut visited = Vec::new();
    let mut next = Some(first_url.clone());
    while let Some(url) = next.filter(|url| !visited.contains(url)) {
        let page = match worker.github.page(&url, etag.take().as_deref()).await {
            Ok(Some(page)) => page,
            // Pull requests can be switched off for a repository.
            Ok(None) | Err(github::Error::Missing { .. }) => return Ok(()),
            Err(error) => return Err(error.into()),
        };
        let found: Vec<Pull> = page.rows::<wire::Pull>()?.into_iter().map(Pull::from).collect();
        let mut transaction = worker.store.begin().await?;
        for pull in &found {
            newest = newest.max(pull.updated_at);
            if pull.updated_at >= stop_at {
                save(worker, &mut transaction, source, repository, pull).await?;
            }
        }
        transaction.commit().await?;
        first_etag.get_or_insert(page.etag);
        next = page.next_url.filter(|_| found.iter().all(|pull| pull.updated_at >= stop_at));
        visited.push(url);
    }
    let mut transaction = worker.store.begin().await?;
    pull_requests::save_cursor(&mut transaction, repository.id, Cursor { oldest: since, newest })
        .await?;
    http_pages::save(
        &mut transaction,
        &first_url,
        &SeenPage { etag: first_etag.flatten(), ..SeenPage::default() },
    )
    .await?;
    Ok(transaction.commit().await?)
}

/// Stores a pull request with the tickets in its own text, and queues the reading of the rest.
pub async fn save(
    worker: &Worker,
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    pull: &Pull,
) -> Result<()> {
    let project = worker.config.source(&repository.name).unwrap_or(source).project();
    let Some(id) = pull_requests::save(db, repository.id, project, pull).await? else {
        return Ok(());
    };
    let home = Home {
        repository: &repository.name,
        upstream: worker.config.upstream_of(repository),
        number: Some(pull.number),
    };
    super::ports::save(
        db,
        source,
        repository,
        id,
        true,
        &crate::recognize::ports::of_text(&pull.title, &pull.body, home),
    )
    .await?;
    let texts = [
        (MentionOrigin::PullTitle, &pull.title),
        (MentionOrigin::PullBody, &pull.body),
        (MentionOrigin::PullBranch, &pull.head_branch),
    ];
    let found = texts.iter().flat_map(|(origin, text)| {
        worker.config.tickets.mentions(text, TicketScope::of(repository), *origin)
    });
    pull_requests::save_mentions(
        db,
        repository.id,
        pull.number,
        &texts.map(|text| text.0),
        &found.collect::<Vec<_>>(),
    )
    .await?;
    Task::PullDetails {
        repository: repository.id,
        number: pull.number,
        updated_at: pull.updated_at,
    }
    .enqueue(db, source)
    .await
}
