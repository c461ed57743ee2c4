//! Which files have a class, for results that name only the class.

use crate::{
    model::{JobId, PipelineId, ProjectId},
    store::{Db, Result},
};

/// How many of a project's newest jobs of Jenkins are looked through.
const JOBS_SEARCHED: i64 = 500;

pub struct Home {
    pub class: String,
    pub file: String,
    /// How many of the names that were asked about it has.
    pub names: i64,
}

/// Each name is `Class::test`.
pub async fn homes(
    db: &mut Db,
    project: ProjectId,
    classes: &[&str],
    names: &[String],
) -> Result<Vec<Home>> {
    sqlx::query_as!(
        Home,
        r#"SELECT split_part(test.name, '::', 1) AS "class!", file.path AS file, count(asked.name) AS "names!"
        FROM test_file file JOIN test ON test.file_id = file.id
        LEFT JOIN unnest($3::text[]) asked (name) ON asked.name = test.name
        WHERE file.project_id = $1 AND file.path LIKE '%.py' AND split_part(test.name, '::', 1) = ANY ($2)
        GROUP BY 1, 2"#,
        project.0,
        classes as &[&str],
        names,
    )
    .fetch_all(db)
    .await
}

pub struct JobWithoutFile {
    pub id: JobId,
    pub pipeline: PipelineId,
}

/// The newest jobs of Jenkins that have stored one of the classes in place of its file.
pub async fn jobs_without(
    db: &mut Db,
    project: &str,
    classes: &[String],
    limit: i64,
) -> Result<Vec<JobWithoutFile>> {
    sqlx::query_as!(
        JobWithoutFile,
        r#"WITH files AS (
            SELECT file.id FROM test_file file JOIN project ON project.id = project_id
            WHERE project.name = $1 AND md5(path) IN (SELECT md5(unnest($2::text[])))
        )
        SELECT job.id AS "id!", pipeline_id AS "pipeline!" FROM (
            SELECT id, pipeline_id, started_at, pull_number FROM job
            WHERE provider = 'jenkins' AND project = $1 AND EXISTS (SELECT FROM files)
            ORDER BY pull_number IS NULL DESC, started_at DESC LIMIT $3
        ) job
        WHERE EXISTS (
            SELECT FROM report JOIN report_file rf ON (rf.run_id, rf.report_id) = (report.run_id, report.id)
            WHERE report.job_id = job.id AND rf.file_id IN (SELECT id FROM files)
        )
        ORDER BY pull_number IS NULL DESC, started_at DESC LIMIT $4"#,
        project,
        classes,
        JOBS_SEARCHED,
        limit,
    )
    .fetch_all(db)
    .await
}
