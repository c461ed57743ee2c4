//! A pull request's report as Markdown: for its comment, and for pasting into a review.

use super::{failures::PullFailure, named_tests::NamedTest, report::PullReport};
use crate::{
    config::Config,
    recognize::markdown::{code, link, prose, text},
};

/// Of failures, and of named tests.
const MAX_ROWS: usize = 40;

pub fn of(report: &PullReport, config: &Config) -> String {
    let assessment = &report.assessment;
    let mut paragraphs = vec![format!("**{}**", text(&assessment.summary))];
    if !assessment.failures.is_empty() {
        paragraphs.push(failure_table(&assessment.failures, config));
    }
    if assessment.failures.len() > MAX_ROWS {
        paragraphs.push(format!("And {} more.", assessment.failures.len() - MAX_ROWS));
    }
    let notes = notes(report);
    if !notes.is_empty() {
        paragraphs.push(notes.join("\n"));
    }
    paragraphs.push(link("All evidence", &config.page_url(&report.pull.path())));
    paragraphs.join("\n\n")
}

fn failure_table(failures: &[PullFailure], config: &Config) -> String {
    let mut table = "| Verdict | Test | Target | Evidence |\n|---|---|---|---|".to_owned();
    for failure in failures.iter().take(MAX_ROWS) {
        let verdict = failure.verdict.label();
        let test = code(&failure.test);
        let target = &failure.target;
        let evidence = prose(&failure.evidence);
        let base_run = match failure.base_run {
            Some(run) => link("base run", &config.page_url(&format!("/runs/{run}"))),
            None => String::new(),
        };
        table += &format!("\n| {verdict} | {test} | {target} | {evidence} {base_run} |");
    }
    table
}

/// A list's items: its suspects, skips, named tests, ports and tickets.
fn notes(report: &PullReport) -> Vec<String> {
    let mut items = Vec::new();
    for cause in &report.inside.suspects {
        let Some(first) = cause.commits.first() else { continue };
        // As code, so that GitHub does not notify the suspect's pull request.
        let (title, name) = (code(&cause.title), code(&first.commit.name));
        items.push(format!(
            "- The first suspect for {title} is {name}. {}",
            text(&first.reasons.join(" "))
        ));
    }
    for (verb, skips) in report.skip_changes() {
        let tests: i32 = skips.iter().map(|skip| skip.tests).sum();
        items.push(format!("- It {verb} {} skip(s), covering {tests} known test(s).", skips.len()));
    }
    let followed = report.tests.iter().filter(|test| !test.targets.is_empty());
    items.extend(followed.take(MAX_ROWS).map(named_test));
    for port in &report.ports {
        let name = code(&port.name());
        let branch = code(&port.branch);
        items.push(format!("- Same change: {name} for {branch}, {}", port.state.label()));
    }
    if !report.tickets.is_empty() {
        items.push(format!("- Tickets: {}", code(&report.tickets.join(", "))));
    }
    items
}

fn named_test(test: &NamedTest) -> String {
    let states: Vec<String> = test
        .targets
        .iter()
        .map(|since| format!("{} on {}", since.state.label(), since.target))
        .collect();
    format!("- {}: {}", code(&test.test.to_string()), states.join(", "))
}
