//! Open failures, their causes and the inbox.

use aide::axum::{
    ApiRouter,
    routing::{get_with, post_with},
};
use axum::{Json, extract::State};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    answers::{Answer, Done, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        failures::{
            cause::{self, CauseDetails},
            edit::{self, Action, CauseChanges},
            filing::{self, Draft, Filer},
            inbox::{self, InboxCause},
            open::{self, CauseGroup, FailurePlace, OpenFailure, OpenFilter},
            selection::Selection,
        },
        paging::Seek,
        scope::Scope,
    },
    model::CauseId,
    web::{
        auth::visitor::Actor,
        extract::{Body, Id, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route(
            "/failures",
            get_with(list_failures, summary("Tests that failed when they last ran")),
        )
        .api_route(
            "/causes",
            get_with(list_causes, summary("Causes with open failures")).post_with(
                edit_causes,
                summary("Link a ticket to causes, assign, snooze or note them"),
            ),
        )
        .api_route(
            "/inbox",
            get_with(list_inbox, summary("Causes with open failures that have no ticket")),
        )
        .api_route(
            "/causes/{id}",
            get_with(get_cause, summary("What a cause is, where, and since when")),
        )
        .api_route(
            "/causes/{id}/merge",
            post_with(merge, summary("Count a cause under another, or under itself again")),
        )
        .api_route(
            "/causes/{id}/ticket",
            get_with(draft, summary("A cause written up as a ticket"))
                .post_with(file, summary("File that in Jira and link it; a token files once")),
        )
}

async fn list_failures(
    State(app): State<App>,
    Query(filter): Query<OpenFilter>,
    seek: Seek<FailurePlace>,
) -> Answer<Listed<OpenFailure>> {
    Ok(Json(open::seek(&app, &filter, &seek).await?.into()))
}

async fn list_causes(
    State(app): State<App>,
    Query(filter): Query<Scope>,
    seek: Seek<CauseId>,
) -> Answer<Listed<CauseGroup>> {
    let causes = open::causes(&app, &filter).await?;
    Ok(Json(seek.among(causes, |cause| cause.id).into()))
}

async fn list_inbox(
    State(app): State<App>,
    Query(filter): Query<Scope>,
    seek: Seek<CauseId>,
) -> Answer<Listed<InboxCause>> {
    let causes = inbox::causes(&app, &filter).await?;
    Ok(Json(seek.among(causes, |cause| cause.id).into()))
}

async fn get_cause(State(app): State<App>, Id(id): Id<CauseId>) -> Answer<CauseDetails> {
    Ok(Json(cause::details(&app, id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CauseEdits {
    ids: Vec<CauseId>,
    ticket: Option<String>,
    assignee: Option<String>,
    snooze: Option<NaiveDate>,
    note: Option<String>,
    /// In place of the other fields.
    action: Option<CauseAction>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum CauseAction {
    Wake,
    Unassign,
}

async fn edit_causes(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(scope): Query<Scope>,
    Body(body): Body<CauseEdits>,
) -> Answer<Done> {
    let only = |action| CauseChanges { action, ..CauseChanges::default() };
    let changes = match body.action {
        Some(CauseAction::Wake) => only(Action::Wake),
        Some(CauseAction::Unassign) => only(Action::Unassign),
        None => CauseChanges {
            ticket: body.ticket.unwrap_or_default(),
            assignee: body.assignee.unwrap_or_default(),
            snooze: body.snooze.into(),
            note: body.note.unwrap_or_default(),
            ..only(Action::Save)
        },
    };
    let selection = Selection { causes: &body.ids, scope: &scope, shown: &[] };
    edit::apply(&app, &actor, selection, &changes).await?;
    Ok(Json(Done::SAVED))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Merge {
    /// Null splits it off.
    into: Option<CauseId>,
}

async fn merge(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Body(body): Body<Merge>,
) -> Answer<Done> {
    edit::merge(&app, &actor, id, body.into).await?;
    Ok(Json(Done::SAVED))
}

async fn draft(State(app): State<App>, Id(id): Id<CauseId>) -> Answer<Draft> {
    Ok(Json(filing::draft(&app, id).await?.draft))
}

#[derive(Serialize, JsonSchema)]
struct Filed {
    key: String,
}

async fn file(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<CauseId>,
    Body(draft): Body<Draft>,
) -> Answer<Filed> {
    let key = filing::file(&app, &actor, id, &draft, Filer::Program).await?;
    Ok(Json(Filed { key }))
}
