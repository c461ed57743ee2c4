//! Pull requests and backports.

use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    call::{Call, Done, as_form},
    old_paging::{Listed, Seek},
    routes::Routes,
};
use crate::{
    model::PullId,
    store::{
        Window,
        pulls::{
            backports::Backport,
            report::PullReport,
            summaries::{self, PullBrief},
        },
    },
    web::{
        error::{self, PageResult},
        pages::pulls::{
            backports,
            pull_requests::{self, Address},
        },
    },
};

pub fn declare(api: &mut Routes) {
    api.get("/pulls", "Pull requests, the last to be stored first", "project after limit", list);
    api.get(
        "/pulls/{owner}/{name}/{number}",
        "A pull request's state, verdicts, tests and ports",
        "",
        get,
    );
    api.post(
        "/pulls/{owner}/{name}/{number}",
        "Join it with another, split it off, or say whether a branch needs it",
        "",
        edit,
    );
    api.get(
        "/backports",
        "Each change, or each ticket, with its state on each release branch",
        "project by=ticket after limit",
        list_backports,
    );
}

async fn list(call: Call) -> PageResult<Listed<PullBrief>> {
    let seek = Seek::<PullId>::of(&call)?;
    Ok(seek.page(
        summaries::below(
            &mut *call.db().await?,
            call.params.get("project"),
            seek.after,
            seek.fetch(),
        )
        .await?,
        |pull| pull.id,
    ))
}

fn address(call: &Call) -> Address {
    Path((call.text("owner").into(), call.text("name").into(), call.text("number").into()))
}

async fn get(call: Call) -> PageResult<PullReport> {
    let (config, mut db) = (&call.app.config, call.db().await?);
    let (repo, number, id) = pull_requests::find(&mut db, &address(&call)).await?;
    let id = id.ok_or_else(|| error::missing("pull request", &format!("{repo}#{number}")))?;
    Ok(PullReport::load(&mut db, id, &config.targets, |repo, branch| {
        config.is_release_branch(repo, branch)
    })
    .await?)
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ChangeEdit {
    action: ChangeAction,
    /// For `join`: `owner/name#N`.
    other: Option<String>,
    /// For `needed` and `not-needed`.
    branch: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum ChangeAction {
    Join,
    Split,
    Unsplit,
    Needed,
    NotNeeded,
}

async fn edit(call: Call, body: ChangeEdit) -> PageResult<Done> {
    let mut form = as_form(&body, &[("action", "do")])?;
    pull_requests::apply(&call.app, &call.actor, &address(&call), &mut form).await?;
    Done::unless_refused(&form)
}

async fn list_backports(call: Call) -> PageResult<Listed<Backport>> {
    let rows = backports::grids(&call.app, &call.params, Window::ALL)
        .await?
        .into_iter()
        .flat_map(|grid| grid.rows);
    Seek::among(&call, rows.collect(), |row| (row.original.id, row.tickets.first().cloned()))
}

pub fn routes() -> aide::axum::ApiRouter<crate::app::App> {
    aide::axum::ApiRouter::new()
}
