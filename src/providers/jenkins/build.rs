//! Reads a build that has ended: its test report, and its console where the report leaves something open.

use anyhow::{Context as _, Result};
use tokio::task::spawn_blocking;

use super::{
    Context, links,
    stages::{self, Evidence, Stage},
    task::queue_reading,
};
use crate::{
    clients::{
        jenkins::{Build, Jenkins},
        rest::or_none,
    },
    config::Source,
    ingest::{class_files, files, job_outcomes::PlacedJob},
    model::{Job, JobState, Outcome, ProviderName, Report, StoredJob, StoredPipeline},
    providers::{content::Content, gathered::Gathered},
    reports::{Console, jenkins_json::Stages},
    store::{
        Db,
        ci::{jobs, pipelines, repositories},
        operations::incidents,
        results,
    },
};

/// How many earlier jobs are read again once the file of one of their classes is known.
const JOBS_READ_AGAIN: i64 = 20;

pub async fn read(context: &Context, source: &Source, id: &str) -> Result<()> {
    let mut db = context.store.db().await?;
    let pipeline = pipelines::of(&mut db, ProviderName::Jenkins, id).await?;
    let is_read = pipelines::is_read(&mut db, pipeline.id).await?;
    drop(db);
    let url = pipeline.url.as_deref().context("the build has no address")?;
    let site = context.site_of(url)?;
    if !is_read {
        match or_none(site.build(url).await)? {
            Some(build) if build.has_ended() => {
                read_ended(context, source, &pipeline, &build).await?
            }
            // The next poll asks again.
            Some(_) => return Ok(()),
            None => note_discarded(&mut context.store.db().await?, &pipeline).await?,
        }
    }
    let mut transaction = context.store.begin().await?;
    links::replace_checks(&mut transaction, &context.config, source, &pipeline).await?;
    pipelines::mark_read(&mut transaction, &pipeline).await?;
    Ok(transaction.commit().await?)
}

/// Jenkins answers the same for a build that the user may not see.
async fn note_discarded(db: &mut Db, pipeline: &StoredPipeline) -> Result<()> {
    for job in jobs::of_pipeline(db, pipeline.id).await? {
        if job.state == JobState::Wanted {
            jobs::set_state(db, job.id, JobState::Read).await?;
        }
    }
    let problem =
        format!("{} has been discarded, or is hidden from the user.", pipeline.provider_id);
    Ok(incidents::record(db, "A build of Jenkins", &problem).await?)
}

async fn read_ended(
    context: &Context,
    source: &Source,
    first_seen: &StoredPipeline,
    build: &Build,
) -> Result<()> {
    let mut db = context.store.db().await?;
    let is_nightly = build.is_scheduled() && !first_seen.is_for_pull();
    let event = if is_nightly { "schedule" } else { &first_seen.event };
    pipelines::correct(&mut db, first_seen.id, build.timestamp, event).await?;
    let pipeline = pipelines::get(&mut db, first_seen.id).await?;
    let checks = links::checks_of(&mut db, &context.config, &pipeline).await?;
    let checks = checks.map(|(_, checks)| checks).unwrap_or_default();
    drop(db);

    let url = pipeline.url.as_deref().unwrap_or_default();
    let site = context.site_of(url)?;
    let report = read_report(site, url).await?;
    let mut evidence = Evidence { build, checks: &checks, report, console: None };
    if evidence.needs_console() {
        evidence.console = read_console(context, source, &pipeline, site).await?;
    }
    for stage in stages::of(evidence, &pipeline, &context.config.targets) {
        save_stage(context, source, &pipeline, stage).await?;
    }
    Ok(())
}

