//! Posts the review's summary to the chat once a week.

use anyhow::Result;
use chrono::{Datelike, TimeDelta, Utc};

use crate::{
    app::reviews,
    clients::chat,
    config::{Config, Weekly},
    model::Week,
    store::{Store, reviews::closed_reviews},
};

/// A post that was missed by more than this is left out.
const GRACE: TimeDelta = TimeDelta::days(2);

pub async fn when_due(store: &Store, config: &Config) -> Result<()> {
    let Some((webhook, Weekly(day, time))) = config.chat.as_ref().zip(config.review.post) else {
        return Ok(());
    };
    let now = Utc::now().with_timezone(&config.review.time_zone).naive_local();
    let due = (now.date() - TimeDelta::days(now.weekday().days_since(day).into())).and_time(time);
    if !(TimeDelta::zero()..GRACE).contains(&(now - due)) {
        return Ok(());
    }
    // On Monday the week to tell of is the one that has just ended.
    let week = Week::of((due - TimeDelta::days(1)).and_utc(), chrono_tz::UTC);
    // The claim is kept only if the message goes out.
    let mut transaction = store.begin().await?;
    if closed_reviews::claim_post(&mut transaction, week).await? {
        let review = reviews::load(&mut store.db().await?, config, None, week).await?;
        chat::post(
            webhook,
            &chat::Message {
                title: review.title(),
                lines: review.summary,
                link: config.page_url(&format!("/reviews/{week}")),
            },
        )
        .await?;
    }
    Ok(transaction.commit().await?)
}
