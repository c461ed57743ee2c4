//! `gfxtriage pipeline`: one pipeline as a grid.

use std::sync::Arc;

use anyhow::Result;

use super::{
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::ci::{
        Cell, CellState,
        pipelines::{self, PipelineView},
        sign_off,
        table::{self, Row, Table},
    },
    config::Config,
    model::{RepoName, ShowCount},
};

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as rocm or pytorch
    #[arg(long)]
    project: String,
    /// Where the CI ran
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
    /// Its id here or at its provider, or `#` and its build number [default: the newest on a branch]
    #[arg(long)]
    id: Option<String>,
    /// `md` is for pasting into a sign-off
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Md,
}

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let view = with_app(config, async |app| {
        check_project(&app.store, &args.project).await?;
        let repository = args.repo.as_ref().map(RepoName::as_str);
        Ok(match &args.id {
            Some(id) => pipelines::named(app, Some(&args.project), id).await?,
            None => pipelines::newest(app, &args.project, repository).await?,
        })
    })
    .await?;
    output.print(&view, |view| match args.format {
        Format::Md => sign_off::markdown(view, config),
        Format::Text => describe(view, config),
    })
}

fn describe(view: &PipelineView, config: &Config) -> String {
    let whole = &view.whole;
    let at = whole.created_at.format("%F %R UTC");
    let mut lines = vec![
        format!("Pipeline {}: {} of {}, {at}", whole.id, whole.workflow, whole.subject()),
        view.summary.clone(),
    ];
    lines.extend(view.grid.untested.iter().map(|untested| untested.sentence()));
    lines.extend(view.surroundings.wrong_chips.iter().map(|wrong| wrong.sentence()));
    lines.extend(view.surroundings.changes.iter().map(|change| change.sentence()));
    let failed = view.grid.checks.iter().filter(|check| check.state == CellState::Failed);
    let checks =
        failed.map(|check| [check.place.component.clone(), check.place.platform(), state(check)]);
    let mut parts =
        vec![lines.join("\n"), output::table(["BUILD OR CHECK", "WHERE", "STATE"], checks, "")];
    parts.extend(table::of(&view.grid, config).iter().map(describe_table));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn describe_table(table: &Table<'_>) -> String {
    let targets = table.columns.iter().map(|column| column.target.to_string());
    let header = [table.os.label().to_uppercase()].into_iter().chain(targets);
    let cells = |row: &Row<'_>| {
        let states = row.cells.iter().map(|cell| cell.map(state).unwrap_or_default());
        Vec::from_iter([row.component.to_owned()].into_iter().chain(states))
    };
    let mut text = output::wide_table(header.collect(), table.rows.iter().map(cells), "");
    if !table.green_rows.is_empty() {
        let green = table.green_rows.len().counting("component");
        text +=
            &format!("\nOn {}, {green} passed on every target that was tested.", table.os.label());
    }
    text.trim_start().to_owned()
}

fn state(cell: &Cell) -> String {
    match cell.state {
        CellState::Failed => {
            let word = if cell.is_new { "NEW" } else { "FAILED" };
            format!("{word} {}", cell.tickets.join(" ")).trim_end().to_owned()
        }
        other => other.as_str().to_owned(),
    }
}
