//! Tickets, and the known issues that tie failures to them.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        failures::{
            known_issue::{self, IssueDetails, StoredIssue, WhichIssue},
            rule_input::RuleInput,
            tickets::{self, Ticket, TicketFilter, TicketView},
        },
        filters::ProjectFilter,
        paging::Seek,
    },
    model::{CauseId, IssueId},
    web::{
        auth::visitor::Actor,
        extract::{Body, Id, Path, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route("/known-issues", get_with(list_issues, summary("Known issues")))
        .api_route(
            "/known-issues/{id}",
            get_with(get_issue, summary("A known issue, its history and what it catches"))
                .post_with(
                    save_issue,
                    summary("Change a known issue, or with the id `new` make one"),
                ),
        )
        .api_route(
            "/tickets",
            get_with(list_tickets, summary("The tickets of known issues and skips")),
        )
        .api_route(
            "/tickets/{key}",
            get_with(
                get_ticket,
                summary("All that hangs on a ticket; write / and # in its key as %2F and %23"),
            ),
        )
}

#[derive(Deserialize, JsonSchema)]
struct IssueFilter {
    ticket: Option<String>,
}

async fn list_issues(
    State(app): State<App>,
    Query(filter): Query<IssueFilter>,
    seek: Seek<IssueId>,
) -> Answer<Listed<StoredIssue>> {
    let issues = known_issue::list(&app, filter.ticket.as_deref()).await?;
    Ok(Json(seek.among(issues, |issue| issue.id).into()))
}

async fn get_issue(State(app): State<App>, Id(id): Id<IssueId>) -> Answer<IssueDetails> {
    Ok(Json(known_issue::details(&app, id).await?))
}

/// The whole rule. In patterns, `*` is any text.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct IssueEdit {
    /// The one that is being changed.
    revision: Option<u16>,
    /// In place of the rule: an earlier revision to return to, or 0 to withdraw it.
    back_to: Option<u16>,
    project: Option<String>,
    ticket: Option<String>,
    causes: Vec<CauseId>,
    message: Option<String>,
    tests: Option<String>,
    branches: Option<String>,
    targets: Vec<String>,
    components: Option<String>,
    /// `linux` or `windows`.
    os: Option<String>,
    repository: Option<String>,
    note: Option<String>,
}

impl From<IssueEdit> for RuleInput {
    fn from(body: IssueEdit) -> Self {
        Self {
            revision: body.revision.unwrap_or_default().into(),
            back_to: body.back_to.map(i32::from),
            project: body.project.unwrap_or_default(),
            ticket: body.ticket.unwrap_or_default(),
            causes: body.causes,
            offered: Vec::new(),
            message: body.message.unwrap_or_default(),
            tests: body.tests.unwrap_or_default(),
            branches: body.branches.unwrap_or_default(),
            targets: body.targets.join(" "),
            components: body.components.unwrap_or_default(),
            os: body.os.unwrap_or_default(),
            repository: body.repository.unwrap_or_default(),
            note: body.note.unwrap_or_default(),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
struct SaveMode {
    /// With `true`, the answer says what the rule would catch, and nothing is stored.
    #[schemars(extend("enum" = ["true"]))]
    dry_run: Option<String>,
}

async fn save_issue(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(which): Id<WhichIssue>,
    Query(mode): Query<SaveMode>,
    Body(body): Body<IssueEdit>,
) -> Answer<IssueDetails> {
    let input = body.into();
    if mode.dry_run.as_deref() == Some("true") {
        return Ok(Json(known_issue::dry_run(&app, which, &input).await?));
    }
    let id = known_issue::save(&app, &actor, which, &input).await?;
    Ok(Json(known_issue::details(&app, id).await?))
}

async fn list_tickets(
    State(app): State<App>,
    Query(filter): Query<TicketFilter>,
    seek: Seek<String>,
) -> Answer<Listed<Ticket>> {
    let tickets = tickets::list(&app, filter.project.as_deref()).await?;
    let listed = tickets.with(filter.flag).cloned().collect();
    Ok(Json(seek.among(listed, |ticket| ticket.key.clone()).into()))
}

#[derive(Deserialize, JsonSchema)]
struct TicketPath {
    key: String,
}

async fn get_ticket(
    State(app): State<App>,
    Path(path): Path<TicketPath>,
    Query(filter): Query<ProjectFilter>,
) -> Answer<TicketView> {
    Ok(Json(tickets::view(&app, &path.key, filter.project.as_deref()).await?))
}
