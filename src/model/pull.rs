//! Pull requests, as other subjects refer to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{PullId, PullState, RepositoryId, Time};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PullLink {
    pub repo: String,
    pub number: i32,
    pub title: Option<String>,
    pub url: String,
}

impl PullLink {
    /// `None` where a row names no pull request.
    pub fn from_columns(
        repo: Option<String>,
        number: Option<i32>,
        title: Option<String>,
        url: Option<String>,
    ) -> Option<Self> {
        Some(Self { repo: repo?, number: number?, title, url: url? })
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullBrief {
    #[serde(skip)]
    pub id: PullId,
    #[serde(skip)]
    pub repository_id: RepositoryId,
    #[serde(skip)]
    pub change_id: PullId,
    pub project: String,
    pub repo: String,
    pub number: i32,
    pub title: String,
    pub author: Option<String>,
    pub branch: String,
    pub state: PullState,
    /// It is open, and says that it has conflicts.
    pub is_conflicted: bool,
    pub head: String,
    pub landed_commit: Option<String>,
    pub landed_at: Option<Time>,
    pub created_at: Time,
    pub updated_at: Time,
    #[serde(skip)]
    pub closed_at: Option<Time>,
    #[serde(skip)]
    pub default_branch: Option<String>,
}

impl PullBrief {
    /// Such as `ROCm/jax#790`.
    pub fn name(&self) -> String {
        format!("{}#{}", self.repo, self.number)
    }

    pub fn path(&self) -> String {
        pull_path(&self.repo, self.number)
    }
}

/// The address of a pull request's page.
pub fn pull_path(repo: impl std::fmt::Display, number: i32) -> String {
    format!("/pulls/{repo}/{number}")
}

/// Patterns of the labels by which a repository's bot says what has become of a pull request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StateLabels {
    pub landed: Vec<String>,
    pub reverted: Vec<String>,
}
