use anyhow::Result;

use super::{
    arguments,
    database::{check_project, with_store},
    output::{self, Output},
};
use crate::{
    config::Config,
    model::FailureState,
    store::{
        Window,
        failures::open_failures::{self, FailureFilter},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as pytorch or jax
    #[arg(long)]
    project: String,
    /// Only this target, with its chips or its family
    #[arg(long)]
    target: Option<String>,
    /// Only this branch
    #[arg(long)]
    branch: Option<String>,
    /// Only this variant [default: all, folded together]
    #[arg(long)]
    variant: Option<String>,
}

pub async fn run(args: Args, config: &Config, output: Output) -> Result<()> {
    let targets = arguments::targets(config, args.target.as_deref())?;
    let filter = FailureFilter {
        project: Some(&args.project),
        branch: args.branch.as_deref(),
        targets: targets.as_deref(),
        variant: args.variant.as_deref(),
        ..FailureFilter::default()
    };
    let mut found = with_store(config, async |store| {
        check_project(store, &args.project).await?;
        Ok(open_failures::list(&mut *store.snapshot().await?, filter, Window::ALL, &config.tickets)
            .await?)
    })
    .await?;
    found.sort_by_cached_key(|failure| {
        let urgency = (failure.state != FailureState::New, failure.state == FailureState::NotRun);
        (
            urgency,
            failure.test.clone(),
            config.targets.sort_key(&failure.target),
            failure.branch.clone(),
        )
    });
    output.print(&found, |found| {
        let rows = found.iter().map(|failure| {
            let skips: Vec<String> =
                failure.skips.iter().map(|skip| format!("{}:{}", skip.path, skip.line)).collect();
            [
                failure.state.to_string(),
                failure.target.to_string(),
                failure.branch.clone(),
                failure.first_failure.at.date_naive().to_string(),
                failure.test.to_string(),
                failure.tickets.join(" "),
                skips.join(" "),
            ]
        });
        output::table(
            ["STATE", "TARGET", "BRANCH", "SINCE", "TEST", "TICKETS", "SKIPS"],
            rows,
            "No open failures.",
        )
    })
}
