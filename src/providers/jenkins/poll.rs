//! Lists the builds of a job that is followed, and looks again at linked builds that had not ended.

use anyhow::{Context as _, Result};
use chrono::Utc;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Context, links, task::queue_reading};
use crate::{
    clients::{
        jenkins::{BUILDS_PER_PAGE, Build},
        rest::or_none,
    },
    config::{JenkinsAddress, Source},
    model::{Pipeline, ProviderName, Repository, Time, text::one_line},
    store::{
        Db,
        ci::{
            feeds::{self, Feed, Polled},
            pipelines,
        },
    },
};

const NEW: &str = "it has ended";

pub async fn follow_job(context: &Context, source: &Source, url: &str, since: Time) -> Result<()> {
    let repository = context.repository(source).await?;
    let polled_at = Utc::now();
    let listing = Listing { context, source, repository: &repository, since };
    for name in listing.save_builds(url, None).await? {
        let branch = percent_decode_str(&name).decode_utf8_lossy();
        if source.tracks(&branch, repository.default_branch.as_deref()) {
            const ENCODED: &percent_encoding::AsciiSet =
                &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
            let url = format!("{url}job/{}/", utf8_percent_encode(&name, ENCODED));
            listing.save_builds(&url, Some(&branch)).await?;
        }
    }
    let feed = Feed { repository: repository.id, provider: ProviderName::Jenkins, name: url };
    let mut transaction = context.store.begin().await?;
    queue_unread(&mut transaction, source, &repository, feed, since).await?;
    context.mark_polled(&mut transaction, feed, &Polled { listed_since: since, polled_at }).await?;
    Ok(transaction.commit().await?)
}

/// Follows the links of the checks that were stored before the site was in the settings, and looks again at
/// the builds that had not ended.
pub async fn catch_up(context: &Context, source: &Source, site: &str, since: Time) -> Result<()> {
    let repository = context.repository(source).await?;
    let feed = Feed { repository: repository.id, provider: ProviderName::Jenkins, name: site };
    let mut db = context.store.db().await?;
    let last_poll = feeds::last_poll(&mut db, feed).await?;
    let mut unfollowed = Vec::new();
    if last_poll.as_ref().is_none_or(|poll| poll.listed_since > since) {
        unfollowed = pipelines::linking_to(&mut db, repository.id, site, None, since).await?;
    }
    drop(db);
    for checks in &unfollowed {
        let mut transaction = context.store.begin().await?;
        links::follow(&mut transaction, &context.config, source, checks).await?;
        transaction.commit().await?;
    }
    let mut transaction = context.store.begin().await?;
    queue_unread(&mut transaction, source, &repository, feed, since).await?;
    let poll = Polled { listed_since: since, polled_at: Utc::now() };
    feeds::mark_polled(&mut transaction, feed, &poll).await?;
    Ok(transaction.commit().await?)
}

pub async fn watch(context: &Context, source: &Source, id: &str) -> Result<()> {
    let stored = pipelines::of(&mut context.store.db().await?, ProviderName::Jenkins, id).await?;
    let url = stored.url.as_deref().context("the build has no address")?;
    let build = or_none(context.site_of(url)?.build(url).await)?;
    let Some(build) = build.filter(Build::has_ended) else { return Ok(()) };
    let updated_at = build.ended_at().unwrap_or(build.timestamp);
    let mut ended = stored;
    ended.pipeline = Pipeline { finished: true, updated_at, ..ended.pipeline };
    let mut transaction = context.store.begin().await?;
    pipelines::save(&mut transaction, ended.repository, &ended).await?;
    queue_reading(&mut transaction, source, &ended, NEW).await?;
    Ok(transaction.commit().await?)
}

async fn queue_unread(
    db: &mut Db,
    source: &Source,
    repository: &Repository,
    feed: Feed<'_>,
    since: Time,
) -> Result<()> {
    for build in pipelines::unread(db, feed.provider, repository.id, since).await? {
        if build.provider_id.starts_with(feed.name)
            && source.wants(&build, repository.default_branch.as_deref())
        {
            queue_reading(db, source, &build, NEW).await?;
        }
    }
    Ok(())
}

struct Listing<'a> {
    context: &'a Context,
    source: &'a Source,
    repository: &'a Repository,
    since: Time,
}

impl Listing<'_> {
    /// Returns the names of the jobs inside it, which a multibranch job has in place of builds.
    async fn save_builds(&self, url: &str, branch: Option<&str>) -> Result<Vec<String>> {
        let Some(address) = self.context.config.jenkins_address(url) else { return Ok(Vec::new()) };
        let site = self.context.site_of(url)?;
        let mut inner_jobs = Vec::new();
        let mut oldest_number = i64::MAX;
        for skipped in (0..).step_by(BUILDS_PER_PAGE) {
            let job = site.job(url, skipped).await?;
            inner_jobs.extend(job.jobs.into_iter().map(|inner| inner.name));
            let mut transaction = self.context.store.begin().await?;
            for build in job.builds.iter().filter(|build| build.timestamp >= self.since) {
                let pipeline = self.pipeline_of(&address, branch, build);
                pipelines::save(&mut transaction, self.repository.id, &pipeline).await?;
            }
            transaction.commit().await?;
            match job.builds.get(BUILDS_PER_PAGE - 1..).and_then(<[_]>::last) {
                Some(last) if last.timestamp >= self.since && last.number < oldest_number => {
                    oldest_number = last.number;
                }
                _ => break,
            }
        }
        Ok(inner_jobs)
    }

    fn pipeline_of(&self, job: &JenkinsAddress, branch: Option<&str>, build: &Build) -> Pipeline {
        let url = format!("{}{}/", job.job_url, build.number);
        let revision = build.revision_of(self.source.repo.as_str());
        let head_branch = (branch.map(one_line))
            .or_else(|| revision?.branch())
            .or_else(|| self.repository.default_branch.clone())
            .unwrap_or_else(|| "main".to_owned());
        let workflow = links::workflow_of(job, &head_branch);
        let commit = revision.and_then(|revision| revision.commit.as_deref());
        Pipeline {
            provider: ProviderName::Jenkins,
            provider_id: url.clone(),
            number: Some(build.number),
            title: format!("{workflow} #{}", build.number),
            workflow_name: workflow.clone(),
            workflow_path: workflow,
            event: if build.is_scheduled() { "schedule" } else { "push" }.to_owned(),
            head_branch,
            head_sha: one_line(commit.unwrap_or_default()),
            attempt: 1,
            finished: build.has_ended(),
            url: Some(url),
            created_at: build.timestamp,
            started_at: build.timestamp,
            updated_at: build.ended_at().unwrap_or(build.timestamp),
            ..Pipeline::default()
        }
    }
}
