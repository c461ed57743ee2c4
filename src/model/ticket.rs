use serde::Serialize;

/// A ticket's key, and where it was found.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mention {
    /// `ROCM-25581` or `owner/name#12`.
    pub key: String,
    pub origin: MentionOrigin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, sqlx::Type)]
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
        }
    }
}
