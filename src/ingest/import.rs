//! Stores local files as one run.

use std::path::PathBuf;

use anyhow::{Context, Result};
use chrono::{SubsecRound, Utc};

use super::files::{self, Found};
use crate::{
    model::{Lane, NewRun, Time},
    store::{
        Store,
        reports::{self, NewReport, Saved},
    },
};

/// Files that have been read, and are ready to store.
pub struct Import {
    run: NewRun,
    pub reports: Vec<NewReport>,
}

impl Import {
    /// Reads everything first, so that one wrong path stores nothing.
    pub fn read(
        paths: &[PathBuf],
        commit: Option<String>,
        at: Option<Time>,
        on_bytes: &dyn Fn(u64),
    ) -> Result<Self> {
        let mut found = Vec::new();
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
            workflow_run_id: None,
            commit,
            committed_at: None,
            ran_at: told.or_else(|| modified().map(Time::from)).unwrap_or_else(Utc::now),
            rocm_version: None,
        };
        // Each file is a report of its own, so that files give the same run however they are
        // spread over imports.
        let reports = found.into_iter().map(|Found { name, digest, attempt, report }| NewReport {
            key: digest,
            name,
            job_id: None,
            attempt,
            report,
        });
        Ok(Self { run, reports: reports.collect() })
    }

    pub async fn save(&self, store: &Store, lane: &Lane) -> Result<Saved> {
        let mut transaction = store.begin().await?;
        let saved = reports::save(&mut transaction, lane, &self.run, &self.reports).await?;
        transaction.commit().await?;
        Ok(saved)
    }
}

fn digest_of(found: &[Found]) -> String {
    let digests: String = found.iter().map(|found| found.digest.as_str()).collect();
    blake3::hash(digests.as_bytes()).to_hex().to_string()
}
