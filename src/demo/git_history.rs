//! Writes made-up commits to a bare repository, for the worker to mirror.

use std::{
    fmt::Write as _,
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::model::Time;

/// What git itself shows as the content of a submodule.
const SUBMODULE: &str = "Subproject commit ";

pub struct NewCommit {
    pub branch: String,
    pub message: String,
    pub at: Time,
    /// Paths with their new content. With none, the file is deleted.
    pub files: Vec<(String, String)>,
}

/// As a file's content, a submodule at this commit.
pub fn submodule_at(sha: &str) -> String {
    format!("{SUBMODULE}{sha}")
}

/// A `.gitmodules` for these repositories of GitHub, each in a folder of its name.
pub fn gitmodules(repositories: &[&str]) -> (String, String) {
    let entry = |repository: &&str| {
        let name = repository.rsplit('/').next().unwrap_or_default();
        format!(
            "[submodule \"{name}\"]\n\tpath = {name}\n\turl = https://github.com/{repository}.git\n"
        )
    };
    (".gitmodules".to_owned(), repositories.iter().map(entry).collect())
}

/// Makes the repository if need be, and adds each commit to its branch. Returns their hashes.
pub fn commit_all(folder: &Path, commits: &[NewCommit]) -> Result<Vec<String>> {
    import(folder, commits, None)
}

/// Makes a pull request's head: a commit on top of its branch that is not in the branch.
pub fn commit_pull(folder: &Path, number: i32, commit: NewCommit) -> Result<String> {
    import(folder, &[commit], Some(number))?.pop().context("git made no commit")
}

fn import(folder: &Path, commits: &[NewCommit], pull: Option<i32>) -> Result<Vec<String>> {
    std::fs::create_dir_all(folder)?;
    let git = |arguments: &[&str], input: &str| -> Result<String> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = Command::new("git");
        command.env("GIT_DIR", ".").env("GIT_DEFAULT_HASH", "sha1");
        command.args(arguments).current_dir(folder).stdin(stdin);
        let output = command.output().context("cannot run git; install it")?;
        ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    git(&["init", "--quiet", "--bare", "--initial-branch=main"], "")?;
    let existing = git(&["for-each-ref", "--format=reset %(refname)%0afrom %(objectname)"], "")?;
    let mut script = existing;
    for (mark, NewCommit { branch, message, at, files }) in (1..).zip(commits) {
        let reference = pull
            .map_or(format!("refs/heads/{branch}"), |number| format!("refs/pull/{number}/head"));
        writeln!(script, "commit {reference}\nmark :{mark}")?;
        writeln!(script, "committer Sample <sample@example.invalid> {} +0000", at.timestamp())?;
        writeln!(script, "data {}\n{message}", message.len())?;
        if pull.is_some() {
            writeln!(script, "from refs/heads/{branch}")?;
        }
        for (path, content) in files {
            if content.is_empty() {
                writeln!(script, "D {path}")?;
                continue;
            }
            if let Some(sha) = content.strip_prefix(SUBMODULE) {
                writeln!(script, "M 160000 {sha} {path}")?;
                continue;
            }
            writeln!(script, "M 100644 inline {path}\ndata {}\n{content}", content.len())?;
        }
        writeln!(script, "\nget-mark :{mark}")?;
    }
    Ok(git(&["fast-import", "--quiet", "--force"], &script)?.lines().map(str::to_owned).collect())
}

/// The commit that a branch is at, in the repository at this address.
pub fn head_of(url: &str, branch: &str) -> Option<String> {
    let reference = format!("refs/heads/{branch}");
    let output = Command::new("git").args(["ls-remote", "--", url, &reference]).output().ok()?;
    Some(String::from_utf8(output.stdout).ok()?.split_once('\t')?.0.to_owned())
}

pub fn clone_url(folder: &Path) -> String {
    url::Url::from_file_path(folder).map(String::from).unwrap_or_default()
}
