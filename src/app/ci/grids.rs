//! Reads what a pipeline's grid is made of.

use std::collections::BTreeSet;

use crate::{
    app::Result,
    model::{JobId, PipelineId},
    recognize::Targets,
    store::{
        Db,
        caches::{Question, memory},
        ci::{
            grids,
            job_details::{self, JobCause},
            wholes::{self, Whole},
        },
    },
    triage::grid::{Cell, Facts, Grid, GridJob, Occasion},
};

/// A build that has failed for longer than this leaves its target untested, but without cells.
const PIPELINES_READ: i64 = 10;

#[derive(Hash)]
struct GridOf(PipelineId);

impl Question for GridOf {
    type Answer = Grid;
}

/// Its cells have no causes or tickets.
pub async fn bare(db: &mut Db, targets: &Targets, whole: &Whole) -> Result<Grid> {
    let slot = memory::until_write(db, &GridOf(whole.id)).await?;
    slot.get_or_try_init(|| read(db, targets, whole)).await.cloned()
}

async fn read(db: &mut Db, targets: &Targets, whole: &Whole) -> Result<Grid> {
    let earlier = wholes::earlier(db, whole, PIPELINES_READ).await?;
    let jobs = grids::jobs(db, &[&[whole.id][..], &earlier].concat(), None).await?;
    Ok(from_jobs(whole, &earlier, &jobs, targets))
}

/// `jobs` are those of the whole and of the `earlier` ones.
pub fn from_jobs(
    whole: &Whole,
    earlier: &[PipelineId],
    jobs: &[GridJob],
    targets: &Targets,
) -> Grid {
    let jobs_of = |id: &PipelineId| Vec::from_iter(jobs.iter().filter(|job| job.pipeline == *id));
    let occasion = match (whole.pull_number, whole.event.as_str()) {
        (Some(_), _) => Occasion::Pull,
        (None, "schedule") => Occasion::Schedule,
        (None, _) => Occasion::Push,
    };
    let facts = Facts {
        jobs: &jobs_of(&whole.id),
        earlier: &Vec::from_iter(earlier.iter().map(jobs_of)),
        occasion,
        is_running: whole.is_running,
    };
    Grid::of(&facts, targets)
}

/// Gives each cell the causes and tickets of its failed jobs, or of the job that blocks it.
pub async fn explain(db: &mut Db, grid: &mut Grid) -> Result<Vec<JobCause>> {
    let failed: Vec<JobId> = grid.all_cells().flat_map(|cell| cell.failed_jobs.clone()).collect();
    let causes = job_details::causes(db, &failed).await?;
    for cell in grid.checks.iter_mut().chain(&mut grid.cells) {
        explain_cell(cell, &causes);
    }
    Ok(causes)
}

fn explain_cell(cell: &mut Cell, causes: &[JobCause]) {
    let jobs = Vec::from_iter(cell.failed_jobs.iter().copied().chain(cell.blocked_by));
    if jobs.is_empty() {
        return;
    }
    let own = Vec::from_iter(causes.iter().filter(|cause| jobs.contains(&cause.job)));
    let tickets = BTreeSet::from_iter(own.iter().flat_map(|cause| cause.tickets.clone()));
    cell.causes = Vec::from_iter(BTreeSet::from_iter(own.iter().map(|cause| cause.id)));
    cell.needs_ticket = tickets.is_empty() || own.iter().any(|cause| cause.needs_ticket);
    cell.tickets = Vec::from_iter(tickets);
}
