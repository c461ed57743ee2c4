//! GitHub's objects as it sends them. Whatever has ever been seen null or absent is optional, and
//! statuses stay text, since new ones keep coming.

mod actions;
mod commits;
mod pulls;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::{
    actions::{Artifact, Job, Run, Workflow},
    commits::{BranchCommit, ChangedFiles, Comparison},
    pulls::{Comment, Issue, NewPull, Numbered, Pull, PullCommit},
};
use crate::{
    clients::transport::web_link,
    model::{self, Time},
};

/// What the product's own comment on a pull request starts with.
pub const COMMENT_MARK: &str = "<!-- gfxtriage -->";

/// An item of a list, which is the whole answer or stands under a key of it.
pub trait Row: DeserializeOwned {
    const LIST_KEY: &'static str;
}

macro_rules! rows {
    ($($row:ty => $key:literal),*) => {$(
        impl Row for $row {
            const LIST_KEY: &'static str = $key;
        }
    )*};
}

rows! {
    Artifact => "artifacts",
    BranchCommit => "commits",
    Comment => "comments",
    Issue => "issues",
    Job => "jobs",
    Pull => "pulls",
    PullCommit => "commits",
    Run => "workflow_runs",
    Workflow => "workflows"
}

/// Postgres cannot store a NUL in text.
pub(super) fn without_nul(value: Value) -> Value {
    match value {
        Value::String(text) if text.contains('\0') => Value::String(text.replace('\0', "")),
        Value::Array(items) => items.into_iter().map(without_nul).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, without_nul(value))).collect()
        }
        other => other,
    }
}

#[derive(Deserialize)]
pub struct Repository {
    pub id: i64,
    pub full_name: model::RepoName,
    pub default_branch: Option<String>,
    pub clone_url: Option<String>,
    html_url: Option<String>,
    pub parent: Option<Named>,
}

impl Repository {
    pub fn web_url(&self) -> Option<String> {
        web_link(self.html_url.clone())
    }
}

#[derive(Deserialize)]
pub struct Named {
    id: Option<i64>,
    pub full_name: Option<String>,
}

#[derive(Deserialize)]
struct HeadCommit {
    message: Option<String>,
    timestamp: Option<Time>,
}

/// The base or the head of a pull request.
#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: Option<String>,
    sha: Option<String>,
    repo: Option<Named>,
}
