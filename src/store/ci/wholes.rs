//! Whole pipelines: each with the runs that it dispatched.

use schemars::JsonSchema;
use serde::Serialize;

use super::job_rows::JobFilter;
use crate::{
    model::{Os, PipelineId, ProviderName, PullBrief, Time, pull_path},
    store::{Db, Result, Window, target_names},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Whole {
    pub id: PipelineId,
    pub provider: ProviderName,
    pub provider_id: String,
    /// That of a build of Buildkite or Jenkins.
    pub number: Option<i64>,
    /// Where it ran.
    pub repository: String,
    pub workflow: String,
    #[serde(skip)]
    pub workflow_path: String,
    pub title: String,
    pub event: String,
    pub url: Option<String>,
    pub created_at: Time,
    /// What most of its jobs tested, as are the next four fields.
    pub project: String,
    pub tested_repository: Option<String>,
    pub branch: String,
    pub pull_number: Option<i32>,
    pub commit: Option<String>,
    /// It, or a run that it may have dispatched, has not ended or has not been read.
    pub is_running: bool,
}

impl Whole {
    /// Such as `ROCm/TheRock main` or `ROCm/TheRock#9200`.
    pub fn subject(&self) -> String {
        let repository = self.tested_repository.as_ref().unwrap_or(&self.project);
        match self.pull_number {
            Some(number @ 1..) => format!("{repository}#{number}"),
            Some(_) => format!("{repository}, a pull request"),
            None => format!("{repository} {}", self.branch),
        }
    }

    /// The page of the pull request that it tested.
    pub fn pull_path(&self) -> Option<String> {
        let number = self.pull_number.filter(|number| *number > 0)?;
        Some(pull_path(self.tested_repository.as_ref()?, number))
    }

    pub fn is_of_series_of(&self, other: &Self) -> bool {
        (&self.repository, &self.workflow_path, &self.branch, &self.event)
            == (&other.repository, &other.workflow_path, &other.branch, &other.event)
    }
}

/// Newest first. One without any kept job is left out.
pub async fn get(db: &mut Db, ids: &[PipelineId]) -> Result<Vec<Whole>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    sqlx::query_as!(
        Whole,
        r#"SELECT p.id, p.provider AS "provider: ProviderName", p.provider_id, p.number,
            home.name AS repository, p.workflow_name AS workflow,
            p.workflow_path, p.title, p.event, p.url, p.created_at, most.project AS "project!",
            tested.name AS "tested_repository?", most.branch AS "branch!", most.pull_number,
            coalesce(
                (SELECT min(tested_commit) FROM pipeline WHERE p.id IN (id, part_of)),
                CASE WHEN tested.id = p.repository_id THEN nullif(p.head_sha, '') END
            ) AS commit,
            p.created_at > now() - interval '2 days' AND EXISTS (
                SELECT FROM pipeline next
                WHERE next.repository_id = p.repository_id
                    AND next.created_at BETWEEN p.created_at AND p.created_at + interval '1 day'
                    AND (p.id IN (next.id, next.part_of) OR next.part_of IS NULL AND next.workflow_path IN (
                        SELECT part.workflow_path FROM pipeline parent JOIN pipeline part ON part.part_of = parent.id
                        WHERE (parent.repository_id, parent.workflow_path) = (p.repository_id, p.workflow_path)
                            AND parent.created_at > p.created_at - interval '7 days'
                    ))
                    AND (NOT next.finished OR next.read_attempt < next.attempt
                        OR EXISTS (SELECT FROM job WHERE pipeline_id = next.id AND state = 'wanted'))
            ) AS "is_running!"
        FROM pipeline p
        JOIN repository home ON home.id = p.repository_id
        CROSS JOIN LATERAL (
            SELECT job.project, job.tested_repository_id, job.branch, job.pull_number
            FROM pipeline part JOIN job ON job.pipeline_id = part.id
            WHERE p.id IN (part.id, part.part_of) AND job.role IS NOT NULL
            GROUP BY 1, 2, 3, 4 ORDER BY count(*) DESC, 1, 3 LIMIT 1
        ) most
        LEFT JOIN repository tested ON tested.id = most.tested_repository_id
        WHERE p.id = ANY ($1) ORDER BY p.created_at DESC, p.id DESC"#,
        ids as &[PipelineId]
    )
    .fetch_all(db)
    .await
}

