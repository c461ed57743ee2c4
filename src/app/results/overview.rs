//! Where does it hurt? The open failures of each lane, and of each branch on each target.

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

pub use crate::store::failures::open_counts::StateCounts;
use crate::{
    app::{
        App, LiveLane, Result,
        filters::ProjectFilter,
        paging::{Seek, Sought},
    },
    model::{LaneId, Target, Time},
    store::{
        Db,
        failures::{inbox, open_counts, open_failures::FailureFilter},
        results::{lanes, overview},
    },
};

#[derive(Serialize, JsonSchema)]
pub struct LaneState {
    #[serde(flatten)]
    pub lane: LiveLane,
    #[serde(flatten)]
    pub open: StateCounts,
    pub untriaged: i64,
}

pub async fn lanes(
    app: &App,
    filter: &ProjectFilter,
    seek: &Seek<LaneId>,
) -> Result<Sought<LaneState, LaneId>> {
    let mut db = app.store.snapshot().await?;
    let states = lane_states(&mut db, filter.project.as_deref()).await?;
    Ok(seek.among(states, |state| state.lane.id))
}

async fn lane_states(db: &mut Db, project: Option<&str>) -> Result<Vec<LaneState>> {
    let lanes = lanes::live(db, project).await?;
    let open = open_counts::by_lane(db, FailureFilter::default()).await?;
    let untriaged = inbox::counts_by_lane(db).await?;
    let states = lanes.into_iter().map(|lane| LaneState {
        open: open.get(&lane.id).copied().unwrap_or_default(),
        untriaged: untriaged.get(&lane.id).copied().unwrap_or_default(),
        lane,
    });
    Ok(states.collect())
}

/// Branches against targets.
pub struct Overview {
    pub targets: Vec<Target>,
    pub projects: Vec<Project>,
    pub totals: StateCounts,
}

pub struct Project {
    pub name: String,
    pub branches: Vec<Branch>,
}

pub struct Branch {
    pub name: String,
    pub repository: Option<String>,
    /// One for each of the overview's targets; `None` where the branch is not tested.
    pub cells: Vec<Option<Cell>>,
}

/// When each run was, and how many tests failed in it.
pub type Trend = Vec<(Time, i32)>;

/// All variants of one branch on one target.
pub struct Cell {
    pub counts: StateCounts,
    pub untriaged: i64,
    /// One for each variant that has a complete run.
    pub trends: Vec<Trend>,
    /// The variant that ran last.
    pub newest: LiveLane,
    /// The first variant that is so, as in the three fields below.
    pub incomplete: Option<LiveLane>,
    pub with_infrastructure_failure: Option<LiveLane>,
    pub dark: Option<LiveLane>,
    pub muted: Option<LiveLane>,
}

/// The trends reach back `trend_days` from each lane's latest run.
pub async fn matrix(app: &App, trend_days: i32) -> Result<Overview> {
    let mut db = app.store.snapshot().await?;
    let states = lane_states(&mut db, None).await?;
    let trends = overview::failed_counts(&mut db, trend_days).await?;
    db.commit().await?;

    let targets = app.config.targets.in_order(states.iter().map(|state| &state.lane.target));
    let branch_of = |states: &[LaneState]| Branch {
        name: states[0].lane.branch.clone(),
        repository: states[0].lane.repository.clone(),
        cells: targets.iter().map(|target| cell(states, target, &trends)).collect(),
    };
    let project_of = |states: &[LaneState]| Project {
        name: states[0].lane.project.clone(),
        branches: states.chunk_by(|a, b| a.lane.is_on_branch_of(&b.lane)).map(branch_of).collect(),
    };
    Ok(Overview {
        projects: states
            .chunk_by(|a, b| a.lane.project == b.lane.project)
            .map(project_of)
            .collect(),
        totals: states.iter().map(|state| state.open).sum(),
        targets,
    })
}

fn cell(branch: &[LaneState], target: &Target, trends: &HashMap<LaneId, Trend>) -> Option<Cell> {
    let variants = || branch.iter().filter(|state| state.lane.target == *target);
    let lanes = || variants().map(|state| &state.lane);
    let first = |is_so: fn(&LiveLane) -> bool| lanes().find(|lane| is_so(lane)).cloned();
    Some(Cell {
        newest: lanes().max_by_key(|lane| lane.latest_ran_at)?.clone(),
        counts: variants().map(|state| state.open).sum(),
        untriaged: variants().map(|state| state.untriaged).sum(),
        trends: lanes().filter_map(|lane| trends.get(&lane.id)).cloned().collect(),
        incomplete: first(|lane| !lane.complete),
        with_infrastructure_failure: first(|lane| lane.infrastructure_failures > 0),
        dark: first(|lane| lane.dark),
        muted: first(|lane| lane.muted),
    })
}
