//! The job that a report came from, with the machine that it ran on.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::{
    model::{JobId, Target},
    recognize::Targets,
    store::{Db, Result},
    triage::wrong_chip,
};

pub struct ReportJob {
    report_id: i64,
    pub job_id: JobId,
    pub pool: String,
    pub runner: String,
    pub asked: Target,
    pub chips: Vec<String>,
}

impl ReportJob {
    /// What ran on another chip says nothing of the one that was asked for.
    pub fn had_wrong_chip(&self, targets: &Targets) -> bool {
        wrong_chip::of_job(&self.asked, &self.chips, targets).is_some()
    }
}

/// An imported report has no job, and is left out.
pub async fn by_report(db: &mut Db, reports: BTreeSet<i64>) -> Result<HashMap<i64, ReportJob>> {
    let jobs = sqlx::query_as!(
        ReportJob,
        r#"SELECT report.id AS report_id, job.id AS job_id,
            array_to_string(labels, ' ') AS "pool!", coalesce(runner, '') AS "runner!",
            coalesce(target, 'unknown') AS "asked!", gpus AS chips
        FROM report JOIN job ON job.id = job_id WHERE report.id IN (SELECT unnest($1::bigint[]))"#,
        &Vec::from_iter(reports)
    )
    .fetch_all(db)
    .await?;
    Ok(jobs.into_iter().map(|job| (job.report_id, job)).collect())
}
