//! A review as Markdown and as CSV. Their links have whole addresses, so that they work anywhere.

use std::collections::BTreeSet;

use super::document::{Change, Figures, Group, Item, Note, Review, TargetWeek};
use crate::{
    config::Config,
    model::ShowCount,
    recognize::markdown::{link, prose, text},
    reports::table,
};

pub const LEGEND: &str = "Each target's last run of the week against its last run before the week, \
    added up over its branches. The table counts named tests, and failed jobs stand in the lists \
    below. A skipped or absent test is never counted as fixed. \
    Signed figures are the change from last week's figure.";

const TABLE_HEADER: &str = "\
| Project | Target | New failures | Still failing | Fixed | Newly skipped | Not run | Parity with CUDA |
|---|---|--:|--:|--:|--:|--:|--:|";

pub fn markdown(review: &Review, config: &Config) -> String {
    let mut blocks = vec![
        format!("# {}", text(&review.title())),
        text(&review.period()),
        text(&review.summary.join(" ")),
    ];
    if !review.targets.is_empty() {
        let rows = Vec::from_iter(review.targets.iter().map(table_row));
        blocks.push(format!("{TABLE_HEADER}\n{}", rows.join("\n")));
        blocks.push(LEGEND.to_owned());
    }
    for section in &review.sections {
        blocks.push(format!("## {}", section.title));
        if section.groups.is_empty() {
            blocks.push(section.if_empty.clone());
        }
        for group in &section.groups {
            blocks.push(format!("### {} ({})", group.title, group.total.grouped()));
            blocks.push(list(group, config));
        }
    }
    if !review.notes.is_empty() {
        blocks.push("## Notes".to_owned());
        blocks.push(Vec::from_iter(review.notes.iter().map(note_entry)).join("\n"));
    }
    blocks.join("\n\n") + "\n"
}

fn table_row(target: &TargetWeek) -> String {
    let cell = |figure: String, change: String| {
        if change.is_empty() { figure } else { format!("{figure} ({change})") }
    };
    let mut cells = vec![text(&target.project), target.target.to_string()];
    for change in Change::ALL {
        cells.push(cell(target.figures.count(change).grouped(), target.change_of(change)));
    }
    cells.push(cell(target.parity_text(), target.parity_change()));
    format!("| {} |", cells.join(" | "))
}

fn list(group: &Group, config: &Config) -> String {
    let mut entries = Vec::from_iter(group.shown().into_iter().map(|item| entry(item, config)));
    let more = group.total - entries.len();
    if more > 0 {
        let mut last = format!("- And {} more.", more.grouped());
        if let Some(url) = &group.url {
            last += &format!(" {}", link("Full list", &config.page_url(url)));
        }
        entries.push(last);
    }
    entries.join("\n")
}

fn entry(item: &Item, config: &Config) -> String {
    let mut facts = vec![prose(&item.detail)];
    if !item.tickets.is_empty() {
        facts.push(format!("Ticket: {}.", text(&item.tickets.join(", "))));
    } else if item.needs_ticket {
        facts.push("No ticket.".to_owned());
    }
    if !item.url.is_empty() {
        facts.push(link("Details", &config.page_url(&item.url)));
    }
    facts.retain(|fact| !fact.is_empty());

    let mut lines = vec![format!("- {}", prose(&item.title))];
    if let Some(earlier) = &item.earlier {
        lines.push(format!("  - Decided in {}: {}", earlier.week, text(&earlier.describe())));
    }
    if !facts.is_empty() {
        lines.push(format!("  - {}", facts.join(" ")));
    }
    if let Some(decision) = &item.decision {
        lines.push(format!("  - **Decision:** {}", text(&decision.describe())));
    }
    lines.join("\n")
}

fn note_entry(note: &Note) -> String {
    format!("- {}, {}: {}", text(&note.by), note.at.date_naive(), text(&note.text))
}

const CSV_HEADER: [&str; 16] = [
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

/// One table: a row for each sentence, target, item and note.
pub fn csv(review: &Review, config: &Config) -> std::io::Result<Vec<u8>> {
    let mut rows = Vec::new();
    for sentence in &review.summary {
        rows.push(CsvRow { list: "Summary", item: sentence, ..CsvRow::default() });
    }
    for row in &review.targets {
        rows.push(CsvRow {
            list: "Targets",
            project: &row.project,
            item: row.target.as_str(),
            figures: Some(row.figures),
            ..CsvRow::default()
        });
    }
    for group in review.groups() {
        rows.extend(group.items.iter().map(|item| CsvRow::of_item(group, item, config)));
    }
    for note in &review.notes {
        rows.push(CsvRow {
            list: "Notes",
            item: &note.text,
            detail: &note.by,
            ..CsvRow::default()
        });
    }
    table::write(b',', CSV_HEADER, rows.into_iter().map(|row| row.cells(&review.week)))
}

#[derive(Default)]
struct CsvRow<'a> {
    list: &'a str,
    project: &'a str,
    item: &'a str,
    detail: &'a str,
    figures: Option<Figures>,
    tickets: String,
    decision: String,
    owner: String,
    due: String,
    url: String,
}

impl<'a> CsvRow<'a> {
    fn of_item(group: &'a Group, item: &'a Item, config: &Config) -> Self {
        let decision = item.newest_decision().cloned().unwrap_or_default();
        let tickets = BTreeSet::from_iter(item.tickets.iter().cloned().chain(decision.ticket));
        Self {
            list: &group.title,
            project: &item.project,
            item: &item.title,
            detail: &item.detail,
            figures: None,
            tickets: Vec::from_iter(tickets).join(" "),
            decision: decision.text,
            owner: decision.owner.unwrap_or_default(),
            due: or_empty(decision.due),
            url: config.page_url(&item.url),
        }
    }

    fn cells(self, week: &str) -> [String; CSV_HEADER.len()] {
        let unquoted = |text: &str| text.replace('`', "");
        let count = |change| or_empty(self.figures.map(|figures| figures.count(change)));
        [
            week.to_owned(),
            unquoted(self.list),
            unquoted(self.project),
            unquoted(self.item),
            unquoted(self.detail),
            count(Change::NewFailures),
            count(Change::StillFailing),
            count(Change::Fixed),
            count(Change::NewlySkipped),
            count(Change::NotRun),
            or_empty(self.figures.and_then(|figures| figures.parity)),
            self.tickets,
            self.decision,
            self.owner,
            self.due,
            self.url,
        ]
    }
}

fn or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
