//! `/skips/trial`: the patch and the pull request that try the tests of some skips again.

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use super::offers::{self, Chosen};
use crate::{
    app::{
        App,
        input::Problems,
        skips::{
            ticked,
            trial::{self, Trial},
        },
    },
    model::SkipId,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Query},
        link::Link,
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

#[derive(Template)]
#[template(path = "skips/trial.html")]
struct TrialPage<'a> {
    frame: Frame<'a>,
    link: Link,
    trial: &'a Trial,
    problems: &'a Problems,
}

/// As the ledger's form sends them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ticked {
    id: Vec<String>,
    /// All rows that fit the filters.
    all: String,
}

impl Ticked {
    fn ids(&self) -> Vec<SkipId> {
        ticked::parse(self.id.iter().chain([&self.all]))
    }
}

#[derive(Deserialize)]
pub struct InAddress {
    id: String,
}

pub fn address(ids: &[SkipId]) -> Link {
    Link::at("/skips/trial").with("id", ticked::as_text(ids))
}

pub async fn show(
    State(app): State<App>,
    Query(chosen): Query<Chosen>,
    Form(ticked): Form<Ticked>,
) -> PageResult<Response> {
    let ids = ticked.ids();
    if chosen.is_download() {
        let trial = trial::without(&app, &ids).await?;
        return chosen.download(trial.batches.iter().map(|batch| &batch.offer));
    }
    render(&app, &ids, &Problems::default()).await
}

pub async fn open(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(InAddress { id }): Query<InAddress>,
    Form(chosen): Form<Chosen>,
) -> PageResult<Response> {
    let ids = ticked::parse(&[id]);
    match Submission::of(trial::open(&app, &actor, &ids, &chosen.key).await)? {
        Submission::Stored(()) => Ok(forms::go_to(address(&ids))),
        Submission::Refused(problems) => render(&app, &ids, &problems).await,
    }
}

async fn render(app: &App, ids: &[SkipId], problems: &Problems) -> PageResult<Response> {
    let trial = trial::without(app, ids).await?;
    let page =
        TrialPage { frame: Frame::new(app, "/skips"), link: address(ids), trial: &trial, problems };
    let page = forms::render(&page, problems)?;
    Ok(offers::until_opened(trial.batches.iter().map(|batch| &batch.offer), page))
}
