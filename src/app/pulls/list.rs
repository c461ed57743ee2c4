//! The stored pull requests.

use serde::Deserialize;

use crate::{
    app::{
        App, Result, Window,
        filters::ProjectFilter,
        paging::{Seek, Sought},
    },
    model::{PullBrief, PullId},
    store::{pulls::summaries, results::lanes},
};

#[derive(Deserialize)]
pub struct PullFilter {
    project: Option<String>,
    /// With any value, only those that have test results are listed.
    with: Option<String>,
}

pub struct RecentPulls {
    pub pulls: Vec<PullBrief>,
    /// All that can be filtered by.
    pub projects: Vec<String>,
}

/// The last to be changed first.
pub async fn recent(app: &App, filter: &PullFilter, window: Window) -> Result<RecentPulls> {
    let mut db = app.store.snapshot().await?;
    let project = filter.project.as_deref();
    let pulls = summaries::recent(&mut db, project, filter.with.is_some(), window).await?;
    let projects = lanes::project_names(&mut db).await?;
    Ok(RecentPulls { pulls, projects })
}

/// The last to be stored first, an order that a sync does not change.
pub async fn stored(
    app: &App,
    filter: &ProjectFilter,
    seek: &Seek<PullId>,
) -> Result<Sought<PullBrief, PullId>> {
    let mut db = app.store.snapshot().await?;
    let project = filter.project.as_deref();
    let pulls = summaries::below(&mut db, project, seek.after, seek.rows_to_fetch()).await?;
    Ok(seek.page(pulls, |pull| pull.id))
}
