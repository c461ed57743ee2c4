//! `gfxtriage parity`: one target against CUDA.

use std::{cmp::Reverse, sync::Arc};

use anyhow::{Result, bail};

use super::{
    arguments,
    database::{check_project, with_app},
    output::{self, Output},
};
use crate::{
    app::{
        self,
        reviews::parity::{
            report::{self, Basis, ParityChoice, ParityReport},
            sheet,
        },
    },
    config::Config,
    recognize::cut,
};

const SLOWER_SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as pytorch or jax
    #[arg(long)]
    project: String,
    /// The chip or family to compare with cuda
    #[arg(long)]
    target: String,
    /// The branch [default: main, else any that CUDA has tested too]
    #[arg(long)]
    branch: Option<String>,
    /// `csv` gives every test, in the columns of AMD's sheet
    #[arg(long, value_enum, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
}

pub async fn run(args: Args, config: &Arc<Config>, output: Output) -> Result<()> {
    let target = arguments::target(config, &args.target)?;
    let choice = ParityChoice {
        project: Some(args.project.clone()),
        target: Some(args.target),
        branch: args.branch,
        week: None,
    };
    with_app(config, async |app| {
        check_project(&app.store, &args.project).await?;
        let report = match report::of_target(app, &choice).await {
            Err(app::Error::NotFound(_)) => bail!(report::no_basis(&args.project, &target)),
            other => other?,
        };
        match args.format {
            Format::Csv if !output.json => {
                let sheet = sheet::write(app, &report).await?;
                output::print_file(&sheet)
            }
            _ => output.print(&report, describe),
        }
    })
    .await
}

fn describe(report: &ParityReport) -> String {
    [heading(&report.basis), by_config(report), by_category(report), slower(report)].join("\n\n")
}

fn slower(report: &ParityReport) -> String {
    let rows = report.slower.tests.iter().take(SLOWER_SHOWN).map(|slow| {
        [
            slow.test.to_string(),
            slow.config.clone(),
            slow.seconds.in_seconds(),
            slow.cuda.to_string(),
        ]
    });
    output::table(["MUCH SLOWER THAN ON CUDA", "CONFIG", "ROCM", "CUDA"], rows, "")
}

fn heading(basis: &Basis) -> String {
    let mut heading = format!(
        "{} on {} against cuda, {} {} of {}",
        basis.project,
        basis.target,
        basis.branch,
        cut(basis.commit.as_deref().unwrap_or("run"), 10),
        basis.at.date_naive(),
    );
    if !basis.left_out.is_empty() {
        heading += &format!("; not run there, and left out: {}", basis.left_out.join(", "));
    }
    heading
}

fn by_config(report: &ParityReport) -> String {
    let configs = report.configs.iter().map(|(name, figures)| (name.as_str(), figures));
    let rows = configs.chain([("overall", &report.figures)]).map(|(name, figures)| {
        [
            name.to_owned(),
            format!("{:.2}%", figures.agree_percent),
            figures.cuda_total.to_string(),
            figures.skipped.to_string(),
            figures.missed.to_string(),
            figures.failed.to_string(),
        ]
    });
    output::table(["CONFIG", "AGREE", "CUDA", "SKIPPED", "MISSED", "FAILED"], rows, "")
}

fn by_category(report: &ParityReport) -> String {
    let mut categories = Vec::from_iter(&report.categories);
    categories.sort_by_key(|(_, count)| Reverse(**count));
    let rows = categories.into_iter().map(|(name, count)| [name.clone(), count.to_string()]);
    output::table(["CATEGORY", "TESTS"], rows, "")
}
