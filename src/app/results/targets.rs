//! Each target that has results, with how much fails on it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App, LiveLane, Result,
        filters::ProjectFilter,
        pools::Pools,
        sorting::{Key, Sortable},
    },
    model::{Target, Time},
    store::{
        failures::{
            open_counts::{self, StateCounts},
            open_failures::FailureFilter,
        },
        results::lanes,
    },
};

/// A family counts its chips' results too, and a chip those of its family.
#[derive(Serialize, JsonSchema)]
pub struct TargetState {
    pub target: Target,
    pub projects: BTreeSet<String>,
    #[serde(flatten)]
    pub open: StateCounts,
    pub latest_ran_at: Option<Time>,
}

/// The overview's columns, in the order that all pages keep.
pub async fn list(app: &App, filter: &ProjectFilter) -> Result<Vec<TargetState>> {
    let targets = &app.config.targets;
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, filter.project.as_deref()).await?;
    let open = open_counts::by_lane(&mut db, FailureFilter::default()).await?;
    let state_of = |target: Target| {
        let relatives = targets.with_relatives(&target);
        let own: Vec<&LiveLane> =
            lanes.iter().filter(|lane| relatives.contains(&lane.target)).collect();
        TargetState {
            target,
            projects: own.iter().map(|lane| lane.project.clone()).collect(),
            open: own.iter().filter_map(|lane| open.get(&lane.id)).copied().sum(),
            latest_ran_at: own.iter().map(|lane| lane.latest_ran_at).max(),
        }
    };
    let pools = Pools::new(&lanes, |lane| open.contains_key(&lane), targets);
    Ok(pools.columns.into_iter().map(state_of).collect())
}

impl Sortable for TargetState {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "target" => Key::target(&self.target),
            "new" => Key::number(self.open.new),
            "failing" => Key::number(self.open.failing),
            "not-run" => Key::number(self.open.not_run),
            "latest" => Key::maybe(self.latest_ran_at, Key::time),
            _ => return None,
        })
    }
}
