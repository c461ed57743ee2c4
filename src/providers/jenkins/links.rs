//! The builds that checks and statuses on GitHub link to. Once a build has been read, its results take the
//! place of those in its checks' texts.

use std::collections::BTreeMap;

use anyhow::Result;

use super::task::queue_reading;
use crate::{
    config::{Config, JenkinsAddress, Source},
    ingest::{job_outcomes::PlacedJob, placement::Placer},
    model::{Job, Pipeline, ProviderName, StoredJob, StoredPipeline, Time},
    recognize::regex,
    store::{
        Db,
        ci::{jobs, pipelines},
        recording::moves,
    },
};

/// Stores each build that these checks link to, and queues the reading of it. Must be called in a
/// transaction.
pub async fn follow(
    db: &mut Db,
    config: &Config,
    source: &Source,
    checks: &StoredPipeline,
) -> Result<()> {
    if config.jenkins.is_empty() {
        return Ok(());
    }
    for (address, linking) in by_build(config, jobs::of_pipeline(db, checks.id).await?) {
        let told = pipeline_of(&address, checks);
        if pipelines::find(db, told.provider, &told.provider_id).await?.is_none() {
            pipelines::save(db, checks.repository, &told).await?;
        }
        let build = pipelines::of(db, told.provider, &told.provider_id).await?;
        if pipelines::is_read(db, build.id).await? {
            replace_checks(db, config, source, &build).await?;
        } else {
            queue_reading(db, source, &build, &format!("{} links", linking.len())).await?;
        }
    }
    Ok(())
}

fn by_build(config: &Config, checks: Vec<StoredJob>) -> BTreeMap<JenkinsAddress, Vec<StoredJob>> {
    let mut builds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for check in checks {
        let address = check.link.as_deref().and_then(|link| config.jenkins_address(link));
        if let Some(address) = address.filter(|address| address.build.is_some()) {
            builds.entry(address).or_default().push(check);
        }
    }
    builds
}

/// A multibranch job has a job for each branch and pull request, and all of them are one workflow.
pub(super) fn workflow_of(address: &JenkinsAddress, branch: &str) -> String {
    let is_of_branch = |name: &str| name == branch || regex!(r"^PR-\d+(-\w+)?$").is_match(name);
    match address.names.split_last() {
        Some((last, folders)) if !folders.is_empty() && is_of_branch(last) => folders.join("/"),
        _ => address.names.join("/"),
    }
}

/// What is known of a build before Jenkins has been asked.
fn pipeline_of(address: &JenkinsAddress, checks: &Pipeline) -> Pipeline {
    let url = address.build_url().unwrap_or_default();
    let workflow = workflow_of(address, &checks.head_branch);
    Pipeline {
        provider: ProviderName::Jenkins,
        provider_id: checks.pull_number.map_or(url.clone(), |number| format!("{url}#{number}")),
        number: address.build,
        is_checks: false,
        workflow_name: workflow.clone(),
        workflow_path: workflow,
        url: Some(url),
        ..checks.clone()
    }
}

/// The checks and statuses that link to the build, with the pipeline that holds them.
pub(super) async fn checks_of(
    db: &mut Db,
    config: &Config,
    build: &StoredPipeline,
) -> Result<Option<(StoredPipeline, Vec<StoredJob>)>> {
    let on_commit = Some(build.head_sha.as_str());
    let holders =
        pipelines::linking_to(db, build.repository, "", on_commit, Time::default()).await?;
    let Some(holder) = holders.into_iter().find(|one| one.pull_number == build.pull_number) else {
        return Ok(None);
    };
    let mut builds = by_build(config, jobs::of_pipeline(db, holder.id).await?).into_iter();
    let own = builds.find(|(address, _)| address.build_url() == build.url);
    Ok(own.map(|(_, checks)| (holder, checks)))
}

/// A build that gave no results, as one that Jenkins has discarded, leaves its checks as they are.
pub(super) async fn replace_checks(
    db: &mut Db,
    config: &Config,
    source: &Source,
    build: &StoredPipeline,
) -> Result<()> {
    let has_results = jobs::of_pipeline(db, build.id).await?.iter().any(|job| job.has_test_step);
    let Some((holder, checks)) = checks_of(db, config, build).await?.filter(|_| has_results) else {
        return Ok(());
    };
    let placer = Placer { source, targets: &config.targets, pipeline: &holder };
    for check in checks.into_iter().filter(|check| check.has_test_step) {
        let check = StoredJob { id: check.id, job: Job { has_test_step: false, ..check.job } };
        jobs::save(db, &holder, &check).await?;
        moves::remove_of_job(db, check.id, &check.report_key()).await?;
        let placement = placer.place(Some(&check), "");
        PlacedJob { pipeline: &holder, job: &check, placement: &placement }
            .save_outcome(db)
            .await?;
    }
    Ok(())
}
