//! The filters that lists of all subjects share.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{App, Error, Result};
use crate::{
    config::{Config, Names},
    model::{Os, Target},
    store::{
        Db,
        failures::open_failures::FailureFilter,
        results::lanes::{self, LiveLane},
    },
};

/// As an owner or assignee, it asks for all that has neither.
pub const NOBODY: &str = "nobody";

pub(super) enum OwnerFilter {
    Anybody,
    Nobody,
    OneOf(Names),
}

impl OwnerFilter {
    /// `name` is that of a person, that of a team, or [`NOBODY`].
    pub fn new(config: &Config, name: Option<&str>) -> Self {
        match name {
            None => Self::Anybody,
            Some(NOBODY) => Self::Nobody,
            Some(name) => Self::OneOf(config.owners.names_of(name)),
        }
    }

    pub fn admits(&self, owners: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
        match self {
            Self::Anybody => true,
            Self::Nobody => owners.into_iter().next().is_none(),
            Self::OneOf(names) => names.has_any(owners),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ProjectFilter {
    pub project: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct LaneFilter {
    pub project: Option<String>,
    pub branch: Option<String>,
    pub target: Option<String>,
    pub component: Option<String>,
    pub os: Option<Os>,
}

impl LaneFilter {
    pub(super) fn targets(&self, config: &Config) -> Result<Option<Vec<Target>>> {
        targets(config, self.target.as_deref())
    }

    /// `targets` are those that [`Self::targets`] gives.
    pub(super) fn of_failures<'a>(&'a self, targets: Option<&'a [Target]>) -> FailureFilter<'a> {
        FailureFilter {
            project: self.project.as_deref(),
            branch: self.branch.as_deref(),
            targets,
            component: self.component.as_deref(),
            os: self.os,
            ..FailureFilter::default()
        }
    }
}

/// The lanes that a list's filters can choose from.
pub async fn choices(app: &App) -> Result<Vec<LiveLane>> {
    Ok(lanes::live_with_jobs(&mut app.store.db().await?, None).await?)
}

/// The named target, and after it its chips or its family.
pub(super) fn targets(config: &Config, name: Option<&str>) -> Result<Option<Vec<Target>>> {
    let Some(name) = name else { return Ok(None) };
    let target = config.targets.parse(name).map_err(Error::BadRequest)?;
    Ok(Some(config.targets.with_relatives(&target)))
}

/// A mistyped name must not read as "nothing happened".
pub(super) async fn check_project(db: &mut Db, name: Option<&str>) -> Result<()> {
    let Some(name) = name else { return Ok(()) };
    let known = lanes::project_names(db).await?;
    if known.iter().any(|own| own == name) {
        Ok(())
    } else {
        Err(Error::NotFound(format!("There is no project “{name}”.")))
    }
}

pub(super) async fn needed_project<'a>(db: &mut Db, name: Option<&'a str>) -> Result<&'a str> {
    check_project(db, name).await?;
    name.ok_or_else(|| Error::BadRequest("Name a project, as in ?project=pytorch.".into()))
}
