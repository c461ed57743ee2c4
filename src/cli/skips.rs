use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::Utc;
use foldhash::HashSet;
use serde_json::json;

use super::{
    database::{check_project, with_store},
    output::{self, Output},
    skips_scan,
};
use crate::{
    config::{Config, check_name},
    ingest::{
        judging,
        skip_scan::{self, Scanner},
    },
    model::RepoName,
    recognize::TicketScope,
    store::{
        Window,
        ci::repositories,
        events,
        skips::{
            ledger::{self, SkipFilter},
            lists::{self, Scan, SkipSource},
        },
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the skips in a file, checkout or bare repository; needs no database
    Scan(skips_scan::Args),
    /// Store the skips of a file, checkout or bare repository, in place of its earlier ones
    Import(ImportArgs),
    /// List a project's stored skips, with the tests that they cover
    List {
        /// The test suite, such as pytorch or jax
        #[arg(long)]
        project: String,
        /// Only those that bear on this branch
        #[arg(long)]
        branch: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Place {
    /// A skip list, a folder, a checkout or a bare repository
    path: PathBuf,
    /// The git revision to read [default: the files as they are, or a bare repository's HEAD]
    #[arg(long)]
    rev: Option<String>,
    /// The repository that it is of [default: a checkout's origin]
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<RepoName>,
}

#[derive(clap::Args)]
pub struct ImportArgs {
    #[command(flatten)]
    place: Place,
    /// The test suite, such as pytorch or jax
    #[arg(long, value_parser = check_name)]
    project: String,
    /// The branch whose tests it skips [default: all]
    #[arg(long, value_parser = check_name)]
    branch: Option<String>,
    /// What its paths have in front of those in reports, such as jax/ [default: inferred]
    #[arg(long)]
    prefix: Option<String>,
}

pub async fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    match command {
        Command::Scan(args) => skips_scan::run(&args, config, output),
        Command::Import(args) => import(args, config, output).await,
        Command::List { project, branch } => {
            let filter = SkipFilter {
                project: Some(&project),
                branch: branch.as_deref(),
                ..SkipFilter::default()
            };
            let skips = with_store(config, async |store| {
                check_project(store, &project).await?;
                Ok(ledger::list(&mut *store.snapshot().await?, filter, Window::ALL).await?)
            });
            output.print(&skips.await?, |skips| {
                let rows = skips.iter().map(|s| {
                    let branch = s.branch.clone().unwrap_or("all".into());
                    [
                        s.place(),
                        branch,
                        s.pattern.clone(),
                        s.tests.to_string(),
                        s.failing.to_string(),
                        s.tickets.join(" "),
                        s.findings
                            .iter()
                            .map(|finding| finding.as_str())
                            .collect::<Vec<_>>()
                            .join(" "),
                    ]
                });
                output::table(
                    ["PLACE", "BRANCH", "PATTERN", "TESTS", "FAILING", "TICKETS", "FINDINGS"],
                    rows,
                    "No skips.",
                )
            })
        }
    }
}

impl Place {
    pub fn scan(&self, config: &Config) -> Result<(Scan, Option<RepoName>)> {
        let repo = self.repo.clone().or_else(|| skip_scan::repository_of(&self.path));
        let scope = TicketScope { repository: repo.as_ref().map(RepoName::as_str), upstream: None };
        let scan = (Scanner { config, scope, files: None, known: &HashSet::default() }
            .path(&self.path, self.rev.as_deref()))
        .with_context(|| format!("cannot scan {}", self.path.display()))?;
        for list in &scan.lists {
            if let Err(problem) = &list.skips {
                tracing::warn!("cannot read {}: {problem}", list.path);
            }
        }
        Ok((scan, repo))
    }
}

async fn import(args: ImportArgs, config: &Config, output: Output) -> Result<()> {
    let (scan, repo) = args.place.scan(config)?;
    let folder = if repo.is_some() { String::new() } else { folder_name(&args.place.path) };
    with_store(config, async |store| {
        let mut transaction = store.begin().await?;
        let repository = match &repo {
            Some(name) => {
                Some(repositories::find_or_create(&mut transaction, name.as_str()).await?)
            }
            None => None,
        };
        let source = SkipSource {
            project: &args.project,
            repository,
            folder: &folder,
            branch: args.branch.as_deref().unwrap_or_default(),
            covers_all_branches: args.branch.is_none(),
            prefix: args.prefix.as_deref(),
            ..SkipSource::default()
        };
        lists::save(&mut transaction, &source, &scan, Utc::now()).await?;
        events::record_one(
            &mut transaction,
            &crate::config::local_user(),
            &format!("skips {}", args.project),
            "imported",
            &format!("{} list(s)", scan.lists.len()),
        )
        .await?;
        transaction.commit().await?;
        judging::catch_up(store, config).await
    })
    .await?;
    let skips = scan.lists.iter().flat_map(|list| list.skips.iter().flatten()).count();
    let lists = scan.lists.len();
    output.print(&json!({"skips": skips, "lists": lists}), |_| {
        format!("Stored {skips} skip(s) from {lists} list(s) in project {}", args.project)
    })
}

/// Empty for a single file, which is known by its own name.
fn folder_name(path: &Path) -> String {
    let folder = path.canonicalize().ok().filter(|path| path.is_dir());
    folder
        .and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()))
        .unwrap_or_default()
}
