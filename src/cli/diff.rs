use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Serialize;

use super::{
    arguments,
    database::{check_project, with_store},
    output::Output,
};
use crate::{
    config::Config,
    model::{RunId, Target, TestName},
    store::{
        Window,
        results::{
            diffs::Diff,
            lanes::{self, LiveLane},
            runs, tests,
        },
    },
    triage::diff::Change,
};

/// The table shows this many tests of a kind; JSON has all.
const SHOWN_PER_CHANGE: usize = 25;

#[derive(clap::Args)]
pub struct Args {
    /// The test suite, such as pytorch or jax
    #[arg(long)]
    project: String,
    /// The chip or family that the runs are of
    #[arg(long)]
    target: String,
    /// The branch [default: the repository's default branch, or the only one]
    #[arg(long)]
    branch: Option<String>,
    /// Only this variant [default: all, each against its own earlier run]
    #[arg(long)]
    variant: Option<String>,
}

#[derive(Serialize)]
struct Changes {
    runs: Vec<Compared>,
    #[serde(flatten)]
    tests: BTreeMap<Change, Vec<TestName>>,
}

#[derive(Serialize)]
struct Compared {
    branch: String,
    variant: String,
    before: Option<RunId>,
    after: RunId,
}

pub async fn run(args: Args, config: &Config, output: Output) -> Result<()> {
    let target = arguments::target(config, &args.target)?;
    let changes = with_store(config, async |store| {
        check_project(store, &args.project).await?;
        let mut db = store.snapshot().await?;
        let (mut compared, mut diffs) = (Vec::new(), Vec::new());
        for lane in choose(lanes::live(&mut db, Some(&args.project)).await?, &target, &args)? {
            let (before, _) = runs::neighbours(&mut db, lane.latest_run).await?;
            if let Some(before) = before {
                diffs.push(Diff::load(&mut db, before, lane.latest_run).await?);
            }
            compared.push(Compared {
                branch: lane.branch,
                variant: lane.variant,
                before,
                after: lane.latest_run,
            });
        }
        let mut by_change = BTreeMap::new();
        for change in Change::ALL {
            let keys: Vec<_> = diffs.iter().flat_map(|diff| diff.tests(change)).copied().collect();
            let named = tests::named(&mut db, &keys, Window::ALL).await?;
            by_change.insert(change, named.into_iter().map(|(_, name)| name).collect());
        }
        Ok(Changes { runs: compared, tests: by_change })
    });
    output.print(&changes.await?, describe)
}

fn choose(all: Vec<LiveLane>, target: &Target, args: &Args) -> Result<Vec<LiveLane>> {
    // Default branches come first.
    let branch = args
        .branch
        .clone()
        .or_else(|| all.iter().find(|lane| lane.target == *target).map(|lane| lane.branch.clone()));
    let (chosen, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|lane| {
        lane.target == *target
            && Some(&lane.branch) == branch.as_ref()
            && args.variant.as_ref().is_none_or(|v| *v == lane.variant)
    });
    if chosen.is_empty() {
        let known = others.iter().take(12).map(|lane| {
            format!("{} {} {}", lane.target, lane.branch, lane.variant).trim().to_owned()
        });
        bail!(
            "{} has no such runs on {target}; it has runs of: {}",
            args.project,
            known.collect::<Vec<_>>().join(", ")
        );
    }
    Ok(chosen)
}

fn describe(changes: &Changes) -> String {
    let mut lines = Vec::new();
    for Compared { branch, variant, before, after } in &changes.runs {
        let lane = format!("{branch} {variant}");
        lines.push(match before {
            Some(before) => format!("{}: run {after} against run {before}", lane.trim()),
            None => format!(
                "{}: run {after} is the first, so there is nothing to compare it with",
                lane.trim()
            ),
        });
    }
    for (change, tests) in &changes.tests {
        lines.push(format!("\n{} {}", tests.len(), change.label()));
        lines.extend(tests.iter().take(SHOWN_PER_CHANGE).map(|test| format!("  {test}")));
        if tests.len() > SHOWN_PER_CHANGE {
            lines.push(format!("  and {} more (--json lists all)", tests.len() - SHOWN_PER_CHANGE));
        }
    }
    lines.join("\n")
}
