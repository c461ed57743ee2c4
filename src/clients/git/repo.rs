//! A repository on disk: its branches, commits and files.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use chrono::DateTime;
use process_control::{ChildExt, Control};

use crate::{config::Secret, model::Commit};

/// Separators that no commit message or diff line starts with.
pub(super) const COMMIT_FORMAT: &str = "--format=%x00%H %ct%n%B%x00";

/// For a command that only reads a repository on this machine.
const LOCAL_TIME_LIMIT: Duration = Duration::from_secs(3600);

pub struct Repo {
    pub(super) dir: PathBuf,
    /// It is bare and the product's own, so git is told so rather than left to find it.
    pub(super) is_mirror: bool,
    pub(super) time_limit: Duration,
    pub(super) authorization: Option<Authorization>,
    /// Keeps other processes out of a mirror.
    pub(super) _lock: Option<File>,
}

/// A header for requests to one address.
pub(super) struct Authorization {
    pub url: String,
    pub header: Secret,
}

impl Repo {
    /// The checkout or bare repository that holds `dir`, if any.
    pub fn discover(dir: &Path) -> Option<Self> {
        Self::at(dir).if_it_exists()
    }

    pub(super) fn at(dir: &Path) -> Self {
        Self {
            dir: dir.to_owned(),
            is_mirror: false,
            time_limit: LOCAL_TIME_LIMIT,
            authorization: None,
            _lock: None,
        }
    }

    pub(super) fn if_it_exists(self) -> Option<Self> {
        self.run(&["rev-parse", "--git-dir"]).ok().map(|_| self)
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

    /// The files of a commit, with their sizes, by their paths from the top of the repository.
    pub fn files(&self, commit: &str) -> Result<Vec<(String, u64)>> {
        let listing = self.text(&["ls-tree", "-r", "-l", "-z", "--full-name", commit])?;
        let files =
            listing.split_terminator('\0').filter(|row| row.starts_with("100")).filter_map(|row| {
                let (about, path) = row.split_once('\t')?;
                Some((path.to_owned(), about.rsplit(' ').next()?.parse().unwrap_or(0)))
            });
        Ok(files.collect())
    }

    /// The files of the working folder that git does not ignore.
    pub fn working_files(&self) -> Result<Vec<String>> {
        let listing =
            self.text(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Hands over each file's bytes, or `None` for one that the repository lacks.
    pub fn read_each(
        &self,
        commit: &str,
        paths: &[String],
        mut visit: impl FnMut(&str, Option<&[u8]>),
    ) -> Result<()> {
        let paths = || paths.iter().filter(|path| !path.contains('\n'));
        let mut requests = tempfile::tempfile()?;
        requests.write_all(
            paths().map(|path| format!("{commit}:{path}\n")).collect::<String>().as_bytes(),
        )?;
        requests.rewind()?;
        self.stream(self.command(&["cat-file", "--batch"]).stdin(requests), |answers| {
            for path in paths() {
                let mut header = String::new();
                ensure!(answers.read_line(&mut header)? > 0, "git cat-file ended early");
                // It ends in the file's size, or in `missing`.
                let last_word = header.trim_end().rsplit(' ').next().unwrap_or_default();
                match last_word.parse::<usize>().ok() {
                    Some(size) => {
                        let mut bytes = vec![0; size + 1];
                        answers.read_exact(&mut bytes)?;
                        visit(path, Some(&bytes[..size]));
                    }
                    None => visit(path, None),
                }
            }
            Ok(())
        })
    }

    /// Where the commit left the branch, and the files that it has changed since.
    pub fn changed_since_fork(&self, branch: &str, commit: &str) -> Result<(String, Vec<String>)> {
        let base = self.fork_point(branch, commit)?;
        let listing =
            self.text(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &base, commit])?;
        Ok((base, listing.split_terminator('\0').map(str::to_owned).collect()))
    }

    pub(super) fn fork_point(&self, branch: &str, commit: &str) -> Result<String> {
        Ok(self.text(&["merge-base", &format!("refs/heads/{branch}"), commit])?.trim().to_owned())
    }

    /// Stops the program once the reader has had enough.
    pub(super) fn stream(
        &self,
        command: &mut Command,
        read: impl FnOnce(&mut dyn BufRead) -> Result<()>,
    ) -> Result<()> {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run git; install it")?;
        let result = child.stdout.take().map_or(Ok(()), |output| read(&mut BufReader::new(output)));
        let _ = child.kill();
        child.wait()?;
        result
    }

    pub(super) fn text(&self, arguments: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(arguments)?).into_owned())
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.output_of(&mut self.command(arguments), arguments[0])
    }

    /// `name` is that of git's subcommand.
    pub(super) fn output_of(&self, command: &mut Command, name: &str) -> Result<Vec<u8>> {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let child = child.context("cannot run git; install it")?;
        let limited = child.controlled_with_output().time_limit(self.time_limit);
        let Some(output) = limited.terminate_for_timeout().wait()? else {
            let seconds = self.time_limit.as_secs();
            bail!(
                "git {name} was stopped after {seconds} s. If it needs longer, raise `github.git_seconds`"
            );
        };
        ensure!(output.status.success(), "git {name} failed: {}", complaint(&output.stderr));
        Ok(output.stdout)
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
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
        if self.is_mirror {
            // These overrule the user's `safe.bareRepository` and `init.defaultObjectFormat`.
            command.env("GIT_DIR", ".").env("GIT_DEFAULT_HASH", "sha1");
        }
        // In the environment, since other users can read a process's arguments.
        if let Some(Authorization { url, header }) = &self.authorization {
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

pub(super) fn parse_commit(text: &str) -> Option<Commit> {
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
