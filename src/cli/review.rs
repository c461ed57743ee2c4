//! `gfxtriage review`: prints the weekly review.

use std::sync::Arc;

use anyhow::Result;
use chrono::Utc;

use super::{
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::reviews::weekly::review, config::Config, model::Week,
    web::pages::reviews::export::ExportFormat,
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

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let week = args.week.unwrap_or(Week::of(Utc::now(), config.review.time_zone));
    let review = with_app(config, async |app| {
        if let Some(project) = &args.project {
            check_project(&app.store, project).await?;
        }
        Ok(review::of_week(app, args.project.as_deref(), week).await?)
    })
    .await?;
    if output.json {
        output.print(&review, |_| String::new())
    } else {
        output::print_file(&args.format.write(&review, config)?)
    }
}
