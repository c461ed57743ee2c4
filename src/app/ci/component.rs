//! How is one component doing, on every target, pipeline by pipeline?

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{grids, pipelines::job_filter};
use crate::{
    app::{
        App, Error, Result, Window,
        failures::ranking::{self, Counted, InboxCause},
        filters::LaneFilter,
        results::slow::{self, Period, Slow},
        scope::{Origin, Scope},
    },
    model::{JobId, PipelineId, Target, Took},
    store::{
        Db,
        ci::{
            self,
            job_rows::JobFilter,
            job_times,
            wholes::{self, Whole, WholeFilter},
        },
        results::lanes,
    },
    triage::grid::Cell,
};

#[derive(Serialize, JsonSchema)]
pub struct ComponentView {
    pub name: String,
    /// Those with open failures in it, the worst first.
    pub causes: Vec<InboxCause>,
    /// Those of branches, newest first.
    pub pipelines: Vec<ComponentInPipeline>,
    /// How long each job in those took.
    pub seconds: BTreeMap<JobId, Took>,
    /// What of it has become slower, or is close to its time limit.
    pub slow: Vec<Slow>,
}

impl ComponentView {
    /// That of its longest job.
    pub fn took(&self, cell: &Cell) -> Option<Took> {
        cell.jobs.iter().filter_map(|job| self.seconds.get(job)).max().copied()
    }
}

#[derive(Serialize, JsonSchema)]
pub struct ComponentInPipeline {
    #[serde(flatten)]
    pub whole: Whole,
    pub cells: Vec<Cell>,
}

/// The window is one of pipelines.
pub async fn view(
    app: &App,
    name: &str,
    filter: &LaneFilter,
    window: Window,
) -> Result<ComponentView> {
    let filter = LaneFilter { component: Some(name.to_owned()), ..filter.clone() };
    let targets = filter.targets(&app.config)?;
    let mut db = app.store.snapshot().await?;
    // A mistyped name must not read as "nothing fails".
    if !is_known(&mut db, name).await? {
        return Err(Error::NotFound(format!("No job has built or tested a component “{name}”.")));
    }
    let jobs = job_filter(&filter, targets.as_deref());
    let of_branches = WholeFilter { jobs, is_of_branch: true, ..WholeFilter::default() };
    let ids = wholes::list(&mut db, of_branches, window).await?;
    let mut pipelines = read_pipelines(app, &mut db, name, &ids).await?;

    let fits_target = |target: &Target| targets.as_ref().is_none_or(|all| all.contains(target));
    for pipeline in &mut pipelines {
        pipeline.cells.retain(|cell| {
            fits_target(&cell.place.target) && filter.os.is_none_or(|os| os == cell.place.os)
        });
    }
    let failures = filter.of_failures(targets.as_deref());
    let causes = ranking::causes(&mut db, &app.config, failures, Counted::All).await?;
    let cells = pipelines.iter().flat_map(|pipeline| &pipeline.cells);
    let job_ids = Vec::from_iter(cells.flat_map(|cell| cell.jobs.iter().copied()));
    let seconds = job_times::durations(&mut db, &job_ids).await?.into_iter().collect();

    let scope = Scope { lanes: filter, origin: Origin::default() };
    let scope = scope.resolve(&mut db, &app.config).await?;
    let mut lanes = lanes::live_with_jobs(&mut db, None).await?;
    lanes.retain(|lane| scope.holds(lane));
    let slow = slow::in_lanes(&mut db, &lanes, Period::Now).await?.items;
    Ok(ComponentView { name: name.to_owned(), causes, pipelines, seconds, slow })
}

pub(in crate::app) async fn is_known(db: &mut Db, name: &str) -> Result<bool> {
    let jobs = JobFilter { component: Some(name), ..JobFilter::default() };
    let any = Window { offset: 0, limit: 1 };
    let with_it = wholes::list(db, WholeFilter { jobs, ..WholeFilter::default() }, any).await?;
    Ok(!with_it.is_empty())
}

async fn read_pipelines(
    app: &App,
    db: &mut Db,
    name: &str,
    ids: &[PipelineId],
) -> Result<Vec<ComponentInPipeline>> {
    let all = wholes::get(db, ids).await?;
    let jobs = ci::grids::jobs(db, ids, Some(name)).await?;
    let describe = |(index, whole): (usize, &Whole)| {
        let earlier = all[index + 1..].iter().filter(|other| other.is_of_series_of(whole));
        let earlier = Vec::from_iter(earlier.map(|other| other.id));
        let grid = grids::from_jobs(whole, &earlier, &jobs, &app.config.targets);
        let cells = grid.all_cells().filter(|cell| cell.place.component == name);
        ComponentInPipeline { whole: whole.clone(), cells: cells.cloned().collect() }
    };
    Ok(all.iter().enumerate().map(describe).collect())
}
