//! All that is known of one pull request, for its page, the API, the command and its comment.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    assessment::{self, Assessment},
    backports::{self, Cell},
    edit::history_subject,
    name::PullName,
    named_tests::{self, NamedTest},
    suspects::{self, InsideBumps},
};
use crate::{
    app::{
        App, Error, Event, Result,
        skips::verdicts::{self, PullTrial},
    },
    config::Config,
    model::{PullBrief, PullId},
    store::{
        Db, events,
        pulls::summaries::{self, PullMention},
        skips::ledger::{self, Skip},
    },
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct PullReport {
    #[serde(flatten)]
    pub pull: PullBrief,
    #[serde(flatten)]
    pub assessment: Assessment,
    #[serde(flatten)]
    pub inside: InsideBumps,
    pub tickets: Vec<String>,
    pub ticket_origins: Vec<TicketOrigin>,
    /// The pull requests that it says it is a port of, stored or not.
    pub port_of: Vec<String>,
    /// The rest of its change.
    pub ports: Vec<PullBrief>,
    pub is_split: bool,
    pub branches: Vec<Cell>,
    pub tests: Vec<NamedTest>,
    pub skips_added: Vec<Skip>,
    pub skips_removed: Vec<Skip>,
    /// What its runs show of the skips that it takes out.
    pub trial: PullTrial,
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

        let assessment = Assessment::of(db, &config.targets, &pull).await?;
        let mut base = assessment::base_lanes(db, &pull, &config.targets).await?;
        base.retain(|lane| !lane.is_of_jobs);
        let backport = backports::of_change(db, config, &pull.project, members).await?;
        let tests = named_tests::of_pull(db, &pull, &base).await?;
        let relations = summaries::relations(db, &pull).await?;
        let skips_added = ledger::get(db, &relations.added_skips).await?;
        let skips_removed = ledger::get(db, &relations.removed_skips).await?;
        let trial = match skips_removed[..] {
            [] => PullTrial::default(),
            _ => verdicts::of_pull(db, config, &pull).await?,
        };
        Ok(Self {
            trial,
            inside: suspects::of_pull(db, config, &pull, &assessment).await?,
            assessment,
            pull,
            tickets: tickets.into_iter().collect(),
            ticket_origins,
            port_of: relations.originals,
            ports,
            is_split: relations.is_split,
            branches: backport.map(|row| row.cells).unwrap_or_default(),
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
