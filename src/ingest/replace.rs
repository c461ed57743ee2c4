//! Applies today's rules to the jobs that are stored.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use super::{job_outcomes::PlacedJob, job_results, placement::Placer};
use crate::{
    config::{Config, Source},
    model::{JobState, Lane, Purpose, StoredJob, StoredPipeline},
    store::{
        Db,
        ci::{jobs, pipelines, repositories},
        recording::{lane_facts, lost_jobs, moves::Mover},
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
    let mut replacing = Replacing::default();
    for source in &config.sources {
        replacing.source(db, config, source).await?;
    }
    replacing.mover.finish(db).await?;
    for source in &config.sources {
        place_outcomes(db, config, source).await?;
    }
    let moves = replacing.moves.into_iter().map(|((from, to), jobs)| Move { from, to, jobs });
    Ok(Applied { moves: moves.collect(), newly_wanted: replacing.newly_wanted })
}

/// Components, roles and the jobs' own outcomes follow the rules too.
async fn place_outcomes(db: &mut Db, config: &Config, source: &Source) -> Result<()> {
    let Some(repository) = repositories::find(db, source.repo.as_str()).await? else {
        return Ok(());
    };
    for id in pipelines::with_jobs(db, repository).await? {
        let pipeline = pipelines::get(db, id).await?;
        let placer = Placer { source, targets: &config.targets, pipeline: &pipeline };
        for job in jobs::of_pipeline(db, id).await? {
            let placement = placer.place(Some(&job), "");
            let placed = PlacedJob { pipeline: &pipeline, job: &job, placement: &placement };
            match job.state {
                JobState::Wanted => placed.save_place(db).await?,
                _ => placed.save_outcome(db).await?,
            }
        }
    }
    Ok(())
}

#[derive(Default)]
struct Replacing {
    mover: Mover,
    /// How many jobs have gone from the first lane to the second.
    moves: BTreeMap<(String, String), usize>,
    newly_wanted: usize,
}

impl Replacing {
    async fn source(&mut self, db: &mut Db, config: &Config, source: &Source) -> Result<()> {
        let Some(repository) = repositories::find(db, source.repo.as_str()).await? else {
            return Ok(());
        };
        lane_facts::forget_components(db, repository).await?;
        for id in pipelines::with_jobs(db, repository).await? {
            let pipeline = pipelines::get(db, id).await?;
            let placer = Placer { source, targets: &config.targets, pipeline: &pipeline };
            for job in jobs::of_pipeline(db, id).await? {
                let mut places = jobs::whereabouts(db, job.id).await?;
                places.retain(|place| place.lane.purpose != Purpose::Jobs);
                if places.is_empty() && job.state != JobState::Read {
                    self.reconsider(db, &pipeline, placer, &job).await?;
                }
                for place in places {
                    self.relocate(db, &pipeline, placer, &job, place).await?;
                }
            }
        }
        Ok(())
    }

    /// A job that has not been read may be wanted or ignored by today's rules.
    async fn reconsider(
        &mut self,
        db: &mut Db,
        pipeline: &StoredPipeline,
        placer: Placer<'_>,
        job: &StoredJob,
    ) -> Result<()> {
        let placement = placer.place(Some(job), "");
        let may_have_tests =
            if pipeline.is_checks { job.has_test_step } else { placement.expects_tests() };
        let is_wanted = job.has_run() && placer.admits(&placement) && may_have_tests;
        if is_wanted && job.state != JobState::Wanted {
            self.newly_wanted += 1;
            jobs::set_state(db, job.id, JobState::Wanted).await?;
            pipelines::mark_unread(db, pipeline).await?;
        } else if placement.purpose == Purpose::Ignored {
            jobs::set_state(db, job.id, JobState::Ignored).await?;
        }
        Ok(())
    }

    /// Moves what is stored of a job, if today's rules put it elsewhere.
    async fn relocate(
        &mut self,
        db: &mut Db,
        pipeline: &StoredPipeline,
        placer: Placer<'_>,
        job: &StoredJob,
        place: jobs::Whereabouts,
    ) -> Result<()> {
        let mut placement = placer.place(Some(job), &place.report_name);
        if !placer.admits(&placement) {
            placement.purpose = Purpose::Ignored;
        }
        let (lane, run) = job_results::locate(db, pipeline, &placement).await?;
        if jobs::set_muted(db, job.id, placement.muted).await? {
            self.mover.touch(place.run);
        }
        if lane == place.lane && run.commit == place.commit {
            return Ok(());
        }
        *self.moves.entry((describe(&place.lane), describe(&lane))).or_default() += 1;
        match place.report_id {
            Some(report) => self.mover.move_report(db, report, &lane, &run).await?,
            None => lost_jobs::save(db, job.id, &lane, Some(&run)).await?,
        }
        Ok(())
    }
}

fn describe(lane: &Lane) -> String {
    let history = if lane.pull_number.is_some() { "pull requests" } else { &lane.branch };
    let purpose = match lane.purpose {
        Purpose::Health => String::new(),
        other => format!(" ({})", other.as_str()),
    };
    format!("{} {history} {} {}{purpose}", lane.project, lane.target, lane.variant)
}
