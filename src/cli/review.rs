use anyhow::Result;
use chrono::Utc;

use super::{
    database::{check_project, with_store},
    output::{self, Output},
};
use crate::{
    app::reviews,
    config::Config,
    model::Week,
    web::pages::reviews::review::{ExportFormat, export},
};

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as pytorch or jax [default: all]
    #[arg(long)]
    project: Option<String>,
    /// An ISO week, such as 2025-W50 [default: this one]
    #[arg(long)]
    week: Option<Week>,
    /// `html` is one self-contained file
    #[arg(long, value_enum, default_value = "md")]
    format: ExportFormat,
}

pub async fn run(args: Args, config: &Config, output: Output) -> Result<()> {
    let week = args.week.unwrap_or(Week::of(Utc::now(), config.review.time_zone));
    let review = with_store(config, async |store| {
        if let Some(project) = &args.project {
            check_project(store, project).await?;
        }
        reviews::load(&mut store.db().await?, config, args.project.as_deref(), week).await
    });
    match review.await? {
        review if output.json => output.print(&review, |_| String::new()),
        review => output::print_file(&export(&review, args.format, config)?),
    }
}
