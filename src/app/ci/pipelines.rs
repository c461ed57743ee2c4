//! How did a pipeline go? Which component is red on which target, and what was not tested?

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    changes::{self, Surroundings},
    grids,
};
use crate::{
    app::{
        App, Error, Result, Window,
        filters::LaneFilter,
        paging::{Seek, Sought},
        sorting::{Key, Sortable},
    },
    model::{CauseId, JobCounts, JobId, JobResult, PipelineId, Target, Time},
    store::{
        Db,
        ci::{
            self,
            job_details::{self, JobCause},
            job_rows::{self, JobFilter, JobRow},
            wholes::{self, Whole, WholeFilter},
        },
    },
    triage::grid::Grid,
};

const NEWEST: Window = Window { offset: 0, limit: 1 };

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PipelineView {
    #[serde(flatten)]
    pub whole: Whole,
    /// How it went, in one sentence.
    pub summary: String,
    #[serde(flatten)]
    pub grid: Grid,
    /// Of the cells' causes.
    pub titles: BTreeMap<CauseId, String>,
    /// Its neighbours of the same workflow, branch and event.
    pub earlier: Option<PipelineId>,
    pub later: Option<PipelineId>,
    #[serde(flatten)]
    pub surroundings: Surroundings,
}

pub async fn view(app: &App, id: PipelineId) -> Result<PipelineView> {
    named(app, None, &id.to_string()).await
}

/// By our id or its provider's. That of a dispatched run gives the pipeline that it is a part of.
pub async fn named(app: &App, project: Option<&str>, id: &str) -> Result<PipelineView> {
    let mut db = app.store.snapshot().await?;
    let whole = find(&mut db, id, project).await?;
    read(app, &mut db, whole).await
}

/// On a branch. `repository` is where it ran.
pub async fn newest(app: &App, project: &str, repository: Option<&str>) -> Result<PipelineView> {
    let mut db = app.store.snapshot().await?;
    let filter = WholeFilter {
        jobs: JobFilter { project: Some(project), ..JobFilter::default() },
        repository,
        is_of_branch: true,
        ..WholeFilter::default()
    };
    let ids = wholes::list(&mut db, filter, NEWEST).await?;
    let Some(whole) = wholes::get(&mut db, &ids).await?.pop() else {
        let place = repository.map(|name| format!(" in {name}")).unwrap_or_default();
        return Err(Error::NotFound(format!(
            "No pipeline of {project} has run on a branch{place}."
        )));
    };
    read(app, &mut db, whole).await
}

/// The newest that a schedule started.
pub async fn last_nightly(app: &App, project: Option<&str>) -> Result<Option<PipelineId>> {
    let mut db = app.store.snapshot().await?;
    let ids = wholes::latest_scheduled(&mut db, None).await?;
    let mut nightlies = wholes::get(&mut db, &ids).await?;
    nightlies.retain(|whole| project.is_none_or(|name| name == whole.project));
    Ok(nightlies.iter().max_by_key(|whole| whole.created_at).map(|whole| whole.id))
}

async fn find(db: &mut Db, id: &str, project: Option<&str>) -> Result<Whole> {
    let found = wholes::find(db, id, project).await?;
    wholes::get(db, found.as_slice()).await?.pop().ok_or_else(|| Error::missing("pipeline", id))
}

