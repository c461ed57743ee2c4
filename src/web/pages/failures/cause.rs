//! `/causes/{id}`: what is this failure, where, and since when?

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use super::rows::Columns;
use crate::{
    app::{
        App,
        failures::{
            cause::{self, CauseWithFailures, Dossier},
            edit::{self, CauseChanges, Selection},
        },
        input::Problems,
    },
    model::CauseId,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Id, PageNumber, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

const COMPONENTS_NAMED: usize = 8;
const FAILURES_PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "failures/cause.html")]
struct CausePage<'a> {
    frame: Frame<'a>,
    view: &'a CauseWithFailures,
    dossier: &'a Dossier,
    columns: Columns,
    pager: Pager,
    changes: &'a CauseChanges,
    problems: &'a Problems,
}

#[derive(Deserialize)]
pub struct CauseForm {
    /// Another cause, to count under this one.
    merge: Option<CauseId>,
    /// One that counts under this one, to count under itself again.
    split: Option<CauseId>,
    #[serde(flatten)]
    changes: CauseChanges,
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<CauseId>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    render(&app, id, page, &link, &CauseChanges::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(form): Form<CauseForm>,
) -> PageResult<Response> {
    let result = match (form.merge, form.split) {
        (Some(other), _) => edit::merge(&app, &actor, other, Some(id)).await,
        (None, Some(other)) => edit::split(&app, &actor, id, other).await,
        (None, None) => {
            let selection = Selection { causes: &[id], project: None };
            edit::apply(&app, &actor, selection, &form.changes).await.map(drop)
        }
    };
    match Submission::of(result)? {
        Submission::Stored(()) => Ok(forms::go_to(link)),
        Submission::Refused(problems) => {
            render(&app, id, page, &link, &form.changes, &problems).await
        }
    }
}

async fn render(
    app: &App,
    id: CauseId,
    page: PageNumber,
    link: &Link,
    changes: &CauseChanges,
    problems: &Problems,
) -> PageResult<Response> {
    let window = page.window(FAILURES_PER_PAGE);
    let view = cause::with_failures(app, id, window).await?;
    let dossier = &view.details.dossier;
    let page = CausePage {
        frame: Frame::new(app, "/inbox"),
        view: &view,
        dossier,
        columns: Columns { test: true, lane: true, elsewhere: true, messages: false },
        pager: link.pager(window, view.rows.len(), Some(dossier.failures)),
        changes,
        problems,
    };
    forms::render(&page, problems)
}
