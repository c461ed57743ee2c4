use std::sync::Arc;

use anyhow::Result;

use super::{
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::{failures::open, filters::LaneFilter},
    config::Config,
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

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let Args { project, target, branch, variant } = args;
    let found = with_app(config, async |app| {
        check_project(&app.store, &project).await?;
        let filter = LaneFilter { project: Some(project), branch, target };
        Ok(open::failures(app, &filter, variant.as_deref()).await?)
    })
    .await?;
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