async fn read_report(site: &Jenkins, url: &str) -> Result<Stages> {
    let Some(file) = or_none(site.test_report(url).await)? else { return Ok(Stages::new()) };
    let mut stages =
        spawn_blocking(|| files::read_stages(file)).await?.context("its test report")?;
    // Jenkins makes the report anew for each request, so one that is cut off may come whole next time.
    let is_cut_off = stages.values().any(|stage| stage.truncated && stage.mismatch.is_none());
    anyhow::ensure!(!is_cut_off, "its test report broke off");
    stages.retain(|_, report| report.counts().total() > 0);
    Ok(stages)
}

async fn read_console(
    context: &Context,
    source: &Source,
    pipeline: &StoredPipeline,
    site: &Jenkins,
) -> Result<Option<Console>> {
    let url = pipeline.url.as_deref().unwrap_or_default();
    let Some(file) = or_none(site.console(url).await)? else { return Ok(None) };
    // Which of its stages have failed is not known yet.
    let any_stage = Job { conclusion: Some("failure".into()), ..Job::default() };
    let questions = context.placer(source, pipeline).log_questions(&context.config, &any_stage);
    Ok(Some(spawn_blocking(move || files::read_console(file, &questions)).await??))
}

async fn save_stage(
    context: &Context,
    source: &Source,
    pipeline: &StoredPipeline,
    stage: Stage,
) -> Result<()> {
    let Stage { mut job, report, log } = stage;
    let placer = context.placer(source, pipeline);
    let mut db = context.store.db().await?;
    let known = jobs::find(&mut db, pipeline.id, &job.provider_id).await?;
    if known.as_ref().is_some_and(|known| known.state == JobState::Read) {
        return Ok(());
    }
    let is_read_again = match &known {
        Some(known) => !jobs::whereabouts(&mut db, known.id).await?.is_empty(),
        None => false,
    };
    job.state = placer.state_of(&job);
    let job = StoredJob { id: jobs::save(&mut db, pipeline, &job).await?, job };
    let placement = placer.place(Some(&job), "");
    PlacedJob { pipeline, job: &job, placement: &placement }.save_place(&mut db).await?;
    drop(db);

    let is_of_tests = job.state == JobState::Wanted;
    let mut gathered = Gathered::new(placer, pipeline, job);
    if let Some(report) = report {
        gathered.add_report("test report", report);
    }
    match log {
        Some(log) => gathered.add_log(Ok(Content::Read(log)))?,
        None if gathered.has_reports() => {}
        None => gathered
            .add_log(Ok(Content::Nothing("the console does not tell its lines apart".into())))?,
    }
    let (mut transaction, mut merged) = gathered.begin_saving(&context.store, is_of_tests).await?;
    let report = &mut merged.results.report;
    let located = classes_of_failures(report);
    class_files::fill_in(&mut transaction, &placement.project, report).await?;
    gathered.save(&mut transaction, merged).await?;
    if is_of_tests && !is_read_again {
        read_again(&mut transaction, context, &placement.project, &located).await?;
    }
    Ok(transaction.commit().await?)
}

/// A failure's command names its class's file, which a pass does not.
fn classes_of_failures(report: &Report) -> Vec<String> {
    let failed = report.results.with_outcome(Outcome::Failed).into_iter();
    let mut classes = Vec::from_iter(failed.map(|(test, _)| test.class().to_owned()));
    classes.retain(|class| !class.is_empty());
    classes.dedup();
    classes
}

/// So that the passes which were stored under a class alone join the history of the failure.
async fn read_again(
    db: &mut Db,
    context: &Context,
    project: &str,
    classes: &[String],
) -> Result<()> {
    if classes.is_empty() {
        return Ok(());
    }
    for job in results::class_files::jobs_without(db, project, classes, JOBS_READ_AGAIN).await? {
        let build = pipelines::get(db, job.pipeline).await?;
        let repository = repositories::get(db, build.repository).await?;
        let Some(source) = context.config.source(&repository.name) else { continue };
        jobs::set_state(db, job.id, JobState::Wanted).await?;
        queue_reading(db, source, &build, &format!("job {} has {}", job.id, classes.join(" ")))
            .await?;
    }
    Ok(())
}
