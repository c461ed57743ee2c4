use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use chrono::Utc;
use serde::Serialize;
use serde_json::json;

use super::{
    database::{check_project, with_store},
    output::{self, Output},
};
use crate::{
    config::{Config, check_name},
    ingest::skip_scan::{self, Scanner},
    model::{Mechanism, MentionOrigin, RepoName, Target},
    recognize::TicketScope,
    store::{
        Window, repositories,
        skip_ledger::{self, SkipFilter},
        skip_lists::{self, Scan, ScannedSkip, SkipSource},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the skips in a file, checkout or bare repository; needs no database
    Scan(Place),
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

#[derive(Serialize)]
struct Scanned<'a> {
    path: &'a str,
    line: i32,
    mechanism: Mechanism,
    pattern: &'a str,
    reason: &'a str,
    targets: Vec<Target>,
    tickets: Vec<&'a str>,
    findings: Vec<&'static str>,
}

pub async fn run(command: Command, config: &Config, output: Output) -> Result<()> {
    match command {
        Command::Scan(place) => {
            let (scan, _) = place.scan(config)?;
            let lists = scan.lists.iter();
            let found: Vec<_> = lists
                .flat_map(|list| list.skips.iter().flatten().map(|skip| scanned(&list.path, skip)))
                .collect();
            output.print(&found, |found| {
                let rows = found.iter().map(|s| {
                    [
                        format!("{}:{}", s.path, s.line),
                        s.mechanism.to_string(),
                        s.pattern.into(),
                        s.tickets.join(" "),
                    ]
                });
                output::table(["PLACE", "MECHANISM", "PATTERN", "TICKETS"], rows, "No skips.")
            })
        }
        Command::Import(args) => import(args, config, output).await,
        Command::List { project, branch } => {
            let filter = SkipFilter {
                project: Some(&project),
                branch: branch.as_deref(),
                ..SkipFilter::default()
            };
            let skips = with_store(config, async |store| {
                check_project(store, &project).await?;
                Ok(skip_ledger::list(&mut *store.snapshot().await?, filter, Window::ALL).await?.0)
            });
            output.print(&skips.await?, |skips| {
                let rows = skips.iter().map(|s| {
                    let branch = s.branch.clone().unwrap_or("all".into());
                    [
                        format!("{}:{}", s.path, s.line),
                        branch,
                        s.pattern.clone(),
                        s.tests.to_string(),
                        s.failing.to_string(),
                        s.tickets.join(" "),
                    ]
                });
                output::table(
                    ["PLACE", "BRANCH", "PATTERN", "TESTS", "FAILING", "TICKETS"],
                    rows,
                    "No skips.",
                )
            })
        }
    }
}

impl Place {
    fn scan(&self, config: &Config) -> Result<(Scan, Option<RepoName>)> {
        let repo = self.repo.clone().or_else(|| skip_scan::repository_of(&self.path));
        let scope = TicketScope { repository: repo.as_ref().map(RepoName::as_str), upstream: None };
        let scan = (Scanner { tickets: &config.tickets, scope, files: None }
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

fn scanned<'a>(path: &'a str, skip: &'a ScannedSkip) -> Scanned<'a> {
    let has_own =
        skip.mentions.iter().any(|mention| mention.origin == MentionOrigin::SourceComment);
    let counted = skip
        .mentions
        .iter()
        .filter(|mention| !has_own || mention.origin == MentionOrigin::SourceComment);
    Scanned {
        path,
        line: skip.entry.line,
        mechanism: skip.entry.mechanism,
        pattern: &skip.entry.pattern,
        reason: &skip.entry.reason,
        targets: Vec::new(),
        tickets: counted.map(|mention| mention.key.as_str()).collect(),
        findings: if skip.mentions.is_empty() { vec!["untracked"] } else { Vec::new() },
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
            settings: "",
        };
        skip_lists::save(&mut transaction, &source, &scan, Utc::now()).await?;
        Ok(transaction.commit().await?)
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
