//! All that is known of one pull request, for its page, the API, the command and its comment.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    backports::{self, Cell},
    edit::history_subject,
    failures::{self, PullFailure},
    name::PullName,
    named_tests::{self, NamedTest},
};
use crate::{
    app::{App, Error, Event, LiveLane, Result},
    config::Config,
    model::{PullBrief, PullId},
    recognize::Targets,
    store::{
        Db, events,
        pulls::{
            failed_tests,
            summaries::{self, PullMention},
        },
        results::{lanes, runs::RunSummary},
        skips::ledger::{self, Skip},
    },
    triage::pulls::{baseline, headline},
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct PullReport {
    #[serde(flatten)]
    pub pull: PullBrief,
    pub summary: String,
    pub tickets: Vec<String>,
    pub ticket_origins: Vec<TicketOrigin>,
    /// The pull requests that it says it is a port of, stored or not.
    pub port_of: Vec<String>,
    /// The rest of its change.
    pub ports: Vec<PullBrief>,
    pub is_split: bool,
    pub branches: Vec<Cell>,
    pub runs: Vec<RunSummary>,
    pub failures: Vec<PullFailure>,
    pub tests: Vec<NamedTest>,
    pub skips_added: Vec<Skip>,
    pub skips_removed: Vec<Skip>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct TicketOrigin {
    #[serde(flatten)]
    pub mention: PullMention,
    pub repo: String,
    pub number: i32,
}

pub struct ReportWithHistory {
    pub report: PullReport,
    /// What people have decided about it.
    pub events: Vec<Event>,
}

/// `None` if it is not stored.
pub async fn of(app: &App, name: &PullName) -> Result<Option<PullReport>> {
    let mut db = app.store.snapshot().await?;
    let Some(id) = name.find(&mut db).await? else { return Ok(None) };
    PullReport::load(&mut db, &app.config, id).await.map(Some)
}

/// `None` if it is not stored.
pub async fn with_history(app: &App, name: &PullName) -> Result<Option<ReportWithHistory>> {
    let mut db = app.store.snapshot().await?;
    let Some(id) = name.find(&mut db).await? else { return Ok(None) };
    let report = PullReport::load(&mut db, &app.config, id).await?;
    let events = events::of(&mut db, &[history_subject(id)]).await?;
    Ok(Some(ReportWithHistory { report, events }))
}

impl PullReport {
    pub async fn load(db: &mut Db, config: &Config, id: PullId) -> Result<Self> {
        let members = summaries::members(db, &[id]).await?;
        let pull = members.iter().find(|member| member.id == id).cloned();
        let pull = pull.ok_or_else(|| Error::missing("pull request", id))?;
        let ports = members.iter().filter(|member| member.id != id).cloned().collect();
        let ticket_origins = ticket_origins(db, &members).await?;
        let tickets: BTreeSet<String> =
            ticket_origins.iter().map(|origin| origin.mention.key.clone()).collect();

        let base = base_lanes(db, &pull, &config.targets).await?;
        let runs = failed_tests::latest_runs(db, &pull).await?;
        let mut failures = Vec::new();
        for run in &runs {
            let of_run = failures::of_run(db, &pull, run, &base, &config.targets).await?;
            failures.extend(of_run);
        }
        failures.sort_by_key(|failure| failure.verdict);

        let backport = backports::of_change(db, config, &pull.project, members).await?;
        let tests = named_tests::of_pull(db, &pull, &base).await?;
        let relations = summaries::relations(db, &pull).await?;
        let skips_added = ledger::get(db, &relations.added_skips).await?;
        let skips_removed = ledger::get(db, &relations.removed_skips).await?;
        Ok(Self {
            summary: summary(&pull, &runs, &failures),
            pull,
            tickets: tickets.into_iter().collect(),
            ticket_origins,
            port_of: relations.originals,
            ports,
            is_split: relations.is_split,
            branches: backport.map(|row| row.cells).unwrap_or_default(),
            runs,
            failures,
            tests,
            skips_added,
            skips_removed,
        })
    }

    /// Each verb for what it does to skips, with those skips.
    pub fn skip_changes(&self) -> Vec<(&'static str, &[Skip])> {
        let both = [("adds", &self.skips_added[..]), ("removes", &self.skips_removed[..])];
        both.into_iter().filter(|(_, skips)| !skips.is_empty()).collect()
    }

    pub fn needs_attention(&self) -> bool {
        self.failures.iter().any(|failure| failure.verdict.needs_attention())
    }
}

async fn ticket_origins(db: &mut Db, members: &[PullBrief]) -> Result<Vec<TicketOrigin>> {
    let ids: Vec<PullId> = members.iter().map(|member| member.id).collect();
    let mentions = summaries::tickets(db, &ids).await?;
    let origins = mentions.into_iter().filter_map(|mention| {
        let member = members.iter().find(|member| member.id == mention.pull)?;
        Some(TicketOrigin { mention, repo: member.repo.clone(), number: member.number })
    });
    Ok(origins.collect())
}

/// The lanes of the branch that it lands on, in the order of their targets.
async fn base_lanes(db: &mut Db, pull: &PullBrief, targets: &Targets) -> Result<Vec<LiveLane>> {
    let branch = baseline::branch(pull);
    let is_of_its_repository = |lane: &LiveLane| match lane.repository_id {
        Some(repository) => repository == pull.repository_id,
        // Imported results may name only their project.
        None => lane.project == pull.project,
    };
    let mut base = lanes::live(db, None).await?;
    base.retain(|lane| is_of_its_repository(lane) && Some(lane.branch.as_str()) == branch);
    base.sort_by_cached_key(|lane| targets.sort_key(&lane.target));
    Ok(base)
}

fn summary(pull: &PullBrief, runs: &[RunSummary], failures: &[PullFailure]) -> String {
    let verdicts: Vec<_> = failures.iter().map(|failure| failure.verdict).collect();
    let is_outdated = |run: &RunSummary| run.commit.as_ref().is_some_and(|sha| *sha != pull.head);
    let doubtful = runs.iter().filter(|run| !run.complete || is_outdated(run)).count();
    headline::of(&verdicts, headline::Runs { all: runs.len(), doubtful })
}
