//! `/audit`: who changed what?

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use crate::{
    app::{
        App, Event,
        operations::audit::{self, AuditFilter},
        paging::Seek,
    },
    web::{
        error::PageResult,
        extract::Query,
        link::Link,
        pages::{
            format::{ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: usize = 100;

#[derive(Deserialize)]
pub struct Position {
    /// The last event of the page before.
    after: Option<i64>,
}

#[derive(Template)]
#[template(path = "operations/audit.html")]
struct AuditPage<'a> {
    frame: Frame<'a>,
    here: Link,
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

pub async fn show(
    State(app): State<App>,
    here: Link,
    Query(filter): Query<AuditFilter>,
    Query(Position { after }): Query<Position>,
) -> PageResult {
    let trail = audit::trail(&app, &filter, &Seek { after, limit: ROWS_PER_PAGE }).await?;
    let older = trail.next.map(|last| here.with("after", last));
    frame::render(&AuditPage {
        frame: Frame::new(&app, "/status"),
        here,
        events: trail.items,
        older,
    })
}
