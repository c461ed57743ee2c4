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
        operations::{
            audit::{self, AuditFilter},
            status::{self, Health},
        },
        paging::Seek,
    },
    web::extract::Query,
};

const NEWEST_PROBLEMS: Window = Window { offset: 0, limit: 200 };

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route(
            "/status",
            get_with(health, summary("Sources, the queue, the quota, and the newest problems")),
        )
        .api_route("/audit", get_with(trail, summary("Changes by people and tokens, newest first")))
}

async fn health(State(app): State<App>) -> Answer<Health> {
    Ok(Json(status::health(&app, NEWEST_PROBLEMS).await?))
}

async fn trail(
    State(app): State<App>,
    Query(filter): Query<AuditFilter>,
    seek: Seek<i64>,
) -> Answer<Listed<Event>> {
    let events = audit::trail(&app, &filter, &seek).await?;
    Ok(Json(events.into()))
}
