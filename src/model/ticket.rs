use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CauseId, Os, Target, Time};

/// A ticket's key, and where it was found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Mention {
    /// `ROCM-25581` or `owner/name#12`.
    pub key: String,
    pub origin: MentionOrigin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, sqlx::Type, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum MentionOrigin {
    Person,
    SourceComment,
    Commit,
    PullTitle,
    PullBody,
    PullBranch,
    PullCommit,
    PullComment,
    Port,
}

impl MentionOrigin {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Person => "a link made here",
            Self::SourceComment => "its comment or message",
            Self::Commit => "the commit message",
            Self::PullTitle => "the PR's title",
            Self::PullBody => "the PR's description",
            Self::PullBranch => "the PR's branch name",
            Self::PullCommit => "a commit of the PR",
            Self::PullComment => "a comment on the PR",
            Self::Port => "another PR of the same change",
        }
    }
}

/// What a tracker says of a ticket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct TicketState {
    pub summary: Option<String>,
    pub status: Option<String>,
    /// Also where it will not be fixed; the resolution tells which.
    pub is_done: bool,
    pub resolution: Option<String>,
    pub resolved_at: Option<Time>,
    pub assignee: Option<String>,
    pub priority: Option<String>,
    pub fix_versions: Vec<String>,
    pub moved_to: Option<String>,
    pub is_pull: bool,
}

/// A person's rule that ties failures to a ticket. Whatever is left out is no limit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnownIssue {
    pub project: String,
    pub ticket: String,
    pub causes: Vec<CauseId>,
    /// Patterns in which `*` is any text: for part of a cause's title, whole parts of a test's id,
    /// and branches, with commas between them.
    pub message: Option<String>,
    pub tests: Option<String>,
    pub branches: Option<String>,
    pub targets: Vec<Target>,
    /// Patterns too, for a component's whole name.
    pub components: Option<String>,
    pub os: Option<Os>,
    /// `imported` stands for the results that have none.
    pub repository: Option<String>,
    pub note: String,
    pub is_active: bool,
}
