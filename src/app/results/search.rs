//! Finds tests, jobs, causes and tickets by whatever was pasted.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::store::results::search::FoundTest;
use crate::{
    app::{
        App, Result, Window,
        ci::pipelines::{self, ListedJob},
    },
    config::Config,
    recognize::{causes, cut, regex, test_query::TestQuery},
    store::{
        Db,
        ci::job_rows,
        failures::{self, tickets::OpenCause},
        results,
    },
};

const MAX_QUERY_BYTES: usize = 1000;
const MAX_JOBS: i64 = 20;
const MAX_WILDCARDS: usize = 6;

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
    /// The one with that id or address, or the newest failed ones by runner or log text.
    pub jobs: Vec<ListedJob>,
}

/// The window is one of the tests.
pub async fn find(app: &App, query: &SearchQuery, window: Window) -> Result<Matches> {
    let text = cut(query.text(), MAX_QUERY_BYTES);
    if text.trim_matches('*').is_empty() {
        return Ok(Matches::default());
    }
    let as_title = causes::of_message(text).title;
    let text = with_few_wildcards(text);
    let mut db = app.store.snapshot().await?;
    Ok(Matches {
        tickets: tickets(&mut db, &app.config, text).await?,
        causes: failures::search::causes(&mut db, text, &as_title).await?,
        tests: results::search::tests(&mut db, &TestQuery::parse(text), window).await?,
        jobs: jobs(&mut db, text).await?,
    })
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

/// A text that names a ticket finds it even if nothing stored mentions it.
async fn tickets(db: &mut Db, config: &Config, text: &str) -> Result<Vec<FoundTicket>> {
    let key = config.tickets.parse(text).ok();
    let mut tickets = failures::search::tickets(db, key.as_deref().unwrap_or(text)).await?;
    if let Some(key) = key
        && tickets.is_empty()
        && !config.tickets.references(text).is_empty()
    {
        tickets.push((key, None));
    }
    Ok(tickets)
}
