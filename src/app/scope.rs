//! Where the open failures of a list are to be from.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Error, LiveLane, Result, filters::LaneFilter, pools::Pools};
use crate::{
    config::Config,
    model::{LaneId, Target},
    store::{Db, failures::open_failures::FailureFilter, results::lanes},
};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Scope {
    #[serde(flatten)]
    pub lanes: LaneFilter,
    #[serde(flatten)]
    pub origin: Origin,
}

/// What tells apart the cells of the overview, besides their project and branch.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Origin {
    /// `imported` stands for the results that have none.
    pub repository: Option<String>,
    /// A column of the overview. Unlike a target, it takes in no other column of its family.
    pub pool: Option<String>,
}

impl Origin {
    /// `None` where it leaves no lane out.
    pub(super) async fn lanes(&self, db: &mut Db, config: &Config) -> Result<Option<Vec<LaneId>>> {
        if self.repository.is_none() && self.pool.is_none() {
            return Ok(None);
        }
        let mut lanes = lanes::live_with_jobs(db, None).await?;
        if let Some(name) = &self.repository {
            lanes.retain(|lane| lane.repository_name().eq_ignore_ascii_case(name));
        }
        if let Some(name) = &self.pool {
            let pools = Pools::read(db, &config.targets).await?;
            // A column stays reachable after the settings that added it are gone.
            let wanted = match pools.columns.iter().find(|column| column.as_str() == name) {
                Some(column) => column.clone(),
                None => config.targets.parse(name).map_err(Error::BadRequest)?,
            };
            lanes.retain(|lane| pools.of(lane.id) == Some(&wanted));
        }
        Ok(Some(lanes.iter().map(|lane| lane.id).collect()))
    }
}

/// A scope whose names have been looked up.
pub(super) struct Resolved<'a> {
    pub scope: &'a Scope,
    pub targets: Option<Vec<Target>>,
    lanes: Option<Vec<LaneId>>,
}

impl Scope {
    pub(super) async fn resolve(&self, db: &mut Db, config: &Config) -> Result<Resolved<'_>> {
        let targets = self.lanes.targets(config)?;
        Ok(Resolved { scope: self, targets, lanes: self.origin.lanes(db, config).await? })
    }
}

impl Resolved<'_> {
    pub fn filter(&self) -> FailureFilter<'_> {
        let of_lanes = self.scope.lanes.of_failures(self.targets.as_deref());
        FailureFilter { lanes: self.lanes.as_deref(), ..of_lanes }
    }

    pub fn holds(&self, lane: &LiveLane) -> bool {
        let wanted = &self.scope.lanes;
        wanted.project.as_ref().is_none_or(|project| *project == lane.project)
            && wanted.branch.as_ref().is_none_or(|branch| *branch == lane.branch)
            && wanted.component.as_ref().is_none_or(|name| lane.components.contains(name))
            && wanted.os.is_none_or(|os| os == lane.os)
            && self.targets.as_ref().is_none_or(|targets| targets.contains(&lane.target))
            && self.lanes.as_ref().is_none_or(|lanes| lanes.contains(&lane.id))
    }
}