/// The whole that holds a pipeline, which is named by our id or else by its provider's id or number.
/// `#12` is only ever a number. Of several with that number, one of `project` comes first, then the newest.
pub async fn find(db: &mut Db, id: &str, project: Option<&str>) -> Result<Option<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT coalesce(part_of, id) AS "id!: PipelineId" FROM pipeline
        WHERE id = $1 OR provider_id = $2 OR number = $3
        ORDER BY (id = $1) IS NOT TRUE,
            NOT EXISTS (SELECT FROM job WHERE pipeline_id = pipeline.id AND project = $4), created_at DESC
        LIMIT 1"#,
        id.parse::<i64>().ok(),
        id,
        id.trim_start_matches('#').parse::<i64>().ok(),
        project,
    )
    .fetch_optional(db)
    .await
}

/// A whole fits if one of its jobs does.
#[derive(Clone, Copy, Default)]
pub struct WholeFilter<'a> {
    pub jobs: JobFilter<'a>,
    /// Where it ran.
    pub repository: Option<&'a str>,
    pub event: Option<&'a str>,
    /// Leaves out those of pull requests, and dispatched runs whose parent is not known.
    pub is_of_branch: bool,
    /// Only those that come after this time and id in the list.
    pub after: Option<(Time, PipelineId)>,
}

/// Newest first.
pub async fn list(db: &mut Db, filter: WholeFilter<'_>, window: Window) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT p.id AS "id: PipelineId" FROM pipeline p JOIN repository home ON home.id = p.repository_id
        WHERE p.part_of IS NULL
            AND ($6::text IS NULL OR lower(home.name) = lower($6)) AND ($7::text IS NULL OR p.event = $7)
            AND ($9::timestamptz IS NULL OR (p.created_at, p.id) < ($9, $10))
            AND NOT ($8 AND EXISTS (
                SELECT FROM pipeline part
                WHERE (part.repository_id, part.workflow_path) = (p.repository_id, p.workflow_path)
                    AND part.part_of IS NOT NULL
            ))
            AND EXISTS (
                SELECT FROM pipeline part JOIN job ON job.pipeline_id = part.id
                WHERE p.id IN (part.id, part.part_of) AND job.role IS NOT NULL AND job.result <> 'skipped'
                    AND ($1::text IS NULL OR job.project = $1) AND ($2::text IS NULL OR job.branch = $2)
                    AND ($3::text[] IS NULL OR job.target = ANY ($3))
                    AND ($4::text IS NULL OR job.component = $4) AND ($5::text IS NULL OR job.os = $5)
                    AND (job.pull_number IS NULL OR NOT $8 AND $2 IS NULL)
                OFFSET 0
            )
        ORDER BY p.created_at DESC, p.id DESC OFFSET $11 LIMIT $12"#,
        filter.jobs.project,
        filter.jobs.branch,
        target_names(filter.jobs.targets) as Option<Vec<&str>>,
        filter.jobs.component,
        filter.jobs.os as Option<Os>,
        filter.repository,
        filter.event,
        filter.is_of_branch,
        filter.after.map(|(at, _)| at),
        filter.after.map(|(_, id)| id.0),
        window.offset,
        window.limit,
    )
    .fetch_all(db)
    .await
}

