//! The ledger as a spreadsheet.

use anyhow::Context;

use super::ledger::{self, LedgerFilter, Skip};
use crate::{
    app::{App, Result},
    model::Finding,
    reports::table,
};

const HEADER: [&str; 20] = [
    "id",
    "state",
    "project",
    "source",
    "branch",
    "path",
    "line",
    "mechanism",
    "pattern",
    "targets",
    "limits",
    "reason",
    "tickets",
    "findings",
    "tests",
    "failing",
    "added",
    "owner",
    "revisit",
    "url",
];

pub async fn csv(app: &App, filter: &LedgerFilter) -> Result<Vec<u8>> {
    let skips = ledger::all(app, filter).await?;
    let sheet = table::write(b',', HEADER, skips.into_iter().map(row));
    Ok(sheet.context("cannot write the skips as CSV")?)
}

fn row(skip: Skip) -> [String; 20] {
    [
        skip.id.to_string(),
        skip.state.as_str().into(),
        skip.project,
        skip.source,
        skip.branch.unwrap_or_default(),
        skip.path,
        skip.line.to_string(),
        skip.mechanism,
        skip.pattern,
        skip.scope.describe_targets(),
        skip.scope.describe_limits(),
        skip.reason,
        skip.tickets.join(" "),
        Finding::names(&skip.findings),
        skip.tests.to_string(),
        skip.failing.to_string(),
        skip.added_at.map(|at| at.date_naive().to_string()).unwrap_or_default(),
        skip.owner.unwrap_or_default(),
        skip.revisit_on.map(|day| day.to_string()).unwrap_or_default(),
        skip.url.unwrap_or_default(),
    ]
}
