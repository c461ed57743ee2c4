//! Reads a job's results: its artifacts, and its log where that adds something.

use anyhow::{Context as _, Result};

use super::{Context, task::WantedJob};
use crate::{
    clients::{
        buildkite::wire::Artifact,
        storage::{self, MAX_DOWNLOAD_BYTES},
    },
    config::Source,
    model::{JobState, ProviderName, StoredPipeline},
    providers::{content::Content, feeds::fetched, gathered::Gathered},
    reports::{JobLog, LogQuestions, Stop},
    store::ci::{jobs, pipelines},
};

/// Each costs a request. The log is read too where there are more.
const MAX_ARTIFACTS: usize = 100;

pub async fn read(context: &Context, source: &Source, wanted: &WantedJob) -> Result<()> {
    let mut db = context.store.routine_db().await?;
    let build = pipelines::of(&mut db, ProviderName::Buildkite, &wanted.build).await?;
    let job = jobs::find(&mut db, build.id, &wanted.id).await?.context("the job is not stored")?;
    drop(db);
    if job.state == JobState::Read {
        return Ok(());
    }

    let placer = context.placer(source, &build);
    let mut gathered = Gathered::new(placer, &build, job.clone());
    for artifact in wanted.artifacts.iter().take(MAX_ARTIFACTS) {
        let content = read_artifact(context, source, &build, artifact).await;
        let content = content.with_context(|| format!("artifact {}", artifact.path))?;
        gathered.add_artifact(source, artifact.id.clone(), &artifact.path, content);
        context.client.api.wait_for_quota().await;
    }
    let has_too_many = wanted.artifacts.len() > MAX_ARTIFACTS;
    if has_too_many {
        gathered.note_damage(format!("only the first {MAX_ARTIFACTS} of its artifacts are read"));
    }
    if has_too_many || gathered.needs_log(&gathered.placement()) {
        let mut questions = placer.log_questions(&context.config, &job);
        if wanted.has_lost_its_agent {
            questions.stop.get_or_insert(Stop::RunnerLost);
        }
        gathered.add_log(read_log(context, &build, &wanted.id, questions).await)?;
    }

    let is_of_tests = job.state == JobState::Wanted;
    let (mut transaction, mut merged) = gathered.begin_saving(&context.store, is_of_tests).await?;
    merged.results.report.truncated |= has_too_many;
    gathered.save(&mut transaction, merged).await?;
    transaction.commit().await?;
    gathered.setback.map_or(Ok(()), Err)
}

async fn read_artifact(
    context: &Context,
    source: &Source,
    build: &StoredPipeline,
    artifact: &Artifact,
) -> Result<Content> {
    let file = match artifact.state.as_deref() {
        Some(state) if state != "finished" => {
            Err(Content::Nothing(format!("its state is “{state}”")))
        }
        _ if artifact.file_size > Some(MAX_DOWNLOAD_BYTES) => {
            Err(Content::Nothing(storage::Error::TooLarge(MAX_DOWNLOAD_BYTES).to_string()))
        }
        _ => {
            let number = build.number.unwrap_or_default();
            fetched(context.client.artifact(&build.workflow_path, number, artifact).await)?
        }
    };
    Content::of_reports(&context.config, source, &artifact.path, file).await
}

async fn read_log(
    context: &Context,
    build: &StoredPipeline,
    job: &str,
    questions: LogQuestions,
) -> Result<Content<JobLog>> {
    let number = build.number.unwrap_or_default();
    let file = fetched(context.client.log(&build.workflow_path, number, job).await)?;
    Content::of_log(file, questions).await
}
