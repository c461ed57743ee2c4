//! The work that belongs to no source: tickets' states, findings, comments and messages to the chat.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::{
    clients::{
        chat,
        github::{self, GitHub, wire},
        jira::{self, Jira},
    },
    config::{Config, JiraSite},
    ingest::judging,
    model::{RepoName, TicketState},
    store::{
        Store,
        failures::{
            inbox,
            open_failures::FailureFilter,
            ticket_states::{self, Due},
        },
        skips::evidence,
    },
};

const PAUSE: Duration = Duration::from_secs(2);
const TICKETS_EVERY: Duration = Duration::from_secs(10);
const REVIEW_EVERY: Duration = Duration::from_secs(30);
const RETENTION_EVERY: Duration = Duration::from_secs(3600);
const TICKET_AGE: Duration = Duration::from_secs(15 * 60);
const WAIT_AFTER_ERROR: Duration = Duration::from_secs(30);
/// What began earlier is no news, as when the chat is first switched on.
const NEWS_AGE: TimeDelta = TimeDelta::days(3);
const MESSAGES_AT_ONCE: usize = 10;

#[derive(Clone)]
pub struct Upkeep {
    pub store: Store,
    pub config: Arc<Config>,
    pub github: Option<Arc<GitHub>>,
}

impl Upkeep {
    /// For the end of a sync. A chat that is down is told the next time.
    pub async fn once(&self) -> Result<()> {
        judging::catch_up(&self.store, &self.config).await?;
        crate::ingest::retention::apply(&self.store, &self.config, false).await?;
        if self.refresh_tickets(Duration::ZERO).await? {
            judging::catch_up(&self.store, &self.config).await?;
        }
        for error in [
            self.announce().await,
            self.comment().await,
            super::review_post::when_due(&self.store, &self.config).await,
        ]
        .into_iter()
        .filter_map(Result::err)
        {
            tracing::warn!("{error:#}");
        }
        Ok(())
    }

    pub async fn run(self) -> Result<()> {
        let [mut tickets_due, mut comments_due, mut review_due, mut retention_due] =
            [Instant::now(); 4];
        loop {
            let round = async {
                let mut is_stale = evidence::has_changed_lanes(&mut self.store.db().await?).await?;
                if Instant::now() >= tickets_due {
                    tickets_due = Instant::now() + TICKETS_EVERY;
                    is_stale |= self.refresh_tickets(TICKET_AGE).await?;
                    self.announce().await?;
                    super::review_post::when_due(&self.store, &self.config).await?;
                }
                let started = Instant::now();
                if is_stale {
                    judging::catch_up(&self.store, &self.config).await?;
                }
                if Instant::now() >= comments_due {
                    comments_due = Instant::now()
                        + Duration::from_secs(self.config.github.poll_seconds.into());
                    self.comment().await?;
                }
                if Instant::now() >= review_due {
                    review_due = Instant::now() + REVIEW_EVERY;
                    crate::app::reviews::prepare(&mut self.store.db().await?, &self.config).await?;
                }
                if Instant::now() >= retention_due {
                    retention_due = Instant::now() + RETENTION_EVERY;
                    crate::ingest::retention::apply(&self.store, &self.config, false).await?;
                }
                // So that it never takes more than a small share of a long backfill.
                anyhow::Ok(PAUSE.max(started.elapsed() * 10))
            };
            let pause = round
                .await
                .inspect_err(|error| tracing::error!("{error:#}"))
                .unwrap_or(WAIT_AFTER_ERROR);
            tokio::time::sleep(pause).await;
        }
    }

    async fn comment(&self) -> Result<()> {
        match &self.github {
            Some(github) => super::comments::update(&self.store, &self.config, github).await,
            None => Ok(()),
        }
    }

