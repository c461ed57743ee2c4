//! A review as Markdown and as CSV.

use std::collections::BTreeSet;

use super::{Item, Review, TargetWeek};
use crate::{
    model::ShowCount,
    recognize::markdown::{link, prose, text},
    reports::table,
    triage::diff::Change,
};

pub const LEGEND: &str = "Each target's last run of the week against its last run before the week, added up over its branches. \
    A skipped or absent test is never counted as fixed. Signed figures are the change from last week's figure.";

/// `page_url` gives the whole address of one of the product's pages.
pub fn markdown(review: &Review, page_url: impl Fn(&str) -> String) -> String {
    let mut blocks = vec![
        format!("# {}", text(&review.title())),
        text(&review.period()),
        text(&review.summary.join(" ")),
    ];
    if !review.targets.is_empty() {
        let header = "| Project | Target | New failures | Still failing | Fixed | Newly skipped | Not run | Parity with CUDA |\n|---|---|--:|--:|--:|--:|--:|--:|";
        blocks.push(
            review
                .targets
                .iter()
                .fold(header.to_owned(), |table, target| format!("{table}\n{}", row(target))),
        );
        blocks.push(LEGEND.to_owned());
    }
    for section in &review.sections {
        blocks.push(format!("## {}", section.title));
        blocks.extend(section.groups.is_empty().then(|| section.if_empty.clone()));
        for group in &section.groups {
            let mut lines: Vec<String> =
                group.shown(false).into_iter().map(|item| entry(item, &page_url)).collect();
            let more = group.total - lines.len();
            let rest = group
                .url
                .as_ref()
                .map_or(String::new(), |url| format!(" {}", link("Full list", &page_url(url))));
            lines.extend((more > 0).then(|| format!("- And {} more.{rest}", more.grouped())));
            blocks.extend([
                format!("### {} ({})", group.title, group.total.grouped()),
                lines.join("\n"),
            ]);
        }
    }
    if !review.notes.is_empty() {
        let notes = review.notes.iter().map(|note| {
            format!("- {}, {}: {}", text(&note.by), note.at.date_naive(), text(&note.text))
        });
        blocks.extend(["## Notes".to_owned(), notes.collect::<Vec<_>>().join("\n")]);
    }
    blocks.join("\n\n") + "\n"
}

fn row(target: &TargetWeek) -> String {
    let cell = |figure: String, change: String| {
        if change.is_empty() { figure } else { format!("{figure} ({change})") }
    };
    let counts = Change::ALL
        .map(|change| cell(target.figures.count(change).grouped(), target.change_of(change)));
    format!(
        "| {} | {} | {} | {} |",
        text(&target.project),
        target.target,
        counts.join(" | "),
        cell(target.parity_text(), target.parity_change())
    )
}

fn entry(item: &Item, page_url: &impl Fn(&str) -> String) -> String {
    let tickets = match &item.tickets[..] {
        [] if item.needs_ticket => "No ticket.".to_owned(),
        [] => String::new(),
        keys => format!("Ticket: {}.", text(&keys.join(", "))),
    };
    let facts = [
        prose(&item.detail),
        tickets,
        if item.url.is_empty() { String::new() } else { link("Details", &page_url(&item.url)) },
    ];
    let mut lines = vec![format!("- {}", prose(&item.title))];
    lines.extend(
        item.earlier
            .iter()
            .map(|old| format!("  - Decided in {}: {}", old.week, text(&old.describe()))),
    );
    lines.extend(
        Some(facts.into_iter().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" "))
            .filter(|facts| !facts.is_empty())
            .map(|facts| format!("  - {facts}")),
    );
    lines.extend(
        item.decision
            .iter()
            .map(|decision| format!("  - **Decision:** {}", text(&decision.describe()))),
    );
    lines.join("\n")
}

/// One table: a row for each sentence, target, item and note.
pub fn csv(review: &Review, page_url: impl Fn(&str) -> String) -> std::io::Result<Vec<u8>> {
    let header = [
        "week",
        "list",
        "project",
        "item",
        "detail",
        "new_failures",
        "still_failing",
        "fixed",
        "newly_skipped",
        "not_run",
        "parity",
        "tickets",
        "decision",
        "owner",
        "due",
        "url",
    ];
    let line = |start: [&str; 4], figures: [String; 6], end: [String; 5]| {
        let mut cells = [review.week.as_str()]
            .into_iter()
            .chain(start)
            .map(|cell| cell.replace('`', ""))
            .chain(figures)
            .chain(end);
        std::array::from_fn(|_| cells.next().unwrap_or_default())
    };
    let mut rows: Vec<_> = review
        .summary
        .iter()
        .map(|sentence| line(["Summary", "", sentence, ""], Default::default(), Default::default()))
        .collect();
    for TargetWeek { project, target, figures, .. } in &review.targets {
        let figure = |index| {
            Change::ALL.get(index).map_or(
                figures.parity.map(|percent| percent.to_string()).unwrap_or_default(),
                |&change| figures.count(change).to_string(),
            )
        };
        rows.push(line(
            ["Targets", project, target.as_str(), ""],
            std::array::from_fn(figure),
            Default::default(),
        ));
    }
    for (group, item) in review
        .sections
        .iter()
        .flat_map(|section| &section.groups)
        .flat_map(|group| group.items.iter().map(move |item| (group, item)))
    {
        let decision = item.decision.clone().or(item.earlier.clone()).unwrap_or_default();
        let tickets = BTreeSet::from_iter(item.tickets.iter().cloned().chain(decision.ticket));
        let end = [
            Vec::from_iter(tickets).join(" "),
            decision.text,
            decision.owner.unwrap_or_default(),
            decision.due.map(|day| day.to_string()).unwrap_or_default(),
            page_url(&item.url),
        ];
        rows.push(line(
            [&group.title, &item.project, &item.title, &item.detail],
            Default::default(),
            end,
        ));
    }
    rows.extend(review.notes.iter().map(|note| {
        line(["Notes", "", &note.text, &note.by], Default::default(), Default::default())
    }));
    table::write(b',', header, rows)
}
