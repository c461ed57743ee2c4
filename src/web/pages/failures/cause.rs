//! `/causes/{id}`: what is this failure, where, and since when?

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use super::{inbox::LastEdit, matrix::Matrix, rows::Columns, timeline::Timeline};
use crate::{
    app::{
        App,
        failures::{
            cause::{self, CauseWithFailures, DAYS_SHOWN, Dossier, FailureChoice, Layout},
            edit::{self, CauseChanges},
            receipt::{self, Receipt, Undone},
            rows::OpenFailure,
            selection::Selection,
        },
        input::Problems,
        seen::Seen,
    },
    model::{CauseId, EditId},
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Id, PageNumber, Query},
        link::{Link, Pager},
        pages::{
            deeds::{Deed, Told},
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

const COMPONENTS_NAMED: usize = 8;
const DIFFERENCES_SHOWN: usize = 8;
const FAILURES_PER_PAGE: i64 = 50;

#[derive(Template)]
#[template(path = "failures/cause.html")]
struct CausePage<'a> {
    frame: Frame<'a>,
    view: &'a CauseWithFailures,
    dossier: &'a Dossier,
    link: Link,
    timeline: Option<Timeline>,
    /// `None` where its failures are shown as a list.
    matrix: Option<Matrix<'a>>,
    columns: Columns,
    pager: Pager,
    seen: Seen,
    receipt: Option<Receipt>,
    told: Told,
    /// The filters of its list of failures, as words.
    filters: Vec<String>,
    changes: &'a CauseChanges,
    problems: &'a Problems,
}

impl CausePage<'_> {
    /// What a cell of the matrix has no room for.
    fn story_of(&self, failure: &OpenFailure) -> String {
        let since = failure.first_failure.at.day_text();
        let state = failure.state.label();
        match &failure.last_pass {
            Some(pass) => {
                format!("Fails since {since} ({state}). Last pass: {}.", pass.at.day_text())
            }
            None => format!("Fails since {since} ({state}). No pass was seen."),
        }
    }

    fn where_it_failed(&self, failure: &OpenFailure) -> String {
        match failure.job_id {
            Some(job) => format!("/jobs/{job}"),
            None => format!("/runs/{}", failure.last_failure.run),
        }
    }
}

#[derive(Deserialize)]
pub struct CauseForm {
    /// Another cause, to count under this one.
    merge: Option<CauseId>,
    /// One that counts under this one, to count under itself again.
    split: Option<CauseId>,
    /// An edit to take back.
    undo: Option<EditId>,
    #[serde(default)]
    shown: Vec<String>,
    #[serde(flatten)]
    changes: CauseChanges,
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<CauseId>,
    Query(choice): Query<FailureChoice>,
    Query(last): Query<LastEdit>,
    Query(told): Query<Told>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    let receipt = receipt::of(&app, last.done).await?;
    let request = Request { id, choice, page, told, link };
    request.render(&app, receipt, &CauseChanges::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Query(choice): Query<FailureChoice>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(form): Form<CauseForm>,
) -> PageResult<Response> {
    let after_deed = |deed: Deed| deed.told_on(&link.without("done"));
    let after_edit = |done: EditId| link.on_same_page_with("done", done);
    let next_page = match (form.merge, form.split, form.undo) {
        (Some(other), ..) => {
            edit::merge(&app, &actor, other, Some(id)).await.map(|()| after_deed(Deed::Merge))
        }
        (_, Some(other), _) => {
            edit::split(&app, &actor, id, other).await.map(|()| after_deed(Deed::Split))
        }
        (.., Some(done)) => receipt::undo(&app, &actor, done).await.map(after_edit),
        _ => {
            let selection = Selection { causes: &[id], scope: &choice.scope, shown: &form.shown };
            edit::apply(&app, &actor, selection, &form.changes).await.map(after_edit)
        }
    };
    match Submission::of(next_page)? {
        Submission::Stored(next_page) => Ok(forms::go_to(next_page)),
        Submission::Refused(problems) => {
            let request = Request { id, choice, page, told: Told::default(), link };
            request.render(&app, None, &form.changes, &problems).await
        }
    }
}

/// All that the page's address says.
struct Request {
    id: CauseId,
    choice: FailureChoice,
    page: PageNumber,
    told: Told,
    link: Link,
}

impl Request {
    async fn render(
        &self,
        app: &App,
        receipt: Option<Receipt>,
        changes: &CauseChanges,
        problems: &Problems,
    ) -> PageResult<Response> {
        let window = self.page.window(FAILURES_PER_PAGE);
        let seen = Seen::now(app).await?;
        let view = cause::with_failures(app, self.id, &self.choice, window).await?;
        let frame = Frame::new(app, "/inbox");
        let page = CausePage {
            link: self.link.without("done"),
            timeline: Timeline::of(&view.details.days),
            matrix: (self.choice.view == Layout::Matrix).then(|| Matrix::of(&view.rows, &frame)),
            frame,
            view: &view,
            dossier: &view.details.dossier,
            columns: Columns { test: true, lane: true, elsewhere: true, messages: false },
            pager: self.link.pager(window, view.rows.len(), Some(view.total))?,
            receipt,
            told: self.told,
            seen,
            filters: self.filters(),
            changes,
            problems,
        };
        forms::render(&page, problems)
    }

    fn filters(&self) -> Vec<String> {
        let (lanes, origin) = (self.choice.scope.lanes.clone(), self.choice.scope.origin.clone());
        let words = [
            self.choice.only.as_ref().map(|_| "without a ticket".to_owned()),
            lanes.project,
            origin.repository,
            lanes.branch,
            origin.pool.or(lanes.target),
            lanes.component,
            lanes.os.map(|os| os.label().to_owned()),
        ];
        words.into_iter().flatten().collect()
    }
}
