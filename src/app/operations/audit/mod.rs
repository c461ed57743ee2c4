//! Who changed what.

mod changes;
mod sentence;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::sentence::Sentence;
use crate::{
    app::{
        App, Event, Result,
        paging::{Seek, Sought},
    },
    store::{events, operations::audit},
};

#[derive(Deserialize, JsonSchema)]
pub struct AuditFilter {
    pub actor: Option<String>,
}

pub struct Entry {
    pub event: Event,
    /// What its actor did, in words.
    pub sentence: Sentence,
}

/// Changes by people and tokens, newest first.
pub async fn trail(
    app: &App,
    filter: &AuditFilter,
    seek: &Seek<i64>,
) -> Result<Sought<Event, i64>> {
    let mut db = app.store.db().await?;
    let actor = filter.actor.as_deref();
    let events = events::trail(&mut db, actor, seek.after, seek.rows_to_fetch()).await?;
    Ok(seek.page(events, |event| event.id))
}

pub async fn in_words(app: &App, events: Vec<Event>) -> Result<Vec<Entry>> {
    let mut db = app.store.db().await?;
    let subjects = Vec::from_iter(events.iter().map(|event| event.subject.as_str()));
    let names = audit::names(&mut db, &subjects).await?;
    let changes =
        changes::in_words(&mut db, &Vec::from_iter(events.iter().map(|event| event.id))).await?;
    let entries = events.into_iter().map(|event| Entry {
        sentence: Sentence::of(&event, names.get(&event.subject), changes.get(&event.id)),
        event,
    });
    Ok(entries.collect())
}
