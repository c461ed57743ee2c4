//! Where does it hurt? The worst incidents, last night, and each branch on each target.

use foldhash::{HashMap, HashSet};

pub use super::lane_states::StateCounts;
use super::lane_states::{self, LaneState};
use crate::{
    app::{
        App, LiveLane, Result,
        ci::{Whole, grids},
        failures::ranking::{self, InboxCause},
        operations::status::{self, Stale},
        pools::Pools,
    },
    model::{JobCounts, JobResult, LaneId, PipelineId, Target, Time},
    recognize::Targets,
    store::{
        Db,
        ci::{
            self,
            grids::{LaneWhole, Tally},
            wholes,
        },
        results::{lanes, overview},
    },
};

const INCIDENTS_SHOWN: usize = 6;
const NIGHTLIES_SHOWN: usize = 3;
const PIPELINES_PER_CELL: usize = 2;

pub struct Overview {
    pub stale: Option<Stale>,
    pub incidents: Vec<InboxCause>,
    /// How many causes are open, the incidents among them.
    pub open_causes: usize,
    pub nightlies: Vec<Nightly>,
    /// The columns. A pool whose chips take turns is one.
    pub targets: Vec<Target>,
    pub projects: Vec<Project>,
    pub totals: StateCounts,
}

/// The latest pipeline of a scheduled workflow.
pub struct Nightly {
    pub whole: Whole,
    pub summary: String,
    pub is_green: bool,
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
    pub target: Target,
    pub counts: StateCounts,
    /// How many causes the inbox lists for it.
    pub untriaged: usize,
    /// The newest of each workflow.
    pub pipelines: Vec<CellPipeline>,
    /// One for each variant that has a complete run.
    pub trends: Vec<Trend>,
    /// The variant whose tests ran last, or failing that its jobs.
    pub newest: LiveLane,
    pub incomplete: Vec<LiveLane>,
    /// The first variant that is so, as in the two fields below.
    pub with_infrastructure_failure: Option<LiveLane>,
    pub dark: Option<LiveLane>,
    pub muted: Option<LiveLane>,
}

/// The jobs that a pipeline ran for a cell.
pub struct CellPipeline {
    pub id: PipelineId,
    pub workflow: String,
    pub event: String,
    pub created_at: Time,
    pub jobs: JobCounts,
    /// A build or a sanity check failed.
    pub is_blocked: bool,
}

impl Cell {
    /// It then says why its runs are overdue.
    pub fn is_blocked(&self) -> bool {
        self.pipelines.iter().any(|pipeline| pipeline.is_blocked)
    }
}

impl CellPipeline {
    /// What started it, in a word.
    pub fn occasion(&self) -> &str {
        match self.event.as_str() {
            "schedule" => "scheduled",
            "workflow_dispatch" => "dispatched",
            other => other,
        }
    }
}

/// The trends reach back `trend_days` from each lane's latest run.
pub async fn view(app: &App, trend_days: i32) -> Result<Overview> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    let states = lane_states::of(&mut db, lanes.clone()).await?;
    let with_failures = states.iter().filter(|state| state.open.total() > 0);
    let with_failures = HashSet::from_iter(with_failures.map(|state| state.lane.id));
    let pools = Pools::new(&lanes, |lane| with_failures.contains(&lane), &app.config.targets);
    let wholes = ci::grids::latest_of_lanes(&mut db).await?;
    let matrix = Matrix {
        pools: &pools,
        trends: overview::failed_counts(&mut db, trend_days).await?,
        whole_of: wholes.iter().map(|whole| (whole.lane, whole)).collect(),
    };
    let by_project = states.chunk_by(|a, b| a.lane.project == b.lane.project);
    let mut projects = Vec::from_iter(by_project.map(|states| matrix.project(states)));
    count_jobs(&mut db, &app.config.targets, &mut projects).await?;

    let worst = ranking::worst(&mut db, &app.config, INCIDENTS_SHOWN).await?;
    Ok(Overview {
        stale: status::stale(&mut db, &app.config).await?,
        incidents: worst.causes,
        open_causes: worst.of_causes,
        nightlies: nightlies(&mut db, &app.config.targets).await?,
        totals: states.iter().map(|state| state.open).sum(),
        projects,
        targets: pools.columns,
    })
}

async fn nightlies(db: &mut Db, targets: &Targets) -> Result<Vec<Nightly>> {
    let ids = wholes::latest_scheduled(db, None).await?;
    let mut nightlies = Vec::new();
    for whole in wholes::get(db, &ids).await?.into_iter().take(NIGHTLIES_SHOWN) {
        let grid = grids::bare(db, targets, &whole).await?;
        nightlies.push(Nightly { summary: grid.sentence(), is_green: grid.is_green(), whole });
    }
    Ok(nightlies)
}

