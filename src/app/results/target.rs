//! What fails on one target, by cause.

use serde::Deserialize;

pub use crate::store::{
    failures::open_counts::{CauseGroup, StateCounts},
    results::run_details::RunJob,
};
use crate::{
    app::{
        App, Error, LiveLane, Result, Window,
        ci::blocks::{self, Block},
        failures::rows::{self, FailureRow},
        scope::Origin,
        sorting::{Key, Sortable, Sorting},
    },
    config::Config,
    model::{CauseId, FailureState, Os, RunId, Target},
    store::{
        Db,
        failures::{
            open_counts,
            open_failures::{self, FailureFilter},
        },
        results::{lanes, run_details},
    },
};

/// Shared out among the causes of a page, each of which links to the rest of its own.
const PREVIEW_ROWS: i64 = 120;
const MAX_PREVIEW_ROWS_PER_CAUSE: i64 = 6;

#[derive(Deserialize)]
pub struct TargetFilter {
    pub project: Option<String>,
    pub branch: Option<String>,
    pub variant: Option<String>,
    pub component: Option<String>,
    pub os: Option<Os>,
    pub state: Option<FailureState>,
    pub cause: Option<CauseId>,
}

impl TargetFilter {
    pub fn fits_project(&self, lane: &LiveLane) -> bool {
        self.project.as_ref().is_none_or(|project| *project == lane.project)
    }

    pub fn fits_project_and_branch(&self, lane: &LiveLane) -> bool {
        self.fits_project(lane) && self.branch.as_ref().is_none_or(|branch| *branch == lane.branch)
    }

    fn fits(&self, lane: &LiveLane) -> bool {
        self.fits_project_and_branch(lane)
            && self.variant.as_ref().is_none_or(|variant| *variant == lane.variant)
            && self.component.as_ref().is_none_or(|component| lane.components.contains(component))
            && self.os.is_none_or(|os| os == lane.os)
    }

    fn of_failures<'a>(&'a self, targets: &'a [Target]) -> FailureFilter<'a> {
        FailureFilter {
            project: self.project.as_deref(),
            branch: self.branch.as_deref(),
            targets: Some(targets),
            variant: self.variant.as_deref(),
            state: self.state,
            causes: self.cause.as_ref().map(std::slice::from_ref),
            component: self.component.as_deref(),
            os: self.os,
            ..FailureFilter::default()
        }
    }
}

pub struct TargetFailures {
    pub target: Target,
    /// Those that have results, and this one.
    pub all_targets: Vec<Target>,
    /// The lanes of the target, and of its chips or its family.
    pub lanes: Vec<LiveLane>,
    /// Those of them that fit the filter.
    pub shown_lanes: Vec<LiveLane>,
    pub counts: StateCounts,
    pub causes: Vec<CauseFailures>,
    /// Of the latest runs of the lanes shown, less those that are listed as job failures.
    pub infrastructure_failures: Vec<RunJob>,
    pub blocks: Vec<Block>,
}

pub struct CauseFailures {
    pub cause: CauseGroup,
    pub rows: Vec<FailureRow>,
}

impl TargetFailures {
    pub fn newest_lane(&self) -> Option<&LiveLane> {
        self.shown_lanes.iter().max_by_key(|lane| (!lane.is_of_jobs, lane.latest_ran_at))
    }

    /// The shown lanes of tests, less those whose pool has since run on another chip.
    pub fn current_lanes(&self) -> impl Iterator<Item = &LiveLane> {
        of_tests(&self.shown_lanes).filter(|lane| !lane.is_overtaken)
    }

    /// Less those whose silence a failed build or sanity check explains.
    pub fn dark_lanes(&self, config: &Config) -> Vec<&LiveLane> {
        let is_blocked =
            |lane| self.blocks.iter().any(|block| block.covers_lane(lane, &config.targets));
        self.current_lanes().filter(|lane| lane.dark && !is_blocked(lane)).collect()
    }

    /// The family's chips, or the chip's family, where they have results.
    pub fn relatives(&self, config: &Config) -> Vec<Target> {
        let targets = of_tests(&self.shown_lanes).map(|lane| &lane.target);
        config.targets.in_order(targets.filter(|other| **other != self.target))
    }

    /// Whether all that is shown is of one branch on the target itself.
    pub fn is_of_one_place(&self) -> bool {
        let lanes = &self.shown_lanes;
        lanes.iter().all(|lane| lane.target == self.target && lane.is_on_branch_of(&lanes[0]))
    }
}

fn of_tests(lanes: &[LiveLane]) -> impl Iterator<Item = &LiveLane> {
    lanes.iter().filter(|lane| !lane.is_of_jobs)
}

