use std::path::PathBuf;

use anyhow::Result;

use super::{arguments, database::with_store, output::Output, progress};
use crate::{
    config::{Config, check_name},
    ingest::import::{Import, Imported},
    model::{Lane, Purpose, RepoName, Time},
    store::repositories,
};

#[derive(clap::Args)]
pub struct Args {
    /// Report files, folders, or zip and tar.gz archives
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The test suite, such as pytorch or jax
    #[arg(long, value_parser = check_name)]
    project: String,
    /// A chip, family or product (gfx942, gfx110X, mi300), cuda or unknown
    #[arg(long)]
    target: String,
    /// The branch that was tested
    #[arg(long, default_value = "main", value_parser = check_name)]
    branch: String,
    /// Tells apart jobs that run the same tests side by side, such as py3.12
    #[arg(long, value_parser = check_name)]
    variant: Option<String>,
    /// The commit that was tested
    #[arg(long, value_name = "SHA", value_parser = check_name)]
    commit: Option<String>,
    /// When the tests ran [default: the earliest time in the reports]
    #[arg(long, value_name = "TIME", value_parser = arguments::time)]
    at: Option<Time>,
    /// The repository that was tested, to join the history that sync keeps of it
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
}

pub async fn run(args: Args, config: &Config, output: Output) -> Result<()> {
    let target = arguments::target(config, &args.target)?;
    let bar = progress::bytes("Reading");
    if !bar.is_hidden() {
        bar.set_length(size_of_all(&args.paths));
    }
    let commit = args.commit.map(|sha| sha.to_lowercase());
    let import = Import::read(&args.paths, commit, args.at, &|bytes| bar.inc(bytes))?;
    bar.set_message("Storing");
    let imported = with_store(config, async |store| {
        let repository = match &args.repo {
            Some(name) => {
                Some(repositories::find_or_create(&mut *store.db().await?, name.as_str()).await?)
            }
            None => None,
        };
        let variant = args.variant.unwrap_or_default();
        let lane = Lane {
            project: args.project,
            repository,
            branch: args.branch,
            pull_number: None,
            target,
            variant,
            purpose: Purpose::Health,
        };
        import.save(store, config, &lane).await
    })
    .await?;
    drop(bar);
    for name in &imported.cut_off {
        tracing::warn!(
            "{name} is cut off; what it holds is kept, and the run is marked incomplete"
        );
    }
    output.print(&imported, |Imported { run, is_new, .. }| {
        let news = if *is_new { "stored" } else { "already had these reports" };
        format!(
            "Run {} {news}: {} {} on {} at {}\n{}",
            run.id,
            run.project,
            run.branch,
            run.target,
            run.ran_at.format("%F %R UTC"),
            run.counts
        )
    })
}

fn size_of_all(paths: &[PathBuf]) -> u64 {
    let entries = paths.iter().flat_map(walkdir::WalkDir::new).flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|file| file.is_file())
        .map(|file| file.len())
        .sum()
}
