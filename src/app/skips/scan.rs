//! Reads the skips of a file, a checkout or a bare repository.

use std::path::{Path, PathBuf};

use anyhow::Context;
use foldhash::HashSet;
use serde::Serialize;

use crate::{
    app::Result,
    config::Config,
    ingest::skip_scan::{self, Scanner},
    model::{Finding, Judgement, Reading, RepoName, Scope, Time},
    recognize::TicketScope,
    skips::patch,
    store::skips::lists::{Scan, ScannedList, ScannedSkip},
    triage::{skip_findings::of_source, skip_tickets},
};

/// The other findings need runs or a tracker, which a scan does not have.
pub const FINDINGS: [Finding; 5] =
    [Finding::Unread, Finding::Malformed, Finding::Dead, Finding::Redundant, Finding::Untracked];

pub struct LocalScan {
    pub(super) path: PathBuf,
    pub(super) repository: Option<RepoName>,
    pub(super) scan: Scan,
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
    /// Its commit mentions them, but is about something else.
    pub suggested_tickets: Vec<&'a str>,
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
}

fn judge<'a>(list: &'a ScannedList, skip: &'a ScannedSkip) -> FoundSkip<'a> {
    let entry = &skip.entry;
    let faults = [&entry.defect, &entry.missing, &entry.covered_by].map(Option::as_deref);
    let mut evidence = of_source(&entry.selector, &list.reading, faults);
    let tickets = tickets(skip);
    let mentioned = skip.mentions.iter().map(|mention| mention.key.as_str());
    let suggested_tickets = mentioned.filter(|key| !tickets.contains(key)).collect();
    if tickets.is_empty() {
        let why = "No ticket is in its comment, or in a commit that is about skipping its tests.";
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
        tickets,
        suggested_tickets,
        findings: evidence.iter().map(|one| one.finding).collect(),
        evidence,
        patch: entry.removal.as_ref().map(|hunk| patch(&list.path, hunk)),
    }
}

/// Those of its comment, or else those of the commit that added it in order to skip its tests.
fn tickets(skip: &ScannedSkip) -> Vec<&str> {
    let mut mentions = skip.mentions_in_comment();
    if let Some(commit) = skip.added_by.as_ref().filter(|_| mentions.is_empty()) {
        let credit = skip_tickets::credit(&[&commit.message], &skip.entry.pattern);
        mentions.extend(skip.mentions.iter().filter(|mention| credit.includes(&mention.key)));
    }
    mentions.into_iter().map(|mention| mention.key.as_str()).collect()
}
