//! The columns of the overview, and the one in which each lane stands.

use foldhash::HashMap;

use super::{LiveLane, Result};
use crate::{
    model::{LaneId, Target},
    recognize::Targets,
    store::{
        Db,
        failures::{open_counts, open_failures::FailureFilter},
        results::lanes,
    },
};

pub struct Pools {
    /// Those that tests run on, and those that only have a failed job to show. A pool whose chips
    /// take turns is one.
    pub columns: Vec<Target>,
    by_lane: HashMap<LaneId, Target>,
}

impl Pools {
    pub async fn read(db: &mut Db, targets: &Targets) -> Result<Self> {
        let lanes = lanes::live_with_jobs(db, None).await?;
        let open = open_counts::by_lane(db, FailureFilter::default()).await?;
        Ok(Self::new(&lanes, |lane| open.contains_key(&lane), targets))
    }

    /// The lanes of a branch come one after another.
    pub fn new(
        lanes: &[LiveLane],
        has_failures: impl Fn(LaneId) -> bool,
        targets: &Targets,
    ) -> Self {
        let tested = tested_pools(lanes, targets);
        let untested = lanes
            .iter()
            .filter(|lane| has_failures(lane.id))
            .map(|lane| &lane.pool_target)
            .filter(|pool| !tested.iter().any(|column| targets.overlap(column, pool)));
        let columns = targets.in_order(tested.iter().chain(untested));

        let mut by_lane = HashMap::default();
        for branch in lanes.chunk_by(LiveLane::is_on_branch_of) {
            let tested = tested_pools(branch, targets);
            for lane in branch {
                let own = &lane.pool_target;
                let fitting = columns.iter().filter(|column| targets.overlap(column, own));
                // A family's build stands with the chip on which its branch tests it.
                let column = fitting.min_by_key(|column| {
                    (lane.is_of_jobs && !tested.contains(column), *column != own)
                });
                by_lane.extend(column.map(|column| (lane.id, column.clone())));
            }
        }
        Self { columns, by_lane }
    }

    pub fn of(&self, lane: LaneId) -> Option<&Target> {
        self.by_lane.get(&lane)
    }
}

fn tested_pools(lanes: &[LiveLane], targets: &Targets) -> Vec<Target> {
    let of_tests = lanes.iter().filter(|lane| !lane.is_of_jobs);
    targets.in_order(of_tests.map(|lane| &lane.pool_target))
}
