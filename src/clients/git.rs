//! The `git` program, which blocks. It is used rather than a library for the user's own set-up:
//! credentials, proxies and certificates.

use std::{
    fs::File,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, bail};
use base64::Engine;
use chrono::DateTime;

use crate::{config::Secret, model::Commit};

/// Separators that no commit message or diff line starts with.
const COMMIT_FORMAT: &str = "--format=%x00%H %ct%n%B%x00";

pub struct Repo {
    dir: PathBuf,
    /// A header for requests to one address.
    authorization: Option<(String, Secret)>,
    /// Keeps other processes out of a mirror.
    _lock: Option<File>,
}

/// A commit, with the lines that it added to one file and removed from it.
pub struct FileChange {
    pub commit: Commit,
    pub added: String,
    pub removed: String,
}

impl Repo {
    /// The checkout or bare repository that holds `dir`, if any.
    pub fn discover(dir: &Path) -> Option<Self> {
        let repo = Self { dir: dir.to_owned(), authorization: None, _lock: None };
        repo.run(&["rev-parse", "--git-dir"]).ok().map(|_| repo)
    }

    /// A bare repository of the product's own, made if need be.
    pub fn mirror(dir: &Path, url: &str, token: Option<&Secret>) -> Result<Self> {
        std::fs::create_dir_all(dir)
            .with_context(|| format!("cannot create {}; set GFXTRIAGE_DATA_DIR", dir.display()))?;
        let lock = File::create(dir.join("gfxtriage.flock"))?;
        lock.lock()?;
        // Any lock of git's is now one that a killed process left.
        let files = walkdir::WalkDir::new(dir)
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "objects");
        for stale in files
            .flatten()
            .filter(|entry| entry.path().extension().is_some_and(|end| end == "lock"))
        {
            std::fs::remove_file(stale.path())?;
        }
        let authorization = token.map(|token| {
            let basic = base64::prelude::BASE64_STANDARD
                .encode(format!("x-access-token:{}", token.expose()));
            (url.to_owned(), Secret::new(format!("Authorization: Basic {basic}")))
        });
        let repo = Self { dir: dir.to_owned(), authorization, _lock: Some(lock) };
        repo.run(&["init", "--quiet", "--bare"])?;
        Ok(repo)
    }

    /// Each branch of the remote, with its head.
    pub fn remote_branches(&self, url: &str) -> Result<Vec<(String, String)>> {
        let listing = self.text(&["ls-remote", "--heads", "--", url])?;
        let branches = listing.lines().filter_map(|line| line.split_once("\trefs/heads/"));
        Ok(branches.map(|(sha, name)| (name.to_owned(), sha.to_owned())).collect())
    }

    pub fn fetch(&self, url: &str, branch: &str) -> Result<()> {
        let reference = format!("+refs/heads/{branch}:refs/heads/{branch}");
        self.run(&["fetch", "--quiet", "--no-tags", "--", url, &reference]).map(drop)
    }

    pub fn is_bare(&self) -> bool {
        self.text(&["rev-parse", "--is-inside-work-tree"])
            .is_ok_and(|answer| answer.trim() != "true")
    }

    /// The folder's path from the top of the checkout, with a closing slash; empty at the top.
    pub fn prefix(&self) -> String {
        self.text(&["rev-parse", "--show-prefix"])
            .unwrap_or_default()
            .trim_end_matches('\n')
            .to_owned()
    }

    pub fn origin_url(&self) -> Option<String> {
        self.text(&["config", "remote.origin.url"]).ok().map(|url| url.trim().to_owned())
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        let sha = self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{commit}}"),
        ]);
        let sha =
            sha.ok().with_context(|| format!("the repository has no revision `{revision}`"))?;
        let log =
            self.text(&["log", "-1", "--no-show-signature", COMMIT_FORMAT, sha.trim(), "--"])?;
        log.split('\0').nth(1).and_then(parse_commit).context("git's log cannot be read")
    }

    /// The text files that hold any of the markers, at a commit or else in the working folder, by
    /// their paths from the top of the repository.
    pub fn files_with(&self, markers: &[&str], commit: Option<&str>) -> Result<Vec<String>> {
        let mut arguments = vec!["grep", "-l", "-z", "-I", "-F", "--full-name", "--no-color"];
        arguments.extend(markers.iter().flat_map(|marker| ["-e", marker]));
        arguments.push(commit.unwrap_or("--untracked"));
        let output = self.command(&arguments).output().context("cannot run git; install it")?;
        // 1 means that nothing matched.
        if !matches!(output.status.code(), Some(0 | 1)) {
            bail!("git grep failed: {}", complaint(&output.stderr));
        }
        let start = commit.map_or(0, |sha| sha.len() + 1);
        let listing = String::from_utf8_lossy(&output.stdout);
        Ok(listing
            .split_terminator('\0')
            .filter_map(|name| name.get(start..))
            .map(str::to_owned)
            .collect())
    }

    pub fn read(&self, commit: &str, path: &str) -> Result<Vec<u8>> {
        self.run(&["cat-file", "blob", &format!("{commit}:{path}")])
    }

    /// A file's changes up to a commit, newest first, through renames.
    pub fn changes(&self, commit: &str, path: &str) -> Result<Vec<FileChange>> {
        let options =
            ["--follow", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv"];
        let path = format!(":(top,literal){path}");
        let log = self.text(
            &[&["log", "--no-show-signature", COMMIT_FORMAT], &options[..], &[commit, "--", &path]]
                .concat(),
        )?;
        let parts: Vec<&str> = log.split('\0').skip(1).collect();
        let changes = parts.chunks_exact(2).filter_map(|change| {
            let hunks = change[1].split_once("\n@@").map_or("", |(_, hunks)| hunks);
            let lines = |sign| {
                hunks
                    .lines()
                    .filter_map(|line| line.strip_prefix(sign))
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            Some(FileChange {
                commit: parse_commit(change[0])?,
                added: lines('+'),
                removed: lines('-'),
            })
        });
        Ok(changes.collect())
    }

    fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).into_owned())
    }

    fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let output = self.command(arguments).output().context("cannot run git; install it")?;
        if !output.status.success() {
            bail!("git {} failed: {}", arguments[0], complaint(&output.stderr));
        }
        Ok(output.stdout)
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A scanned checkout's own settings must not make git run a program.
        command.args([
            "-c",
            "core.fsmonitor=false",
            "-c",
            "http.lowSpeedLimit=1",
            "-c",
            "http.lowSpeedTime=120",
        ]);
        command.args(arguments).current_dir(&self.dir).stdin(Stdio::null());
        command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ALLOW_PROTOCOL", "file:http:https:ssh");
        command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE");
        // In the environment, since other users can read a process's arguments.
        if let Some((url, header)) = &self.authorization {
            command
                .env("GIT_CONFIG_COUNT", "1")
                .env("GIT_CONFIG_KEY_0", format!("http.{url}.extraHeader"));
            command.env("GIT_CONFIG_VALUE_0", header.expose());
        }
        command
    }
}

pub fn version() -> Result<String> {
    let output = Command::new("git")
        .arg("--version")
        .output()
        .context("cannot run git; install it and put it on PATH")?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn parse_commit(text: &str) -> Option<Commit> {
    let (head, message) = text.split_once('\n')?;
    let (sha, seconds) = head.split_once(' ')?;
    let committed_at =
        seconds.parse().ok().and_then(|seconds| DateTime::from_timestamp(seconds, 0));
    Some(Commit { sha: sha.to_owned(), message: message.trim().to_owned(), committed_at })
}

fn complaint(stderr: &[u8]) -> String {
    String::from_utf8_lossy(stderr)
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("fatal: ")
        .to_owned()
}
