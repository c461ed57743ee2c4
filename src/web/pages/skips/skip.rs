//! `/skips/{id}`: one skip, its evidence, and what people have said of it.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};

use crate::{
    app::App,
    config::check_name,
    model::{Finding, Outcome, PullLink, Reading, SkipId, SkipState, TestId, TestName},
    recognize::TicketScope,
    store::{
        events::{self, Event},
        results::tests,
        skips::{
            coverage,
            details::{self, LastRun, Listing},
            edits::{self, Edit},
            evidence,
            ledger::{self, Skip},
        },
    },
    triage::skip_evidence::Standing,
    web::{
        AppState,
        auth::visitor::Actor,
        error::{self, PageError, PageResult},
        form::{self, Form},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 60;

#[derive(Template)]
#[template(path = "skips/skip.html")]
struct SkipPage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    skip: Skip,
    source: Listing,
    standings: Vec<Standing>,
    /// Each with its last outcome on the target of each standing.
    tests: Vec<(TestId, TestName, Vec<Option<LastRun>>)>,
    /// Keys, with where each was found.
    suggestions: BTreeMap<String, String>,
    twins: Vec<Skip>,
    removing_pulls: Vec<PullLink>,
    events: Vec<Event>,
    pager: Pager,
}

impl SkipPage<'_> {
    fn patch(&self) -> Option<String> {
        Some(crate::skips::patch(&self.skip.path, self.source.removal.as_ref()?))
            .filter(|_| self.skip.state == SkipState::Active)
    }

    fn numbered_lines(&self) -> impl Iterator<Item = (i32, &String)> {
        (self.source.excerpt.first_line..).zip(&self.source.excerpt.lines)
    }

    fn has_never_passed(&self, outcomes: &[Option<LastRun>]) -> bool {
        let seen = || outcomes.iter().flatten();
        seen().any(|last| last.outcome == Outcome::Failed) && !seen().any(|last| last.has_passed)
    }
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
    if apply(&app, &actor, &[SkipId(error::parse_id(&id, "skip")?)], &mut form).await? {
        return Ok(Redirect::to(&params.to_string()).into_response());
    }
    render(&app, &id, &params, &form).await
}

/// Stores all that the form says, or nothing if a field is wrong. An empty field changes nothing.
pub async fn apply(app: &App, actor: &Actor, ids: &[SkipId], form: &mut Form) -> PageResult<bool> {
    let edits = match form.text("do") {
        "clear-owner" => vec![Some(Edit::Owner(None))],
        "clear-revisit" => vec![Some(Edit::Revisit(None))],
        action => {
            let link = if action == "unlink" { Edit::Unlink } else { Edit::Link };
            vec![
                form.read("ticket", |text| app.config.tickets.parse(text)).map(link),
                form.read("owner", check_name).map(|owner| Edit::Owner(Some(owner))),
                form.read("revisit", form::day).map(|day| Edit::Revisit(Some(day))),
                form.read("note", form::any_text).map(Edit::Note),
            ]
        }
    };
    let edits: Vec<Edit> = edits.into_iter().flatten().collect();
    if edits.is_empty() && form.is_valid() {
        form.refuse("ticket", "Fill in a field first.");
    }
    if !form.is_valid() {
        return Ok(false);
    }
    let mut transaction = app.store.begin().await?;
    if !edits::apply(&mut transaction, &actor.0, ids, &edits).await? {
        return Err(PageError::NotFound("There is no such skip.".into()));
    }
    transaction.commit().await?;
    Ok(true)
}

async fn render(app: &App, id: &str, params: &Link, form: &Form) -> PageResult<Response> {
    let skip_id = SkipId(error::parse_id(id, "skip")?);
    let mut db = app.store.snapshot().await?;
    let skip =
        ledger::get(&mut db, &[skip_id]).await?.pop().ok_or_else(|| error::missing("skip", id))?;
    let lanes = evidence::of_skip(&mut db, skip_id).await?;
    let evidence: Vec<_> =
        lanes.iter().map(|(_, target, evidence)| (target, evidence.as_ref())).collect();
    let standings = Standing::per_target(&skip.scope, &evidence, &app.config.targets);
    let covered = match params.get("only") {
        Some("failing") => details::failing_tests(&mut db, skip_id).await?,
        _ => coverage::tests_of(&mut db, &[skip_id]).await?.remove(&skip_id).unwrap_or_default(),
    };
    let window = params.window(ROWS_PER_PAGE)?;
    let named = tests::named(&mut db, &covered, window).await?;
    let (lane_ids, keys): (Vec<_>, Vec<_>) =
        (lanes.iter().map(|lane| lane.0).collect(), named.iter().map(|(key, _)| *key).collect());
    let last = details::last_outcomes(&mut db, &lane_ids, &keys, None).await?;
    let tests = named.into_iter().map(|(key, name)| {
        (
            key.test,
            name,
            standings
                .iter()
                .map(|one| last.get(&(key.test, one.target.clone())).copied())
                .collect(),
        )
    });
    let leads = details::ticket_leads(&mut db, skip_id).await?;
    let suggestions =
        leads.iter().flat_map(|lead| {
            let keys =
                app.config.tickets.tickets(&lead.text, TicketScope::default()).into_iter().chain(
                    app.config.tickets.parse(&lead.text).ok().filter(|key| *key == lead.text),
                );
            keys.filter(|key| !skip.tickets.contains(key) && app.config.ticket_url(key).is_some())
                .map(|key| (key, lead.found_in.clone()))
        });
    let twins = details::twins(&mut db, skip_id).await?;
    let page = SkipPage {
        frame: Frame::new(app, "/skips"),
        form,
        source: details::source(&mut db, skip_id).await?,
        tests: tests.collect(),
        suggestions: suggestions.take(8).collect(),
        twins: ledger::get(&mut db, &twins).await?,
        removing_pulls: details::removing_pulls(&mut db, skip_id).await?,
        events: events::of(&mut db, &[format!("skip {skip_id}")]).await?,
        pager: params.pager(window, keys.len(), Some(covered.len() as i64)),
        standings,
        skip,
    };
    Ok(form.respond(frame::render(&page)?))
}
