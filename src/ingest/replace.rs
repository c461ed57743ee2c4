//! Applies today's rules to the jobs that are stored.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{job_results::Origin, placement::Placer};
use crate::{
    config::{Config, Source},
    model::{Job, JobState, Lane, Purpose},
    store::{
        Db,
        ci::{jobs, lost_jobs, repositories, workflow_runs},
        results::moves::Mover,
    },
};

#[derive(Default, Serialize)]
pub struct Applied {
    pub moves: Vec<Move>,
    /// Jobs that were left alone before. The next sync reads them.
    pub newly_wanted: usize,
}

#[derive(Serialize)]
pub struct Move {
    pub from: String,
    pub to: String,
    pub jobs: usize,
}

/// Must be called in a transaction.
pub async fn apply(db: &mut Db, config: &Config) -> Result<Applied> {
    let mut state = Replacing::default();
    for source in &config.sources {
        state.source(db, config, source).await?;
    }
    state.mover.finish(db).await?;
    let moves = state.moves.into_iter().map(|((from, to), jobs)| Move { from, to, jobs });
    Ok(Applied { moves: moves.collect(), newly_wanted: state.newly_wanted })
}

#[derive(Default)]
struct Replacing {
    mover: Mover,
    moves: BTreeMap<(String, String), usize>,
    newly_wanted: usize,
}

impl Replacing {
    async fn source(&mut self, db: &mut Db, config: &Config, source: &Source) -> Result<()> {
        let Some(repository) = repositories::find(db, source.repo.as_str()).await? else {
            return Ok(());
        };
        for id in workflow_runs::with_jobs(db, repository).await? {
            let run = workflow_runs::get(db, id).await?;
            let placer = Placer { source, targets: &config.targets, run: &run };
            for job in jobs::of_workflow_run(db, id).await? {
                self.job(db, Origin { repository, run: &run }, placer, &job).await?;
            }
        }
        Ok(())
    }

    async fn job(
        &mut self,
        db: &mut Db,
        origin: Origin<'_>,
        placer: Placer<'_>,
        job: &Job,
    ) -> Result<()> {
        let stored = jobs::whereabouts(db, job.id).await?;
        if stored.is_empty() && job.state != JobState::Read {
            let placement = placer.place(Some(job), "");
            let may_have_tests = if origin.run.is_checks() {
                job.has_test_step
            } else {
                placer.expects_tests(job, &placement)
            };
            if job.has_run()
                && job.state != JobState::Wanted
                && placer.admits(&placement)
                && may_have_tests
            {
                self.newly_wanted += 1;
                jobs::set_state(db, job.id, JobState::Wanted).await?;
                workflow_runs::mark_unread(db, origin.run).await?;
            } else if placement.purpose == Purpose::Ignored {
                jobs::set_state(db, job.id, JobState::Ignored).await?;
            }
        }
        for place in stored {
            let mut placement = placer.place(Some(job), &place.report_name);
            if !placer.admits(&placement) {
                placement.purpose = Purpose::Ignored;
            }
            let (lane, run) = origin.locate(db, &placement).await?;
            if jobs::set_muted(db, job.id, placement.muted).await? {
                self.mover.touch(place.run);
            }
            if lane == place.lane && run.commit == place.commit {
                continue;
            }
            *self.moves.entry((describe(&place.lane), describe(&lane))).or_default() += 1;
            match place.report_id {
                Some(report) => self.mover.move_report(db, report, &lane, &run).await?,
                None => lost_jobs::save(db, job.id, &lane, Some(&run)).await?,
            }
        }
        Ok(())
    }
}

fn describe(lane: &Lane) -> String {
    let history = if lane.pull_number.is_some() { "pull requests" } else { &lane.branch };
    let purpose = if lane.purpose == Purpose::Health {
        String::new()
    } else {
        format!(" ({})", lane.purpose.as_str())
    };
    format!("{} {history} {} {}{purpose}", lane.project, lane.target, lane.variant)
}
