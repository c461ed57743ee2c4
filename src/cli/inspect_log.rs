//! `gfxtriage inspect log`: why a job's log ended badly.

use std::{fs::File, path::Path};

use anyhow::{Context, Result};
use serde::Serialize;

use super::output::Output;
use crate::{
    config::Config,
    ingest::files,
    model::{Cause, Environment, FailureKind, Outcome, Role},
    recognize::causes,
    reports::{EndSearch, JobLog, LogQuestions},
    triage::job_failures::FailedJob,
};

#[derive(Default, Serialize)]
struct Ending {
    /// Null if nothing failed.
    line: Option<String>,
    excerpt: Option<String>,
    /// Null where failed tests explain it.
    kind: Option<FailureKind>,
    /// That of the job failure, or else of the first failed test.
    cause: Option<Cause>,
    failed_tests: i32,
    reproduce: Option<String>,
    environment: Facts,
}

#[derive(Default, Serialize)]
struct Facts {
    gpus: Vec<String>,
    #[serde(flatten)]
    all: Environment,
}

pub fn run(path: &Path, config: &Config, output: Output) -> Result<()> {
    let search = EndSearch { patterns: config.key_lines.clone(), failed_step_began: None };
    let runners = config.runners.clone();
    let questions = LogQuestions { end: Some(search), runners, ..LogQuestions::default() };
    let read = || files::read_log(File::open(path)?, &questions);
    let log = read().with_context(|| format!("cannot read {}", path.display()))?;
    output.print(&ending_of(log), describe)
}

fn ending_of(log: JobLog) -> Ending {
    let counts = log.report.counts();
    let all = log.report.environment.clone();
    let environment = Facts { gpus: all.chips(), all };
    let Some(end) = log.end.filter(|end| end.is_marked_failed || counts.failed > 0) else {
        return Ending { environment, ..Ending::default() };
    };
    let job = FailedJob {
        role: Role::Test,
        component: "the job",
        failed_step: None,
        steps: &[],
        log: Some(&end),
        has_results: counts.total() > 0,
        has_failed_test: counts.failed > 0,
        has_timed_out: false,
    };
    let failure = job.failure();
    let of_first_test = || {
        let failed = log.report.results.with_outcome(Outcome::Failed);
        let (test, result) = failed.first()?;
        Some(causes::of_failure(&causes::of_message(result.message()), test))
    };
    Ending {
        kind: failure.as_ref().map(|failure| failure.kind),
        cause: failure.map(|failure| causes::of_message(&failure.message)).or_else(of_first_test),
        line: Some(end.key_line),
        excerpt: Some(end.excerpt),
        reproduce: end.reproduce,
        failed_tests: counts.failed,
        environment,
    }
}

fn describe(ending: &Ending) -> String {
    let facts = ending.environment.all.labelled();
    let facts = Vec::from_iter(facts.iter().map(|(label, value)| format!("{label}: {value}")));
    format!("{}\n\n{}", describe_failure(ending), facts.join("\n"))
}

fn describe_failure(ending: &Ending) -> String {
    let Some(line) = &ending.line else { return "Nothing in this log failed.".to_owned() };
    let mut lines = vec![format!("Key line: {line}")];
    lines.push(match ending.kind {
        Some(kind) => format!("Kind: {kind}"),
        None => format!("Failed tests: {}", ending.failed_tests),
    });
    lines.extend(ending.cause.iter().map(|cause| format!("Cause: {} {}", cause.id, cause.title)));
    lines.extend(ending.reproduce.iter().map(|command| format!("\nTo reproduce:\n{command}")));
    lines.extend(ending.excerpt.iter().map(|excerpt| format!("\n{excerpt}")));
    lines.join("\n")
}
