//! The JSON API. Each route is declared once, which serves it and describes it.

mod call;
mod failures;
mod paging;
mod pulls;
mod results;
mod reviews;
mod routes;
mod skips;
mod uploads;

use axum::Router;

use self::{
    call::Call,
    paging::{Listed, Seek},
    routes::Routes,
};
use super::{error::PageResult, pages::operations::status::Health};
use crate::{
    app::App,
    store::{
        Window,
        events::{self, Event},
    },
};

pub fn routes() -> Router<App> {
    let mut api = Routes::new();
    results::declare(&mut api);
    failures::declare(&mut api);
    skips::declare(&mut api);
    pulls::declare(&mut api);
    reviews::declare(&mut api);
    uploads::declare(&mut api);
    api.get("/status", "Sources, the queue, the quota, and the newest problems", "", status);
    api.get("/audit", "Changes by people and tokens, newest first", "actor after limit", audit);
    api.finish()
}

async fn status(call: Call) -> PageResult<Health> {
    Health::load(&call.app, Window { offset: 0, limit: 200 }).await
}

async fn audit(call: Call) -> PageResult<Listed<Event>> {
    let seek = Seek::<i64>::of(&call)?;
    let events =
        events::trail(&mut *call.db().await?, call.params.get("actor"), seek.after, seek.fetch())
            .await?;
    Ok(seek.page(events, |event| event.id))
}
