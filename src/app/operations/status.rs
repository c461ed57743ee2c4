//! Whether the data is fresh, and what could not be read.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::store::operations::{
    incidents::Incident,
    status::{Problem, SourceStatus, UnplacedJob, WorkerStatus},
};
use crate::{
    app::{App, Result, Window},
    model::{Target, Time},
    store::{
        operations::{
            incidents::{self},
            status::{self},
        },
        results::lanes,
    },
};

#[derive(Serialize, JsonSchema)]
pub struct Health {
    pub sources: Vec<SourceStatus>,
    pub worker: WorkerStatus,
    pub unplaced: Vec<UnplacedJob>,
    pub problems: Vec<Problem>,
    pub incidents: Vec<Incident>,
}

/// The window applies to the unplaced jobs and to the problems.
pub async fn health(app: &App, window: Window) -> Result<Health> {
    let mut db = app.store.snapshot().await?;
    Ok(Health {
        sources: status::sources(&mut db).await?,
        worker: status::worker(&mut db).await?,
        unplaced: status::unplaced_jobs(&mut db, window).await?,
        problems: status::problems(&mut db, Time::default(), window).await?,
        incidents: incidents::recent(&mut db).await?,
    })
}

/// Fails if the database does not answer.
pub async fn check_database(app: &App) -> Result<()> {
    let mut db = app.store.db().await?;
    status::now(&mut db).await?;
    Ok(())
}

/// What a monitoring system watches.
pub struct Freshness {
    pub worker: WorkerStatus,
    pub sources: Vec<SourceStatus>,
    /// By project and target.
    pub newest_runs: BTreeMap<(String, Target), Time>,
}

pub async fn freshness(app: &App) -> Result<Freshness> {
    let mut db = app.store.snapshot().await?;
    let mut newest_runs = BTreeMap::new();
    for lane in lanes::live(&mut db, None).await? {
        let newest: &mut Time = newest_runs.entry((lane.project, lane.target)).or_default();
        *newest = lane.latest_ran_at.max(*newest);
    }
    Ok(Freshness {
        worker: status::worker(&mut db).await?,
        sources: status::sources(&mut db).await?,
        newest_runs,
    })
}
