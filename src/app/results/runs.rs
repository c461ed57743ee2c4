//! Finds runs, and takes one back.

use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::store::results::runs::RunSummary;
use crate::{
    app::{
        App, Error, LiveLane, Result, Window,
        filters::LaneFilter,
        paging::{Seek, Sought},
        sorting::{Key, Sortable},
    },
    ingest::judging,
    model::{RunId, Time},
    store::{
        Db, events,
        recording::moves,
        results::{
            lanes,
            runs::{self, RunFilter},
        },
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct RunsFilter {
    #[serde(flatten)]
    pub lanes: LaneFilter,
    /// `imported` stands for the results that have none.
    pub repository: Option<String>,
}

/// A run's place in the list of all.
pub type RunKey = (Time, RunId);

/// Newest first.
pub async fn list(app: &App, filter: &RunsFilter, window: Window) -> Result<Vec<RunSummary>> {
    list_after(app, filter, None, window).await
}

/// Newest first.
pub async fn seek(
    app: &App,
    filter: &RunsFilter,
    seek: &Seek<RunKey>,
) -> Result<Sought<RunSummary, RunKey>> {
    let runs = list_after(app, filter, seek.after_time(), seek.window()).await?;
    Ok(seek.page(runs, |run| (run.ran_at, run.id)))
}

async fn list_after(
    app: &App,
    RunsFilter { lanes: filter, repository }: &RunsFilter,
    after: Option<RunKey>,
    window: Window,
) -> Result<Vec<RunSummary>> {
    let targets = filter.targets(&app.config)?;
    let filter = RunFilter {
        project: filter.project.as_deref(),
        repository: repository.as_deref(),
        branch: filter.branch.as_deref(),
        targets: targets.as_deref(),
        component: filter.component.as_deref(),
        os: filter.os,
        after,
        ..RunFilter::default()
    };
    let mut db = app.store.db().await?;
    Ok(runs::list(&mut db, &filter, window).await?)
}

/// The lanes that runs can be chosen by.
pub async fn lanes(app: &App) -> Result<Vec<LiveLane>> {
    let mut db = app.store.db().await?;
    Ok(lanes::live(&mut db, None).await?)
}

pub(super) async fn find(db: &mut Db, id: RunId) -> Result<RunSummary> {
    runs::get(db, id).await?.ok_or_else(|| Error::missing("run", id))
}

/// Leaves things as if the run had never been stored, and returns what it was.
pub async fn delete(app: &App, actor: &str, id: RunId) -> Result<RunSummary> {
    let mut transaction = app.store.begin().await?;
    let run = find(&mut transaction, id).await?;
    moves::delete_run(&mut transaction, &run).await?;
    let subject = format!("run {id}");
    events::record_one(&mut transaction, actor, &subject, "deleted", &run.place()).await?;
    transaction.commit().await?;
    judging::catch_up(&app.store, &app.config).await?;
    Ok(run)
}

impl Sortable for RunSummary {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "time" => Key::time(self.ran_at),
            "project" => Key::text(&self.project),
            "branch" => Key::text(self.line_of_history()),
            "target" => Key::target(&self.target),
            "variant" => Key::text(&self.variant),
            "failed" => Key::number(self.counts.failed),
            "flaky" => Key::number(self.counts.flaky),
            "passed" => Key::number(self.counts.passed),
            "skipped" => Key::number(self.counts.skipped),
            _ => return None,
        })
    }
}
