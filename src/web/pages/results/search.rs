//! `/search`: tests, causes and tickets, by whatever was pasted.

use askama::Template;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::App,
    recognize::{cut, test_query::TestQuery},
    store::{
        Window,
        failures::tickets::OpenCause,
        results::search::{self, FoundTest},
    },
    web::{
        AppState,
        error::PageResult,
        link::{Link, Pager},
        pages::{
            format::ShowCount,
            frame::{self, Frame},
        },
    },
};

const TESTS_PER_PAGE: i64 = 50;
const MAX_QUERY_BYTES: usize = 1000;
const MAX_WILDCARDS: usize = 6;

#[derive(Default, Serialize, JsonSchema)]
pub struct Matches {
    tickets: Vec<(String, Option<String>)>,
    causes: Vec<OpenCause>,
    tests: Vec<FoundTest>,
}

impl Matches {
    pub async fn load(app: &App, text: &str, window: Window) -> PageResult<Self> {
        let text = cut(text, MAX_QUERY_BYTES);
        if text.trim_matches('*').is_empty() {
            return Ok(Self::default());
        }
        // A pasted error may be full of stars, each of which would multiply the work.
        let end = text.match_indices('*').nth(MAX_WILDCARDS).map_or(text.len(), |(at, _)| at);
        let (masked, text) = (crate::recognize::causes::of_message(text).title, &text[..end]);
        let key = app.config.tickets.parse(text).ok();
        let mut db = app.store.snapshot().await?;
        let mut tickets = search::tickets(&mut db, key.as_deref().unwrap_or(text)).await?;
        tickets.extend(
            key.filter(|_| tickets.is_empty() && !app.config.tickets.references(text).is_empty())
                .map(|key| (key, None)),
        );
        Ok(Self {
            tickets,
            causes: search::causes(&mut db, text, &masked).await?,
            tests: search::tests(&mut db, &TestQuery::parse(text), window).await?,
        })
    }
}

#[derive(Template)]
#[template(path = "results/search.html")]
struct SearchPage<'a> {
    frame: Frame<'a>,
    text: &'a str,
    found: Matches,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let (text, window) = (params.get("q").unwrap_or_default(), params.window(TESTS_PER_PAGE)?);
    let found = Matches::load(&app, text, window).await?;
    frame::render(&SearchPage {
        frame: Frame::new(&app, ""),
        text,
        pager: params.pager(window, found.tests.len(), None),
        found,
    })
}
