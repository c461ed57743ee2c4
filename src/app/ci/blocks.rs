//! The targets that pipelines did not test, because a build or a sanity check failed.

use super::grids;
use crate::{
    app::{LiveLane, Result},
    model::{JobResult, Os, PipelineId, Target},
    recognize::Targets,
    store::{
        Db,
        ci::{
            self,
            wholes::{self, Whole},
        },
    },
    triage::grid::Untested,
};

pub struct Block {
    pub whole: Whole,
    pub untested: Untested,
}

impl Block {
    pub fn covers(&self, project: &str, target: &Target, targets: &Targets) -> bool {
        let blocked = &self.untested.target;
        self.whole.project == project
            && (*blocked == Target::any() || targets.overlap(blocked, target))
    }

    pub fn covers_lane(&self, lane: &LiveLane, targets: &Targets) -> bool {
        let own: (&str, Os) = (&self.whole.branch, self.untested.os);
        own == (&lane.branch, lane.os) && self.covers(&lane.project, &lane.target, targets)
    }
}

pub async fn in_pipelines(
    db: &mut Db,
    targets: &Targets,
    ids: &[PipelineId],
) -> Result<Vec<Block>> {
    // A grid takes long to read, and most pipelines block nothing.
    let tallies = ci::grids::tallies(db, ids).await?;
    let stopped = tallies.iter().filter(|tally| tally.is_gate && tally.result == JobResult::Failed);
    let mut blocks = Vec::new();
    for whole in wholes::get(db, &Vec::from_iter(stopped.map(|tally| tally.whole))).await? {
        let untested = grids::bare(db, targets, &whole).await?.untested;
        let blocked = untested.into_iter().filter(|one| one.blocked_by.is_some());
        blocks.extend(blocked.map(|untested| Block { whole: whole.clone(), untested }));
    }
    Ok(blocks)
}

/// Those that keep any of these lanes from running, in the newest pipeline of each of their workflows.
pub async fn of_lanes(db: &mut Db, targets: &Targets, lanes: &[LiveLane]) -> Result<Vec<Block>> {
    let mut series = Vec::new();
    let mut newest = Vec::new();
    for whole in ci::grids::latest_of_lanes(db).await? {
        let Some(lane) = lanes.iter().find(|lane| lane.id == whole.lane) else { continue };
        let own = (&lane.project, &lane.branch, whole.workflow);
        if !series.contains(&own) {
            series.push(own);
            newest.push(whole.whole);
        }
    }
    let mut blocks = in_pipelines(db, targets, &newest).await?;
    blocks.retain(|block| lanes.iter().any(|lane| block.covers_lane(lane, targets)));
    Ok(blocks)
}
