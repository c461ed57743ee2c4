//! Open causes, the worst first.

use std::{cmp::Reverse, collections::BTreeSet};

pub use crate::store::failures::inbox::{Counted, InboxCause};
use crate::{
    app::{Result, ci::grids},
    config::Config,
    store::{
        Db,
        ci::wholes,
        failures::{inbox, open_failures::FailureFilter},
    },
    triage::impact::Cost,
};

/// Each takes a grid to work out. Builds of older pipelines count without what they block.
const MAX_PIPELINES_ASKED: usize = 6;

pub async fn causes(
    db: &mut Db,
    config: &Config,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<Vec<InboxCause>> {
    let mut causes = inbox::list(db, filter, counted).await?;
    if causes.iter().any(|cause| cause.job_failures > 0) {
        count_blocked(db, config, filter, counted, &mut causes).await?;
    }
    for cause in &mut causes {
        cause.impact = cost_of(cause).impact();
    }
    causes.sort_by_key(|cause| (Reverse((cause.impact, cause.since)), cause.id));
    Ok(causes)
}

fn cost_of(cause: &InboxCause) -> Cost {
    Cost {
        jobs: cause.job_failures + cause.test_lanes,
        tests: cause.failures - cause.job_failures,
        blocked: cause.blocked,
        failures: cause.failures,
        new: cause.new,
        not_run: cause.not_run,
    }
}

async fn count_blocked(
    db: &mut Db,
    config: &Config,
    filter: FailureFilter<'_>,
    counted: Counted,
    causes: &mut [InboxCause],
) -> Result<()> {
    let gates = inbox::open_gates(db, filter, counted).await?;
    let mut seen = BTreeSet::new();
    let ids = gates.iter().map(|gate| gate.whole).filter(|id| seen.insert(*id));
    let ids = Vec::from_iter(ids.take(MAX_PIPELINES_ASKED));
    for whole in wholes::get(db, &ids).await? {
        let grid = grids::bare(db, &config.targets, &whole).await?;
        for gate in gates.iter().filter(|gate| gate.whole == whole.id) {
            let blocked = grid.untested.iter().filter(|one| one.blocked_by == Some(gate.job));
            let blocked: usize = blocked.map(|one| one.components).sum();
            if let Some(cause) = causes.iter_mut().find(|cause| cause.id == gate.cause) {
                cause.blocked += blocked as i64;
            }
        }
    }
    Ok(())
}
