//! `/tickets` and `/tickets/{key}`: what hangs on a ticket, and whether CI agrees with its status.

use askama::Template;
use axum::extract::State;

use super::marks;
use crate::{
    app::{
        App,
        failures::tickets::{self, Flag, Ticket, TicketFilter, TicketView},
        filters::ProjectFilter,
        sorting::Sorting,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Path, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "failures/tickets.html")]
struct TicketsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    tickets: &'a [&'a Ticket],
    pager: Pager,
}

impl TicketsPage<'_> {
    /// The list behind one of a ticket's counts.
    fn list_of(&self, ticket: &Ticket, anchor: &str) -> String {
        format!("{}#{anchor}", self.link.on(self.frame.ticket_page(&ticket.key)).without("flag"))
    }
}

pub async fn list(
    State(app): State<App>,
    Query(filter): Query<TicketFilter>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let tickets = tickets::list(&app, filter.project.as_deref()).await?;
    let tile = |flag: Option<Flag>| Tile {
        mark: flag.as_ref().map_or("", marks::of_flag),
        label: flag.map_or("tickets", Flag::label),
        meaning: "",
        count: tickets.with(flag).count() as i64,
        url: link.with("flag", flag.map_or("", Flag::as_str)).to_string(),
        is_current: flag == filter.flag,
    };
    let mut listed: Vec<&Ticket> = tickets.with(filter.flag).collect();
    sorting.apply(&mut listed)?;
    let window = page.window(ROWS_PER_PAGE);
    let shown = window.of(&listed);
    let projects = tickets.projects.iter().map(String::as_str);
    frame::render(&TicketsPage {
        frame: Frame::new(&app, "/tickets").sorting(&link),
        link: &link,
        choices: vec![link.choice("project", "Project", projects)],
        tiles: [None].into_iter().chain(Flag::ALL.map(Some)).map(tile).collect(),
        tickets: shown,
        pager: link.pager(window, shown.len(), Some(listed.len() as i64))?,
    })
}

#[derive(Template)]
#[template(path = "failures/ticket.html")]
struct TicketPage<'a> {
    frame: Frame<'a>,
    view: &'a TicketView,
    ticket: &'a Ticket,
    /// The one to which all is narrowed.
    project: Option<&'a str>,
    all_skips: Link,
}

pub async fn show(
    State(app): State<App>,
    Path(key): Path<String>,
    Query(filter): Query<ProjectFilter>,
) -> PageResult {
    let project = filter.project.as_deref();
    let view = tickets::view(&app, &key, project).await?;
    frame::render(&TicketPage {
        frame: Frame::new(&app, "/tickets"),
        view: &view,
        ticket: &view.ticket,
        project,
        all_skips: Link::at("/skips")
            .with("ticket", &view.ticket.key)
            .with("project", project.unwrap_or_default()),
    })
}
