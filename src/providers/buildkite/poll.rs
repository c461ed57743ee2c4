//! Lists a pipeline's builds. Buildkite has no ETags, so a poll reads only down to the builds that are
//! known. An older build whose job was retried is found by the time at which it ended again.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{
    Context,
    task::{NextPage, Task},
};
use crate::{
    clients::{
        buildkite::{Listing, Since, wire::Build},
        rest::Page,
    },
    config::Source,
    model::{ProviderName, Repository, TaskClass, Time},
    providers::queueing::by_age,
    store::{
        Db,
        ci::{
            feeds::{self, Feed, Polled},
            pipelines,
        },
        operations::tasks::{self, NewTask},
    },
};

/// Buildkite's clock is not this one.
const CLOCK_SLACK: TimeDelta = TimeDelta::minutes(10);
/// Buildkite refuses pages that lie too deep, so the list then begins anew at an earlier time.
const DEEPEST_PAGE: u32 = 10;

pub async fn run(context: &Context, source: &Source, pipeline: &str, since: Time) -> Result<()> {
    let repository = context.repository(source).await?;
    let feed =
        Feed { repository: repository.id, provider: ProviderName::Buildkite, name: pipeline };
    let last_poll = feeds::last_poll(&mut context.store.db().await?, feed).await?;
    let first_page = |from, stops_at_known| NextPage {
        pipeline: pipeline.to_owned(),
        listing: Listing { from, before: None, page: 1 },
        stops_at_known,
    };
    let is_covered = last_poll.as_ref().is_some_and(|poll| poll.listed_since <= since);
    let newest = first_page(Since::Created(since), is_covered);
    let polled_at = Utc::now();
    let builds = context.client.builds(pipeline, &newest.listing).await?;

    let mut transaction = context.store.begin().await?;
    save(&mut transaction, source, &repository, &newest, &builds).await?;
    if let Some(poll) = last_poll.filter(|_| builds.has_next && is_covered) {
        let ended_since =
            first_page(Since::Finished(since.max(poll.polled_at - CLOCK_SLACK)), false);
        tasks::enqueue(&mut transaction, &Task::List(ended_since).for_queue(source)?).await?;
    }
    // The settings may want more of them than they did.
    for build in pipelines::unread(&mut transaction, feed.provider, repository.id, since).await? {
        if build.workflow_path == pipeline
            && source.wants(&build, repository.default_branch.as_deref())
        {
            Task::to_read(&build)?.enqueue_for(&mut transaction, source, &build).await?;
        }
    }
    context.mark_polled(&mut transaction, feed, &Polled { listed_since: since, polled_at }).await?;
    Ok(transaction.commit().await?)
}

pub async fn read_more(context: &Context, source: &Source, page: &NextPage) -> Result<()> {
    let repository = context.repository(source).await?;
    let builds = context.client.builds(&page.pipeline, &page.listing).await?;
    let mut transaction = context.store.begin().await?;
    save(&mut transaction, source, &repository, page, &builds).await?;
    Ok(transaction.commit().await?)
}

/// Stores the builds, and queues both their reading and the next page.
async fn save(
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    page: &NextPage,
    builds: &Page<Vec<Build>>,
) -> Result<()> {
    let mut is_last_known = false;
    for build in &builds.content {
        let build = build.to_pipeline(&page.pipeline);
        is_last_known = pipelines::find(db, build.provider, &build.provider_id).await?.is_some();
        let has_changed = pipelines::save(db, repository.id, &build).await?;
        if has_changed
            && build.finished
            && source.wants(&build, repository.default_branch.as_deref())
        {
            let stored = pipelines::of(db, build.provider, &build.provider_id).await?;
            Task::to_read(&stored)?.enqueue_for(db, source, &stored).await?;
        }
    }
    let has_more = builds.has_next && !(is_last_known && page.stops_at_known);
    let Some(oldest) = builds.content.last().filter(|_| has_more) else { return Ok(()) };

    let mut listing = page.listing;
    let before = oldest.created_at + TimeDelta::seconds(1);
    if listing.page >= DEEPEST_PAGE && listing.before.is_none_or(|former| before < former) {
        (listing.before, listing.page) = (Some(before), 1);
    } else {
        listing.page += 1;
    }
    let next =
        NextPage { pipeline: page.pipeline.clone(), listing, stops_at_known: page.stops_at_known };
    let class = by_age(oldest.created_at, TaskClass::Poll);
    let task = NewTask { class, priority: i64::MAX, ..Task::List(next).for_queue(source)? };
    Ok(tasks::enqueue(db, &task).await?)
}
