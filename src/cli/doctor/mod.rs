//! Checks all that the product depends on, and says how to mend each part.

mod check;
mod services;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::check::Check;
use super::{arguments::Sources, database::with_store, output::Output};
use crate::{
    app::ci::rule_health::{self, RuleHealth},
    clients::git,
    config::Config,
    store::operations::status,
};

pub async fn run(sources: Sources, settings: Option<&Path>, output: Output) -> Result<()> {
    let loaded =
        Config::load(settings).and_then(|mut config| sources.add_to(&mut config).map(|()| config));
    let checks = match loaded {
        Ok(config) => all(&config).await,
        Err(error) => vec![Check::new("settings", Err(error)), Check::new("git", git::version())],
    };
    output.print(&checks, |checks| Vec::from_iter(checks.iter().map(Check::line)).join("\n"))?;
    let failed = checks.iter().filter(|check| !check.ok).count();
    ensure!(failed == 0, "{failed} check(s) failed");
    Ok(())
}

async fn all(config: &Config) -> Vec<Check> {
    let rules: usize = config.sources.iter().map(|source| source.rules.len()).sum();
    let (database, warnings) = match database(config).await {
        Ok((description, health)) => (Ok(description), warnings_of(&health)),
        Err(error) => (Err(error), Vec::new()),
    };
    let mut checks = vec![
        Check::new("settings", Ok(format!("{} source(s), {rules} rule(s)", config.sources.len()))),
        Check::new("data folder", writable(&config.data_dir, "GFXTRIAGE_DATA_DIR")),
        Check::new("temporary folder", writable(&std::env::temp_dir(), "TMPDIR")),
        Check::new("database", database),
        Check::new("git", git::version()),
    ];
    checks.extend(services::github(config).await);
    checks.extend(services::buildkite(config).await);
    checks.extend(services::jenkins(config).await);
    checks.extend(services::jira(config).await);
    checks.extend(warnings);
    checks
}

/// A folder that is not there yet is made when it is first needed, so its nearest parent counts.
fn writable(folder: &Path, variable: &str) -> Result<String> {
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    tempfile::tempfile_in(existing).with_context(|| {
        format!("cannot write to {}; set {variable} to another", folder.display())
    })?;
    Ok(folder.display().to_string())
}

async fn database(config: &Config) -> Result<(String, RuleHealth)> {
    let (version, health) = with_store(config, async |store| {
        let mut db = store.db().await?;
        Ok((status::server_version(&mut db).await?, rule_health::of(&mut db, config).await?))
    })
    .await?;
    let kind = if config.database_url.is_some() { "named by DATABASE_URL" } else { "private" };
    Ok((format!("Postgres {version}, {kind}; the tables are up to date"), health))
}

fn warnings_of(health: &RuleHealth) -> Vec<Check> {
    let of_rules =
        health.idle_rules.iter().map(|rule| Check::warning(rule.name(), rule.sentence()));
    let of_lanes = health.crowded_lanes.iter().map(|lane| {
        Check::warning(rule_health::name_of_lane(lane), rule_health::sentence_of_lane(lane))
    });
    of_rules.chain(of_lanes).collect()
}
