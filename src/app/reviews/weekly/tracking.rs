//! The section on tickets that disagree with CI, and on missing backports.

use super::{
    document::{Group, Item, Section, quoted},
    survey::Survey,
};
use crate::{
    app::{
        Result,
        pulls::{
            Presence,
            backports::{self, Backport},
        },
    },
    model::{PullState, ShowCount},
    store::{
        Db,
        failures::tickets::{self, Ticket},
        results::lanes,
    },
    triage::decisions::Subject,
};

pub const TITLE: &str = "Tickets and backports";

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let tickets = tickets::list(db, survey.project).await?;
    let flagged = tickets.iter().filter(|ticket| !ticket.flags.is_empty()).map(ticket_item);
    let missing = missing_backports(db, survey).await?;
    let tickets_url = survey.url("/tickets", &[]);
    let backports_url = survey.url("/backports", &[]);
    let groups = vec![
        Group::new(
            "tickets",
            "Tickets that disagree with CI",
            Some(tickets_url),
            flagged.collect(),
        ),
        Group::new("backports", "Missing backports", Some(backports_url), missing),
    ];
    Ok(Section::new(TITLE, "No ticket disagrees with CI, and no backport is missing.", groups))
}

fn ticket_item(ticket: &Ticket) -> Item {
    let summary = ticket.state.summary.as_deref().map(quoted).unwrap_or_default();
    let only_project = ticket.projects.first().filter(|_| ticket.projects.len() == 1);
    Item {
        subject: Subject::Ticket(&ticket.key).to_string(),
        project: only_project.cloned().unwrap_or_default(),
        title: format!("{} {summary}", ticket.key).trim().to_owned(),
        detail: ticket_standing(ticket),
        url: format!("/tickets/{}", ticket.key.replace('#', "%23")),
        ..Item::default()
    }
}

pub fn ticket_standing(ticket: &Ticket) -> String {
    let flags: Vec<&str> = ticket.flags.iter().map(|flag| flag.label()).collect();
    let state = if flags.is_empty() { quoted(ticket.status()) } else { flags.join(", and ") };
    let failures = ticket.failures.counting("open failure");
    format!("It is {state}, with {failures} and {}.", ticket.skips.counting("skip"))
}

/// The urgent ones first.
async fn missing_backports(db: &mut Db, survey: &Survey<'_>) -> Result<Vec<Item>> {
    let mut projects = lanes::project_names(db).await?;
    projects.retain(|name| survey.project.is_none_or(|only| only == name));
    let mut changes = Vec::new();
    for project in &projects {
        if let Some(grid) = backports::of_project(db, survey.config, project).await? {
            changes.extend(grid.rows);
        }
    }
    // Most fixes on the main branch are meant for no release, and a meeting need not say so of each.
    let is_meant_for_releases = |change: &Backport| {
        change.cells.iter().any(|cell| cell.number.is_some() || cell.failing > 0)
    };
    changes.retain(|change| {
        change.original.state == PullState::Landed && is_meant_for_releases(change)
    });
    changes.sort_by_key(|change| !change.is_urgent);
    Ok(changes.iter().filter_map(backport_item).collect())
}

/// `None` if no release branch lacks the change.
fn backport_item(backport: &Backport) -> Option<Item> {
    let pull = &backport.original;
    Some(Item {
        detail: where_missing(backport)?,
        subject: Subject::Pull(pull.id).to_string(),
        project: pull.project.clone(),
        title: format!("{}#{} {}", pull.repo, pull.number, quoted(&pull.title)),
        url: pull.path(),
        tickets: backport.tickets.clone(),
        ..Item::default()
    })
}

/// A sentence on the release branches that lack the change, if any does.
pub fn where_missing(backport: &Backport) -> Option<String> {
    let mut places = Vec::new();
    for cell in backport.cells.iter().filter(|cell| cell.state == Presence::Missing) {
        let branch = quoted(&cell.place.branch);
        places.push(match cell.failing {
            0 => branch,
            failing => format!("{branch}, which still fails {} of its tests", failing.grouped()),
        });
    }
    (!places.is_empty()).then(|| format!("Missing on {}.", places.join(", and on ")))
}
