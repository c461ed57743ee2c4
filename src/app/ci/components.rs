//! Each component that branches build or test, with its owner and the targets on which it fails.

use std::collections::BTreeMap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{
        App, LiveLane, Result,
        filters::OwnerFilter,
        sorting::{Key, Sortable},
    },
    config::Config,
    model::{LaneId, Os, Target, Time},
    store::{
        failures::{
            open_counts::{self, StateCounts},
            open_failures::FailureFilter,
        },
        results::lanes,
    },
};

#[derive(Default, Deserialize, JsonSchema)]
pub struct ComponentFilter {
    pub project: Option<String>,
    /// A person, a team or `nobody`.
    pub owner: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct ComponentState {
    pub project: String,
    pub name: String,
    pub owner: Option<String>,
    /// The targets with a new failure.
    pub new_on: Vec<Target>,
    /// The targets with only older open failures.
    pub failing_on: Vec<Target>,
    /// The other targets that it has run on.
    pub clear_on: Vec<Target>,
    pub latest_ran_at: Option<Time>,
}

/// The most broken first.
pub async fn list(app: &App, filter: &ComponentFilter) -> Result<Vec<ComponentState>> {
    let mut db = app.store.snapshot().await?;
    let mut lanes = lanes::live_with_jobs(&mut db, filter.project.as_deref()).await?;
    lanes.retain(|lane| lane.target != Target::cuda());
    // With an OS as the filter, a failure that several components share counts for each of them.
    let mut open = HashMap::default();
    for os in Os::ALL {
        let of_os = FailureFilter { os: Some(os), ..FailureFilter::default() };
        open.extend(open_counts::by_lane(&mut db, of_os).await?);
    }

    let mut by_name: BTreeMap<_, Vec<&LiveLane>> = BTreeMap::new();
    for lane in &lanes {
        for name in &lane.components {
            by_name.entry((&lane.project, name)).or_default().push(lane);
        }
    }
    let states = by_name.iter().map(|((_, name), lanes)| state_of(&app.config, name, lanes, &open));
    let mut states = Vec::from_iter(states);
    let owner = OwnerFilter::new(&app.config, filter.owner.as_deref());
    states.retain(|state| owner.admits(&state.owner));
    states.sort_by_key(|state| std::cmp::Reverse((state.new_on.len(), state.failing_on.len())));
    Ok(states)
}

fn state_of(
    config: &Config,
    name: &str,
    lanes: &[&LiveLane],
    open: &HashMap<LaneId, StateCounts>,
) -> ComponentState {
    let project = &lanes[0].project;
    let mut state = ComponentState {
        project: project.clone(),
        name: name.to_owned(),
        owner: config.owners.of(project, Some(name)).map(str::to_owned),
        new_on: Vec::new(),
        failing_on: Vec::new(),
        clear_on: Vec::new(),
        latest_ran_at: lanes.iter().map(|lane| lane.latest_ran_at).max(),
    };
    for target in config.targets.in_order(lanes.iter().map(|lane| &lane.pool_target)) {
        let own = lanes.iter().filter(|lane| lane.pool_target == target);
        let counts: StateCounts = own.filter_map(|lane| open.get(&lane.id)).copied().sum();
        match counts {
            StateCounts { new: 1.., .. } => state.new_on.push(target),
            _ if counts.total() > 0 => state.failing_on.push(target),
            _ => state.clear_on.push(target),
        }
    }
    state
}

impl Sortable for ComponentState {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "name" => Key::text(&self.name),
            "project" => Key::text(&self.project),
            "owner" => Key::maybe(self.owner.as_ref(), Key::text),
            "failing" => Key::number(self.new_on.len() + self.failing_on.len()),
            "latest" => Key::maybe(self.latest_ran_at, Key::time),
            _ => return None,
        })
    }
}
