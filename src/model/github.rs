//! Repositories, their commits and their pull requests.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{RepositoryId, Time};

/// `owner/name`, checked so that it is safe in a URL path and as a folder name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RepoName(String);

impl RepoName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn is(&self, other: &str) -> bool {
        self.0.eq_ignore_ascii_case(other)
    }
}

impl FromStr for RepoName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_part = |part: &str| {
            !part.trim_matches('.').is_empty()
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match text.split_once('/') {
            Some((owner, name)) if is_part(owner) && is_part(name) => Ok(Self(text.to_owned())),
            _ => {
                Err(format!("`{text}` is no repository; write it as OWNER/NAME, such as ROCm/jax"))
            }
        }
    }
}

impl TryFrom<String> for RepoName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for RepoName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Repository {
    pub id: RepositoryId,
    pub github_id: Option<i64>,
    pub name: String,
    pub default_branch: Option<String>,
    pub clone_url: Option<String>,
    /// The repository that this one is a fork of.
    pub upstream: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Pull {
    pub number: i32,
    pub title: String,
    pub body: String,
    pub author: Option<String>,
    pub open: bool,
    pub labels: Vec<String>,
    pub base_branch: String,
    pub head_branch: String,
    pub head_sha: String,
    pub merge_sha: Option<String>,
    pub created_at: Time,
    pub updated_at: Time,
    pub merged_at: Option<Time>,
    pub closed_at: Option<Time>,
}

/// A pull request, of the repository at hand unless another is named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRef {
    pub repository: Option<String>,
    pub number: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: String,
    pub message: String,
    pub committed_at: Option<Time>,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum PullState {
    Open,
    Landed,
    Reverted,
    Closed,
}

impl PullState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Landed => "landed",
            Self::Reverted => "reverted",
            Self::Closed => "closed",
        }
    }
}

/// The original of a port, or a port of an original.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum PortRef {
    Pull { repo: String, number: i32 },
    Commit { sha: String },
}

impl fmt::Display for PortRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull { repo, number } => write!(f, "{repo}#{number}"),
            Self::Commit { sha } => f.write_str(sha),
        }
    }
}
