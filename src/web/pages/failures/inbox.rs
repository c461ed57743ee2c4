//! `/inbox`: what has no ticket yet?

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};

use super::cause;
use crate::{
    app::App,
    model::{CauseId, IssueId},
    store::{
        failures::{
            diagnosis::{self, Diagnosis},
            inbox::{self, InboxCause},
            open_failures::FailureFilter,
        },
        results::lanes,
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::PageResult,
        form::Form,
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 30;
/// The lanes and tests of each cause that its answers rest on. Its own page looks at more.
const DEPTH: (i64, i64) = (3, 2);

#[derive(Template)]
#[template(path = "failures/inbox.html")]
struct InboxPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    form: &'a Form,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    has_results: bool,
    is_snoozed: bool,
    rows: Vec<(InboxCause, Option<Diagnosis>)>,
    /// The known issues that the last submission made.
    made: Vec<IssueId>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult<Response> {
    render(&app, &params, &Form::default()).await
}

pub async fn edit(
    State(app): AppState,
    actor: Actor,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    if let Some((id, ticket)) = form.text("extend").split_once(' ') {
        form = Form::filled([("id", id), ("ticket", ticket)]);
    }
    let ids: Vec<CauseId> = form.all("id").filter_map(|id| id.parse().ok()).collect();
    if ids.is_empty() {
        form.refuse("id", "Tick the causes first.");
    }
    match cause::apply(&app, &actor, &ids, params.get("project"), &mut form).await? {
        Some(made) => {
            let made: Vec<String> = made.iter().take(10).map(IssueId::to_string).collect();
            Ok(Redirect::to(&params.with("made", made.join(",")).to_string()).into_response())
        }
        None => render(&app, &params, &form).await,
    }
}

async fn render(app: &App, params: &Link, form: &Form) -> PageResult<Response> {
    let frame = Frame::new(app, "/inbox");
    let window = params.window(ROWS_PER_PAGE)?;
    let made = params
        .get("made")
        .into_iter()
        .flat_map(|ids| ids.split(','))
        .filter_map(|id| id.parse().ok().map(IssueId))
        .collect();
    let params = &params.without("made");
    let targets = params.targets(&app.config)?;
    let filter = FailureFilter {
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
        ..FailureFilter::default()
    };
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, None).await?;
    let mut all = inbox::list(&mut db, filter).await?;
    let assignees: BTreeSet<String> =
        all.iter().filter_map(|cause| cause.assignee.clone()).collect();
    all.retain(|cause| {
        params
            .get("assignee")
            .is_none_or(|name| cause.assignee.as_deref().unwrap_or("nobody") == name)
    });
    let is_in = |list: &str, cause: &InboxCause| {
        cause.snoozed_until.is_some() == (list == "snoozed") && (list != "new" || cause.new > 0)
    };
    let shown = params.get("show").unwrap_or_default();
    let tiles = [("", "", "to triage"), ("new", "new", "new"), ("snoozed", "muted", "snoozed")]
        .map(|(key, mark, label)| Tile {
            mark,
            label,
            count: all.iter().filter(|cause| is_in(key, cause)).count() as i64,
            url: params.with("show", key).to_string(),
            is_current: key == shown,
        });
    all.retain(|cause| is_in(shown, cause));
    let causes = window.of(&all);
    let ids: Vec<CauseId> = causes.iter().map(|cause| cause.id).collect();
    let mut diagnoses =
        diagnosis::of_causes(&mut db, &ids, &lanes, DEPTH, &app.config.targets).await?;
    db.commit().await?;
    let mut choices = params.lane_choices(&frame, &lanes);
    choices.push(params.choice(
        "assignee",
        "Assignee",
        assignees.iter().map(String::as_str).chain(["nobody"]),
    ));
    let page = InboxPage {
        rows: causes.iter().map(|cause| (cause.clone(), diagnoses.remove(&cause.id))).collect(),
        pager: params.pager(window, causes.len(), Some(all.len() as i64)),
        tiles: tiles.into(),
        has_results: !lanes.is_empty(),
        is_snoozed: shown == "snoozed",
        frame,
        params,
        form,
        choices,
        made,
    };
    Ok(form.respond(frame::render(&page)?))
}
