//! `/pipelines/{id}`: which component is red on which target? And the list of the pipeline's jobs.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::State;
use serde::Deserialize;

use super::grid::Checks;
use crate::{
    app::{
        App,
        ci::{
            CellState,
            pipelines::{self, JobsFilter, PipelineJobs, PipelineView},
            sign_off, table,
        },
        filters,
        sorting::Sorting,
    },
    model::{JobCounts, JobResult, PipelineId, Target},
    web::{
        error::PageResult,
        extract::{Id, PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const JOBS_PER_PAGE: i64 = 100;

#[derive(Deserialize)]
pub struct Focus {
    /// Its columns stand out. Each cell of the overview leads to its own.
    target: Option<Target>,
}

#[derive(Template)]
#[template(path = "ci/pipeline.html")]
struct PipelinePage<'a> {
    frame: Frame<'a>,
    view: PipelineView,
    tiles: Vec<Tile>,
    markdown: String,
    focus: Option<Target>,
}

impl PipelinePage<'_> {
    fn marked_targets(&self) -> BTreeSet<&Target> {
        let Some(focus) = &self.focus else { return BTreeSet::new() };
        let targets = self.view.grid.cells.iter().map(|cell| &cell.place.target);
        targets.filter(|target| self.frame.config.targets.overlap(target, focus)).collect()
    }
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<PipelineId>,
    Query(focus): Query<Focus>,
) -> PageResult {
    let view = pipelines::view(&app, id).await?;
    let jobs = Link::at(format!("/pipelines/{}/jobs", view.whole.id));
    frame::render(&PipelinePage {
        frame: Frame::new(&app, "/pipelines"),
        tiles: tiles(&jobs, view.grid.jobs, None),
        markdown: sign_off::markdown(&view, &app.config),
        focus: focus.target,
        view,
    })
}

#[derive(Template)]
#[template(path = "ci/pipeline_jobs.html")]
struct JobsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    found: PipelineJobs,
    tiles: Vec<Tile>,
    choices: Vec<Choice>,
    pager: Pager,
}

pub async fn jobs(
    State(app): State<App>,
    Id(id): Id<PipelineId>,
    Query(filter): Query<JobsFilter>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(JOBS_PER_PAGE);
    let mut found = pipelines::jobs(&app, id, &filter, sorting.rows_for(window, i64::MAX)).await?;
    found.jobs = sorting.page_of(found.jobs, window)?;
    let frame = Frame::new(&app, "/pipelines").sorting(&link);
    let mut lanes = filters::choices(&app).await?;
    lanes.retain(|lane| lane.project == found.whole.project);
    frame::render(&JobsPage {
        tiles: tiles(&link, found.counts, filter.result),
        choices: link.place_choices(&frame, &lanes.iter().collect::<Vec<_>>()),
        pager: link.pager(window, found.jobs.len(), Some(found.total as i64))?,
        link: &link,
        frame,
        found,
    })
}

/// One for each way in which any job ended.
fn tiles(jobs: &Link, counts: JobCounts, chosen: Option<JobResult>) -> Vec<Tile> {
    let tile = |result: JobResult| Tile {
        mark: result.mark(),
        label: match result {
            JobResult::Failed if counts.failed == 1 => "failed job",
            JobResult::Failed => "failed jobs",
            other => other.as_str(),
        },
        meaning: "",
        count: counts.with(result),
        url: jobs.with("result", result).to_string(),
        is_current: chosen == Some(result),
    };
    JobResult::ALL.into_iter().map(tile).filter(|tile| tile.count > 0).collect()
}
