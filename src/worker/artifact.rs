//! Reads an artifact that cannot be read together with its job: several jobs may have uploaded it,
//! or its job's other artifacts belong elsewhere.

use anyhow::Result;

use super::{Worker, downloads::Downloads};
use crate::{
    clients::github::wire::Artifact,
    config::Source,
    ingest::{attribution, job_results::Origin, placement::Placer},
    model::RepositoryId,
    store::{
        ci::{artifacts, jobs, repositories, workflow_runs},
        results::reports::{self, NewReport},
    },
    triage::retries::Attempt,
};

pub async fn run(
    worker: &Worker,
    source: &Source,
    repository: RepositoryId,
    workflow_run: i64,
    artifact: &Artifact,
) -> Result<()> {
    let mut db = worker.store.db().await?;
    if artifacts::handled_ids(&mut db, workflow_run).await?.contains(&artifact.id) {
        return Ok(());
    }
    let name = repositories::get(&mut db, repository).await?.name;
    let run = workflow_runs::get(&mut db, workflow_run).await?;
    let all_jobs = jobs::of_workflow_run(&mut db, workflow_run).await?;
    drop(db);

    let targets = &worker.config.targets;
    let uploaders = attribution::uploaders(&artifact.name, artifact.created_at, &all_jobs, targets);
    let found = match (Placer { source, targets, run: &run })
        .place_shared(&uploaders, &artifact.name)
    {
        Some(placement) => {
            let content =
                Downloads { worker, source, repository: &name }.artifact(artifact).await?;
            content.of_artifact(source, &artifact.name).map(|report| (placement, report))
        }
        None => Err(Some(
            "jobs of several branches may have uploaded it, so their logs are read instead".into(),
        )),
    };

    let mut transaction = worker.store.begin().await?;
    let problem = match found {
        Ok((placement, mut report)) => 'stored: {
            let sheets = std::mem::take(&mut report.comparisons);
            let is_only_sheets = !sheets.is_empty() && report.counts().total() == 0;
            Origin { repository, run: &run }
                .save_sheets(&mut transaction, &placement, sheets, targets)
                .await?;
            if is_only_sheets {
                break 'stored None;
            }
            let (lane, new_run) =
                Origin { repository, run: &run }.locate(&mut transaction, &placement).await?;
            let (job_id, attempt) = match uploaders.as_slice() {
                [job] => (Some(job.id), Attempt::new(&job.name, job.attempt.into())),
                // With its job unknown, nothing shows that it is a retry of anything.
                _ => (None, Attempt::new(&artifact.name, 0)),
            };
            let key = format!("artifact {:020}", artifact.id);
            let report = NewReport { key, name: artifact.name.clone(), job_id, attempt, report };
            reports::save(&mut transaction, &lane, &new_run, &[report]).await?;
            None
        }
        Err(problem) => problem,
    };
    artifacts::record(
        &mut transaction,
        artifact.id,
        workflow_run,
        &artifact.name,
        problem.as_deref(),
    )
    .await?;
    Ok(transaction.commit().await?)
}
