//! `/causes/{id}/ticket`: a cause written up as a ticket, to copy, to open as a form, or to file.

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};

use super::cause::{self, Dossier};
use crate::{
    app::App,
    clients::jira::{self, Jira},
    model::Cause,
    recognize::cut,
    store::{
        Window,
        ci::commits::End,
        events,
        failures::{
            cause_edits::{self, CauseEdit},
            open_failures::{self, FailureFilter, OpenFailure},
        },
        results::{
            lanes,
            run_details::{self, RunJob},
        },
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::{PageError, PageResult},
        form::{self, Form},
        link::Link,
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const TESTS_NAMED: i64 = 20;
/// Servers refuse longer addresses.
const MAX_PREFILLED_BYTES: usize = 2200;

#[derive(Template)]
#[template(path = "failures/filing.html")]
struct FilingPage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    cause: Cause,
    /// Each tracker's name, and its form with the text in it.
    prefilled: Vec<(String, String)>,
    /// The Jira project that it can be filed in.
    project: Option<&'a str>,
}

pub async fn show(State(app): AppState, Path(id): Path<String>) -> PageResult<Response> {
    render(&app, &id, None).await
}

pub async fn file(
    State(app): AppState,
    actor: Actor,
    Path(id): Path<String>,
    mut form: Form,
) -> PageResult<Response> {
    match apply(&app, actor, &id, &mut form).await? {
        Some(_) => Ok(Redirect::to(&format!("/causes/{id}")).into_response()),
        None => render(&app, &id, Some(form)).await,
    }
}

/// The new ticket's key; `None` if the form is refused.
pub async fn apply(
    app: &App,
    actor: Actor,
    id: &str,
    form: &mut Form,
) -> PageResult<Option<String>> {
    let cause = cause::find(&mut app.store.db().await?, id).await?.id;
    let site = app.config.jira.iter().find(|site| site.can_file()).cloned();
    let site =
        site.ok_or_else(|| PageError::Forbidden("Writing to Jira is not switched on.".into()))?;
    let [summary, text, token] =
        ["summary", "text", "token"].map(|name| form.read(name, form::any_text));
    let (Some(summary), Some(text), Some(token)) =
        (summary, text, token.filter(|token| token.len() < 100))
    else {
        form.refuse("summary", "A ticket needs a summary and a text.");
        return Ok(None);
    };
    let store = app.store.clone();
    // A second click drops the first request, which must still link the ticket that it makes.
    let filing = tokio::spawn(async move {
        let mut transaction = store.begin().await?;
        if let Some(key) = cause_edits::begin_filing(&mut transaction, &token).await? {
            return Ok(Ok(key));
        }
        let key = match async { Jira::connect(&site).await?.create(&summary, &text).await }.await {
            Ok(key) => key,
            Err(refusal) => return Ok(Err(refusal)),
        };
        cause_edits::end_filing(&mut transaction, &token, &key).await?;
        cause_edits::apply(
            &mut transaction,
            &actor.0,
            &[cause],
            &[CauseEdit::Link { ticket: key.clone(), project: None }],
        )
        .await?;
        events::record(
            &mut transaction,
            Some(&actor.0),
            &[format!("cause {cause}")],
            "filed",
            &key,
        )
        .await?;
        transaction.commit().await.map(|()| Ok(key))
    });
    Ok(filing
        .await??
        .map_err(|refusal| form.refuse("summary", format!("It was not filed: {refusal:#}")))
        .ok())
}

/// The cause, its first failures, and the form as it is first shown.
pub async fn draft(app: &App, id: &str) -> PageResult<(Cause, Vec<OpenFailure>, Form)> {
    let frame = Frame::new(app, "/inbox");
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, None).await?;
    let dossier = Dossier::load(app, &mut db, &lanes, id).await?;
    let filter = FailureFilter {
        causes: Some(std::slice::from_ref(&dossier.cause.id)),
        ..FailureFilter::default()
    };
    let open = open_failures::list(
        &mut db,
        filter,
        Window { offset: 0, limit: TESTS_NAMED },
        &app.config.tickets,
    )
    .await?;
    let jobs = run_details::jobs(
        &mut db,
        &open.iter().map(|failure| failure.last_failure.run).collect::<Vec<_>>(),
    )
    .await?;
    let form = {
        let targets = dossier
            .diagnosis
            .as_ref()
            .map(|found| frame.listed(&found.reach.failing))
            .unwrap_or_default();
        let tags: String = [open.first().map_or("", |failure| &failure.project), &targets]
            .iter()
            .filter(|tag| !tag.is_empty())
            .map(|tag| format!("[{tag}]"))
            .collect();
        let summary = format!("{tags} {}", cut(&dossier.cause.title, 160));
        Form::filled([
            ("summary", summary),
            ("text", write_up(&frame, &dossier, &open, &jobs)),
            ("token", format!("{:032x}", fastrand::u128(..))),
        ])
    };
    Ok((dossier.cause, open, form))
}

