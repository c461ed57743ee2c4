//! Stores local files as one run.

use std::{fs::File, path::PathBuf};

use anyhow::{Context, Result};
use chrono::{SubsecRound, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::{self, Found, Spool};
use crate::{
    config::Config,
    model::{
        Comparison, Environment, Lane, NewRun, Purpose, RepoName, ScriptRunner, ShowCount, Target,
        Time, text::one_line,
    },
    recognize::facts,
    store::{
        Store,
        ci::repositories,
        events,
        recording::reports::{self, NewReport},
        results::{
            runs::{self, RunSummary},
            settling,
        },
    },
    triage::retries::Attempt,
};

/// A time without a zone is taken as UTC, which can put it up to 14 hours ahead.
const MAX_AHEAD: TimeDelta = TimeDelta::hours(15);

/// The lane that an import goes to.
#[derive(Clone)]
pub struct Destination {
    pub project: String,
    pub repo: Option<RepoName>,
    pub branch: String,
    pub target: Target,
    pub variant: String,
}

/// What a person says of the run that files belong to.
#[derive(Clone, Default)]
pub struct RunOptions {
    pub commit: Option<String>,
    pub at: Option<Time>,
    /// Imports with the same key and commit are one run, whatever their times.
    pub key: Option<String>,
    /// Imports of the same job are tries at it, and those of different jobs ran side by side.
    pub job: Option<String>,
    /// Names and values of what the tests ran with. They overrule what the files say.
    pub facts: Vec<(String, String)>,
}

/// Files that have been read, and are ready to store.
pub struct Import {
    run: NewRun,
    reports: Vec<NewReport>,
    sheets: Vec<Comparison>,
    /// The time that the files tell, if it lies in the future.
    impossible_time: Option<Time>,
    /// The names of the given facts whose values cannot be right.
    impossible_facts: Vec<String>,
}

impl Import {
    /// Reads everything first, so that one wrong path stores nothing.
    pub fn read(
        paths: &[PathBuf],
        options: RunOptions,
        runners: &[ScriptRunner],
        on_bytes: &(dyn Fn(u64) + Sync),
    ) -> Result<Self> {
        let spool = Spool::default();
        let mut found = Vec::new();
        for path in paths {
            // Several paths keep their own folders, which tell their retries from their neighbours.
            let home = options.job.as_deref().filter(|_| paths.len() == 1);
            let read = files::read_path(path, home, &spool, runners, on_bytes);
            found.extend(read.with_context(|| format!("cannot import {}", path.display()))?);
        }
        let modified = paths.iter().filter_map(|path| path.metadata().ok()?.modified().ok()).max();
        Ok(Self::of(found, options, modified.map(Time::from)))
    }

    pub fn read_upload(file: File, options: RunOptions, runners: &[ScriptRunner]) -> Result<Self> {
        let found = files::read_upload(file, options.job.as_deref(), runners)?;
        Ok(Self::of(found, options, None))
    }

    /// `modified` is the time of files that tell none themselves.
    fn of(mut found: Vec<Found>, options: RunOptions, modified: Option<Time>) -> Self {
        let RunOptions { commit, at, key, job, facts } = options;
        let commit = commit.map(|sha| sha.to_lowercase());
        found.sort_by(|a, b| (&a.digest, &a.name).cmp(&(&b.digest, &b.name)));
        found.dedup_by(|later, first| later.digest == first.digest);

        let told = at.or_else(|| found.iter().filter_map(|found| found.report.started_at).min());
        let told = told.map(|time| time.trunc_subsecs(0));
        // Files that tell no time are known by their content, so that a second import finds the run.
        let moment = match (key, told) {
            (Some(key), _) => format!("run {key}"),
            (None, Some(time)) => time.to_rfc3339(),
            (None, None) => digest_of(&found),
        };
        let now = Utc::now();
        let impossible_time = told.filter(|&time| time > now + MAX_AHEAD);
        let run = NewRun {
            key: format!("import {} {moment}", commit.as_deref().unwrap_or_default()),
            pipeline: None,
            commit,
            committed_at: None,
            ran_at: match told {
                Some(time) if impossible_time.is_none() => time,
                Some(_) => now,
                None => modified.map_or(now, |time| time.min(now)),
            },
            rocm_version: None,
        };
        let sheets = found
            .extract_if(.., |found| !found.report.comparisons.is_empty())
            .flat_map(|found| found.report.comparisons)
            .collect();
        let mut environment = Environment::default();
        let refused =
            facts.into_iter().filter(|(name, value)| !facts::note(&mut environment, name, value));
        let impossible_facts = refused.map(|(name, _)| name).collect();
        found.iter_mut().for_each(|found| found.report.environment.overrule_with(&environment));
        // Each file is a report of its own, so that files give the same run however they are
        // spread over imports.
        let reports = found.into_iter().map(|found| new_report(found, job.as_deref()));
        Self { run, reports: reports.collect(), sheets, impossible_time, impossible_facts }
    }

    /// Stores it, and works out all that follows from it.
    pub async fn save(
        mut self,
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
        if self.impossible_time.is_some() {
            // The present could hide a run that ended a minute ago and has yet to be imported.
            let newest = settling::newest_order(&mut transaction, lane).await?;
            self.run.committed_at = Some(newest.unwrap_or_default() + TimeDelta::microseconds(1));
        }
        let warnings = self.warnings();
        let mut saved = Vec::new();
        for new in &mut self.reports {
            super::class_files::fill_in(&mut transaction, &lane.project, &mut new.report).await?;
        }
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
                    &format!(
                        "{} of {} on {}",
                        one.added.counting("report"),
                        lane.project,
                        lane.target
                    ),
                )
                .await?;
            }
        }
        transaction.commit().await?;
        super::judging::catch_up_with(store, config, &lane.project).await?;
        let run = all
            .into_iter()
            .reduce(|first, other| RunSummary { counts: first.counts + other.counts, ..first });
        Ok(Imported {
            run: run.context("nothing was stored")?,
            is_new: saved.iter().any(|one| one.added > 0),
            cut_off: self
                .reports
                .iter()
                .filter(|new| new.report.truncated && new.report.mismatch.is_none())
                .map(|new| new.name.clone())
                .collect(),
            warnings,
        })
    }

    fn warnings(&self) -> Vec<String> {
        let of_time = self.impossible_time.map(|time| {
            format!(
                "Its time, {}, lies in the future. It is stored with the present time, and counts as \
                 older than any later run.",
                time.format("%F %R UTC")
            )
        });
        let of_report = |new: &NewReport| {
            let mismatch = new.report.mismatch.as_ref()?;
            Some(format!("{}: {mismatch} The run is marked incomplete.", new.name))
        };
        let of_facts = self.impossible_facts.iter().map(|name| {
            format!("The fact “{}” is left out, since it cannot have that value.", one_line(name))
        });
        of_time
            .into_iter()
            .chain(of_facts)
            .chain(self.reports.iter().filter_map(of_report))
            .collect()
    }
}

/// Two jobs may well write the very same file.
fn new_report(found: Found, job: Option<&str>) -> NewReport {
    let Found { name, digest, attempt, report } = found;
    let Some(job) = job else {
        return NewReport { key: digest, name, job_id: None, attempt, report };
    };
    NewReport {
        key: format!("{digest} {job}"),
        name: format!("{job}: {name}"),
        job_id: None,
        attempt: Attempt::new(&format!("{job} {}", attempt.group), attempt.position),
        report,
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
    /// Sentences on a time or a fact that cannot be right, and on totals that differ from what was read.
    pub warnings: Vec<String>,
}

fn digest_of(found: &[Found]) -> String {
    let digests: String = found.iter().map(|found| found.digest.as_str()).collect();
    blake3::hash(digests.as_bytes()).to_hex().to_string()
}
