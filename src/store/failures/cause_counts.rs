//! The open failures of each cause, counted by lane. That is enough to rank causes, and much quicker
//! to read than all that a list shows of them.

use std::sync::Arc;

use foldhash::HashMap;

use super::open_failures::FailureFilter;
use crate::{
    model::{CauseId, FailureState, LaneId, Os, Purpose, Time},
    store::{
        Db, Result,
        caches::{Question, memory},
        target_names,
    },
};

/// Which of a cause's open failures count.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counted {
    WithoutTicket,
    All,
}

pub struct CauseCounts {
    /// By cause and lane.
    rows: Vec<Row>,
    lanes: HashMap<LaneId, CountedLane>,
}

struct Row {
    cause: CauseId,
    lane: LaneId,
    state: FailureState,
    failures: i32,
    untriaged: i32,
    since: Time,
}

impl Row {
    fn count(&self, counted: Counted) -> i64 {
        match counted {
            Counted::All => self.failures.into(),
            Counted::WithoutTicket => self.untriaged.into(),
        }
    }
}

pub struct CountedLane {
    id: LaneId,
    pub project: String,
    pub branch: String,
    pub target: String,
    pub components: Vec<String>,
    pub os: Os,
    is_of_jobs: bool,
}

/// Of one cause. The fields are those of an `InboxCause`.
pub struct Total<'a> {
    pub cause: CauseId,
    pub failures: i64,
    pub job_failures: i64,
    pub test_lanes: i64,
    pub new: i64,
    pub not_run: i64,
    pub since: Time,
    rows: Vec<&'a Row>,
}

impl Total<'_> {
    pub fn lanes(&self) -> impl Iterator<Item = LaneId> {
        self.rows.chunk_by(|a, b| a.lane == b.lane).map(|of_lane| of_lane[0].lane)
    }
}

#[derive(Hash)]
struct CountsOf<'a> {
    filter: FailureFilter<'a>,
}

impl Question for CountsOf<'_> {
    type Answer = Arc<CauseCounts>;
}

impl CauseCounts {
    /// CUDA's own failures are not ROCm's to triage, so they count only where the filter has targets.
    pub async fn get(db: &mut Db, filter: FailureFilter<'_>) -> Result<Arc<Self>> {
        if filter.causes.is_some() {
            return Self::read(db, filter).await;
        }
        let slot = memory::until_write(db, &CountsOf { filter }).await?;
        slot.get_or_try_init(|| Self::read(db, filter)).await.cloned()
    }

    async fn read(db: &mut Db, filter: FailureFilter<'_>) -> Result<Arc<Self>> {
        let mut rows = sqlx::query_as!(
            Row,
            r#"SELECT cause_id AS "cause!", lane_id AS "lane!", state AS "state!: FailureState",
                failures AS "failures!", untriaged AS "untriaged!", since AS "since!"
            FROM counted_failures($1, $2, $3, NULL, $4, $5, $6, $7, $8)"#,
            filter.project,
            filter.branch,
            target_names(filter.targets) as Option<Vec<&str>>,
            filter.causes as Option<&[CauseId]>,
            filter.component,
            filter.os as Option<Os>,
            filter.purpose as Option<Purpose>,
            filter.lanes as Option<&[LaneId]>,
        )
        .fetch_all(&mut *db)
        .await?;
        let ids = foldhash::HashSet::from_iter(rows.iter().map(|row| row.lane));
        let lanes = sqlx::query_as!(
            CountedLane,
            r#"SELECT lane.id, name AS project, branch, target, components, os AS "os: Os",
                purpose = 'jobs' AS "is_of_jobs!"
            FROM lane JOIN project ON project.id = project_id
            WHERE lane.id = ANY ($1) AND (target <> 'cuda' OR $2)"#,
            &Vec::from_iter(ids) as &[LaneId],
            filter.targets.is_some(),
        );
        let lanes =
            HashMap::from_iter(lanes.fetch_all(db).await?.into_iter().map(|one| (one.id, one)));
        rows.retain(|row| lanes.contains_key(&row.lane));
        rows.sort_unstable_by_key(|row| (row.cause, row.lane));
        Ok(Arc::new(Self { rows, lanes }))
    }

    pub fn lane(&self, id: LaneId) -> Option<&CountedLane> {
        self.lanes.get(&id)
    }

    /// Of each cause that has such a failure, in the order of their ids.
    pub fn totals(&self, counted: Counted) -> Vec<Total<'_>> {
        let of_causes = self.rows.chunk_by(|a, b| a.cause == b.cause);
        of_causes.filter_map(|rows| self.total(rows, counted)).collect()
    }

    fn total<'a>(&self, rows: &'a [Row], counted: Counted) -> Option<Total<'a>> {
        let rows = Vec::from_iter(rows.iter().filter(|row| row.count(counted) > 0));
        let is_of_jobs = |row: &Row| self.lanes[&row.lane].is_of_jobs;
        let sum = |is_in: &dyn Fn(&Row) -> bool| {
            rows.iter().filter(|row| is_in(row)).map(|row| row.count(counted)).sum()
        };
        let has_failed_tests = |of_lane: &&[&Row]| {
            !is_of_jobs(of_lane[0]) && of_lane.iter().any(|row| row.state != FailureState::NotRun)
        };
        Some(Total {
            cause: rows.first()?.cause,
            failures: sum(&|_| true),
            job_failures: sum(&is_of_jobs),
            test_lanes: rows.chunk_by(|a, b| a.lane == b.lane).filter(has_failed_tests).count()
                as i64,
            new: sum(&|row| row.state == FailureState::New),
            not_run: sum(&|row| row.state == FailureState::NotRun),
            since: rows.iter().map(|row| row.since).min()?,
            rows,
        })
    }
}
