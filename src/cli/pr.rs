use std::sync::Arc;

use anyhow::{Context, Result};

use super::{
    arguments::Sources,
    database::with_store,
    output::{self, Output},
};
use crate::{
    clients::github::GitHub,
    config::Config,
    model::RepoName,
    recognize::pulls::parse,
    store::pulls::{changes, report::PullReport},
};

#[derive(clap::Args)]
pub struct Args {
    /// Such as ROCm/pytorch#3869, or its link
    #[arg(value_name = "OWNER/NAME#N", value_parser = parse)]
    pull: (RepoName, i32),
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
    let (config, (repo, number)) = (Arc::new(config), args.pull);
    let report = with_store(&config, async |store| {
        let find = async || {
            anyhow::Ok(changes::find(&mut store.db().await?, repo.as_str(), number).await?)
        };
        if let Some(source) =
            config.source(repo.as_str()).filter(|_| config.github.has_credentials())
            && find().await?.is_none()
        {
            crate::worker::Worker::new(store.clone(), Arc::clone(&config), GitHub::new(&config)?)
                .fetch_pull(source, number)
                .await?;
        }
        let id = find().await?.with_context(|| format!("there is no pull request {repo}#{number}. With GITHUB_TOKEN and --repo {repo}, one that exists is fetched"))?;
        Ok(PullReport::load(&mut *store.snapshot().await?, id, &config.targets, |repo, branch| {
            config.is_release_branch(repo, branch)
        })
        .await?)
    });
    output.print(&report.await?, |report| match args.format {
        Format::Md => report.markdown(|path| config.page_url(path)),
        Format::Text => describe(report),
    })
}

fn describe(report: &PullReport) -> String {
    let pull = &report.pull;
    let failures = report.failures.iter().map(|failure| {
        [
            failure.verdict.words().0.to_owned(),
            failure.target.to_string(),
            failure.test.clone(),
            failure.evidence.replace('`', ""),
        ]
    });
    let ports = report.ports.iter().map(|port| {
        [
            format!("{}#{}", port.repo, port.number),
            port.branch.clone(),
            port.state.words().0.to_owned(),
        ]
    });
    let tests = report.tests.iter().flat_map(|test| {
        test.targets.iter().map(|since| {
            [test.test.to_string(), since.target.to_string(), since.state.words().0.to_owned()]
        })
    });
    let tickets =
        if report.tickets.is_empty() { "none".to_owned() } else { report.tickets.join(", ") };
    let parts = [
        format!(
            "{}#{} {}\n{} for {}; tickets: {tickets}\n{}",
            pull.repo,
            pull.number,
            pull.title,
            pull.state.words().0,
            pull.branch,
            report.summary
        ),
        output::table(["VERDICT", "TARGET", "TEST", "EVIDENCE"], failures, ""),
        output::table(["NAMED TEST", "TARGET", "SINCE LANDING"], tests, ""),
        output::table(["SAME CHANGE", "BRANCH", "STATE"], ports, ""),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
