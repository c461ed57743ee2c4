//! Tickets that disagree with CI, and missing backports.

use anyhow::Result;

use super::{Group, Item, Section, Survey, document::quoted};
use crate::{
    app::pulls::{
        Presence,
        backports::{self, Backport},
    },
    model::{PullState, ShowCount},
    store::{
        Db,
        failures::tickets::{self, Ticket},
        results::lanes,
    },
};

pub async fn section(db: &mut Db, survey: &Survey<'_>) -> Result<Section> {
    let flagged = tickets::list(db, survey.project, None)
        .await?
        .into_iter()
        .filter(|ticket| !ticket.flags.is_empty());
    let flagged = flagged.map(|ticket| Item {
        subject: format!("ticket {}", ticket.key),
        project: ticket
            .projects
            .iter()
            .min()
            .filter(|_| ticket.projects.len() == 1)
            .cloned()
            .unwrap_or_default(),
        title: format!(
            "{} {}",
            ticket.key,
            ticket.state.summary.as_deref().map(quoted).unwrap_or_default()
        )
        .trim()
        .to_owned(),
        detail: standing(&ticket),
        url: format!("/tickets/{}", ticket.key.replace('#', "%23")),
        ..Item::default()
    });
    let mut missing = Vec::new();
    for project in lanes::project_names(db)
        .await?
        .into_iter()
        .filter(|name| survey.project.is_none_or(|own| own == name))
    {
        if let Some(grid) = backports::of_project(db, survey.config, &project).await? {
            missing.extend(grid.rows);
        }
    }
    missing.retain(|row| {
        row.original.state == PullState::Landed
            && row.cells.iter().any(|cell| cell.state == Presence::Missing)
    });
    missing.sort_by_key(|row| !row.is_urgent);
    let missing = missing.into_iter().map(|row| Item {
        subject: format!("pull {}", row.original.id),
        title: format!(
            "{}#{} {}",
            row.original.repo,
            row.original.number,
            quoted(&row.original.title)
        ),
        detail: gaps_of(&row),
        url: row.original.path(),
        project: row.original.project,
        tickets: row.tickets,
        ..Item::default()
    });
    let groups = vec![
        Group::new(
            "tickets",
            "Tickets that disagree with CI",
            Some(survey.url("/tickets", &[])),
            flagged.collect(),
        ),
        Group::new(
            "backports",
            "Missing backports",
            Some(survey.url("/backports", &[])),
            missing.collect(),
        ),
    ];
    Ok(Section::new(
        "Tickets and backports",
        "No ticket disagrees with CI, and no backport is missing.",
        groups,
    ))
}

pub fn standing(ticket: &Ticket) -> String {
    let flags: Vec<&str> = ticket.flags.iter().map(|flag| flag.words().1).collect();
    let state = if flags.is_empty() { quoted(ticket.status()) } else { flags.join(", and ") };
    format!(
        "It is {state}, with {} and {}.",
        ticket.failures.counting("open failure"),
        ticket.skips.counting("skip")
    )
}

pub fn gaps_of(row: &Backport) -> String {
    let gaps =
        row.cells.iter().filter(|cell| cell.state == Presence::Missing).map(|cell| {
            match cell.failing {
                0 => quoted(&cell.place.branch),
                failing => format!(
                    "{}, which still fails {} of its tests",
                    quoted(&cell.place.branch),
                    failing.grouped()
                ),
            }
        });
    format!("Missing on {}.", gaps.collect::<Vec<_>>().join(", and on "))
}
