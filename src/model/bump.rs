//! A change of a submodule's commit, and what is inside it.

use super::{Commit, RepoName};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bump {
    /// The submodule's folder.
    pub path: String,
    /// `None` if it is not on the configured GitHub.
    pub repository: Option<RepoName>,
    pub from: String,
    pub to: String,
}

#[derive(Debug, Default)]
pub struct BumpContents {
    /// Oldest first. Of very many, only the newest.
    pub commits: Vec<BumpCommit>,
    pub total: usize,
    /// It goes back to an earlier commit, so it takes these out.
    pub is_rollback: bool,
}

#[derive(Debug)]
pub struct BumpCommit {
    pub commit: Commit,
    /// `None` where they were not read.
    pub files: Option<Vec<String>>,
}
