//! Reads the skips of a file, a checkout or a bare repository, to show them or to store them.

use std::path::{Path, PathBuf};

use anyhow::Context;
use chrono::Utc;
use foldhash::HashSet;
use serde::Serialize;

use crate::{
    app::{App, Result},
    config::Config,
    ingest::{
        judging,
        skip_scan::{self, Scanner},
    },
    model::{Finding, Judgement, Reading, RepoName, Scope, ShowCount, Time},
    recognize::TicketScope,
    skips::patch,
    store::{
        ci::repositories,
        events,
        skips::lists::{self, Scan, ScannedList, ScannedSkip, SkipSource},
    },
    triage::skip_findings::of_source,
};

/// The other findings need runs or a tracker, which a scan does not have.
pub const FINDINGS: [Finding; 5] =
    [Finding::Unread, Finding::Malformed, Finding::Dead, Finding::Redundant, Finding::Untracked];

pub struct LocalScan {
    path: PathBuf,
    repository: Option<RepoName>,
    scan: Scan,
}

pub struct UnparsedList<'a> {
    pub path: &'a str,
    pub problem: &'a str,
}

/// A skip with the findings that its source alone shows.
#[derive(Serialize)]
pub struct FoundSkip<'a> {
    pub path: &'a str,
    pub line: i32,
    pub mechanism: &'a str,
    pub pattern: &'a str,
    pub reason: &'a str,
    #[serde(flatten)]
    pub scope: &'a Scope,
    pub reading: &'a Reading,
    pub added_at: Option<Time>,
    pub added_commit: Option<&'a str>,
    pub tickets: Vec<&'a str>,
    pub findings: Vec<Finding>,
    pub evidence: Vec<Judgement>,
    /// A unified diff that takes it out.
    pub patch: Option<String>,
}

impl LocalScan {
    /// It needs no database. Without a repository, a checkout's origin is taken.
    pub fn read(
        config: &Config,
        path: &Path,
        revision: Option<&str>,
        repository: Option<RepoName>,
    ) -> Result<Self> {
        let repository = repository.or_else(|| skip_scan::repository_of(path));
        let scope =
            TicketScope { repository: repository.as_ref().map(RepoName::as_str), upstream: None };
        let scanner = Scanner { config, scope, files: None, known: &HashSet::default() };
        let scan = scanner
            .path(path, revision)
            .with_context(|| format!("cannot scan {}", path.display()))?;
        Ok(Self { path: path.to_owned(), repository, scan })
    }

    pub fn unparsed_lists(&self) -> impl Iterator<Item = UnparsedList<'_>> {
        self.scan.lists.iter().filter_map(|list| {
            let problem = list.skips.as_ref().err()?;
            Some(UnparsedList { path: &list.path, problem })
        })
    }

    pub fn skips(&self) -> Vec<FoundSkip<'_>> {
        let lists = self.scan.lists.iter();
        lists.flat_map(|list| list.skips.iter().flatten().map(|skip| judge(list, skip))).collect()
    }

    /// What its lists are stored under where no repository is known. Empty for a single file,
    /// which is known by its own name.
    fn folder(&self) -> String {
        if self.repository.is_some() {
            return String::new();
        }
        let folder = self.path.canonicalize().ok().filter(|path| path.is_dir());
        let name = folder.as_deref().and_then(Path::file_name).unwrap_or_default();
        name.to_string_lossy().into_owned()
    }
}

fn judge<'a>(list: &'a ScannedList, skip: &'a ScannedSkip) -> FoundSkip<'a> {
    let entry = &skip.entry;
    let faults = [&entry.defect, &entry.missing, &entry.covered_by].map(Option::as_deref);
    let mut evidence = of_source(&entry.selector, &list.reading, faults);
    if skip.mentions.is_empty() {
        let why = "No ticket is in its comment or its commit.";
        evidence.push(Judgement::new(Finding::Untracked, why));
    }
    FoundSkip {
        path: &list.path,
        line: entry.line,
        mechanism: &entry.mechanism,
        pattern: &entry.pattern,
        reason: &entry.reason,
        scope: &entry.scope,
        reading: &list.reading,
        added_at: skip.added_by.as_ref().and_then(|commit| commit.committed_at),
        added_commit: skip.added_by.as_ref().map(|commit| commit.sha.as_str()),
        tickets: tickets(skip),
        findings: evidence.iter().map(|one| one.finding).collect(),
        evidence,
        patch: entry.removal.as_ref().map(|hunk| patch(&list.path, hunk)),
    }
}

/// Those of its comment, or else those of the commit that added it.
fn tickets(skip: &ScannedSkip) -> Vec<&str> {
    let mut mentions = skip.mentions_in_comment();
    if mentions.is_empty() {
        mentions.extend(&skip.mentions);
    }
    mentions.into_iter().map(|mention| mention.key.as_str()).collect()
}

pub struct SkipImport<'a> {
    pub project: &'a str,
    /// `None`: all.
    pub branch: Option<&'a str>,
    /// What the lists' paths have in front of those in reports. `None`: it is inferred.
    pub prefix: Option<&'a str>,
}

#[derive(Serialize)]
pub struct Imported {
    pub lists: usize,
    pub skips: usize,
}

/// Stores the skips in place of the earlier ones of the same source.
pub async fn import(
    app: &App,
    actor: &str,
    local: &LocalScan,
    command: &SkipImport<'_>,
) -> Result<Imported> {
    let scan = &local.scan;
    let mut transaction = app.store.begin().await?;
    let repository = match &local.repository {
        Some(name) => Some(repositories::find_or_create(&mut transaction, name.as_str()).await?),
        None => None,
    };
    let source = SkipSource {
        project: command.project,
        repository,
        folder: &local.folder(),
        branch: command.branch.unwrap_or_default(),
        covers_all_branches: command.branch.is_none(),
        prefix: command.prefix,
        ..SkipSource::default()
    };
    lists::save(&mut transaction, &source, scan, Utc::now()).await?;
    let subject = format!("skips {}", command.project);
    let detail = scan.lists.len().counting("list");
    events::record_one(&mut transaction, actor, &subject, "imported", &detail).await?;
    transaction.commit().await?;
    judging::catch_up(&app.store, &app.config).await?;
    Ok(Imported {
        lists: scan.lists.len(),
        skips: scan.lists.iter().flat_map(|list| list.skips.iter().flatten()).count(),
    })
}
