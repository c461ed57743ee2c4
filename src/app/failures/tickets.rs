//! What hangs on a ticket, and whether CI agrees with its status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{App, Error, Result, Window},
    model::PullBrief,
    store::{
        failures::{
            known_issues::{self, IssueFilter, StoredIssue},
            tickets::{self, OpenCause, Progress},
        },
        pulls::summaries,
        results::lanes,
        skips::ledger::{self, Skip, SkipFilter},
    },
};
pub use crate::{store::failures::tickets::Ticket, triage::ticket_flags::Flag};

const FIRST_SKIPS: Window = Window { offset: 0, limit: 60 };

#[derive(Deserialize, JsonSchema)]
pub struct TicketFilter {
    pub project: Option<String>,
    pub flag: Option<Flag>,
}

pub struct Tickets {
    pub projects: Vec<String>,
    /// Before any is left out for lacking a flag.
    all: Vec<Ticket>,
}

impl Tickets {
    /// The flagged ones first.
    pub fn with(&self, flag: Option<Flag>) -> impl Iterator<Item = &Ticket> {
        self.all.iter().filter(move |ticket| flag.is_none_or(|flag| ticket.flags.contains(&flag)))
    }
}

/// Those that a known issue or a skip has.
pub async fn list(app: &App, project: Option<&str>) -> Result<Tickets> {
    let mut db = app.store.snapshot().await?;
    Ok(Tickets {
        all: tickets::list(&mut db, project).await?,
        projects: lanes::project_names(&mut db).await?,
    })
}

#[derive(Serialize, JsonSchema)]
pub struct TicketView {
    #[serde(flatten)]
    pub ticket: Ticket,
    pub progress: Vec<Progress>,
    pub causes: Vec<OpenCause>,
    pub known_issues: Vec<StoredIssue>,
    pub skip_entries: Vec<Skip>,
    pub pull_requests: Vec<PullBrief>,
}

pub async fn view(app: &App, key: &str) -> Result<TicketView> {
    let key = &app.config.tickets.parse(key).map_err(Error::NotFound)?;
    let mut db = app.store.snapshot().await?;
    let mut progress = tickets::progress(&mut db, key).await?;
    progress.sort_by_cached_key(|row| {
        (row.project.clone(), row.branch.clone(), app.config.targets.sort_key(&row.target))
    });
    let its_issues = IssueFilter { ticket: Some(key), ..IssueFilter::default() };
    let its_skips = SkipFilter { ticket: Some(key), ..SkipFilter::default() };
    Ok(TicketView {
        ticket: tickets::get(&mut db, key).await?,
        progress,
        causes: tickets::open_causes(&mut db, key).await?,
        known_issues: known_issues::list(&mut db, its_issues).await?,
        skip_entries: ledger::list(&mut db, its_skips, FIRST_SKIPS).await?,
        pull_requests: summaries::about(&mut db, Some(key), None).await?,
    })
}
