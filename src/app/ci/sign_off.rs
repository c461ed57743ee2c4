//! A pipeline as Markdown, to paste into a sign-off.

use super::{
    pipelines::PipelineView,
    table::{self, Row, Table},
};
use crate::{
    config::Config,
    model::{ShowCount, text::capitalized},
    recognize::markdown::{code, link, text},
    triage::grid::{Cell, CellState},
};

pub fn markdown(view: &PipelineView, config: &Config) -> String {
    let whole = &view.whole;
    let commit =
        whole.commit.as_deref().map(|sha| format!(" at {}", code(sha))).unwrap_or_default();
    let page = config.page_url(&format!("/pipelines/{}", whole.id));
    let mut paragraphs = vec![
        format!("### {}, {}", text(&whole.workflow), whole.created_at.format("%F %R UTC")),
        format!("It tested {}{commit}. **{}**", code(&whole.subject()), text(&view.summary)),
    ];
    let notes = notes(view);
    if !notes.is_empty() {
        paragraphs.push(notes.join("\n"));
    }
    for table in table::of(&view.grid, config) {
        paragraphs.extend(table_paragraphs(&table));
    }
    paragraphs.push(link("The whole grid", &page));
    paragraphs.join("\n\n")
}

/// A list's items: the failed builds and checks, and what was not tested.
fn notes(view: &PipelineView) -> Vec<String> {
    let failed = view.grid.checks.iter().filter(|check| check.state == CellState::Failed);
    let failed = failed.map(|check| {
        let name = text(&capitalized(&check.place.named_as(check.role)));
        format!("- {name} on {}: {}", check.place.platform(), describe(check))
    });
    let untested = view.grid.untested.iter().map(|one| format!("- {}", text(&one.sentence())));
    failed.chain(untested).collect()
}

fn table_paragraphs(table: &Table<'_>) -> Vec<String> {
    let mut paragraphs = Vec::new();
    let os = table.os.label();
    if !table.rows.is_empty() {
        let targets = Vec::from_iter(table.columns.iter().map(|column| column.target.as_str()));
        let mut lines = vec![
            format!("| {os} | {} |", targets.join(" | ")),
            format!("|---|{}", "---|".repeat(targets.len())),
        ];
        lines.extend(table.rows.iter().map(row_line));
        paragraphs.push(lines.join("\n"));
    }
    if !table.green_rows.is_empty() {
        let green = table.green_rows.len().counting("component");
        paragraphs.push(format!("On {os}, {green} passed on every target that was tested."));
    }
    if !table.untested_rows.is_empty() {
        let untested = table.untested_rows.len().counting("component");
        paragraphs.push(format!("On {os}, {untested} ran on no target."));
    }
    paragraphs
}

fn row_line(row: &Row<'_>) -> String {
    let cells = Vec::from_iter(row.cells.iter().map(|cell| cell.map(describe).unwrap_or_default()));
    format!("| {} | {} |", code(row.component), cells.join(" | "))
}

fn describe(cell: &Cell) -> String {
    if cell.has_recovered {
        return "recovered".to_owned();
    }
    if cell.state != CellState::Failed {
        return cell.state.as_str().to_owned();
    }
    let state = if cell.is_new { "**failed, new**" } else { "**failed**" };
    let tickets = cell.tickets.iter().map(|key| format!(" {}", code(key)));
    format!("{state}{}", tickets.collect::<String>())
}
