//! Places the jobs that were stored before jobs had places. It takes a source's rules, so a
//! migration cannot do it.

use anyhow::Result;
use chrono::{TimeDelta, Utc};

use super::{job_outcomes::PlacedJob, placement::Placer};
use crate::{
    config::{Config, Source},
    model::{JobState, PipelineId},
    store::{
        Store,
        ci::{jobs, pipelines, repositories},
        recording::lane_facts,
    },
};

/// Older jobs get their place, but no outcome: they would hold up the first sync for little gain.
const OUTCOMES_FOR: TimeDelta = TimeDelta::days(14);

/// Must come before anything new is stored, which would start the lanes that old ones hand over to.
pub async fn place_all(store: &Store, config: &Config) -> Result<()> {
    for source in &config.sources {
        let unplaced =
            pipelines::with_unplaced_jobs(&mut store.db().await?, source.repo.as_str()).await?;
        if !unplaced.is_empty() {
            tracing::info!("placing the jobs of {} pipelines of {}", unplaced.len(), source.repo);
        }
        for id in unplaced {
            place_jobs_of(store, config, source, id).await?;
        }
    }
    Ok(())
}

async fn place_jobs_of(
    store: &Store,
    config: &Config,
    source: &Source,
    id: PipelineId,
) -> Result<()> {
    let mut db = store.db().await?;
    let pipeline = pipelines::get(&mut db, id).await?;
    let all = jobs::of_pipeline(&mut db, id).await?;
    drop(db);
    let placer = Placer { source, targets: &config.targets, pipeline: &pipeline };
    let is_recent = Utc::now() - pipeline.created_at < OUTCOMES_FOR;
    for job in &all {
        let placement = placer.place(Some(job), "");
        let placed = PlacedJob { pipeline: &pipeline, job, placement: &placement };
        let mut transaction = store.begin().await?;
        if let Some(name) = placement.checked_out_repo() {
            let tested = repositories::find_or_create(&mut transaction, name).await?;
            if tested != pipeline.repository {
                lane_facts::hand_over(&mut transaction, id, &placement.project, tested).await?;
            }
        }
        if is_recent && job.state != JobState::Wanted {
            placed.save_outcome(&mut transaction).await?;
        } else {
            placed.save_place(&mut transaction).await?;
            placed.describe_lanes(&mut transaction).await?;
        }
        transaction.commit().await?;
    }
    Ok(pipelines::mark_placed(&mut store.db().await?, id).await?)
}
