//! Asks Jira and GitHub for the states of the tickets that are cited.

use std::time::Duration;

use anyhow::Result;

use crate::{
    clients::{
        github::{self, GitHub, wire},
        jira::{self, Jira},
    },
    config::{Config, JiraSite},
    model::{RepoName, TicketState},
    store::{
        Store,
        failures::ticket_states::{self, Due, NOT_FOUND},
    },
};

/// Refreshes the states that are older than `max_age`. Returns whether a key has turned out to be a
/// pull request's, and so no ticket.
pub async fn refresh(
    store: &Store,
    config: &Config,
    github: Option<&GitHub>,
    max_age: Duration,
) -> Result<bool> {
    let site_of = |key: &str| config.jira_site(key).filter(|site| site.token.is_some());
    let can_ask = |key: &str| site_of(key).is_some() || (github.is_some() && is_of_github(key));
    let mut db = store.db().await?;
    let due = ticket_states::claim_due(&mut db, max_age, can_ask).await?;
    drop(db);

    for site in &config.jira {
        let is_of_site = |key: &String| site_of(key).is_some_and(|own| std::ptr::eq(own, site));
        let keys: Vec<String> = due.iter().map(|due| due.key.clone()).filter(is_of_site).collect();
        if !keys.is_empty()
            && let Err(error) = ask_jira(store, site, &keys).await
        {
            let mut db = store.db().await?;
            ticket_states::keep(&mut db, &keys, Some(&format!("{error:#}"))).await?;
        }
    }
    let Some(github) = github else { return Ok(false) };
    let mut has_found_a_pull = false;
    for due in due.iter().filter(|due| is_of_github(&due.key)) {
        has_found_a_pull |= ask_github(store, github, due).await?;
    }
    Ok(has_found_a_pull)
}

fn is_of_github(key: &str) -> bool {
    key.split_once('#').is_some_and(|(repo, _)| repo.parse::<RepoName>().is_ok())
}

async fn ask_jira(store: &Store, site: &JiraSite, keys: &[String]) -> Result<()> {
    let jira = Jira::connect(site).await?;
    for batch in keys.chunks(jira::KEYS_PER_REQUEST) {
        let states = jira.states(batch).await?;
        let mut db = store.db().await?;
        for (key, state) in batch.iter().zip(states) {
            match state {
                Some(state) => ticket_states::save(&mut db, key, &state, None).await?,
                None => {
                    ticket_states::keep(&mut db, std::slice::from_ref(key), Some(NOT_FOUND)).await?
                }
            }
        }
    }
    Ok(())
}

/// Returns whether the key is a pull request's.
async fn ask_github(store: &Store, github: &GitHub, due: &Due) -> Result<bool> {
    let answer = changed_issue(github, due).await;
    let mut db = store.db().await?;
    let problem = match answer {
        Ok(Some((state, etag))) => {
            ticket_states::save(&mut db, &due.key, &state, etag.as_deref()).await?;
            return Ok(state.is_pull);
        }
        Ok(None) => None,
        Err(github::Error::Missing { .. }) => Some(NOT_FOUND.to_owned()),
        Err(error) => Some(error.to_string()),
    };
    ticket_states::keep(&mut db, std::slice::from_ref(&due.key), problem.as_deref()).await?;
    Ok(false)
}

/// Its state and its new ETag, unless it is as it was.
async fn changed_issue(
    github: &GitHub,
    due: &Due,
) -> Result<Option<(TicketState, Option<String>)>, github::Error> {
    let (repo, number) = due.key.split_once('#').unwrap_or_default();
    let url = github.url(repo, &format!("/issues/{number}"));
    let Some(page) = github.page(&url, due.etag.as_deref()).await? else { return Ok(None) };
    let issue: wire::Issue = page.decode()?;
    Ok(Some((issue.into(), page.etag)))
}
