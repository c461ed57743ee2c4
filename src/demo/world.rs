//! What the stand-in GitHub knows.

use std::{
    collections::BTreeMap,
    io::{Cursor, Write},
    sync::atomic::{AtomicI64, Ordering},
};

use bytes::Bytes;
use chrono::TimeDelta;

use crate::model::Time;

/// Like GitHub's, these ids do not fit in 32 bits.
fn next_id() -> i64 {
    static NEXT: AtomicI64 = AtomicI64::new(20_000_000_000);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

#[derive(Clone, Default)]
pub struct Repo {
    pub id: i64,
    pub name: String,
    /// A name that redirects to it.
    pub former_name: Option<String>,
    /// The repository that it is a fork of.
    pub parent: Option<String>,
    pub default_branch: String,
    pub clone_url: String,
    pub runs: Vec<Run>,
    pub pulls: Vec<Pull>,
    pub commits: Vec<Commit>,
    /// By the hash of a commit.
    pub changed_files: BTreeMap<String, Vec<String>>,
    pub checks: Vec<Check>,
    pub statuses: Vec<Check>,
    pub issues: Vec<Issue>,
}

impl Repo {
    pub fn new(name: &str, clone_url: &str) -> Self {
        Self {
            id: next_id(),
            name: name.into(),
            default_branch: "main".into(),
            clone_url: clone_url.into(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Default)]
pub struct Run {
    pub id: i64,
    pub workflow: String,
    pub event: String,
    pub branch: String,
    pub sha: String,
    pub message: String,
    /// Where the workflow names its own runs.
    pub title: Option<String>,
    pub from_fork: bool,
    pub attempt: i32,
    pub finished: bool,
    pub committed_at: Time,
    pub created_at: Time,
    pub started_at: Time,
    pub jobs: Vec<Job>,
    pub artifacts: Vec<Artifact>,
}

impl Run {
    pub fn new(workflow: &str, branch: &str, sha: &str, at: Time) -> Self {
        Self {
            id: next_id(),
            workflow: workflow.into(),
            event: "push".into(),
            branch: branch.into(),
            sha: sha.into(),
            attempt: 1,
            finished: true,
            committed_at: at,
            created_at: at,
            started_at: at,
            ..Self::default()
        }
    }

    /// Adds a job to the current attempt.
    pub fn add_job(&mut self, name: &str, label: &str) -> &mut Job {
        let id = next_id();
        self.jobs.push_mut(Job {
            id,
            name: name.into(),
            attempt: self.attempt,
            conclusion: "success".into(),
            label: label.into(),
            runner: format!("{label}-{}", id % 4 + 1),
            waited: TimeDelta::zero(),
            started_at: self.started_at,
            completed_at: self.started_at + TimeDelta::minutes(38 + id % 17),
            failed_step: None,
            log: None,
        })
    }

    /// Adds an artifact as the newest job would, just before it ends.
    pub fn add_artifact(&mut self, name: &str, body: impl Into<Bytes>) -> &mut Artifact {
        let created_at = self
            .jobs
            .last()
            .map_or(self.started_at, |job| job.completed_at - TimeDelta::seconds(9));
        self.artifacts.push_mut(Artifact {
            id: next_id(),
            name: name.into(),
            created_at,
            expired: false,
            claimed_bytes: None,
            body: body.into(),
        })
    }

    /// Starts another attempt as "Re-run failed jobs" does, with copies of the jobs that passed.
    pub fn rerun_failed_jobs(&mut self, at: Time) {
        let passed = self
            .jobs
            .iter()
            .filter(|job| job.attempt == self.attempt && job.conclusion == "success");
        let copies: Vec<Job> = passed
            .map(|job| Job { id: next_id(), attempt: job.attempt + 1, ..job.clone() })
            .collect();
        self.jobs.extend(copies);
        self.attempt += 1;
        self.started_at = at;
    }
}

#[derive(Clone)]
pub struct Job {
    pub id: i64,
    pub name: String,
    pub attempt: i32,
    pub conclusion: String,
    pub label: String,
    pub runner: String,
    /// For a runner, before it started.
    pub waited: TimeDelta,
    pub started_at: Time,
    pub completed_at: Time,
    /// Where a job that did not succeed stopped, if not at its tests.
    pub failed_step: Option<String>,
    pub log: Option<Bytes>,
}

impl Job {
    pub fn fail(&mut self) -> &mut Self {
        self.conclusion = "failure".into();
        self
    }

    pub fn fail_at(&mut self, step: &str) -> &mut Self {
        self.failed_step = Some(step.into());
        self.fail()
    }

    pub fn take_minutes(&mut self, minutes: i64) -> &mut Self {
        self.completed_at = self.started_at + TimeDelta::minutes(minutes);
        self
    }

    /// Gives it a log, stamped as GitHub does.
    pub fn print(&mut self, text: &str) -> &mut Self {
        let stamp = self.started_at.format("%FT%T.0000000Z");
        let lines: String = text.lines().map(|line| format!("{stamp} {line}\r\n")).collect();
        self.log = Some(format!("\u{feff}{lines}").into());
        self
    }
}

#[derive(Clone, Default)]
pub struct Commit {
    pub branch: String,
    pub sha: String,
    pub message: String,
    pub at: Time,
}

/// Another app's check run, or a commit status.
#[derive(Clone, Default)]
pub struct Check {
    pub id: i64,
    pub sha: String,
    pub name: String,
    /// Empty while a check runs.
    pub conclusion: String,
    pub title: String,
    pub text: String,
    /// The page of the CI system that ran it.
    pub link: Option<String>,
    pub at: Time,
}

impl Check {
    pub fn new(sha: &str, name: &str, conclusion: &str, title: &str, at: Time) -> Self {
        let [sha, name, conclusion, title] = [sha, name, conclusion, title].map(str::to_owned);
        Self { id: next_id(), sha, name, conclusion, title, at, ..Self::default() }
    }
}

#[derive(Clone)]
pub struct Artifact {
    pub id: i64,
    pub name: String,
    pub created_at: Time,
    pub expired: bool,
    /// The size that lists give, where that is not the body's.
    pub claimed_bytes: Option<usize>,
    pub body: Bytes,
}

#[derive(Clone, Default)]
pub struct Pull {
    pub number: i32,
    pub title: String,
    pub body: Option<String>,
    pub base: String,
    pub head_branch: String,
    pub head_sha: String,
    /// Set once it is merged.
    pub merge_sha: Option<String>,
    pub updated_at: Time,
    pub commit_messages: Vec<String>,
    pub comments: Vec<String>,
    /// Closed without a merge, as a bot leaves one that it has landed.
    pub is_closed: bool,
    pub is_draft: bool,
    pub labels: Vec<String>,
    /// Its fork has been deleted.
    pub has_no_head_repo: bool,
}

#[derive(Clone, Default)]
pub struct Issue {
    pub number: i32,
    pub title: String,
    pub body: String,
    pub label: String,
    pub created_at: Time,
    pub closed_at: Option<Time>,
}

#[derive(Clone, Debug, Default)]
pub struct JiraIssue {
    pub key: String,
    /// A key that it had before it was moved.
    pub former_key: Option<String>,
    pub summary: String,
    pub description: String,
    pub resolved_at: Option<Time>,
    /// The token may not see it.
    pub is_hidden: bool,
}

pub fn zip<N: AsRef<str>, B: AsRef<[u8]>>(
    files: impl IntoIterator<Item = (N, B)>,
) -> anyhow::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive.start_file(
            name.as_ref(),
            zip::write::SimpleFileOptions::default().compression_level(Some(1)),
        )?;
        archive.write_all(content.as_ref())?;
    }
    Ok(archive.finish()?.into_inner())
}
