//! What hangs on a ticket, and whether CI agrees with its status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    app::{
        App, Error, Result, Window,
        input::Problems,
        sorting::{Key, Sortable},
    },
    config::Config,
    model::PullBrief,
    recognize::TicketFinder,
    store::{
        Db,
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
    /// The keys that it had before it was moved, on which more may hang.
    pub former_keys: Vec<String>,
    pub progress: Vec<Progress>,
    pub causes: Vec<OpenCause>,
    pub known_issues: Vec<StoredIssue>,
    pub skip_entries: Vec<Skip>,
    pub pull_requests: Vec<PullBrief>,
}

impl TicketView {
    pub fn is_empty(&self) -> bool {
        self.known_issues.is_empty()
            && self.skip_entries.is_empty()
            && self.pull_requests.is_empty()
    }
}

/// A moved ticket's new key leads to its old one, as long as nothing hangs on the new one itself.
pub async fn view(app: &App, key: &str, project: Option<&str>) -> Result<TicketView> {
    let key = app.config.tickets.parse(key).map_err(Error::NotFound)?;
    let mut db = app.store.snapshot().await?;
    let own = read_view(&mut db, &app.config, &key, project).await?;
    match &own.former_keys[..] {
        [former] if own.is_empty() => read_view(&mut db, &app.config, former, project).await,
        _ => Ok(own),
    }
}

async fn read_view(
    db: &mut Db,
    config: &Config,
    key: &str,
    project: Option<&str>,
) -> Result<TicketView> {
    let is_wanted = |own: &str| project.is_none_or(|wanted| wanted == own);
    let mut progress = tickets::progress(db, key).await?;
    progress.retain(|row| is_wanted(&row.project));
    progress.sort_by_cached_key(|row| {
        (row.project.clone(), row.branch.clone(), config.targets.sort_key(&row.target))
    });
    let its_issues = IssueFilter { ticket: Some(key), ..IssueFilter::default() };
    let mut known_issues = known_issues::list(db, its_issues).await?;
    known_issues.retain(|issue| is_wanted(&issue.rule.project));
    let mut pull_requests = summaries::about(db, Some(key), None).await?;
    pull_requests.retain(|pull| is_wanted(&pull.project));
    let its_skips = SkipFilter { ticket: Some(key), project, ..SkipFilter::default() };
    Ok(TicketView {
        ticket: tickets::get_in(db, key, project).await?,
        former_keys: tickets::former_keys(db, key).await?,
        causes: tickets::open_causes(db, key, project).await?,
        skip_entries: ledger::list(db, its_skips, FIRST_SKIPS).await?,
        progress,
        known_issues,
        pull_requests,
    })
}

/// The key in a form's field `ticket`. `None` if that is empty or wrong.
pub(in crate::app) async fn read(
    db: &mut Db,
    config: &Config,
    typed: &str,
    problems: &mut Problems,
) -> Result<Option<String>> {
    let Some(key) = problems.read("ticket", typed, |text| config.tickets.parse(text)) else {
        return Ok(None);
    };
    if tickets::is_pull(db, &key).await? {
        problems.add("ticket", TicketFinder::IS_A_PULL);
        return Ok(None);
    }
    Ok(Some(key))
}

impl Sortable for Ticket {
    fn key(&self, column: &str) -> Option<Key> {
        Some(match column {
            "key" => Key::text(&self.key),
            "summary" => Key::maybe(self.state.summary.as_ref(), Key::text),
            "status" => Key::maybe(self.state.status.as_ref(), Key::text),
            "flag" => Key::maybe(self.flags.first(), |flag| Key::text(flag.label())),
            "failures" => Key::number(self.failures),
            "skips" => Key::number(self.skips),
            "pulls" => Key::number(self.pulls),
            _ => return None,
        })
    }
}
