//! What happened in this job?

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    job_times::{self, JobTimes},
    pipelines::{self, ListedJob},
};
pub use crate::store::ci::{
    job_details::{JobRun, JobTest},
    job_rows::JobRow,
};
use crate::{
    app::{App, Error, Result, Window},
    model::{Environment, JobId, JobResult, RunId, Step, Target},
    store::ci::{environments, job_details, job_places, job_rows},
    triage::wrong_chip,
};

const TESTS_NAMED: Window = Window { offset: 0, limit: 50 };
const EARLIER_JOBS: i64 = 10;

#[derive(Serialize, JsonSchema)]
pub struct JobView {
    #[serde(flatten)]
    pub listed: ListedJob,
    pub steps: Vec<Step>,
    /// What it ran with, as far as its log and its reports tell.
    pub environment: Environment,
    /// The chip that it got, if that is not what CI asked for.
    pub wrong_chip: Option<Target>,
    pub times: JobTimes,
    /// Those of the job that its times are compared with.
    #[serde(skip)]
    pub steps_before: Vec<Step>,
    /// The part of its log around the key line.
    pub excerpt: Option<String>,
    /// What is missing of its log or its reports.
    pub note: Option<String>,
    /// Its log's own instructions for reproducing the failure.
    pub reproduce: Option<String>,
    pub runs: Vec<JobRun>,
    /// The first 50; its runs have the rest.
    pub failed_tests: Vec<JobTest>,
    /// The other attempts at it in its pipeline.
    pub attempts: Vec<JobRow>,
    /// The same job in earlier pipelines of its branch, newest first.
    pub earlier: Vec<JobRow>,
}

pub async fn view(app: &App, id: JobId) -> Result<JobView> {
    let mut db = app.store.snapshot().await?;
    let listed = pipelines::listed_jobs(&mut db, &[id]).await?.pop();
    let listed = listed.ok_or_else(|| Error::missing("job", id))?;
    let (end, note) = match job_places::log_of(&mut db, id).await? {
        Some(log) => (log.end, log.note),
        None if listed.job.result == JobResult::Failed => {
            (None, Some("Nothing of its log has been kept.".to_owned()))
        }
        None => (None, None),
    };
    let (excerpt, reproduce) = end.map(|end| (end.excerpt, end.reproduce)).unzip();
    let attempts = job_rows::other_attempts(&mut db, id).await?;
    let earlier = job_rows::earlier(&mut db, id, EARLIER_JOBS).await?;
    let job = &listed.job;
    let times = job_times::of_job(&mut db, job).await?;
    let steps_before = match times.compared_with {
        Some(before) => job_details::steps(&mut db, before).await?,
        None => Vec::new(),
    };
    Ok(JobView {
        environment: environments::of_job(&mut db, id).await?,
        wrong_chip: wrong_chip::of_job(&job.target, &job.gpus, &app.config.targets),
        times,
        steps_before,
        listed,
        steps: job_details::steps(&mut db, id).await?,
        excerpt,
        note,
        reproduce: reproduce.flatten(),
        runs: job_details::runs(&mut db, id).await?,
        failed_tests: job_details::failed_tests(&mut db, id, TESTS_NAMED).await?,
        attempts: job_rows::get(&mut db, &attempts).await?,
        earlier: job_rows::get(&mut db, &earlier).await?,
    })
}

/// The job that a run stands for, if it is a run of jobs' outcomes and not of tests.
pub async fn behind_run(app: &App, run: RunId) -> Result<Option<JobId>> {
    Ok(job_rows::of_outcome_run(&mut app.store.db().await?, run).await?)
}
