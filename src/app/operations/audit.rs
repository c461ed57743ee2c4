//! Who changed what.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    app::{
        App, Event, Result,
        paging::{Seek, Sought},
    },
    store::events,
};

#[derive(Deserialize, JsonSchema)]
pub struct AuditFilter {
    pub actor: Option<String>,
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
