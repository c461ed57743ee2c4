//! `/causes/{id}`: what is this failure, where, and since when?

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};
use chrono::{NaiveDate, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::rows::Columns;
use crate::{
    app::{
        App,
        failures::rows::{self, FailureRow},
    },
    config::check_name,
    model::{Cause, CauseId, IssueId, Time},
    recognize::repro,
    store::{
        Db, Window,
        ci::commits::{self, Onset},
        events::Event,
        failures::{
            cause_edits::{self, CauseEdit},
            causes::{self, Triage},
            diagnosis::{self, Diagnosis},
            inbox::{self, InboxCause},
            known_issues::{self, IssueFilter, StoredIssue},
            open_failures::{self, FailureFilter},
            tickets::{self, Ticket},
        },
        results::{
            lanes::{self, LiveLane},
            tests::{self, SeenError},
        },
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::{self, PageResult},
        form::{self, Form},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const FAILURES_PER_PAGE: i64 = 50;
const DEPTH: (i64, i64) = (24, 8);

/// All that is known of a cause.
#[derive(Serialize, JsonSchema)]
pub struct Dossier {
    #[serde(flatten)]
    pub cause: Cause,
    pub failures: i64,
    pub since: Option<Time>,
    pub diagnosis: Option<Diagnosis>,
    pub onsets: Vec<Onset>,
    pub error: Option<SeenError>,
    pub command: Option<String>,
    pub known_issues: Vec<StoredIssue>,
    #[serde(flatten)]
    pub triage: Triage,
}

pub async fn find(db: &mut Db, id: &str) -> PageResult<Cause> {
    causes::get(db, error::parse_id(id, "cause")?).await?.ok_or_else(|| error::missing("cause", id))
}

impl Dossier {
    pub async fn load(app: &App, db: &mut Db, lanes: &[LiveLane], id: &str) -> PageResult<Self> {
        let cause = find(db, id).await?;
        let ids = [cause.id];
        let group = open_failures::causes(
            db,
            FailureFilter { causes: Some(&ids), ..FailureFilter::default() },
            Window::ALL,
        )
        .await?
        .pop();
        let diagnosis = diagnosis::of_causes(db, &ids, lanes, DEPTH, &app.config.targets)
            .await?
            .remove(&cause.id);
        let example =
            tests::latest_error(db, cause.id, diagnosis.as_ref().map(|found| found.example.0))
                .await?;
        Ok(Self {
            failures: group.as_ref().map_or(0, |group| group.failures),
            since: group.map(|group| group.since),
            onsets: commits::onsets(db, cause.id).await?,
            command: example.as_ref().and_then(|(test, error)| {
                repro::command(test, [error.message.as_str(), &error.trace])
            }),
            error: example.map(|(_, error)| error),
            known_issues: known_issues::list(
                db,
                IssueFilter { cause: Some(cause.id), ..IssueFilter::default() },
            )
            .await?,
            triage: causes::triage(db, cause.id).await?,
            diagnosis,
            cause,
        })
    }
}

#[derive(Template)]
#[template(path = "failures/cause.html")]
struct CausePage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    dossier: Dossier,
    tickets: Vec<Ticket>,
    /// What is left without a ticket.
    untriaged: Option<InboxCause>,
    near: Vec<Cause>,
    merged: Vec<Cause>,
    events: Vec<Event>,
    rows: Vec<FailureRow>,
    columns: Columns,
    pager: Pager,
}

pub async fn show(
    State(app): AppState,
    Path(id): Path<String>,
    params: Link,
) -> PageResult<Response> {
    render(&app, &id, &params, &Form::default()).await
}

pub async fn edit(
    State(app): AppState,
    actor: Actor,
    Path(id): Path<String>,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    let cause = find(&mut app.store.db().await?, &id).await?.id;
    let merge = form.text("merge").parse().ok().map(|other| (other, Some(cause))).or(form
        .text("split")
        .parse()
        .ok()
        .map(|other| (other, None)));
    if let Some((from, into)) = merge {
        let mut transaction = app.store.begin().await?;
        cause_edits::merge(&mut transaction, &actor.0, from, into).await?;
        transaction.commit().await?;
    } else if apply(&app, &actor, &[cause], None, &mut form).await?.is_none() {
        return render(&app, &id, &params, &form).await;
    }
    Ok(Redirect::to(&params.to_string()).into_response())
}

/// Stores all that the form says, and gives the known issues that it made. `None` if a field is wrong.
pub async fn apply(
    app: &App,
    actor: &Actor,
    ids: &[CauseId],
    project: Option<&str>,
    form: &mut Form,
) -> PageResult<Option<Vec<IssueId>>> {
    let edits = match form.text("do") {
        "wake" => vec![Some(CauseEdit::Snooze(None))],
        "unassign" => vec![Some(CauseEdit::Assign(None))],
        _ => vec![
            form.read("ticket", |text| app.config.tickets.parse(text))
                .map(|ticket| CauseEdit::Link { ticket, project: project.map(str::to_owned) }),
            form.read("assignee", check_name).map(|name| CauseEdit::Assign(Some(name))),
            form.read("snooze", later_day).map(|day| CauseEdit::Snooze(Some(day))),
            form.read("note", form::any_text).map(CauseEdit::Note),
        ],
    };
    let edits: Vec<CauseEdit> = edits.into_iter().flatten().collect();
    if edits.is_empty() && form.is_valid() {
        form.refuse("ticket", "Fill in a field first.");
    }
    if !form.is_valid() {
        return Ok(None);
    }
    let mut transaction = app.store.begin().await?;
    let made = cause_edits::apply(&mut transaction, &actor.0, ids, &edits).await?;
    transaction.commit().await?;
    Ok(Some(made))
}

fn later_day(text: &str) -> Result<NaiveDate, String> {
    Some(form::day(text)?)
        .filter(|day| *day > Utc::now().date_naive())
        .ok_or_else(|| "Pick a day after today.".to_owned())
}

async fn render(app: &App, id: &str, params: &Link, form: &Form) -> PageResult<Response> {
    let frame = Frame::new(app, "/inbox");
    let window = params.window(FAILURES_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, None).await?;
    let dossier = Dossier::load(app, &mut db, &lanes, id).await?;
    let ids = [dossier.cause.id];
    let filter = FailureFilter { causes: Some(&ids), ..FailureFilter::default() };
    let open = open_failures::list(&mut db, filter, window, &app.config.tickets).await?;
    let keys = dossier
        .known_issues
        .iter()
        .map(|issue| &issue.rule.ticket)
        .chain(open.iter().flat_map(|failure| &failure.tickets));
    let mut tickets = Vec::new();
    for key in BTreeSet::from_iter(keys).into_iter().take(4) {
        tickets.extend(tickets::list(&mut db, None, Some(key)).await?);
    }
    let page = CausePage {
        untriaged: inbox::list(&mut db, filter).await?.pop(),
        near: causes::near(&mut db, &dossier.cause).await?,
        merged: causes::merged_into(&mut db, ids[0]).await?,
        events: causes::events(&mut db, ids[0]).await?,
        pager: params.pager(window, open.len(), Some(dossier.failures)),
        rows: rows::build(&mut db, &app.config, &lanes, open).await?,
        columns: Columns { test: true, lane: true, elsewhere: true, messages: false },
        frame,
        form,
        dossier,
        tickets,
    };
    Ok(form.respond(frame::render(&page)?))
}
