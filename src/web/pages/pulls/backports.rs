//! `/backports`: has each change reached every release branch?

use askama::Template;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::App,
    store::{
        Window,
        pulls::backports::{self, Backport, ReleaseBranch},
        results::lanes,
    },
    web::{
        AppState,
        error::PageResult,
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 50;

#[derive(Serialize, JsonSchema)]
pub struct Grid {
    pub project: String,
    branches: Vec<ReleaseBranch>,
    pub rows: Vec<Backport>,
    #[serde(skip)]
    total: usize,
}

/// One for each project that has release branches.
pub async fn grids(app: &App, params: &Link, window: Window) -> PageResult<Vec<Grid>> {
    let mut db = app.store.snapshot().await?;
    let mut grids = Vec::new();
    for project in lanes::project_names(&mut db)
        .await?
        .into_iter()
        .filter(|name| params.get("project").is_none_or(|wanted| wanted == name))
    {
        let branches = backports::branches(&mut db, &project, |repo, branch| {
            app.config.is_release_branch(repo, branch)
        })
        .await?;
        if !branches.is_empty() {
            let changes = backports::list(&mut db, &project, &branches).await?;
            let rows = if params.get("by") == Some("ticket") {
                backports::by_ticket(changes)
            } else {
                changes
            };
            grids.push(Grid {
                total: rows.len(),
                rows: window.of(&rows).to_vec(),
                project,
                branches,
            });
        }
    }
    Ok(grids)
}

#[derive(Template)]
#[template(path = "pulls/backports.html")]
struct BackportsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    choices: Vec<Choice>,
    grids: Vec<Grid>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let window = params.window(ROWS_PER_PAGE)?;
    let grids = grids(&app, &params, window).await?;
    let projects = lanes::project_names(&mut app.store.db().await?).await?;
    let (shown, total) =
        grids.iter().map(|grid| (grid.rows.len(), grid.total)).max().unwrap_or_default();
    frame::render(&BackportsPage {
        frame: Frame::new(&app, "/backports"),
        params: &params,
        choices: vec![params.choice("project", "Project", projects.iter().map(String::as_str))],
        pager: params.pager(window, shown, Some(total as i64)),
        grids,
    })
}
