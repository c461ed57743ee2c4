//! Makes a commit in a mirror, and pushes it as a new branch.

use anyhow::Result;

use super::repo::Repo;

const AUTHOR: [(&str, &str); 4] = [
    ("GIT_AUTHOR_NAME", "gfxtriage"),
    ("GIT_AUTHOR_EMAIL", "gfxtriage@users.noreply.invalid"),
    ("GIT_COMMITTER_NAME", "gfxtriage"),
    ("GIT_COMMITTER_EMAIL", "gfxtriage@users.noreply.invalid"),
];

impl Repo {
    /// On top of the branch, which itself stays as it is. Returns the commit's hash.
    pub fn commit_patch(&self, branch: &str, patch: &str, message: &str) -> Result<String> {
        let folder = tempfile::tempdir()?;
        let patch_file = folder.path().join("patch");
        std::fs::write(&patch_file, patch)?;
        let git = |arguments: &[&str]| -> Result<String> {
            let mut command = self.command(arguments);
            command.env("GIT_INDEX_FILE", folder.path().join("index")).envs(AUTHOR);
            let output = self.output_of(&mut command, arguments[0])?;
            Ok(String::from_utf8_lossy(&output).trim().to_owned())
        };
        let parent = format!("refs/heads/{branch}");
        git(&["read-tree", &parent])?;
        git(&["apply", "--cached", "--whitespace=nowarn", &patch_file.to_string_lossy()])?;
        git(&["commit-tree", "--no-gpg-sign", "-p", &parent, "-m", message, &git(&["write-tree"])?])
    }

    /// Fails if the remote has a branch of that name.
    pub fn push_new_branch(&self, url: &str, commit: &str, branch: &str) -> Result<()> {
        let only_if_new = format!("--force-with-lease=refs/heads/{branch}:");
        let reference = format!("{commit}:refs/heads/{branch}");
        self.text(&["push", "--quiet", &only_if_new, "--", url, &reference]).map(drop)
    }
}
