//! `gfxtriage skips scan`: show the skips of a source, and fail CI on their findings.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::{self, Output};
use crate::{
    app::skips::scan::{self, FoundSkip, LocalScan},
    config::Config,
    model::{Finding, RepoName},
};

#[derive(clap::Args)]
pub struct Place {
    /// A skip list, a folder, a checkout or a bare repository
    path: PathBuf,
    /// The git revision to read [default: the files as they are, or a bare repository's HEAD]
    #[arg(long)]
    rev: Option<String>,
    /// The repository that it is of [default: a checkout's origin]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
}

impl Place {
    pub fn scan(&self, config: &Config) -> Result<LocalScan> {
        let local = LocalScan::read(config, &self.path, self.rev.as_deref(), self.repo.clone())?;
        for list in local.unparsed_lists() {
            tracing::warn!("cannot read {}: {}", list.path, list.problem);
        }
        Ok(local)
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    place: Place,
    /// Exit 1 on any of these findings, such as malformed,unread, or on a list that cannot be parsed
    #[arg(long, value_name = "FINDING,...", value_delimiter = ',', value_parser = finding)]
    deny: Vec<Finding>,
    /// `github` prints an annotation per finding; with --deny, only for those
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Github,
}

fn finding(text: &str) -> Result<Finding, String> {
    let names = Finding::ALL.map(Finding::as_str).join(", ");
    Finding::ALL
        .into_iter()
        .find(|finding| finding.as_str() == text.trim())
        .ok_or(format!("the findings are {names}"))
}

pub fn run(args: &Args, config: &Config, output: Output) -> Result<()> {
    for finding in args.deny.iter().filter(|finding| !scan::FINDINGS.contains(finding)) {
        tracing::warn!(
            "a scan never finds `{finding}`, which needs stored runs or tickets; \
             `skips list` shows it"
        );
    }
    let local = args.place.scan(config)?;
    let skips = local.skips();
    output.print(&skips, |skips| match args.format {
        Format::Table => table(skips),
        Format::Github => annotations(&local, skips, &args.deny),
    })?;

    let is_denied = |skip: &&FoundSkip<'_>| skip.findings.iter().any(|one| args.deny.contains(one));
    let denied = skips.iter().filter(is_denied).count();
    ensure!(denied == 0, "{denied} skip(s) have a finding that --deny names");
    let unparsed = local.unparsed_lists().count();
    ensure!(
        args.deny.is_empty() || unparsed == 0,
        "{unparsed} file(s) cannot be parsed, so their skips are not checked"
    );
    Ok(())
}

fn table(skips: &[FoundSkip<'_>]) -> String {
    let rows = skips.iter().map(|skip| {
        [
            format!("{}:{}", skip.path, skip.line),
            skip.mechanism.to_owned(),
            output::first_line(skip.pattern),
            skip.scope.describe_targets(),
            skip.tickets.join(" "),
            Finding::names(&skip.findings),
        ]
    });
    output::table(
        ["PLACE", "MECHANISM", "PATTERN", "TARGETS", "TICKETS", "FINDINGS"],
        rows,
        "No skips.",
    )
}

/// Workflow commands, which GitHub shows beside the lines that they name.
fn annotations(local: &LocalScan, skips: &[FoundSkip<'_>], denied: &[Finding]) -> String {
    let level = if denied.is_empty() { "warning" } else { "error" };
    let mut lines = Vec::new();
    for list in local.unparsed_lists() {
        let file = escape_property(list.path);
        let message = escape_message(list.problem);
        lines.push(format!("::{level} file={file},title=Skip list cannot be read::{message}"));
    }
    let is_shown = |finding| denied.is_empty() || denied.contains(&finding);
    for skip in skips {
        let place = format!("file={},line={}", escape_property(skip.path), skip.line);
        for one in skip.evidence.iter().filter(|one| is_shown(one.finding)) {
            let message = escape_message(&format!("{}: {}", skip.pattern, one.evidence));
            lines.push(format!("::{level} {place},title=Skip is {}::{message}", one.finding));
        }
    }
    lines.join("\n")
}

/// Unescaped, a line break in a name would start a command of its own.
fn escape_message(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}
