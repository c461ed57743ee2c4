//! Tells the chat of each new cause, once.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use crate::{
    app::failures::ranking::{self, Counted, InboxCause},
    clients::chat,
    config::Config,
    model::{ShowCount, text::few},
    store::{
        Store,
        failures::{inbox, open_failures::FailureFilter},
    },
};

/// What began earlier is no news, as when the chat is first switched on.
const NEWS_AGE: TimeDelta = TimeDelta::days(3);
const COMPONENTS_NAMED: usize = 5;
const MESSAGES_AT_ONCE: usize = 10;

pub async fn post_new_causes(store: &Store, config: &Config) -> Result<()> {
    let Some(webhook) = &config.chat else { return Ok(()) };
    let since = Utc::now() - NEWS_AGE;
    let mut db = store.db().await?;
    if !inbox::has_news(&mut db, since).await? {
        return Ok(());
    }
    let causes =
        ranking::causes(&mut db, config, FailureFilter::default(), Counted::WithoutTicket).await?;
    drop(db);
    let mut sent = 0;
    for cause in causes.iter().filter(|cause| cause.new > 0 && cause.since >= since) {
        if sent == MESSAGES_AT_ONCE {
            break;
        }
        // The claim is kept only if the message goes out.
        let mut transaction = store.begin().await?;
        if !inbox::claim_announcement(&mut transaction, cause.id).await? {
            continue;
        }
        let message = chat::Message {
            title: format!("New cause: {}", cause.title),
            lines: describe(cause),
            link: config.page_url(&format!("/causes/{}", cause.id)),
        };
        chat::post(webhook, &message).await?;
        transaction.commit().await?;
        sent += 1;
    }
    Ok(())
}

fn describe(cause: &InboxCause) -> Vec<String> {
    let mut lines = vec![format!(
        "{} in {} on {} ({})",
        cause.new.counting("new failure"),
        cause.projects.join(", "),
        cause.targets.join(", "),
        cause.branches.join(", ")
    )];
    if !cause.components.is_empty() {
        lines.push(format!(
            "It fails {} of {}.",
            cause.cost(),
            few(&cause.components, COMPONENTS_NAMED)
        ));
    }
    if cause.blocked > 0 {
        lines.push(format!("It blocks {}.", cause.blocked.counting("test suite")));
    }
    if !cause.responsible().is_empty() {
        lines.push(format!("It belongs to {}.", few(cause.responsible(), COMPONENTS_NAMED)));
    }
    lines
}
