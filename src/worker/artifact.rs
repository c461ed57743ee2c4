//! Downloads an artifact and stores the reports in it.

use anyhow::Result;

use super::Worker;
use crate::{
    clients::github::{self, wire::Artifact},
    config::Source,
    ingest::{
        attribution, files,
        placement::{self, Placement},
    },
    model::{Lane, NewRun, Report, RepositoryId},
    store::{
        Db, artifacts, pulls,
        reports::{self, NewReport},
        repositories, workflow_runs,
    },
    triage::retries::Attempt,
};

const MAX_DOWNLOAD_BYTES: u64 = 2 << 30;

enum Content {
    Reports(Report),
    /// It gave no results; that matters only if its name promised some.
    Nothing(String),
    Unreadable(String),
}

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
    drop(db);
    let content = fetch(worker, &name, artifact).await?;

    let mut transaction = worker.store.begin().await?;
    let problem = match content {
        Content::Reports(report) => {
            save(worker, &mut transaction, source, (repository, workflow_run), artifact, report)
                .await?;
            None
        }
        Content::Nothing(why) => source.expects_reports_in(&artifact.name).then_some(why),
        Content::Unreadable(why) => Some(why),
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

/// An error is one that another try may get past.
async fn fetch(worker: &Worker, repository: &str, artifact: &Artifact) -> Result<Content> {
    if artifact.expired == Some(true) {
        return Ok(Content::Nothing("it expired before it was downloaded".into()));
    }
    let url = worker.github.url(repository, &format!("/actions/artifacts/{}/zip", artifact.id));
    let mut file = tempfile::tempfile()?;
    let download = match artifact.size_in_bytes {
        Some(bytes) if bytes > MAX_DOWNLOAD_BYTES => {
            Err(github::Error::TooLarge(MAX_DOWNLOAD_BYTES))
        }
        _ => worker.github.download(&url, &mut file, MAX_DOWNLOAD_BYTES).await,
    };
    match download {
        Ok(()) => {}
        Err(github::Error::Missing { message, .. }) => {
            return Ok(Content::Nothing(format!(
                "it expired or was deleted before it was downloaded ({message})"
            )));
        }
        Err(error @ github::Error::TooLarge(_)) => return Ok(Content::Nothing(error.to_string())),
        Err(error) => return Err(error.into()),
    }
    let name = artifact.name.clone();
    let read = tokio::task::spawn_blocking(move || match files::read_download(&name, file) {
        Ok(Ok(found)) => Content::Reports(files::merge(found)),
        Ok(Err(why)) => Content::Nothing(why),
        Err(error) => Content::Unreadable(format!("{error:#}")),
    });
    Ok(read.await?)
}

async fn save(
    worker: &Worker,
    db: &mut Db,
    source: &Source,
    (repository, workflow_run): (RepositoryId, i64),
    artifact: &Artifact,
    report: Report,
) -> Result<()> {
    let run = workflow_runs::get(db, workflow_run).await?;
    let jobs = workflow_runs::jobs(db, workflow_run).await?;
    let uploaders =
        attribution::uploaders(&artifact.name, artifact.created_at, &jobs, &worker.config.targets);
    let Placement { target, variant, rocm_version } =
        placement::place(source, &worker.config.targets, &run, &uploaders, &artifact.name);
    let (pull_number, branch) = match placement::is_for_pull(&run) {
        false => (None, run.head_branch.clone()),
        true => match pulls::of_head(db, repository, &run).await? {
            Some((number, base_branch)) => (Some(number), base_branch),
            None => (Some(run.pull_number.unwrap_or(0)), run.head_branch.clone()),
        },
    };
    let lane = Lane {
        project: source.project().to_owned(),
        repository: Some(repository),
        branch,
        pull_number,
        target,
        variant,
    };
    let new_run = NewRun {
        key: format!("actions {workflow_run:020}"),
        workflow_run_id: Some(workflow_run),
        commit: Some(run.head_sha),
        committed_at: run.committed_at,
        ran_at: run.created_at,
        rocm_version,
    };
    let (job_id, attempt) = match uploaders.as_slice() {
        [job] => (Some(job.id), Attempt::new(&job.name, job.attempt.into())),
        // With its job unknown, nothing shows that it is a retry of anything.
        _ => (None, Attempt::new(&artifact.name, 0)),
    };
    let report = NewReport {
        key: format!("artifact {:020}", artifact.id),
        name: artifact.name.clone(),
        job_id,
        attempt,
        report,
    };
    reports::save(db, &lane, &new_run, &[report]).await?;
    Ok(())
}
