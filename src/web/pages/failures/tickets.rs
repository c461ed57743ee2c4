//! `/tickets` and `/tickets/{key}`: what hangs on a ticket, and whether CI agrees with its status.

use askama::Template;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::App,
    store::{
        Window,
        failures::{
            known_issues::{self, IssueFilter, StoredIssue},
            tickets::{self, Flag, OpenCause, Progress, Ticket},
        },
        pulls::summaries::{self, PullBrief},
        results::lanes,
        skips::ledger::{self, Skip, SkipFilter},
    },
    web::{
        AppState,
        error::{self, PageError, PageResult},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;
const MAX_SKIPS: Window = Window { offset: 0, limit: 60 };

#[derive(Template)]
#[template(path = "failures/tickets.html")]
struct TicketsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    tickets: &'a [Ticket],
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Link) -> PageResult {
    let (window, flag) = (params.window(ROWS_PER_PAGE)?, params.one_of::<Flag>("flag")?);
    let mut db = app.store.snapshot().await?;
    let mut all = tickets::list(&mut db, params.get("project"), None).await?;
    let projects = lanes::project_names(&mut db).await?;
    let tile = |own: Option<Flag>| {
        let (name, label, mark) = own.map_or(("", "tickets", ""), Flag::words);
        let count =
            all.iter().filter(|ticket| own.is_none_or(|own| ticket.flags.contains(&own))).count()
                as i64;
        Tile {
            mark,
            label,
            count,
            url: params.with("flag", name).to_string(),
            is_current: own == flag,
        }
    };
    let tiles = [None].into_iter().chain(Flag::ALL.map(Some)).map(tile).collect();
    all.retain(|ticket| flag.is_none_or(|flag| ticket.flags.contains(&flag)));
    frame::render(&TicketsPage {
        frame: Frame::new(&app, "/tickets"),
        params: &params,
        choices: vec![params.choice("project", "Project", projects.iter().map(String::as_str))],
        tiles,
        tickets: window.of(&all),
        pager: params.pager(window, window.of(&all).len(), Some(all.len() as i64)),
    })
}

#[derive(Serialize, JsonSchema)]
pub struct TicketView {
    #[serde(flatten)]
    ticket: Ticket,
    progress: Vec<Progress>,
    causes: Vec<OpenCause>,
    known_issues: Vec<StoredIssue>,
    skip_entries: Vec<Skip>,
    pull_requests: Vec<PullBrief>,
}

impl TicketView {
    pub async fn load(app: &App, key: &str) -> PageResult<Self> {
        let key = app.config.tickets.parse(key).map_err(PageError::NotFound)?;
        let mut db = app.store.snapshot().await?;
        let mut progress = tickets::progress(&mut db, &key).await?;
        progress.sort_by_cached_key(|row| {
            (row.project.clone(), row.branch.clone(), app.config.targets.sort_key(&row.target))
        });
        Ok(Self {
            ticket: tickets::list(&mut db, None, Some(&key))
                .await?
                .pop()
                .ok_or_else(|| error::missing("ticket", &key))?,
            progress,
            causes: tickets::open_causes(&mut db, &key).await?,
            known_issues: known_issues::list(
                &mut db,
                IssueFilter { ticket: Some(&key), ..IssueFilter::default() },
            )
            .await?,
            skip_entries: ledger::list(
                &mut db,
                SkipFilter { ticket: Some(&key), ..SkipFilter::default() },
                MAX_SKIPS,
            )
            .await?,
            pull_requests: summaries::about(&mut db, Some(&key), None).await?,
        })
    }
}

#[derive(Template)]
#[template(path = "failures/ticket.html")]
struct TicketPage<'a> {
    frame: Frame<'a>,
    view: TicketView,
}

pub async fn show(State(app): AppState, Path(key): Path<String>) -> PageResult {
    frame::render(&TicketPage {
        frame: Frame::new(&app, "/tickets"),
        view: TicketView::load(&app, &key).await?,
    })
}