async fn read(app: &App, db: &mut Db, whole: Whole) -> Result<PipelineView> {
    let mut grid = grids::bare(db, &app.config.targets, &whole).await?;
    let causes = grids::explain(db, &mut grid).await?;
    let mut earlier = None;
    if whole.pull_number.is_none() {
        earlier = wholes::earlier(db, &whole, 1).await?.pop();
    }
    Ok(PipelineView {
        summary: grid.sentence(),
        titles: causes.into_iter().map(|cause| (cause.id, cause.title)).collect(),
        later: wholes::later(db, whole.id).await?,
        surroundings: changes::of_pipeline(db, &app.config.targets, whole.id, earlier).await?,
        earlier,
        whole,
        grid,
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct PipelineFilter {
    #[serde(flatten)]
    pub lanes: LaneFilter,
    /// Where it ran.
    pub repo: Option<String>,
    /// What started it, such as `schedule` or `push`.
    pub event: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct PipelineRow {
    #[serde(flatten)]
    pub whole: Whole,
    pub jobs: JobCounts,
}

/// A pipeline's place in the list of all.
pub type PipelineKey = (Time, PipelineId);

/// Newest first.
pub async fn list(app: &App, filter: &PipelineFilter, window: Window) -> Result<Vec<PipelineRow>> {
    list_after(app, filter, None, window).await
}

/// Newest first.
pub async fn seek(
    app: &App,
    filter: &PipelineFilter,
    seek: &Seek<PipelineKey>,
) -> Result<Sought<PipelineRow, PipelineKey>> {
    let rows = list_after(app, filter, seek.after_time(), seek.window()).await?;
    Ok(seek.page(rows, |row| (row.whole.created_at, row.whole.id)))
}

async fn list_after(
    app: &App,
    filter: &PipelineFilter,
    after: Option<PipelineKey>,
    window: Window,
) -> Result<Vec<PipelineRow>> {
    let targets = filter.lanes.targets(&app.config)?;
    let filter = WholeFilter {
        jobs: job_filter(&filter.lanes, targets.as_deref()),
        repository: filter.repo.as_deref(),
        event: filter.event.as_deref(),
        is_of_branch: false,
        after,
    };
    let mut db = app.store.snapshot().await?;
    let ids = wholes::list(&mut db, filter, window).await?;
    let tallies = ci::grids::tallies(&mut db, &ids).await?;
    let row = |whole: Whole| {
        let own = tallies.iter().filter(|tally| tally.whole == whole.id);
        PipelineRow { jobs: own.map(|tally| (tally.result, tally.jobs)).collect(), whole }
    };
    Ok(wholes::get(&mut db, &ids).await?.into_iter().map(row).collect())
}

pub(super) fn job_filter<'a>(
    filter: &'a LaneFilter,
    targets: Option<&'a [Target]>,
) -> JobFilter<'a> {
    JobFilter {
        project: filter.project.as_deref(),
        branch: filter.branch.as_deref(),
        targets,
        component: filter.component.as_deref(),
        os: filter.os,
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct JobsFilter {
    #[serde(flatten)]
    pub lanes: LaneFilter,
    pub result: Option<JobResult>,
}

#[derive(Serialize, JsonSchema)]
pub struct ListedJob {
    #[serde(flatten)]
    pub job: JobRow,
    pub causes: Vec<JobCause>,
}

impl ListedJob {
    pub fn tickets(&self) -> BTreeSet<&String> {
        self.causes.iter().flat_map(|cause| &cause.tickets).collect()
    }
}

pub struct PipelineJobs {
    pub whole: Whole,
    /// Of those that fit the filter, whatever result it asks for.
    pub counts: JobCounts,
    pub total: usize,
    pub jobs: Vec<ListedJob>,
}

/// The last attempt at each, the failed ones first.
pub async fn jobs(
    app: &App,
    id: PipelineId,
    filter: &JobsFilter,
    window: Window,
) -> Result<PipelineJobs> {
    let targets = filter.lanes.targets(&app.config)?;
    let mut db = app.store.snapshot().await?;
    let whole = find(&mut db, &id.to_string(), None).await?;
    let all = job_rows::of_whole(&mut db, whole.id, job_filter(&filter.lanes, targets.as_deref()))
        .await?;
    let fitting =
        all.iter().filter(|(_, result)| filter.result.is_none_or(|wanted| wanted == *result));
    let ids = Vec::from_iter(fitting.map(|(id, _)| *id));
    Ok(PipelineJobs {
        whole,
        counts: all.iter().map(|(_, result)| (*result, 1)).collect(),
        total: ids.len(),
        jobs: listed_jobs(&mut db, window.of(&ids)).await?,
    })
}

/// In the order given.
pub(in crate::app) async fn listed_jobs(db: &mut Db, ids: &[JobId]) -> Result<Vec<ListedJob>> {
    let mut causes = job_details::causes(db, ids).await?;
    let with_causes = |job: JobRow| ListedJob {
        causes: causes.extract_if(.., |cause| cause.job == job.id).collect(),
        job,
    };
    Ok(job_rows::get(db, ids).await?.into_iter().map(with_causes).collect())
}

impl Sortable for PipelineRow {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "time" => Key::time(self.whole.created_at),
            "workflow" => Key::text(&self.whole.workflow),
            "tested" => Key::text(self.whole.subject()),
            "event" => Key::text(&self.whole.event),
            "failed" => Key::number(self.jobs.failed),
            _ => return None,
        })
    }
}

impl Sortable for ListedJob {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "result" => Key::text(self.job.result.as_str()),
            "job" => Key::text(self.job.short_name()),
            "target" => Key::target(&self.job.target),
            "cause" => Key::maybe(self.causes.first(), |cause| Key::text(&cause.title)),
            "ticket" => Key::maybe(self.tickets().into_iter().next(), Key::text),
            _ => return None,
        })
    }
}