async fn render(app: &App, id: &str, submitted: Option<Form>) -> PageResult<Response> {
    let (cause, open, drafted) = draft(app, id).await?;
    let (frame, form) = (Frame::new(app, "/inbox"), submitted.unwrap_or(drafted));
    let (summary, text) = (form.text("summary"), cut(form.text("text"), MAX_PREFILLED_BYTES));
    let in_jira = app.config.jira.iter().map(|site| {
        let id = |id: Option<u64>| id.map(|id| id.to_string()).unwrap_or_default();
        let address = Link::at(format!("{}/secure/CreateIssueDetails!init.jspa", site.url))
            .with("pid", id(site.project_id))
            .with("issuetype", id(site.issue_type_id));
        let name = site
            .project
            .as_ref()
            .or(site.prefixes.first())
            .map_or("Jira".to_owned(), |project| format!("Jira {project}"));
        (
            name,
            address
                .with("summary", summary)
                .with("description", jira::as_plain_text(text))
                .to_string(),
        )
    });
    let on_github =
        BTreeSet::from_iter(open.iter().filter_map(|failure| failure.repository.clone()))
            .into_iter()
            .map(|repository| {
                let address =
                    Link::at(format!("{}/{repository}/issues/new", app.config.github_web_url()));
                (
                    repository,
                    address
                        .with("title", summary)
                        .with("body", format!("```\n{}\n```", text.replace("```", "` ` `")))
                        .to_string(),
                )
            });
    let project = app
        .config
        .jira
        .iter()
        .find(|site| site.can_file())
        .and_then(|site| site.project.as_deref());
    let page = FilingPage {
        prefilled: in_jira.chain(on_github).collect(),
        frame,
        form: &form,
        cause,
        project,
    };
    Ok(form.respond(frame::render(&page)?))
}

fn write_up(frame: &Frame<'_>, dossier: &Dossier, open: &[OpenFailure], jobs: &[RunJob]) -> String {
    let mut lines = Vec::new();
    if let Some(error) = &dossier.error {
        lines.push(format!("Error:\n{}\n", cut(&error.message, 1000).trim()));
    }
    if let Some(found) = &dossier.diagnosis {
        lines.push(format!("Behaviour: {}", found.behaviour));
        let sides = [("Fails on", &found.reach.failing), ("Passes on", &found.reach.passing)];
        lines.extend(
            sides
                .iter()
                .filter(|(_, targets)| !targets.is_empty())
                .map(|(label, targets)| format!("{label}: {}", frame.listed(targets))),
        );
        lines.extend(
            found
                .machines
                .follows
                .iter()
                .map(|(machine, evidence)| format!("It follows {machine}. {evidence}")),
        );
    }
    let end = |end: &End| {
        format!(
            "{} on {} {}",
            end.at.day_text(),
            end.target,
            end.commit.as_deref().unwrap_or_default().short_sha()
        )
        .trim()
        .to_owned()
    };
    for onset in &dossier.onsets {
        lines.push(format!("\n{} {}", onset.project, onset.branch));
        lines.push(format!("First failure: {}", end(&onset.first_failure)));
        lines.push(format!(
            "Last pass: {}",
            onset.last_pass.as_ref().map_or("none seen".to_owned(), end)
        ));
        lines.extend(onset.other_changes.iter().cloned());
        let shown = onset
            .landings
            .iter()
            .take(3)
            .filter(|landing| landing.touches_test || onset.landings.len() <= 3);
        lines.extend(shown.map(|landing| {
            format!(
                "Landed in between: {} {}",
                landing.title,
                landing.pull.as_ref().map_or(&landing.sha, |pull| &pull.url)
            )
        }));
    }
    lines.extend(dossier.command.iter().map(|command| format!("\nTo reproduce:\n{command}")));
    let failed = jobs
        .iter()
        .filter(|job| job.url.is_some() && open.iter().any(|failure| failure.job_url == job.url));
    let describe = |job: &RunJob| {
        format!(
            "- {} on {}\n  {}",
            job.name,
            job.runner.as_deref().unwrap_or("an unnamed runner"),
            job.url.as_deref().unwrap_or_default()
        )
    };
    let jobs: Vec<String> = failed.take(6).map(describe).collect();
    lines.extend((!jobs.is_empty()).then(|| format!("\nJobs:\n{}", jobs.join("\n"))));
    lines.push(format!("\n{}:", dossier.failures.counting("open failure")));
    lines.extend(BTreeSet::from_iter(open.iter().map(|failure| format!("- {}", failure.test))));
    lines.push(format!(
        "\nAll of them: {}",
        frame.config.page_url(&format!("/causes/{}", dossier.cause.id))
    ));
    lines.join("\n")
}
