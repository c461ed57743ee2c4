//! `rules`: applies the rules of placement to what is stored, and prints presets.

use anyhow::{Result, ensure};

use super::{
    arguments::{NO_SOURCE, Sources},
    database::with_store,
    output::{self, Output},
};
use crate::{
    config::{Config, Preset, local_user},
    ingest::{
        judging,
        replace::{self, Applied},
    },
    model::ShowCount,
    store::{Store, events},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Move stored jobs to the lanes that today's rules give them
    Apply {
        /// Only show what would move
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        sources: Sources,
    },
    /// Print a preset's sources and rules, to read or to copy from
    Preset { name: Preset },
}

pub async fn run(command: Command, mut config: Config, output: Output) -> Result<()> {
    match command {
        Command::Preset { name } => output.print(&name.text(), |text| (*text).to_owned()),
        Command::Apply { dry_run, sources } => {
            sources.add_to(&mut config)?;
            ensure!(!config.sources.is_empty(), NO_SOURCE);
            let applied =
                with_store(&config, async |store| apply(store, &config, dry_run).await).await?;
            output.print(&applied, |applied| describe(applied, dry_run))
        }
    }
}

async fn apply(store: &Store, config: &Config, dry_run: bool) -> Result<Applied> {
    let mut transaction = store.begin().await?;
    let applied = replace::apply(&mut transaction, config).await?;
    let detail = applied.moves.len().counting("move");
    events::record_one(&mut transaction, &local_user(), "rules", "applied them", &detail).await?;
    if dry_run {
        drop(transaction);
    } else {
        transaction.commit().await?;
    }
    judging::catch_up(store, config).await?;
    Ok(applied)
}

fn describe(applied: &Applied, dry_run: bool) -> String {
    let moves = applied.moves.iter();
    let rows = moves.map(|moved| [moved.jobs.to_string(), moved.from.clone(), moved.to.clone()]);
    let mut text = output::table(["JOBS", "FROM", "TO"], rows, "No stored job moves.");
    if applied.newly_wanted > 0 {
        let count = applied.newly_wanted;
        text += &format!("\nThe next sync reads {count} job(s) that were left alone before.");
    }
    if dry_run {
        text += "\nNothing was changed; leave out --dry-run to do it.";
    }
    text
}
