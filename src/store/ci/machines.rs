//! Where reports and jobs ran, and with what.

use sqlx::types::Json;

use super::environments;
use crate::{
    model::{Environment, JobId, Os, PipelineId, RunId, Target},
    store::{Db, Result},
};

pub struct ReportSetting {
    pub job: Option<JobId>,
    /// With the job's pool.
    pub facts: Environment,
}

/// One for each run and report, in the order given. Where no report is named, the run's first stands
/// for it.
pub async fn of_reports(
    db: &mut Db,
    wanted: &[(RunId, Option<i64>)],
) -> Result<Vec<ReportSetting>> {
    let (runs, reports): (Vec<RunId>, Vec<Option<i64>>) = wanted.iter().copied().unzip();
    let rows = sqlx::query!(
        r#"SELECT job.id AS "job?: JobId", array_to_string(job.labels, ' ') AS pool, run.rocm_version,
            environment.facts AS "facts?: Json<Environment>"
        FROM unnest($1::bigint[], $2::bigint[]) WITH ORDINALITY wanted (run_id, report_id, place)
        LEFT JOIN run ON run.id = wanted.run_id
        LEFT JOIN report
            ON report.id = coalesce(wanted.report_id, (SELECT min(id) FROM report WHERE run_id = run.id))
        LEFT JOIN job ON job.id = report.job_id
        LEFT JOIN environment ON environment.id = coalesce(job.environment_id, report.environment_id)
        ORDER BY place"#,
        &runs as &[RunId],
        &reports as &[Option<i64>],
    );
    let settings = rows.fetch_all(db).await?.into_iter().map(|row| {
        let mut facts = row.facts.map(|facts| facts.0).unwrap_or_default();
        if let Some(version) = row.rocm_version.filter(|_| facts.get(Environment::ROCM).is_none()) {
            facts.set(Environment::ROCM, version);
        }
        ReportSetting { job: row.job, facts: facts.with_pool(&row.pool.unwrap_or_default()) }
    });
    Ok(settings.collect())
}

pub struct PipelineJob {
    pub whole: PipelineId,
    pub name: String,
    pub variant: String,
    pub os: Os,
    /// The one that CI asked for.
    pub target: Target,
    pub chips: Vec<String>,
    /// With its pool.
    pub facts: Environment,
}

/// The last attempt at each job that ran.
pub async fn of_wholes(db: &mut Db, wholes: &[PipelineId]) -> Result<Vec<PipelineJob>> {
    let rows = sqlx::query!(
        r#"SELECT whole_id AS "whole!", job.name, coalesce(variant, '') AS "variant!", job.os AS "os!: Os",
            job.target AS "target!", gpus, array_to_string(labels, ' ') AS "pool!", environment_id
        FROM jobs_of_wholes($1) latest JOIN job USING (id) WHERE job.result <> 'skipped'"#,
        wholes as &[PipelineId]
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let known =
        environments::get(db, Vec::from_iter(rows.iter().filter_map(|row| row.environment_id)))
            .await?;
    let jobs = rows.into_iter().map(|row| {
        let facts = row.environment_id.and_then(|id| known.get(&id)).cloned().unwrap_or_default();
        PipelineJob {
            whole: row.whole.into(),
            name: row.name,
            variant: row.variant,
            os: row.os,
            target: row.target.into(),
            chips: row.gpus,
            facts: facts.with_pool(&row.pool),
        }
    });
    Ok(jobs.collect())
}
