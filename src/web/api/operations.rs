//! The product's own status, and its audit trail.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};

use super::{
    answers::{Answer, Listed},
    document::summary,
};
use crate::{
    app::{
        App, Event, Window,
        operations::audit::{self, AuditFilter},
        paging::Seek,
    },
    web::{extract::Query, pages::operations::status::Health},
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route(
            "/status",
            get_with(status, summary("Sources, the queue, the quota, and the newest problems")),
        )
        .api_route("/audit", get_with(trail, summary("Changes by people and tokens, newest first")))
}

async fn status(State(app): State<App>) -> Answer<Health> {
    Health::load(&app, Window { offset: 0, limit: 200 }).await.map(Json)
}

async fn trail(
    State(app): State<App>,
    Query(filter): Query<AuditFilter>,
    seek: Seek<i64>,
) -> Answer<Listed<Event>> {
    let events = audit::trail(&app, &filter, &seek).await?;
    Ok(Json(events.into()))
}
