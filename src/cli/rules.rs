use anyhow::{Result, ensure};

use super::{
    arguments::{NO_SOURCE, Sources},
    database::with_store,
    output::{self, Output},
};
use crate::{
    config::{Config, Preset},
    ingest::{judging, replace},
    store::events,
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
    let (dry_run, sources) = match command {
        Command::Preset { name } => return output.print(&name.text(), |text| (*text).to_owned()),
        Command::Apply { dry_run, sources } => (dry_run, sources),
    };
    sources.add_to(&mut config)?;
    ensure!(!config.sources.is_empty(), NO_SOURCE);
    let applied = with_store(&config, async |store| {
        let mut transaction = store.begin().await?;
        let applied = replace::apply(&mut transaction, &config).await?;
        events::record_one(
            &mut transaction,
            &crate::config::local_user(),
            "rules",
            "applied them",
            &format!("{} move(s)", applied.moves.len()),
        )
        .await?;
        if dry_run {
            drop(transaction)
        } else {
            transaction.commit().await?
        }
        judging::catch_up(store, &config).await?;
        Ok(applied)
    });
    output.print(&applied.await?, |applied| {
        let rows = applied
            .moves
            .iter()
            .map(|moved| [moved.jobs.to_string(), moved.from.clone(), moved.to.clone()]);
        let mut text = output::table(["JOBS", "FROM", "TO"], rows, "No stored job moves.");
        if applied.newly_wanted > 0 {
            text += &format!(
                "\nThe next sync reads {} job(s) that were left alone before.",
                applied.newly_wanted
            );
        }
        if dry_run { text + "\nNothing was changed; leave out --dry-run to do it." } else { text }
    })
}
