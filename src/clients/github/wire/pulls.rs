//! Pull requests, issues and their comments.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{COMMENT_MARK, HeadCommit, Side};
use crate::model::{self, Time};

#[derive(Serialize)]
pub struct NewPull<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub head: &'a str,
    pub base: &'a str,
    pub draft: bool,
}

/// A pull request, of which only the number is needed.
#[derive(Deserialize)]
pub struct Numbered {
    pub number: i32,
}

#[derive(Deserialize)]
pub struct Pull {
    number: i32,
    state: String,
    title: Option<String>,
    body: Option<String>,
    user: Option<User>,
    labels: Option<Vec<Label>>,
    base: Side,
    head: Side,
    merge_commit_sha: Option<String>,
    created_at: Time,
    updated_at: Time,
    merged_at: Option<Time>,
    closed_at: Option<Time>,
}

#[derive(Deserialize)]
struct Label {
    name: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct User {
    login: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl Pull {
    /// A commit's pull requests can be those of another repository of its fork network.
    pub fn is_of(&self, repository: &str) -> bool {
        let base = self.base.repo.as_ref().and_then(|repo| repo.full_name.as_deref());
        base.is_none_or(|base| base.eq_ignore_ascii_case(repository))
    }
}

impl From<Pull> for model::Pull {
    fn from(pull: Pull) -> Self {
        Self {
            number: pull.number,
            title: pull.title.unwrap_or_default(),
            body: pull.body.unwrap_or_default(),
            author: pull.user.and_then(|user| user.login),
            open: pull.state == "open",
            labels: pull.labels.into_iter().flatten().filter_map(|label| label.name).collect(),
            base_branch: pull.base.branch.unwrap_or_default(),
            head_branch: pull.head.branch.unwrap_or_default(),
            head_sha: pull.head.sha.unwrap_or_default(),
            // On a pull request that is not merged, this is only a trial merge.
            merge_sha: pull.merge_commit_sha.filter(|_| pull.merged_at.is_some()),
            created_at: pull.created_at,
            updated_at: pull.updated_at,
            merged_at: pull.merged_at,
            closed_at: pull.closed_at,
        }
    }
}

#[derive(Deserialize)]
pub struct PullCommit {
    pub sha: Option<String>,
    commit: HeadCommit,
}

impl PullCommit {
    pub fn message(&self) -> &str {
        self.commit.message.as_deref().unwrap_or_default()
    }
}

#[derive(Deserialize)]
pub struct Comment {
    pub id: Option<i64>,
    pub body: Option<String>,
    user: Option<User>,
}

impl Comment {
    /// Nothing for a bot, whose status reports cite tickets that are not the pull request's.
    pub fn human_text(&self) -> &str {
        let is_bot = self.user.as_ref().is_some_and(|user| user.kind.as_deref() == Some("Bot"));
        self.body.as_deref().filter(|_| !is_bot && !self.is_ours()).unwrap_or_default()
    }

    pub fn is_ours(&self) -> bool {
        self.body.as_deref().is_some_and(|body| body.starts_with(COMMENT_MARK))
    }
}

#[derive(Deserialize, Serialize)]
pub struct Issue {
    pub number: i32,
    pub title: String,
    pub body: Option<String>,
    pub created_at: Option<Time>,
    state: Option<String>,
    state_reason: Option<String>,
    closed_at: Option<Time>,
    assignee: Option<User>,
    milestone: Option<Milestone>,
    pull_request: Option<Value>,
}

#[derive(Deserialize, Serialize)]
struct Milestone {
    title: Option<String>,
}

impl From<Issue> for model::TicketState {
    fn from(issue: Issue) -> Self {
        let is_done = issue.state.as_deref() == Some("closed");
        Self {
            summary: Some(issue.title),
            status: issue.state,
            is_done,
            resolution: issue
                .state_reason
                .filter(|_| is_done)
                .map(|reason| reason.replace('_', " ")),
            resolved_at: issue.closed_at,
            assignee: issue.assignee.and_then(|user| user.login),
            fix_versions: issue
                .milestone
                .and_then(|milestone| milestone.title)
                .into_iter()
                .collect(),
            is_pull: issue.pull_request.is_some(),
            ..Self::default()
        }
    }
}
