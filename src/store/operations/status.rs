//! Whether the data is fresh, and what could not be read.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::Time,
    store::{Db, Result, Window},
};

#[derive(Serialize, JsonSchema)]
pub struct SourceStatus {
    pub name: String,
    pub web_url: Option<String>,
    pub polled_at: Option<Time>,
    pub newest_run: Option<Time>,
    pub runs: i64,
    pub pulls: i64,
    pub skips: i64,
}

pub async fn sources(db: &mut Db) -> Result<Vec<SourceStatus>> {
    sqlx::query_as!(
        SourceStatus,
        r#"WITH of_source AS (
               -- A nightly's runs count for the repository where it ran, and for the one that it tested.
               SELECT source_id, count(*) AS runs, max(ran_at) AS ran_at
               FROM lane JOIN run ON run.lane_id = lane.id LEFT JOIN pipeline p ON p.id = run.pipeline_id
               CROSS JOIN unnest(ARRAY[
                   lane.repository_id,
                   CASE WHEN p.tested_repository_id = lane.repository_id
                       THEN nullif(p.repository_id, lane.repository_id) END
               ]) source_id
               WHERE purpose <> 'jobs' GROUP BY source_id
           )
           SELECT name, web_url, polled_at,
                  (SELECT max(ran_at) FROM of_source WHERE source_id = r.id) AS newest_run,
                  (SELECT coalesce(sum(runs), 0)::bigint FROM of_source WHERE source_id = r.id) AS "runs!",
                  (SELECT count(*) FROM pull WHERE repository_id = r.id) AS "pulls!",
                  (SELECT count(*) FROM current_skip WHERE repository_id = r.id) AS "skips!"
           FROM repository r WHERE github_id IS NOT NULL OR id IN (SELECT repository_id FROM feed)
           ORDER BY lower(name)"#
    )
    .fetch_all(db)
    .await
}

/// The names of the sources whose last poll was before then, each with its time.
pub async fn polled_before(db: &mut Db, time: Time) -> Result<Vec<(String, Time)>> {
    let rows = sqlx::query!(
        r#"SELECT name, polled_at AS "polled_at!" FROM repository WHERE polled_at < $1 ORDER BY name"#,
        time
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.name, row.polled_at)).collect())
}

/// The action of the event that tells why files could not be imported or uploaded.
pub const REFUSED_IMPORT: &str = "could not import";

/// What one project has been given by imports and uploads.
#[derive(Serialize, JsonSchema)]
pub struct ImportStatus {
    pub project: String,
    pub targets: Vec<String>,
    /// When reports last arrived.
    pub received_at: Option<Time>,
    pub newest_run: Time,
    pub runs: i64,
}

pub async fn imports(db: &mut Db) -> Result<Vec<ImportStatus>> {
    sqlx::query_as!(
        ImportStatus,
        r#"WITH imported AS (
               SELECT project_id, array_agg(DISTINCT target) AS targets, count(*) AS runs,
                      max(ran_at) AS newest_run
               FROM lane JOIN run ON run.lane_id = lane.id
               WHERE pipeline_id IS NULL AND key LIKE 'import %' GROUP BY project_id
           )
           SELECT name AS project, targets AS "targets!", runs AS "runs!", newest_run AS "newest_run!",
                  -- A parity sheet's last runs are CUDA's, which have no event.
                  (SELECT max(at) FROM (
                       SELECT run.id FROM lane JOIN run ON run.lane_id = lane.id
                       WHERE lane.project_id = project.id AND pipeline_id IS NULL
                       ORDER BY run.id DESC LIMIT 50
                   ) latest JOIN event ON (subject, action) = ('run ' || latest.id, 'imported')) AS received_at
           FROM imported JOIN project ON project.id = project_id ORDER BY name"#
    )
    .fetch_all(db)
    .await
}

#[derive(Serialize, JsonSchema)]
pub struct WorkerStatus {
    pub database_up_since: Time,
    pub waiting: i64,
    pub running: i64,
    pub retrying: i64,
    pub allowed: Option<i32>,
    pub remaining: Option<i32>,
    pub resets_at: Option<Time>,
    pub paused_until: Option<Time>,
}