/// The window is one of causes, or one of failures if the filter names a cause.
pub async fn failures(
    app: &App,
    name: &str,
    filter: &TargetFilter,
    origin: &Origin,
    sorting: &Sorting,
    window: Window,
) -> Result<TargetFailures> {
    let config = &app.config;
    let mut db = app.store.snapshot().await?;
    let mut lanes = lanes::live_with_jobs(&mut db, None).await?;
    let target = find_target(config, &lanes, name)?;
    let all_targets =
        config.targets.in_order(of_tests(&lanes).map(|lane| &lane.pool_target).chain([&target]));
    let with_relatives = config.targets.with_relatives(&target);

    let of_origin = origin.lanes(&mut db, config).await?;
    let failure_filter =
        FailureFilter { lanes: of_origin.as_deref(), ..filter.of_failures(&with_relatives) };
    let counts_by_lane = open_counts::by_lane(&mut db, failure_filter).await?;
    let causes = by_cause(&mut db, config, &lanes, failure_filter, sorting, window).await?;

    lanes.retain(|lane| with_relatives.contains(&lane.target));
    let is_shown = |lane: &&LiveLane| {
        filter.fits(lane) && of_origin.as_ref().is_none_or(|ids| ids.contains(&lane.id))
    };
    let shown_lanes = Vec::from_iter(lanes.iter().filter(is_shown).cloned());
    let infrastructure_failures = infrastructure_failures(&mut db, &shown_lanes).await?;
    let blocks = blocks::of_lanes(&mut db, &config.targets, &shown_lanes).await?;
    db.commit().await?;
    Ok(TargetFailures {
        blocks,
        target,
        all_targets,
        lanes,
        shown_lanes,
        counts: counts_by_lane.into_values().sum(),
        causes,
        infrastructure_failures,
    })
}

/// A target stays reachable after the settings that added it are gone.
fn find_target(config: &Config, lanes: &[LiveLane], name: &str) -> Result<Target> {
    match lanes.iter().find(|lane| lane.target.as_str() == name) {
        Some(lane) => Ok(lane.target.clone()),
        None => config.targets.parse(name).map_err(Error::NotFound),
    }
}

async fn by_cause(
    db: &mut Db,
    config: &Config,
    lanes: &[LiveLane],
    filter: FailureFilter<'_>,
    sorting: &Sorting,
    window: Window,
) -> Result<Vec<CauseFailures>> {
    let is_one_cause = filter.causes.is_some();
    let cause_window = if is_one_cause { Window::ALL } else { window };
    let causes =
        open_counts::by_cause(db, filter, sorting.rows_for(cause_window, i64::MAX)).await?;
    let causes = sorting.page_of(causes, cause_window)?;

    let ids: Vec<CauseId> = causes.iter().map(|cause| cause.id).collect();
    let filter = FailureFilter { causes: Some(&ids), ..filter };
    let per_cause = if is_one_cause { window } else { preview(&causes) };
    let failures = open_failures::list(db, filter, per_cause, &config.tickets).await?;
    let mut rows = rows::build(db, config, lanes, failures).await?;

    let with_rows = causes.into_iter().map(|cause| CauseFailures {
        rows: rows.extract_if(.., |row| row.failure.cause == cause.id).collect(),
        cause,
    });
    Ok(with_rows.collect())
}

/// As many rows per cause as keep the page within its budget.
fn preview(causes: &[CauseGroup]) -> Window {
    let rows_with = |limit: i64| causes.iter().map(|cause| cause.failures.min(limit)).sum::<i64>();
    let limit = (1..=MAX_PREVIEW_ROWS_PER_CAUSE).rfind(|&limit| rows_with(limit) <= PREVIEW_ROWS);
    Window { offset: 0, limit: limit.unwrap_or(1) }
}

async fn infrastructure_failures(db: &mut Db, lanes: &[LiveLane]) -> Result<Vec<RunJob>> {
    let troubled =
        of_tests(lanes).filter(|lane| lane.infrastructure_failures > 0 && !lane.is_overtaken);
    let runs: Vec<RunId> = troubled.map(|lane| lane.latest_run).collect();
    let mut jobs = run_details::jobs(db, &runs).await?;
    jobs.retain(|job| job.is_standing_infrastructure_failure() && job.kind.is_none());
    Ok(jobs)
}

impl Sortable for CauseGroup {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "title" => Key::text(&self.title),
            "since" => Key::time(self.since),
            "failures" => Key::number(self.failures),
            _ => return None,
        })
    }
}
