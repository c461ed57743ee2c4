use std::cmp::Reverse;

use anyhow::{Context, Result};

use super::{
    arguments,
    database::{check_project, with_store},
    output::{self, Output},
};
use crate::{
    app::reviews::parity::{self, ParityReport},
    config::Config,
    recognize::cut,
};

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

pub async fn run(args: Args, config: &Config, output: Output) -> Result<()> {
    let target = arguments::target(config, &args.target)?;
    with_store(config, async |store| {
        check_project(store, &args.project).await?;
        let mut db = store.db().await?;
        let basis = parity::basis(&mut db, &args.project, &target, args.branch.as_deref()).await?;
        let report = ParityReport::load(
            &mut db,
            config,
            basis.with_context(|| parity::no_basis(&args.project, &target))?,
            false,
        )
        .await?;
        match args.format {
            Format::Csv if !output.json => {
                output::print_file(&report.sheet(&mut db, config).await?)
            }
            _ => output.print(&report, describe),
        }
    })
    .await
}

fn describe(report: &ParityReport) -> String {
    let basis = &report.basis;
    let configs = report
        .configs
        .iter()
        .map(|(name, figures)| (name.as_str(), figures))
        .chain([("overall", &report.figures)])
        .map(|(name, one)| {
            [
                name.to_owned(),
                format!("{:.2}%", one.agree_percent),
                one.cuda_total.to_string(),
                one.skipped.to_string(),
                one.missed.to_string(),
                one.failed.to_string(),
            ]
        });
    let mut categories = Vec::from_iter(&report.categories);
    categories.sort_by_key(|(_, count)| Reverse(**count));
    let left_out = if basis.left_out.is_empty() {
        String::new()
    } else {
        format!("; not run there, and left out: {}", basis.left_out.join(", "))
    };
    format!(
        "{} on {} against cuda, {} {} of {}{left_out}\n\n{}\n\n{}",
        basis.project,
        basis.target,
        basis.branch,
        cut(basis.commit.as_deref().unwrap_or("run"), 10),
        basis.at.date_naive(),
        output::table(["CONFIG", "AGREE", "CUDA", "SKIPPED", "MISSED", "FAILED"], configs, ""),
        output::table(
            ["CATEGORY", "TESTS"],
            categories.into_iter().map(|(name, count)| [name.clone(), count.to_string()]),
            ""
        ),
    )
}