pub async fn worker(db: &mut Db) -> Result<WorkerStatus> {
    sqlx::query_as!(
        WorkerStatus,
        r#"SELECT pg_postmaster_start_time() AS "database_up_since!",
                  waiting AS "waiting!", running AS "running!", retrying AS "retrying!",
                  allowed, remaining, resets_at,
                  CASE WHEN paused_until > now() THEN paused_until END AS paused_until
           FROM (
               SELECT count(*) FILTER (WHERE owner IS NULL AND last_error IS NULL) AS waiting,
                      count(*) FILTER (WHERE owner IS NOT NULL) AS running,
                      count(*) FILTER (WHERE owner IS NULL AND last_error IS NOT NULL) AS retrying
               FROM task WHERE given_up_at IS NULL
           ) queue
           LEFT JOIN quota ON provider = 'github'"#
    )
    .fetch_one(db)
    .await
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Problem {
    pub subject: String,
    pub problem: String,
    pub url: Option<String>,
    pub at: Time,
    /// How many problems there are in all.
    #[serde(skip)]
    pub of_problems: i64,
}

/// Artifacts, jobs, reports, imports, tasks and skip lists that could not be read, since the given time,
/// newest first.
pub async fn problems(db: &mut Db, since: Time, window: Window) -> Result<Vec<Problem>> {
    sqlx::query_as!(
        Problem,
        r#"SELECT subject AS "subject!", problem AS "problem!", url, at AS "at!",
                  count(*) OVER () AS "of_problems!"
           FROM (
               SELECT 'artifact ' || a.name || ' of ' || r.name || ' run ' || coalesce(p.number::text, p.provider_id)
                          AS subject,
                      a.problem, p.url, a.handled_at AS at
               FROM artifact a
               JOIN pipeline p ON p.id = a.pipeline_id
               JOIN repository r ON r.id = p.repository_id
               WHERE a.problem IS NOT NULL
               UNION ALL
               SELECT 'job ' || job.name || ' of ' || r.name || ' run ' || coalesce(p.number::text, p.provider_id),
                      job.problem, job.url, job.read_at
               FROM job
               JOIN pipeline p ON p.id = job.pipeline_id
               JOIN repository r ON r.id = p.repository_id
               WHERE job.problem IS NOT NULL
               UNION ALL
               SELECT coalesce('job ' || job.name, report.name) || ' of ' || project.name || ' on ' || lane.target,
                      coalesce(report.mismatch, 'It is cut off or damaged. What could be read is kept.'),
                      '/runs/' || run.id, run.ran_at
               FROM report
               JOIN run ON run.id = report.run_id AND NOT run.complete
               JOIN lane ON lane.id = run.lane_id
               JOIN project ON project.id = lane.project_id
               LEFT JOIN job ON job.id = report.job_id
               WHERE report.mismatch IS NOT NULL OR (report.truncated AND run.pipeline_id IS NULL)
               UNION ALL
               SELECT 'an import of ' || substr(subject, length('imports ') + 1) || ' by ' || actor,
                      detail, NULL, at
               FROM event WHERE action = $4 AND at > now() - interval '14 days'
               UNION ALL
               SELECT count(*) || ' ticket(s), such as ' || min(key), problem, NULL, max(asked_at)
               FROM ticket WHERE problem IS NOT NULL GROUP BY problem
               UNION ALL
               SELECT description, last_error, NULL, coalesce(given_up_at, due_at)
               FROM task WHERE last_error IS NOT NULL
               UNION ALL
               SELECT 'skip list ' || list.path || ' of ' || coalesce(r.name, s.folder) || ' ' || s.branch,
                      list.problem, r.web_url || '/blob/' || s.commit_sha || '/' || list.path, s.read_at
               FROM skip_list list
               JOIN skip_source s ON s.id = list.source_id
               LEFT JOIN repository r ON r.id = s.repository_id
               WHERE list.problem IS NOT NULL
           ) found
           WHERE at >= $1 ORDER BY at DESC, subject OFFSET $2 LIMIT $3"#,
        since,
        window.offset,
        window.limit,
        REFUSED_IMPORT,
    )
    .fetch_all(db)
    .await
}

/// The shards and repeats of one job.
#[derive(Serialize, JsonSchema)]
pub struct UnplacedJob {
    pub repository: String,
    pub workflow_path: String,
    pub name: String,
    pub labels: String,
    pub url: Option<String>,
    pub jobs: i64,
    pub last_at: Option<Time>,
    /// Its results are stored, under the target `unknown`.
    pub is_stored: bool,
    #[serde(skip)]
    pub of_kinds: i64,
}

/// GPU jobs of the last 30 days that no rule placed, or whose target nothing tells. Newest first.
pub async fn unplaced_jobs(db: &mut Db, window: Window) -> Result<Vec<UnplacedJob>> {
    sqlx::query_as!(
        UnplacedJob,
        r#"SELECT r.name AS repository, p.workflow_path, min(job.name) AS "name!",
                  array_to_string(job.labels, ', ') AS "labels!",
                  (array_agg(job.url ORDER BY job.started_at DESC))[1] AS url, count(*) AS "jobs!",
                  max(job.started_at) AS last_at, bool_or(job.state = 'read') AS "is_stored!",
                  count(*) OVER () AS "of_kinds!"
           FROM (
               SELECT id FROM job WHERE state = 'unplaced' AND started_at > now() - interval '30 days'
               UNION
               SELECT report.job_id
               FROM lane JOIN run ON run.lane_id = lane.id JOIN report ON report.run_id = run.id
               WHERE lane.target = 'unknown' AND lane.purpose IN ('health', 'evidence')
                 AND run.ran_at > now() - interval '30 days'
           ) found
           JOIN job USING (id)
           JOIN pipeline p ON p.id = job.pipeline_id
           JOIN repository r ON r.id = p.repository_id
           GROUP BY r.name, p.workflow_path, job.series, job.labels
           ORDER BY last_at DESC, 3 OFFSET $1 LIMIT $2"#,
        window.offset,
        window.limit,
    )
    .fetch_all(db)
    .await
}

/// The database's clock, which stamps the problems.
pub async fn now(db: &mut Db) -> Result<Time> {
    sqlx::query_scalar!(r#"SELECT now() AS "now!""#).fetch_one(db).await
}

pub async fn server_version(db: &mut Db) -> Result<String> {
    sqlx::query_scalar!(
        r#"SELECT split_part(current_setting('server_version'), ' ', 1) AS "version!""#
    )
    .fetch_one(db)
    .await
}