    /// Returns whether a key has turned out to be a pull request's, and so no ticket.
    async fn refresh_tickets(&self, max_age: Duration) -> Result<bool> {
        let site_of = |key: &str| self.config.jira_site(key).filter(|site| site.token.is_some());
        let on_github = |key: &str| {
            self.github.is_some()
                && key.split_once('#').is_some_and(|(repo, _)| repo.parse::<RepoName>().is_ok())
        };
        let due = ticket_states::claim_due(&mut self.store.db().await?, max_age, |key| {
            site_of(key).is_some() || on_github(key)
        })
        .await?;
        for site in &self.config.jira {
            let keys: Vec<String> = due
                .iter()
                .filter(|due| site_of(&due.key).is_some_and(|own| std::ptr::eq(own, site)))
                .map(|due| due.key.clone())
                .collect();
            if !keys.is_empty()
                && let Err(error) = self.ask_jira(site, &keys).await
            {
                ticket_states::keep(
                    &mut self.store.db().await?,
                    &keys,
                    Some(&format!("{error:#}")),
                )
                .await?;
            }
        }
        let mut has_pull = false;
        for (github, due) in self
            .github
            .iter()
            .flat_map(|github| due.iter().map(move |due| (github, due)))
            .filter(|(_, due)| on_github(&due.key))
        {
            has_pull |= self.ask_github(github, due).await?;
        }
        Ok(has_pull)
    }

    async fn ask_jira(&self, site: &JiraSite, keys: &[String]) -> Result<()> {
        let jira = Jira::connect(site).await?;
        for batch in keys.chunks(jira::KEYS_PER_REQUEST) {
            let states = jira.states(batch).await?;
            let mut db = self.store.db().await?;
            for (key, state) in batch.iter().zip(states) {
                match state {
                    Some(state) => ticket_states::save(&mut db, key, &state, None).await?,
                    None => {
                        ticket_states::keep(
                            &mut db,
                            std::slice::from_ref(key),
                            Some(ticket_states::NOT_FOUND),
                        )
                        .await?
                    }
                }
            }
        }
        Ok(())
    }

    async fn ask_github(&self, github: &GitHub, due: &Due) -> Result<bool> {
        let (repo, number) = due.key.split_once('#').unwrap_or_default();
        let page =
            github.page(&github.url(repo, &format!("/issues/{number}")), due.etag.as_deref()).await;
        let issue = page.and_then(|page| {
            page.map(|page| Ok((page.decode::<wire::Issue>()?, page.etag))).transpose()
        });
        let mut db = self.store.db().await?;
        let problem = match issue {
            Ok(Some((issue, etag))) => {
                let state = TicketState::from(issue);
                ticket_states::save(&mut db, &due.key, &state, etag.as_deref()).await?;
                return Ok(state.is_pull);
            }
            Ok(None) => None,
            Err(github::Error::Missing { .. }) => Some(ticket_states::NOT_FOUND.to_owned()),
            Err(error) => Some(error.to_string()),
        };
        ticket_states::keep(&mut db, std::slice::from_ref(&due.key), problem.as_deref()).await?;
        Ok(false)
    }

    async fn announce(&self) -> Result<()> {
        let Some(webhook) = &self.config.chat else { return Ok(()) };
        let (mut db, since) = (self.store.db().await?, Utc::now() - NEWS_AGE);
        if !inbox::has_news(&mut db, since).await? {
            return Ok(());
        }
        let causes = inbox::list(&mut db, FailureFilter::default()).await?;
        drop(db);
        let mut sent = 0;
        for cause in causes.iter().filter(|cause| cause.new > 0 && cause.since >= since) {
            // The claim is kept only if the message goes out.
            let mut transaction = self.store.begin().await?;
            if sent < MESSAGES_AT_ONCE
                && inbox::claim_announcement(&mut transaction, cause.id).await?
            {
                let place = format!(
                    "{} new failure(s) in {} on {} ({})",
                    cause.new,
                    cause.projects.join(", "),
                    cause.targets.join(", "),
                    cause.branches.join(", ")
                );
                let link = self.config.page_url(&format!("/causes/{}", cause.id));
                chat::post(
                    webhook,
                    &chat::Message {
                        title: format!("New cause: {}", cause.title),
                        lines: vec![place],
                        link,
                    },
                )
                .await?;
                transaction.commit().await?;
                sent += 1;
            }
        }
        Ok(())
    }
}
