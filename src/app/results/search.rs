//! Finds tests, jobs, causes and tickets by whatever was pasted.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::named_pages::{self, NamedPages};
pub use crate::store::results::search::FoundTest;
use crate::{
    app::{
        App, Result, Window,
        ci::pipelines::{self, ListedJob},
    },
    model::SkipState,
    recognize::{causes, cut, pasted, regex, test_query::TestQuery},
    store::{
        Db,
        ci::job_rows,
        failures::{self, search::Part, tickets::OpenCause},
        results,
        skips::{
            coverage,
            ledger::{self, Skip},
        },
    },
};

const MAX_QUERY_BYTES: usize = 1000;
const MAX_SKIPS: usize = 20;
const MAX_JOBS: i64 = 20;
const MAX_WILDCARDS: usize = 6;
/// A shorter text is in nearly every message.
const MIN_MESSAGE_BYTES: usize = 4;

#[derive(Deserialize, JsonSchema)]
pub struct SearchQuery {
    #[schemars(required)]
    q: Option<String>,
}

impl SearchQuery {
    pub fn text(&self) -> &str {
        self.q.as_deref().unwrap_or_default()
    }
}

/// A ticket's key, and its summary where that is known.
type FoundTicket = (String, Option<String>);

#[derive(Default, Serialize, JsonSchema)]
pub struct Matches {
    pub tickets: Vec<FoundTicket>,
    pub causes: Vec<OpenCause>,
    pub tests: Vec<FoundTest>,
    /// Those that cover a test of that name, whether or not any run has had it.
    pub skips: Vec<Skip>,
    /// The one with that id or address, or the newest failed ones by runner or log text.
    pub jobs: Vec<ListedJob>,
    #[serde(flatten)]
    pub pages: NamedPages,
}

impl Matches {
    pub fn is_empty(&self) -> bool {
        self.tickets.is_empty()
            && self.causes.is_empty()
            && self.tests.is_empty()
            && self.skips.is_empty()
            && self.jobs.is_empty()
            && self.pages.is_empty()
    }
}

/// The window is one of the tests.
pub async fn find(app: &App, query: &SearchQuery, window: Window) -> Result<Matches> {
    let text = cut(query.text(), MAX_QUERY_BYTES);
    if text.trim_matches('*').is_empty() {
        return Ok(Matches::default());
    }
    let text = with_few_wildcards(text);
    let mut db = app.store.snapshot().await?;
    let pages = named_pages::find(&mut db, text.trim()).await?;
    let key = app.config.tickets.parse(text).ok();
    let mut tickets = failures::search::tickets(&mut db, key.as_deref().unwrap_or(text)).await?;
    // A text that names a ticket finds it even if nothing stored mentions it.
    let names_ticket = !app.config.tickets.references(text).is_empty();
    if tickets.is_empty() && pages.pulls.is_empty() && names_ticket {
        tickets.extend(key.map(|key| (key, None)));
    }
    let tests = tests(&mut db, text, window).await?;
    let message = pasted::message(text);
    let names_something = !tests.is_empty() || !tickets.is_empty();
    Ok(Matches {
        causes: causes_with(&mut db, &message, names_something).await?,
        jobs: jobs(&mut db, pasted::line(text)).await?,
        skips: skips(&mut db, text, &tests).await?,
        tickets,
        tests,
        pages,
    })
}

async fn tests(db: &mut Db, text: &str, window: Window) -> Result<Vec<FoundTest>> {
    let found = results::search::tests(db, &TestQuery::parse(text), window).await?;
    if !found.is_empty() || !regex!(r"^\w+\.\w+$").is_match(text) {
        return Ok(found);
    }
    // A dot can be a part of a ctest name, and can end a gtest suite in lower case.
    let either = TestQuery { file: String::new(), name: text.replace('.', "*") };
    Ok(results::search::tests(db, &either, window).await?)
}

async fn skips(db: &mut Db, text: &str, tests: &[FoundTest]) -> Result<Vec<Skip>> {
    let ids = Vec::from_iter(tests.iter().map(|test| test.id));
    let ids = BTreeSet::from_iter(coverage::skips_of(db, &ids, text).await?);
    let mut skips = ledger::get(db, &Vec::from_iter(ids.into_iter().rev().take(MAX_SKIPS))).await?;
    skips.retain(|skip| matches!(skip.state, SkipState::Active | SkipState::Pending));
    Ok(skips)
}

/// Reading all messages takes longest, and is spared where the text is known to be something else.
async fn causes_with(db: &mut Db, text: &str, is_something_else: bool) -> Result<Vec<OpenCause>> {
    if text.trim_matches('*').is_empty() {
        return Ok(Vec::new());
    }
    let mut messages = Vec::new();
    if text.len() >= MIN_MESSAGE_BYTES && !is_something_else {
        messages = failures::search::messages(db, text, Part::Message).await?;
        if messages.is_empty() {
            messages = failures::search::messages(db, text, Part::Trace).await?;
        }
    }
    let errors = messages.iter().map(String::as_str).chain([text]);
    let titles = BTreeSet::from_iter(errors.map(|error| causes::of_message(error).title));
    Ok(failures::search::causes(db, text, &Vec::from_iter(titles)).await?)
}

async fn jobs(db: &mut Db, text: &str) -> Result<Vec<ListedJob>> {
    let in_address = regex!(r"/jobs?/(\d+)").captures(text).and_then(|parts| parts.get(1));
    let id = in_address.map_or(text, |id| id.as_str());
    let ids = job_rows::search(db, id, text, MAX_JOBS).await?;
    pipelines::listed_jobs(db, &ids).await
}

/// A pasted error may be full of stars, each of which would multiply the work.
fn with_few_wildcards(text: &str) -> &str {
    match text.match_indices('*').nth(MAX_WILDCARDS) {
        Some((first_too_many, _)) => &text[..first_too_many],
        None => text,
    }
}
