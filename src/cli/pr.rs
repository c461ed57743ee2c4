//! `gfxtriage pr`: what a pull request's author has to look at.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{
    arguments::Sources,
    database::with_store,
    output::{self, Output},
};
use crate::{
    app::{
        App,
        pulls::{
            PullName, markdown,
            report::{self, PullReport},
        },
    },
    clients::{CiClients, github::GitHub},
    config::Config,
    store::Store,
    worker::Worker,
};

#[derive(clap::Args)]
pub struct Args {
    /// Such as ROCm/pytorch#3869, or its link
    #[arg(value_name = "OWNER/NAME#N")]
    pull: PullName,
    /// `md` is for pasting into a review
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Md,
}

pub async fn run(args: Args, mut config: Config, output: Output) -> Result<()> {
    args.sources.add_to(&mut config)?;
    let config = Arc::new(config);
    let name = &args.pull;
    let found =
        with_store(&config, async |store| find_or_fetch(store, &config, name).await).await?;
    let report = found.with_context(|| {
        format!(
            "there is no pull request {name}. With GITHUB_TOKEN and --repo {}, one that exists is \
             fetched",
            name.repo
        )
    })?;
    output.print(&report, |report| match args.format {
        Format::Md => markdown::of(report, &config),
        Format::Text => describe(report),
    })
}

async fn find_or_fetch(
    store: &Store,
    config: &Arc<Config>,
    name: &PullName,
) -> Result<Option<PullReport>> {
    let app = App::new(store.clone(), Arc::clone(config));
    let stored = report::of(&app, name).await?;
    match config.source(name.repo.as_str()) {
        Some(source) if stored.is_none() && config.github.has_credentials() => {
            let clients = CiClients { github: Some(GitHub::new(config)?), ..CiClients::default() };
            let worker = Worker::new(store.clone(), Arc::clone(config), clients);
            worker.fetch_pull(source, name.number).await?;
            Ok(report::of(&app, name).await?)
        }
        _ => Ok(stored),
    }
}

fn describe(report: &PullReport) -> String {
    let failures = report.assessment.failures.iter().map(|failure| {
        [
            failure.verdict.label().to_owned(),
            failure.target.to_string(),
            failure.test.clone(),
            failure.evidence.replace('`', ""),
        ]
    });
    let tests = report.tests.iter().flat_map(|test| {
        test.targets.iter().map(|since| {
            [test.test.to_string(), since.target.to_string(), since.state.label().to_owned()]
        })
    });
    let ports = report
        .ports
        .iter()
        .map(|port| [port.name(), port.branch.clone(), port.state.label().to_owned()]);
    let suspects = report.inside.suspects.iter().flat_map(|cause| {
        cause.commits.iter().map(|suspect| {
            [
                output::first_line(&cause.title),
                suspect.commit.name.clone(),
                suspect.reasons.join(" "),
            ]
        })
    });
    let parts = [
        heading(report),
        output::table(["VERDICT", "TARGET", "TEST", "EVIDENCE"], failures, ""),
        output::table(["CAUSE", "SUSPECT", "WHY"], suspects, ""),
        output::table(["NAMED TEST", "TARGET", "SINCE LANDING"], tests, ""),
        output::table(["SAME CHANGE", "BRANCH", "STATE"], ports, ""),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn heading(report: &PullReport) -> String {
    let pull = &report.pull;
    let tickets =
        if report.tickets.is_empty() { "none".to_owned() } else { report.tickets.join(", ") };
    let lines = [
        format!("{} {}", pull.name(), pull.title),
        format!("{} for {}; tickets: {tickets}", pull.state.label(), pull.branch),
        report.assessment.summary.clone(),
    ];
    lines.join("\n")
}