struct Matrix<'a> {
    pools: &'a Pools,
    trends: HashMap<LaneId, Trend>,
    whole_of: HashMap<LaneId, &'a LaneWhole>,
}

impl Matrix<'_> {
    fn project(&self, states: &[LaneState]) -> Project {
        let branches = states.chunk_by(|a, b| a.lane.is_on_branch_of(&b.lane));
        let branches = branches.map(|states| self.branch(states));
        Project {
            name: states[0].lane.project.clone(),
            branches: branches.filter(|branch| branch.cells.iter().any(Option::is_some)).collect(),
        }
    }

    fn branch(&self, states: &[LaneState]) -> Branch {
        let mut by_column: HashMap<&Target, Vec<&LaneState>> = HashMap::default();
        for state in states {
            if let Some(column) = self.pools.of(state.lane.id) {
                by_column.entry(column).or_default().push(state);
            }
        }
        let cell = |column| self.cell(column, by_column.get(column)?);
        Branch {
            name: states[0].lane.branch.clone(),
            repository: states[0].lane.repository.clone(),
            cells: self.pools.columns.iter().map(cell).collect(),
        }
    }

    fn cell(&self, target: &Target, states: &[&LaneState]) -> Option<Cell> {
        let lanes = || states.iter().map(|state| &state.lane);
        let current = || lanes().filter(|lane| !lane.is_of_jobs && !lane.is_overtaken);
        let first = |is_so: fn(&LiveLane) -> bool| current().find(|lane| is_so(lane)).cloned();
        Some(Cell {
            target: target.clone(),
            newest: lanes().max_by_key(|lane| (!lane.is_of_jobs, lane.latest_ran_at))?.clone(),
            counts: states.iter().map(|state| state.open).sum(),
            untriaged: HashSet::from_iter(states.iter().flat_map(|state| &state.waiting)).len(),
            pipelines: self.pipelines(states),
            trends: lanes().filter_map(|lane| self.trends.get(&lane.id)).cloned().collect(),
            incomplete: current().filter(|lane| !lane.complete).cloned().collect(),
            with_infrastructure_failure: first(|lane| lane.infrastructure_failures > 0),
            dark: first(|lane| lane.dark),
            muted: first(|lane| lane.muted),
        })
    }

    /// Their jobs are yet to be counted.
    fn pipelines(&self, states: &[&LaneState]) -> Vec<CellPipeline> {
        let mut wholes =
            Vec::from_iter(states.iter().filter_map(|state| self.whole_of.get(&state.lane.id)));
        wholes.sort_by_key(|whole| std::cmp::Reverse((whole.created_at, whole.whole)));
        let mut newest: Vec<CellPipeline> = Vec::new();
        for whole in wholes {
            if newest.len() < PIPELINES_PER_CELL
                && newest.iter().all(|own| own.workflow != whole.workflow)
            {
                newest.push(CellPipeline {
                    id: whole.whole,
                    workflow: whole.workflow.clone(),
                    event: whole.event.clone(),
                    created_at: whole.created_at,
                    jobs: JobCounts::default(),
                    is_blocked: false,
                });
            }
        }
        newest
    }
}

async fn count_jobs(db: &mut Db, targets: &Targets, projects: &mut [Project]) -> Result<()> {
    let branches = projects.iter_mut().flat_map(|project| &mut project.branches);
    let mut cells = Vec::from_iter(branches.flat_map(|branch| branch.cells.iter_mut().flatten()));
    let ids = cells.iter().flat_map(|cell| &cell.pipelines).map(|pipeline| pipeline.id);
    let tallies = ci::grids::tallies(db, &Vec::from_iter(ids)).await?;
    for cell in &mut cells {
        let is_of_cell = |tally: &&Tally| {
            (&tally.project, &tally.branch) == (&cell.newest.project, &cell.newest.branch)
                && targets.overlap(&tally.target, &cell.target)
        };
        for pipeline in &mut cell.pipelines {
            let mut own =
                tallies.iter().filter(|tally| tally.whole == pipeline.id).filter(is_of_cell);
            pipeline.jobs = own.clone().map(|tally| (tally.result, tally.jobs)).collect();
            pipeline.is_blocked =
                own.any(|tally| tally.is_gate && tally.result == JobResult::Failed);
        }
    }
    Ok(())
}
