//! Open causes, the worst first.

use std::{cmp::Reverse, collections::BTreeSet};

use foldhash::HashMap;

pub use crate::store::failures::inbox::{Counted, InboxCause};
use crate::{
    app::{
        Result,
        ci::grids,
        sorting::{Key, Sortable},
    },
    config::Config,
    model::CauseId,
    store::{
        Db,
        ci::wholes,
        failures::{
            cause_counts::{CauseCounts, Total},
            inbox,
            open_failures::FailureFilter,
        },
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
    let counts = CauseCounts::get(db, filter).await?;
    let ranked = rank(db, config, filter, counted, &counts).await?;
    describe(db, config, &counts, ranked).await
}

pub struct Worst {
    pub causes: Vec<InboxCause>,
    /// How many causes are open in all.
    pub of_causes: usize,
}

/// The few that cost most, whether or not they have a ticket. Snoozed ones are left out.
pub async fn worst(db: &mut Db, config: &Config, limit: usize) -> Result<Worst> {
    let filter = FailureFilter::default();
    let counts = CauseCounts::get(db, filter).await?;
    let mut ranked = rank(db, config, filter, Counted::All, &counts).await?;
    let of_causes = ranked.len();
    let snoozed = inbox::snoozed(db).await?;
    ranked.retain(|(total, cost)| cost.impact() > 0 && !snoozed.contains(&total.cause));
    ranked.truncate(limit);
    Ok(Worst { causes: describe(db, config, &counts, ranked).await?, of_causes })
}

async fn rank<'a>(
    db: &mut Db,
    config: &Config,
    filter: FailureFilter<'_>,
    counted: Counted,
    counts: &'a CauseCounts,
) -> Result<Vec<(Total<'a>, Cost)>> {
    let totals = counts.totals(counted);
    let mut blocked = HashMap::default();
    if totals.iter().any(|total| total.job_failures > 0) {
        blocked = count_blocked(db, config, filter, counted).await?;
    }
    let with_cost = |total: Total<'a>| {
        let cost = Cost {
            jobs: total.job_failures + total.test_lanes,
            tests: total.failures - total.job_failures,
            blocked: blocked.get(&total.cause).copied().unwrap_or(0),
            failures: total.failures,
            new: total.new,
            not_run: total.not_run,
        };
        (total, cost)
    };
    let mut ranked = Vec::from_iter(totals.into_iter().map(with_cost));
    ranked.sort_by_cached_key(|(total, cost)| (Reverse((cost.impact(), total.since)), total.cause));
    Ok(ranked)
}

async fn describe(
    db: &mut Db,
    config: &Config,
    counts: &CauseCounts,
    ranked: Vec<(Total<'_>, Cost)>,
) -> Result<Vec<InboxCause>> {
    let costs = HashMap::from_iter(ranked.iter().map(|(total, cost)| (total.cause, *cost)));
    let owners_of = |total: &Total<'_>| {
        let lanes = total.lanes().filter_map(|lane| counts.lane(lane));
        let names = lanes.flat_map(|lane| config.owners.of_all(&lane.project, &lane.components));
        Vec::from_iter(BTreeSet::from_iter(names).into_iter().map(str::to_owned))
    };
    let totals = Vec::from_iter(ranked.into_iter().map(|(total, _)| total));
    let mut owners = HashMap::from_iter(totals.iter().map(|total| (total.cause, owners_of(total))));
    let mut causes = inbox::describe(db, counts, &totals).await?;
    for cause in &mut causes {
        let cost = costs[&cause.id];
        (cause.blocked, cause.impact) = (cost.blocked, cost.impact());
        cause.owners = owners.remove(&cause.id).unwrap_or_default();
    }
    Ok(causes)
}

async fn count_blocked(
    db: &mut Db,
    config: &Config,
    filter: FailureFilter<'_>,
    counted: Counted,
) -> Result<HashMap<CauseId, i64>> {
    let mut by_cause = HashMap::default();
    let gates = inbox::open_gates(db, filter, counted).await?;
    let mut seen = BTreeSet::new();
    let ids = gates.iter().map(|gate| gate.whole).filter(|id| seen.insert(*id));
    let ids = Vec::from_iter(ids.take(MAX_PIPELINES_ASKED));
    for whole in wholes::get(db, &ids).await? {
        let grid = grids::bare(db, &config.targets, &whole).await?;
        for gate in gates.iter().filter(|gate| gate.whole == whole.id) {
            let blocked = grid.untested.iter().filter(|one| one.blocked_by == Some(gate.job));
            let blocked: usize = blocked.map(|one| one.components).sum();
            *by_cause.entry(gate.cause).or_default() += blocked as i64;
        }
    }
    Ok(by_cause)
}

impl Sortable for InboxCause {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "title" => Key::text(&self.title),
            "targets" => Key::text(self.targets.join(" ")),
            "where" => Key::text([self.projects.join(" "), self.branches.join(" ")].join(" ")),
            "since" => Key::time(self.since),
            "owner" => Key::text(self.responsible().join(" ")),
            "ticket" => Key::maybe(self.tickets.first(), Key::text),
            "failures" => Key::number(self.failures),
            _ => return None,
        })
    }
}
