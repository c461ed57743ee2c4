use std::sync::Arc;

use anyhow::Result;

use super::{
    arguments::Lanes,
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{app::failures::open, config::Config};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    lanes: Lanes,
    /// Only this variant [default: all, folded together]
    #[arg(long)]
    variant: Option<String>,
}

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let Args { lanes, variant } = args;
    let found = with_app(config, async |app| {
        check_project(&app.store, &lanes.project).await?;
        Ok(open::failures(app, &lanes.into_filter(), variant.as_deref()).await?)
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
