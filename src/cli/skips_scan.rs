use anyhow::{Result, ensure};
use serde::Serialize;

use super::{
    output::{self, Output},
    skips::Place,
};
use crate::{
    config::Config,
    model::{Finding, Judgement, Mention, MentionOrigin, Reading, Scope, Time},
    store::skips::lists::{Scan, ScannedList, ScannedSkip},
    triage::skip_findings::of_source,
};

/// The others need runs or a tracker, which a scan does not have.
const IN_SOURCE: [Finding; 5] =
    [Finding::Unread, Finding::Malformed, Finding::Dead, Finding::Redundant, Finding::Untracked];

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

#[derive(Serialize)]
struct Scanned<'a> {
    path: &'a str,
    line: i32,
    mechanism: &'a str,
    pattern: &'a str,
    reason: &'a str,
    #[serde(flatten)]
    scope: &'a Scope,
    reading: &'a Reading,
    added_at: Option<Time>,
    added_commit: Option<&'a str>,
    tickets: Vec<&'a str>,
    findings: Vec<Finding>,
    evidence: Vec<Judgement>,
    /// A unified diff that takes it out.
    patch: Option<String>,
}

pub fn run(args: &Args, config: &Config, output: Output) -> Result<()> {
    for finding in args.deny.iter().filter(|finding| !IN_SOURCE.contains(finding)) {
        tracing::warn!(
            "a scan never finds `{finding}`, which needs stored runs or tickets; `skips list` shows it"
        );
    }
    let (scan, _) = args.place.scan(config)?;
    let found: Vec<_> = scan
        .lists
        .iter()
        .flat_map(|list| list.skips.iter().flatten().map(|skip| scanned(list, skip)))
        .collect();
    output.print(&found, |found| match args.format {
        Format::Table => table(found),
        Format::Github => annotations(&scan, found, &args.deny),
    })?;
    let denied = found
        .iter()
        .filter(|skip| skip.findings.iter().any(|finding| args.deny.contains(finding)))
        .count();
    ensure!(denied == 0, "{denied} skip(s) have a finding that --deny names");
    let unread = scan.lists.iter().filter(|list| list.skips.is_err()).count();
    ensure!(
        args.deny.is_empty() || unread == 0,
        "{unread} file(s) cannot be parsed, so their skips are not checked"
    );
    Ok(())
}

fn scanned<'a>(list: &'a ScannedList, skip: &'a ScannedSkip) -> Scanned<'a> {
    let entry = &skip.entry;
    let is_own = |mention: &&Mention| mention.origin == MentionOrigin::SourceComment;
    let has_own = skip.mentions.iter().any(|mention| is_own(&mention));
    let mut evidence = of_source(
        &entry.selector,
        &list.reading,
        [&entry.defect, &entry.missing, &entry.covered_by].map(Option::as_deref),
    );
    evidence.extend(
        skip.mentions.is_empty().then(|| {
            Judgement::new(Finding::Untracked, "No ticket is in its comment or its commit.")
        }),
    );
    Scanned {
        path: &list.path,
        line: entry.line,
        mechanism: &entry.mechanism,
        pattern: &entry.pattern,
        reason: &entry.reason,
        scope: &entry.scope,
        reading: &list.reading,
        added_at: skip.added_by.as_ref().and_then(|commit| commit.committed_at),
        added_commit: skip.added_by.as_ref().map(|commit| commit.sha.as_str()),
        tickets: skip
            .mentions
            .iter()
            .filter(|mention| !has_own || is_own(mention))
            .map(|mention| mention.key.as_str())
            .collect(),
        findings: evidence.iter().map(|one| one.finding).collect(),
        evidence,
        patch: entry.removal.as_ref().map(|hunk| crate::skips::patch(&list.path, hunk)),
    }
}

fn table(found: &[Scanned<'_>]) -> String {
    let rows = found.iter().map(|skip| {
        [
            format!("{}:{}", skip.path, skip.line),
            skip.mechanism.to_owned(),
            output::first_line(skip.pattern),
            skip.scope.describe_targets(),
            skip.tickets.join(" "),
            skip.findings.iter().map(|finding| finding.as_str()).collect::<Vec<_>>().join(" "),
        ]
    });
    output::table(
        ["PLACE", "MECHANISM", "PATTERN", "TARGETS", "TICKETS", "FINDINGS"],
        rows,
        "No skips.",
    )
}

fn annotations(scan: &Scan, found: &[Scanned<'_>], denied: &[Finding]) -> String {
    // Unescaped, a line break in a name would start a command of its own.
    let text = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let property = |value: &str| text(value).replace(':', "%3A").replace(',', "%2C");
    let level = if denied.is_empty() { "warning" } else { "error" };
    let mut lines = Vec::new();
    for (list, problem) in
        scan.lists.iter().filter_map(|list| Some((list, list.skips.as_ref().err()?)))
    {
        lines.push(format!(
            "::{level} file={},title=Skip list cannot be read::{}",
            property(&list.path),
            text(problem)
        ));
    }
    for skip in found {
        for one in
            skip.evidence.iter().filter(|one| denied.is_empty() || denied.contains(&one.finding))
        {
            let message = text(&format!("{}: {}", skip.pattern, one.evidence));
            lines.push(format!(
                "::{level} file={},line={},title=Skip is {}::{message}",
                property(skip.path),
                skip.line,
                one.finding
            ));
        }
    }
    lines.join("\n")
}
