//! Has each change reached every release branch?

use chrono::{TimeDelta, Utc};
use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::triage::pulls::backports::{Backport, Cell, ReleaseBranch};
use crate::{
    app::{
        App, Result, Window,
        paging::{Seek, Sought},
    },
    config::Config,
    model::{PullBrief, PullId},
    store::{
        Db,
        pulls::{backports, summaries},
        results::lanes,
    },
    triage::pulls::backports::{by_ticket, sort_branches, sort_by_urgency},
};

/// Branches and changes that have been idle for longer are left out.
const PERIOD: TimeDelta = TimeDelta::days(90);

#[derive(Deserialize, JsonSchema)]
pub struct BackportFilter {
    project: Option<String>,
    /// A row for each ticket, in place of one for each change.
    pub by: Option<RowKind>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RowKind {
    Ticket,
    #[serde(other)]
    #[schemars(skip)]
    Change,
}

/// A project's changes against its release branches.
pub struct Grid {
    pub project: String,
    pub branches: Vec<ReleaseBranch>,
    pub rows: Vec<Backport>,
    /// How many rows it has on all pages.
    pub total: usize,
}

pub struct Grids {
    /// One for each project that has release branches.
    pub grids: Vec<Grid>,
    /// All that can be filtered by.
    pub projects: Vec<String>,
}

/// The change, and the ticket that tells its rows apart.
pub type RowKey = (PullId, Option<String>);

/// The urgent rows come first, then those with a gap.
pub async fn grids(app: &App, filter: &BackportFilter, window: Window) -> Result<Grids> {
    let mut db = app.store.snapshot().await?;
    let projects = lanes::project_names(&mut db).await?;
    let is_wanted = |name: &&String| filter.project.as_ref().is_none_or(|wanted| wanted == *name);
    let mut grids = Vec::new();
    for project in projects.iter().filter(is_wanted) {
        let Some(mut grid) = of_project(&mut db, &app.config, project).await? else { continue };
        if filter.by == Some(RowKind::Ticket) {
            grid.rows = by_ticket(&grid.rows);
            grid.total = grid.rows.len();
        }
        grid.rows = window.of(&grid.rows).to_vec();
        grids.push(grid);
    }
    Ok(Grids { grids, projects })
}

/// The rows of all grids as one list.
pub async fn rows(
    app: &App,
    filter: &BackportFilter,
    seek: &Seek<RowKey>,
) -> Result<Sought<Backport, RowKey>> {
    let all = grids(app, filter, Window::ALL).await?;
    let rows = all.grids.into_iter().flat_map(|grid| grid.rows).collect();
    Ok(seek.among(rows, |row| (row.original.id, row.tickets.first().cloned())))
}

/// `None` if it has no release branches.
pub(in crate::app) async fn of_project(
    db: &mut Db,
    config: &Config,
    project: &str,
) -> sqlx::Result<Option<Grid>> {
    let branches = release_branches(db, config, project).await?;
    if branches.is_empty() {
        return Ok(None);
    }
    let ids = backports::candidates(db, project, Utc::now() - PERIOD, &branches).await?;
    let members = summaries::members(db, &ids).await?;
    let changes = backports::changes_of(db, members).await?;
    let mut rows: Vec<Backport> =
        changes.iter().filter_map(|change| change.on(&branches)).collect();
    sort_by_urgency(&mut rows);
    Ok(Some(Grid { project: project.to_owned(), branches, total: rows.len(), rows }))
}

/// The row of the change that has these members. `None` if it was given up everywhere.
pub(in crate::app) async fn of_change(
    db: &mut Db,
    config: &Config,
    project: &str,
    members: Vec<PullBrief>,
) -> sqlx::Result<Option<Backport>> {
    let branches = release_branches(db, config, project).await?;
    let changes = backports::changes_of(db, members).await?;
    Ok(changes.last().and_then(|change| change.on(&branches)))
}

async fn release_branches(
    db: &mut Db,
    config: &Config,
    project: &str,
) -> sqlx::Result<Vec<ReleaseBranch>> {
    let mut branches = backports::active_branches(db, project, Utc::now() - PERIOD).await?;
    branches.retain(|place| config.is_release_branch(&place.repo, &place.branch));
    sort_branches(&mut branches);
    Ok(branches)
}
