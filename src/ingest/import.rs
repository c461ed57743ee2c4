//! Stores local files as one run.

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::{SubsecRound, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::{self, Found};
use crate::{
    config::Config,
    model::{Comparison, Lane, NewRun, Purpose, RepoName, Target, Time},
    store::{
        Store,
        ci::repositories,
        events,
        recording::reports::{self, NewReport},
        results::runs::{self, RunSummary},
    },
};

/// The lane that an import goes to.
#[derive(Clone)]
pub struct Destination {
    pub project: String,
    pub repo: Option<RepoName>,
    pub branch: String,
    pub target: Target,
    pub variant: String,
}

/// Files that have been read, and are ready to store.
pub struct Import {
    run: NewRun,
    reports: Vec<NewReport>,
    sheets: Vec<Comparison>,
}

impl Import {
    /// Reads everything first, so that one wrong path stores nothing.
    pub fn read(
        paths: &[PathBuf],
        commit: Option<String>,
        at: Option<Time>,
        on_bytes: &(dyn Fn(u64) + Sync),
    ) -> Result<Self> {
        let (mut found, commit) = (Vec::new(), commit.map(|sha| sha.to_lowercase()));
        for path in paths {
            found.extend(
                files::read_path(path, on_bytes)
                    .with_context(|| format!("cannot import {}", path.display()))?,
            );
        }
        found.sort_by(|a, b| (&a.digest, &a.name).cmp(&(&b.digest, &b.name)));
        found.dedup_by(|later, first| later.digest == first.digest);

        let told = at.or_else(|| found.iter().filter_map(|found| found.report.started_at).min());
        let told = told.map(|time| time.trunc_subsecs(0));
        // Files that tell no time are known by their content, so that a second import finds the run.
        let moment = told.map_or_else(|| digest_of(&found), |time| time.to_rfc3339());
        let modified =
            || paths.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max();
        let run = NewRun {
            key: format!("import {} {moment}", commit.as_deref().unwrap_or_default()),
            pipeline: None,
            commit,
            committed_at: None,
            ran_at: told.or_else(|| modified().map(Time::from)).unwrap_or_else(Utc::now),
            rocm_version: None,
        };
        let sheets = found
            .extract_if(.., |found| !found.report.comparisons.is_empty())
            .flat_map(|found| found.report.comparisons)
            .collect();
        // Each file is a report of its own, so that files give the same run however they are
        // spread over imports.
        let reports = found.into_iter().map(|Found { name, digest, attempt, report }| NewReport {
            key: digest,
            name,
            job_id: None,
            attempt,
            report,
        });
        Ok(Self { run, reports: reports.collect(), sheets })
    }

    /// Stores it, and works out all that follows from it.
    pub async fn save(
        self,
        store: &Store,
        config: &Config,
        actor: &str,
        place: &Destination,
    ) -> Result<Imported> {
        let mut transaction = store.begin().await?;
        let repository = match &place.repo {
            Some(name) => {
                Some(repositories::find_or_create(&mut transaction, name.as_str()).await?)
            }
            None => None,
        };
        let Destination { project, branch, target, variant, .. } = place.clone();
        let lane = &Lane {
            project,
            repository,
            branch,
            pull_number: None,
            target,
            variant,
            purpose: Purpose::Health,
        };
        let mut saved = Vec::new();
        if !self.reports.is_empty() {
            saved.push(reports::save(&mut transaction, lane, &self.run, &self.reports).await?);
        }
        let targets = (self.sheets.len() > 1).then_some(&config.targets);
        saved.extend(
            super::parity::save(&mut transaction, lane, &self.run, self.sheets, targets).await?,
        );
        let mut all = Vec::new();
        for one in &saved {
            all.extend(runs::get(&mut transaction, one.run).await?);
            if one.added > 0 {
                events::record_one(
                    &mut transaction,
                    actor,
                    &format!("run {}", one.run),
                    "imported",
                    &format!("{} report(s) of {} on {}", one.added, lane.project, lane.target),
                )
                .await?;
            }
        }
        transaction.commit().await?;
        super::judging::catch_up(store, config).await?;
        let run = all
            .into_iter()
            .reduce(|first, other| RunSummary { counts: first.counts + other.counts, ..first });
        Ok(Imported {
            run: run.context("nothing was stored")?,
            is_new: saved.iter().any(|one| one.added > 0),
            cut_off: self
                .reports
                .iter()
                .filter(|new| new.report.truncated)
                .map(|new| new.name.clone())
                .collect(),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Imported {
    /// For a parity sheet, the run of its first configuration, with the counts of all.
    #[serde(flatten)]
    pub run: RunSummary,
    /// False if the run had all of these reports.
    pub is_new: bool,
    /// The reports that end early.
    pub cut_off: Vec<String>,
}

fn digest_of(found: &[Found]) -> String {
    let digests: String = found.iter().map(|found| found.digest.as_str()).collect();
    blake3::hash(digests.as_bytes()).to_hex().to_string()
}
