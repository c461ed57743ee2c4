use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use super::{
    inspect_log,
    output::{self, Output},
};
use crate::{
    config::Config,
    ingest::files,
    model::{CauseId, Counts, Outcome, PortRef, RepoName, Report, Target, TestName},
    recognize::{
        causes,
        ports::{self, Home},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// What a report, folder or archive holds
    Report { path: PathBuf },
    /// Why a job's log ended badly: its key line, and the excerpt around it
    Log { path: PathBuf },
    /// The targets that job names, runner labels or artifact names speak of
    Target(Texts),
    /// The Jira keys and GitHub references in texts
    Tickets(Texts),
    /// What each commit message says that it is a port of
    Ports {
        /// The repository that it is in
        #[arg(long, value_name = "OWNER/NAME")]
        repo: RepoName,
        /// The repository that this one is a fork of
        #[arg(long, value_name = "OWNER/NAME")]
        upstream: Option<RepoName>,
        #[command(flatten)]
        texts: Texts,
    },
    /// The cause that each error message is grouped under
    Cause(Texts),
}

#[derive(clap::Args)]
pub struct Texts {
    #[arg(required = true, value_name = "TEXT")]
    texts: Vec<String>,
}

impl Texts {
    fn print<T: Serialize>(
        &self,
        output: Output,
        read: impl Fn(&str) -> T,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        let items: Vec<T> = self.texts.iter().map(|text| read(text)).collect();
        let line =
            |item| Some(describe(item)).filter(|line| !line.is_empty()).unwrap_or("-".into());
        output.print(&&items, |_| items.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

#[derive(Serialize)]
struct Contents<'a> {
    format: &'a str,
    truncated: bool,
    /// How the runner's own totals or exit status differ from what was read.
    mismatch: Option<&'a str>,
    counts: Counts,
    failures: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    name: String,
    test: TestName,
    message: &'a str,
    cause: CauseId,
}

pub fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    match command {
        Command::Report { path } => {
            let found =
                files::read_path(&path, None, &files::Spool::default(), &config.runners, &|_| {})
                    .with_context(|| format!("cannot read {}", path.display()))?;
            output.print(&contents(&files::merge(found)), describe)
        }
        Command::Log { path } => inspect_log::run(&path, config, output),
        Command::Target(texts) => texts.print(
            output,
            |text| config.targets.find(text),
            |targets| targets.iter().map(Target::as_str).collect::<Vec<_>>().join(" "),
        ),
        Command::Tickets(texts) => {
            texts.print(output, |text| config.tickets.references(text), |keys| keys.join(" "))
        }
        Command::Ports { repo, upstream, texts } => {
            let home = Home {
                repository: repo.as_str(),
                upstream: upstream.as_ref().map(RepoName::as_str),
                number: None,
            };
            texts.print(
                output,
                |text| ports::of_commit(text, home),
                |all| all.iter().map(PortRef::to_string).collect::<Vec<_>>().join(" "),
            )
        }
        Command::Cause(texts) => texts.print(output, causes::of_message, |cause| {
            format!("{} {}{}", cause.id, cause.title, if cause.generic { " (generic)" } else { "" })
        }),
    }
}

fn contents(report: &Report) -> Contents<'_> {
    let failures =
        report.results.with_outcome(Outcome::Failed).into_iter().map(|(test, result)| Failure {
            name: test.leaf().to_owned(),
            message: result.message(),
            cause: causes::of_failure(&causes::of_message(result.message()), &test).id,
            test,
        });
    Contents {
        format: &report.format,
        truncated: report.truncated,
        mismatch: report.mismatch.as_deref(),
        counts: report.counts(),
        failures: failures.collect(),
    }
}

fn describe(contents: &Contents<'_>) -> String {
    let cut_off = if contents.truncated { " (incomplete)" } else { "" };
    let mismatch = contents.mismatch.map(|mismatch| format!("\n{}", output::plain(mismatch)));
    let rows = contents
        .failures
        .iter()
        .map(|failure| [failure.test.to_string(), output::first_line(failure.message)]);
    format!(
        "{}{cut_off}: {}{}\n\n{}",
        contents.format,
        contents.counts,
        mismatch.unwrap_or_default(),
        output::table(["FAILED", "MESSAGE"], rows, "")
    )
}
