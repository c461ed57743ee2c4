//! `/causes/{id}/ticket`: a cause written up as a ticket, to copy, to open as a form, or to file.

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use crate::{
    app::{
        App,
        failures::filing::{self, Draft, Filing, PrefilledForm},
        input::Problems,
    },
    model::CauseId,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Id},
        pages::{
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

#[derive(Template)]
#[template(path = "failures/filing.html")]
struct FilingPage<'a> {
    frame: Frame<'a>,
    filing: &'a Filing,
    prefilled: Vec<PrefilledForm>,
    /// The Jira project that it can be filed in.
    project: Option<&'a str>,
    problems: &'a Problems,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FilingForm {
    summary: String,
    text: String,
    token: String,
}

pub async fn show(State(app): State<App>, Id(id): Id<CauseId>) -> PageResult<Response> {
    render(&app, &filing::draft(&app, id).await?, &Problems::default())
}

pub async fn file(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Form(FilingForm { summary, text, token }): Form<FilingForm>,
) -> PageResult<Response> {
    let typed = Draft { summary, text, token };
    match Submission::of(filing::file(&app, &actor, id, &typed).await)? {
        Submission::Stored(_) => Ok(forms::go_to(format!("/causes/{id}"))),
        Submission::Refused(problems) => {
            let mut filing = filing::draft(&app, id).await?;
            filing.draft = typed;
            render(&app, &filing, &problems)
        }
    }
}

fn render(app: &App, filing: &Filing, problems: &Problems) -> PageResult<Response> {
    let page = FilingPage {
        frame: Frame::new(app, "/inbox"),
        filing,
        prefilled: filing.prefilled_forms(&app.config),
        project: filing::writable_site(&app.config).and_then(|site| site.project.as_deref()),
        problems,
    };
    forms::render(&page, problems)
}
