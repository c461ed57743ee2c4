//! `/audit`: who changed what?

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use crate::{
    app::{
        App,
        operations::audit::{self, AuditFilter, Entry},
        paging::Seek,
    },
    web::{
        error::PageResult,
        extract::Query,
        link::Link,
        pages::{
            format::ShowTime,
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
    entries: Vec<Entry>,
    older: Option<Link>,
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
        frame: Frame::new(&app, "/audit"),
        here,
        entries: audit::in_words(&app, trail.items).await?,
        older,
    })
}
