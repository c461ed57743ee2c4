//! `/audit`: who changed what?

use askama::Template;
use axum::extract::State;

use super::{
    AppState,
    error::PageResult,
    format::{ShowText, ShowTime},
    page::{self, Frame},
    params::Params,
};
use crate::store::events::{self, Event};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage<'a> {
    frame: Frame<'a>,
    params: &'a Params,
    events: Vec<Event>,
    older: Option<Params>,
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

pub async fn show(State(app): AppState, params: Params) -> PageResult {
    let events = events::trail(
        &mut *app.store.db().await?,
        params.get("actor"),
        params.parsed("after")?,
        ROWS_PER_PAGE,
    )
    .await?;
    let older = events.get(ROWS_PER_PAGE as usize - 1).map(|last| params.with("after", last.id));
    page::render(&AuditPage { frame: Frame::new(&app, "/status"), params: &params, events, older })
}
