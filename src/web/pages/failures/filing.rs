//! `/causes/{id}/ticket`: a cause written up as a ticket, to copy, to open as a form, or to file.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use crate::{
    app::{
        App,
        failures::{
            filing::{self, Draft, Filer, Filing},
            prefilled::PrefilledForm,
        },
        input::Problems,
    },
    model::CauseId,
    web::{
        auth::visitor::Actor,
        error::{PageError, PageResult},
        extract::{Form, Id},
        link::Link,
        pages::{
            deeds::Deed,
            format::ShowTime,
            forms::{self, Submission},
            frame::{self, Frame},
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
    /// The doubts that the person has waved aside.
    despite: String,
    /// The name of the one whose form is to be opened.
    tracker: String,
}

pub async fn show(State(app): State<App>, Id(id): Id<CauseId>) -> PageResult<Response> {
    render(&app, &filing::draft(&app, id).await?, &Problems::default())
}

pub async fn file(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Form(FilingForm { summary, text, token, despite, .. }): Form<FilingForm>,
) -> PageResult<Response> {
    let typed = Draft { summary, text, token };
    let filed = filing::file(&app, &actor, id, &typed, Filer::Person { despite }).await;
    match Submission::of(filed)? {
        Submission::Stored(_) => {
            Ok(forms::go_to(Deed::File.told_on(&Link::at(format!("/causes/{id}")))))
        }
        Submission::Refused(problems) => {
            let mut filing = filing::draft(&app, id).await?;
            filing.draft = typed;
            render(&app, &filing, &problems)
        }
    }
}

#[derive(Template)]
#[template(path = "failures/prefilled.html")]
struct PrefilledPage<'a> {
    frame: Frame<'a>,
    form: &'a PrefilledForm,
}

/// Leads on to a tracker's form, with the text as the person has edited it. The content policy lets
/// no form end on another site, so this is a page and not a redirect.
pub async fn open_form(
    State(app): State<App>,
    Id(id): Id<CauseId>,
    Form(FilingForm { summary, text, token, tracker, .. }): Form<FilingForm>,
) -> PageResult<Response> {
    let mut filing = filing::draft(&app, id).await?;
    filing.draft = Draft { summary, text, token };
    let forms = filing.prefilled_forms(&app.config);
    let form = forms.iter().find(|form| form.tracker == tracker);
    let form = form.ok_or_else(|| PageError::BadRequest("Choose one of the trackers.".into()))?;
    let page = frame::render(&PrefilledPage { frame: Frame::new(&app, "/inbox"), form })?;
    let onward = (!form.is_cut).then(|| [("refresh", format!("0; url={}", form.url))]);
    Ok((onward, page).into_response())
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
