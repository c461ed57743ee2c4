//! What is inside a bump of a submodule, and which of its commits are suspects for a failure?

use std::{cmp::Reverse, ops::RangeInclusive};

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::Result,
    config::Config,
    model::{BumpId, CauseId, RepositoryId, ShowCount, text::short_sha},
    store::{
        Db,
        ci::bumps::{self, StoredBump, StoredCommit},
        failures::bump_evidence,
    },
    triage::suspects::{self, Change, Clues, Suspicion},
};

const MAX_BUMPS: i64 = 12;
const MAX_SUSPECTS: usize = 5;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OpenedBump {
    #[serde(skip)]
    id: BumpId,
    /// The submodule's folder.
    pub path: String,
    /// Null, like `compare_url`, if it is not on the configured GitHub.
    pub repository: Option<String>,
    pub from: String,
    pub to: String,
    pub compare_url: Option<String>,
    /// It goes back to an earlier commit, so it takes its commits out.
    pub is_rollback: bool,
    /// Why its commits are not known.
    pub problem: Option<String>,
    pub total: i32,
    /// Oldest first. Of very many, only the newest.
    pub commits: Vec<InnerCommit>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InnerCommit {
    /// Such as `ROCm/rocm-libraries#13007`, or `ROCm/rocm-libraries@1a2b3c4` without a pull request.
    pub name: String,
    pub sha: String,
    pub pull_number: Option<i32>,
    pub title: String,
    pub url: String,
    #[serde(skip)]
    files: Vec<String>,
    #[serde(skip)]
    has_all_files: bool,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Suspect {
    #[serde(flatten)]
    pub commit: InnerCommit,
    pub reasons: Vec<String>,
}

impl InnerCommit {
    fn new(stored: StoredCommit, repository: &str, web_url: &str) -> Self {
        let StoredCommit { sha, title, pull_number, files, has_more_files } = stored;
        let (name, url) = match pull_number {
            Some(number) => (format!("{repository}#{number}"), format!("{web_url}/pull/{number}")),
            None => {
                (format!("{repository}@{}", short_sha(&sha)), format!("{web_url}/commit/{sha}"))
            }
        };
        let files = files.unwrap_or_default();
        Self { name, sha, pull_number, title, url, files, has_all_files: !has_more_files }
    }

    fn change(&self) -> Change<'_> {
        Change { title: &self.title, files: &self.files, is_whole: self.has_all_files }
    }

    pub fn only_changes_docs(&self) -> bool {
        self.change().only_changes_docs()
    }
}

impl OpenedBump {
    /// Such as `rocm-libraries went from 1a2b3c4 to 5d6e7f8, with 3 commits.`
    pub fn sentence(&self) -> String {
        let (from, to) = (short_sha(&self.from), short_sha(&self.to));
        let (path, commits) = (&self.path, self.total.counting("commit"));
        match &self.problem {
            Some(problem) => format!("{path} went from {from} to {to}. {problem}"),
            None if self.is_rollback => {
                format!("{path} went back from {from} to {to}, which takes out {commits}.")
            }
            None => format!("{path} went from {from} to {to}, with {commits}."),
        }
    }
}

impl Suspect {
    /// For plain text.
    pub fn line(&self) -> String {
        let InnerCommit { name, title, url, .. } = &self.commit;
        format!("{name} “{title}”. {} {url}", self.reasons.join(" "))
    }
}

/// What makes bumps.
#[derive(Clone, Copy)]
pub(in crate::app) enum MadeBy<'a> {
    Landings(&'a [&'a str]),
    PullHead(&'a str),
}

pub(in crate::app) async fn open(
    db: &mut Db,
    config: &Config,
    repository: RepositoryId,
    made_by: MadeBy<'_>,
) -> Result<Vec<OpenedBump>> {
    let stored = match made_by {
        MadeBy::Landings([]) => Vec::new(),
        MadeBy::Landings(shas) => bumps::made_by(db, repository, shas, false, MAX_BUMPS).await?,
        MadeBy::PullHead(sha) => bumps::made_by(db, repository, &[sha], true, MAX_BUMPS).await?,
    };
    let mut opened = Vec::new();
    for bump in stored {
        let commits = bumps::commits(db, bump.id).await?;
        opened.push(describe(config, bump, commits));
    }
    Ok(opened)
}

fn describe(config: &Config, bump: StoredBump, commits: Vec<StoredCommit>) -> OpenedBump {
    let repository = bump.repository.as_deref().unwrap_or_default();
    let web_url =
        bump.web_url.unwrap_or_else(|| format!("{}/{repository}", config.github_web_url()));
    let why = match (&bump.repository, bump.problem) {
        (None, _) => {
            Some("the branch's .gitmodules does not place it on the configured GitHub".into())
        }
        _ if !bump.is_read => Some("the worker has not read them yet".to_owned()),
        (_, problem) => problem,
    };
    let (old, new) = (&bump.from_sha, &bump.to_sha);
    let range = if bump.is_rollback { format!("{new}...{old}") } else { format!("{old}...{new}") };
    OpenedBump {
        id: bump.id,
        commits: commits
            .into_iter()
            .map(|one| InnerCommit::new(one, repository, &web_url))
            .collect(),
        compare_url: bump.repository.is_some().then(|| format!("{web_url}/compare/{range}")),
        problem: why.map(|why| format!("Its commits are not known: {why}.")),
        path: bump.path,
        repository: bump.repository,
        from: bump.from_sha,
        to: bump.to_sha,
        is_rollback: bump.is_rollback,
        total: bump.commits,
    }
}

/// The likeliest first. A commit that nothing links to the failure is none.
pub(in crate::app) async fn suspects(
    db: &mut Db,
    config: &Config,
    bumps: &[OpenedBump],
    cause: CauseId,
    clues: &Clues,
) -> Result<Vec<Suspect>> {
    let mut found = Vec::new();
    for bump in bumps.iter().filter(|bump| !bump.commits.is_empty()) {
        let range = suspects::narrowed(&bump_evidence::own_results(db, cause, bump.id).await?);
        for (position, commit) in bump.commits.iter().enumerate() {
            let mut suspicion = commit.change().suspicion(clues, &config.targets);
            match &range {
                Some(range) if !range.contains(&position) => continue,
                Some(range) if !commit.only_changes_docs() => {
                    suspicion.reasons.push(narrowing(bump, range));
                }
                _ => {}
            }
            if !suspicion.reasons.is_empty() {
                // What its own CI has shown counts for more than any likeness of names.
                found.push((Reverse((range.is_some(), suspicion.weight)), commit, suspicion));
            }
        }
    }
    found.sort_by_key(|(order, ..)| *order);
    // A pull request that was merged by rebasing has several commits.
    let mut named = HashSet::default();
    found.retain(|(_, commit, _)| named.insert(&commit.name));
    let first = found.into_iter().take(MAX_SUSPECTS);
    Ok(first
        .map(|(_, commit, Suspicion { reasons, .. })| Suspect { commit: commit.clone(), reasons })
        .collect())
}

fn narrowing(bump: &OpenedBump, range: &RangeInclusive<usize>) -> String {
    let path = &bump.path;
    match range.clone().count() {
        1 => format!("The CI of {path} itself began to fail in the same way at this commit."),
        count => format!(
            "The CI of {path} itself began to fail in the same way within {count} commits, of which this is one."
        ),
    }
}
