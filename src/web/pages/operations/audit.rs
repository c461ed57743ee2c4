//! `/audit`: who changed what?

use askama::Template;
use axum::extract::State;

use crate::{
    store::events::{self, Event},
    web::{
        AppState,
        error::PageResult,
        link::Link,
        pages::{
            format::{ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "operations/audit.html")]
struct AuditPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    events: Vec<Event>,
    older: Option<Link>,
}

impl AuditPage<'_> {
    /// For the subjects that are never deleted.
    fn page_of(event: &Event) -> Option<String> {
        match event.subject.split_once(' ')? {
            ("cause", id) => Some(format!("/causes/{id}")),
            ("issue", id) => Some(format!("/known-issues/{id}")),
            ("skip", id) => Some(format!("/skips/{id}")),
            _ => None,
        }
    }
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let events = events::trail(
        &mut app.store.db().await?,
        params.get("actor"),
        params.parsed("after")?,
        ROWS_PER_PAGE,
    )
    .await?;
    let older = events.get(ROWS_PER_PAGE as usize - 1).map(|last| params.with("after", last.id));
    frame::render(&AuditPage { frame: Frame::new(&app, "/status"), params: &params, events, older })
}
