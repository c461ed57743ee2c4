//! Commits, and what lies between two of them.

use serde::{Deserialize, Serialize};

use crate::model::{self, Time};

#[derive(Deserialize, Serialize)]
pub struct BranchCommit {
    sha: String,
    commit: CommitDetail,
}

/// What one commit has that another lacks.
#[derive(Deserialize)]
pub struct Comparison {
    pub status: Option<String>,
    pub total_commits: Option<usize>,
    /// Oldest first.
    #[serde(default)]
    pub commits: Vec<BranchCommit>,
}

#[derive(Deserialize)]
pub struct ChangedFiles {
    #[serde(default)]
    files: Vec<ChangedFile>,
}

#[derive(Deserialize)]
struct ChangedFile {
    filename: String,
}

impl ChangedFiles {
    pub fn into_paths(self) -> Vec<String> {
        self.files.into_iter().map(|file| file.filename).collect()
    }
}

#[derive(Deserialize, Serialize)]
struct CommitDetail {
    message: Option<String>,
    committer: Option<Signature>,
}

#[derive(Deserialize, Serialize)]
struct Signature {
    date: Option<Time>,
}

impl From<BranchCommit> for model::Commit {
    fn from(BranchCommit { sha, commit }: BranchCommit) -> Self {
        let committed_at = commit.committer.and_then(|committer| committer.date);
        Self { sha, message: commit.message.unwrap_or_default(), committed_at }
    }
}