/// Those of the same workflow, branch and event before it, newest first. Before a pull request's
/// come its own earlier ones and those of its base branch.
pub async fn earlier(db: &mut Db, whole: &Whole, limit: i64) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id: PipelineId"
        FROM pipeline own JOIN pipeline other USING (repository_id, workflow_path)
        WHERE own.id = $1 AND other.part_of IS NULL AND (other.created_at, other.id) < (own.created_at, own.id)
            AND CASE WHEN $3::integer IS NULL THEN (other.head_branch, other.event) = (own.head_branch, own.event)
                ELSE other.head_branch IN (own.head_branch, $2) END
            AND EXISTS (
                SELECT FROM job WHERE pipeline_id = other.id AND role IS NOT NULL AND result <> 'skipped'
                    AND (pull_number IS NULL OR pull_number = $3)
                OFFSET 0
            )
        ORDER BY other.created_at DESC, other.id DESC LIMIT $4"#,
        whole.id.0,
        whole.branch,
        whole.pull_number,
        limit,
    )
    .fetch_all(db)
    .await
}

/// The next of the same workflow, branch and event.
pub async fn later(db: &mut Db, whole: PipelineId) -> Result<Option<PipelineId>> {
    sqlx::query_scalar!(
        r#"SELECT other.id AS "id: PipelineId"
        FROM pipeline own JOIN pipeline other USING (repository_id, workflow_path, head_branch, event)
        WHERE own.id = $1 AND other.part_of IS NULL AND (other.created_at, other.id) > (own.created_at, own.id)
            AND EXISTS (SELECT FROM job WHERE pipeline_id = other.id AND role IS NOT NULL)
        ORDER BY other.created_at, other.id LIMIT 1"#,
        whole.0
    )
    .fetch_optional(db)
    .await
}

/// The last of each workflow that has run for it. A workflow that is started by hand may run several
/// times for one commit, each time for something else, which its title then tells.
pub async fn latest_of_pull(db: &mut Db, pull: &PullBrief) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"WITH own AS (
            SELECT id, repository_id, workflow_path, created_at, head_sha,
                CASE WHEN event = 'workflow_dispatch' THEN title END AS purpose,
                first_value(head_sha) OVER (
                    PARTITION BY repository_id, workflow_path ORDER BY created_at DESC
                ) AS newest_sha
            FROM pipeline WHERE id IN (
                SELECT coalesce(p.part_of, p.id) FROM job JOIN pipeline p ON p.id = job.pipeline_id
                WHERE (job.tested_repository_id, job.pull_number) = ($1, $2) AND job.result <> 'skipped'
            )
        )
        SELECT DISTINCT ON (repository_id, workflow_path, purpose) id AS "id!: PipelineId"
        FROM own WHERE head_sha = newest_sha ORDER BY repository_id, workflow_path, purpose, created_at DESC"#,
        pull.repository_id.0,
        pull.number
    )
    .fetch_all(db)
    .await
}

/// The last of each scheduled workflow that has run within three days of the newest one. With
/// `before`, later ones do not count.
pub async fn latest_scheduled(db: &mut Db, before: Option<Time>) -> Result<Vec<PipelineId>> {
    sqlx::query_scalar!(
        r#"WITH scheduled AS NOT MATERIALIZED (
            SELECT * FROM pipeline p WHERE event = 'schedule' AND part_of IS NULL AND EXISTS (
                SELECT FROM pipeline part JOIN job ON job.pipeline_id = part.id
                WHERE p.id IN (part.id, part.part_of) AND job.role IN ('test', 'build') OFFSET 0
            ) AND ($1::timestamptz IS NULL OR created_at < $1)
        )
        SELECT DISTINCT ON (repository_id, workflow_path, head_branch) id AS "id!: PipelineId" FROM scheduled
        WHERE created_at > (SELECT created_at FROM scheduled ORDER BY created_at DESC LIMIT 1) - interval '3 days'
        ORDER BY repository_id, workflow_path, head_branch, created_at DESC"#,
        before
    )
    .fetch_all(db)
    .await
}
