//! Pull requests and backports.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Done, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        filters::ProjectFilter,
        paging::Seek,
        pulls::{
            PullAddress,
            backports::{self, Backport, BackportFilter, RowKey},
            edit::{self, Action, ChangeCommand},
            list,
            report::{self, PullReport},
        },
    },
    model::{PullBrief, PullId},
    web::{
        auth::visitor::Actor,
        extract::{Body, Path, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    let about_edit = "Join it with another, split it off, or say whether a branch needs it";
    let about_backports = "Each change, or each ticket, with its state on each release branch";
    ApiRouter::new()
        .api_route(
            "/pulls",
            get_with(list_pulls, summary("Pull requests, the last to be stored first")),
        )
        .api_route(
            "/pulls/{owner}/{name}/{number}",
            get_with(get_pull, summary("A pull request's state, verdicts, tests and ports"))
                .post_with(edit_change, summary(about_edit)),
        )
        .api_route("/backports", get_with(list_backports, summary(about_backports)))
}

async fn list_pulls(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    seek: Seek<PullId>,
) -> Answer<Listed<PullBrief>> {
    let pulls = list::stored(&app, &filter, &seek).await?;
    Ok(Json(pulls.into()))
}

async fn get_pull(State(app): State<App>, Path(address): Path<PullAddress>) -> Answer<PullReport> {
    let name = address.read()?;
    let report = report::of(&app, &name).await?.ok_or_else(|| name.missing())?;
    Ok(Json(report))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangeEdit {
    action: ChangeAction,
    /// For `join`: `owner/name#N`.
    other: Option<String>,
    /// For `needed` and `not-needed`.
    branch: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ChangeAction {
    Join,
    Split,
    Unsplit,
    Needed,
    NotNeeded,
}

impl From<ChangeEdit> for ChangeCommand {
    fn from(body: ChangeEdit) -> Self {
        let action = match body.action {
            ChangeAction::Join | ChangeAction::NotNeeded => Action::NotNeededOrJoin,
            ChangeAction::Split => Action::Split,
            ChangeAction::Unsplit => Action::Unsplit,
            ChangeAction::Needed => Action::Needed,
        };
        Self {
            action,
            other: body.other.unwrap_or_default(),
            branch: body.branch.unwrap_or_default(),
        }
    }
}

async fn edit_change(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(address): Path<PullAddress>,
    Body(body): Body<ChangeEdit>,
) -> Answer<Done> {
    let name = address.read()?;
    edit::apply(&app, &actor, &name, &body.into()).await?;
    Ok(Json(Done::SAVED))
}

async fn list_backports(
    State(app): State<App>,
    Query(filter): Query<BackportFilter>,
    seek: Seek<RowKey>,
) -> Answer<Listed<Backport>> {
    let rows = backports::rows(&app, &filter, &seek).await?;
    Ok(Json(rows.into()))
}
