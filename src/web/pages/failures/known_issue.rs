//! `/known-issues/new` and `/known-issues/{id}`: a rule, what it would catch, and its history.

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::{Path, RawQuery, State},
    response::{IntoResponse, Redirect, Response},
};
use http::StatusCode;

use super::cause;
use crate::{
    app::App,
    config::check_name,
    model::{Cause, CauseId, IssueId, KnownIssue, Target},
    recognize::regex,
    store::{
        Db,
        failures::{
            causes,
            known_issues::{self, Catch, Revision, StoredIssue},
        },
        results::lanes,
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::{self, PageResult},
        form::{self, Form},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const MAX_WILDCARDS: usize = 8;

#[derive(Template)]
#[template(path = "failures/known_issue.html")]
struct IssuePage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    stored: Option<StoredIssue>,
    /// Those that the form can tick.
    causes: Vec<Cause>,
    catches: Vec<Catch>,
    caught_causes: Vec<Cause>,
    history: Vec<Revision>,
}

pub async fn show(
    State(app): AppState,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> PageResult<Response> {
    let mut db = app.store.snapshot().await?;
    let stored = find(&mut db, &id).await?;
    let asked = Form::filled(url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()));
    let form = match &stored {
        // The form's own fields, sent for a preview.
        _ if !asked.text("project").is_empty() => asked,
        Some(stored) => form_of(&stored.rule, stored.revision),
        None => {
            let cause = cause::find(&mut db, asked.text("cause")).await?.id;
            let (project, targets) =
                causes::seen_on(&mut db, cause).await?.into_iter().next().unwrap_or_default();
            form_of(
                &KnownIssue { project, targets, causes: vec![cause], ..KnownIssue::default() },
                0,
            )
        }
    };
    let mut response = render(&app, &mut db, stored, form).await?;
    *response.status_mut() = StatusCode::OK;
    Ok(response)
}

pub async fn save(
    State(app): AppState,
    actor: Actor,
    Path(id): Path<String>,
    mut form: Form,
) -> PageResult<Response> {
    if let Some(id) = apply(&app, &actor, &id, &mut form).await? {
        return Ok(Redirect::to(&format!("/known-issues/{id}")).into_response());
    }
    let mut db = app.store.snapshot().await?;
    let stored = find(&mut db, &id).await?;
    render(&app, &mut db, stored, form).await
}

/// `id` is a number, or `new`. `None` if the form is refused.
pub async fn apply(
    app: &App,
    actor: &Actor,
    id: &str,
    form: &mut Form,
) -> PageResult<Option<IssueId>> {
    let mut transaction = app.store.begin().await?;
    let stored = find(&mut transaction, id).await?;
    let seen =
        stored.as_ref().map(|stored| (stored.id, form.text("revision").parse().unwrap_or(0)));
    let rule = match (&stored, form.text("back-to").parse::<i32>()) {
        (Some(stored), Ok(number)) => {
            let earlier = known_issues::history(&mut transaction, stored.id)
                .await?
                .into_iter()
                .find(|old| old.revision == number);
            earlier.map_or(KnownIssue { is_active: false, ..stored.rule.clone() }, |old| old.rule.0)
        }
        _ => rule_of(app, &mut transaction, stored.as_ref(), form).await?,
    };
    if rule.ticket.is_empty() {
        form.refuse("ticket", "A known issue needs a ticket.");
    }
    if form.is_valid() {
        if let Some(id) = known_issues::save(&mut transaction, Some(&actor.0), seen, &rule).await? {
            transaction.commit().await?;
            return Ok(Some(id));
        }
        *form = form_of(&rule, stored.as_ref().map_or(0, |stored| stored.revision));
        form.refuse("revision", "Someone changed this rule while you had it open; their version is in the history. Save again to replace it with yours.");
    }
    Ok(None)
}

pub async fn find(db: &mut Db, id: &str) -> PageResult<Option<StoredIssue>> {
    if id == "new" {
        return Ok(None);
    }
    known_issues::get(db, IssueId(error::parse_id(id, "known issue")?))
        .await?
        .map(Some)
        .ok_or_else(|| error::missing("known issue", id))
}

fn form_of(rule: &KnownIssue, revision: i32) -> Form {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let fields = [
        ("project", rule.project.clone()),
        ("ticket", rule.ticket.clone()),
        ("message", text(&rule.message)),
        ("tests", text(&rule.tests)),
        ("branches", text(&rule.branches)),
        ("targets", rule.targets.iter().map(Target::as_str).collect::<Vec<_>>().join(" ")),
        ("note", rule.note.clone()),
        ("revision", revision.to_string()),
    ];
    Form::filled(
        fields.into_iter().chain(
            rule.causes
                .iter()
                .flat_map(|cause| ["cause", "offered"].map(|name| (name, cause.to_string()))),
        ),
    )
}

/// Refuses the fields that are wrong.
pub async fn rule_of(
    app: &App,
    db: &mut Db,
    stored: Option<&StoredIssue>,
    form: &mut Form,
) -> PageResult<KnownIssue> {
    let known = &app.config.targets;
    let targets =
        form.read("targets", |text| {
            let named = text
                .split([' ', ','])
                .filter(|name| !name.is_empty())
                .map(|name| known.parse(name))
                .collect::<Result<Vec<_>, _>>()?;
            Ok(named
                .into_iter()
                .flat_map(|target| {
                    if target.is_family() { known.with_relatives(&target) } else { vec![target] }
                })
                .collect::<BTreeSet<_>>())
        });
    let rule = KnownIssue {
        project: stored.map_or_else(
            || form.read("project", check_name).unwrap_or_default(),
            |stored| stored.rule.project.clone(),
        ),
        ticket: form.read("ticket", |text| app.config.tickets.parse(text)).unwrap_or_default(),
        causes: form.all("cause").filter_map(|id| id.parse().ok()).collect(),
        message: form.read("message", pattern),
        tests: form.read("tests", pattern),
        branches: form.read("branches", pattern),
        targets: targets.into_iter().flatten().collect(),
        note: form.read("note", form::any_text).unwrap_or_default(),
        is_active: true,
    };
    if !lanes::project_names(db).await?.contains(&rule.project) {
        form.refuse("project", format!("There is no project “{}”.", rule.project));
    }
    if form.is_valid() && rule.causes.is_empty() && rule.message.is_none() && rule.tests.is_none() {
        form.refuse("message", "Tick a cause, or give a message or tests. Otherwise the rule would catch every failure.");
    }
    Ok(rule)
}

fn pattern(text: &str) -> Result<String, String> {
    match () {
        () if text.trim_matches('*').is_empty() => {
            Err("This matches everything; leave the field empty instead.".to_owned())
        }
        () if regex!(r"^\^|\$$|\\[dws]|\.[*+]\w|\(\?").is_match(text) => {
            Err("This is no regular expression: write * for any text.".to_owned())
        }
        () if text.len() > 500 || text.matches('*').count() > MAX_WILDCARDS => {
            Err(format!("A pattern has at most 500 bytes and {MAX_WILDCARDS} stars."))
        }
        () => Ok(text.to_owned()),
    }
}

async fn render(
    app: &App,
    db: &mut Db,
    stored: Option<StoredIssue>,
    mut form: Form,
) -> PageResult<Response> {
    let rule = rule_of(app, db, stored.as_ref(), &mut form).await?;
    let can_preview = ["project", "message", "tests", "branches", "targets"]
        .iter()
        .all(|name| form.error(name).is_none());
    let mut catches = if can_preview {
        known_issues::preview(db, &rule, stored.as_ref().map(|stored| stored.id)).await?
    } else {
        Vec::new()
    };
    catches.sort_by_cached_key(|catch| app.config.targets.sort_key(&catch.target));
    let caught: Vec<CauseId> =
        BTreeSet::from_iter(catches.iter().flat_map(|catch| catch.causes.iter().copied()))
            .into_iter()
            .take(50)
            .collect();
    let offered: Vec<CauseId> =
        form.all("offered").chain(form.all("cause")).filter_map(|id| id.parse().ok()).collect();
    let page = IssuePage {
        frame: Frame::new(app, "/tickets"),
        form: &form,
        causes: causes::titled(db, &offered).await?,
        caught_causes: causes::titled(db, &caught).await?,
        history: match &stored {
            Some(stored) => known_issues::history(db, stored.id).await?,
            None => Vec::new(),
        },
        stored,
        catches,
    };
    Ok(form.respond(frame::render(&page)?))
}
