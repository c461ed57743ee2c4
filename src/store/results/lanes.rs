//! Projects and lanes.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Lane, LaneId, Os, ProjectId, RepositoryId, RunId, Target, Time},
    recognize::jobs,
    store::{
        Db, LockClass, Result,
        caches::{Question, memory},
    },
};

/// Finds or makes a project, and keeps other writers out of it until the transaction ends. Under
/// this lock, names get their ids and derived rows are brought up to date without races.
pub async fn lock_project(db: &mut Db, name: &str) -> Result<ProjectId> {
    if let Some(id) = db.locked_project(name) {
        return Ok(id);
    }
    sqlx::query!("SELECT pg_advisory_xact_lock($1, hashtext($2))", LockClass::Project as i32, name)
        .execute(&mut *db)
        .await?;
    let id = sqlx::query_scalar!(
        r#"WITH known AS (SELECT id FROM project WHERE name = $1),
           made AS (
               INSERT INTO project (name) SELECT $1 WHERE NOT EXISTS (SELECT FROM known)
               RETURNING id
           )
           SELECT id AS "id!" FROM known UNION ALL SELECT id FROM made"#,
        name
    );
    let id = id.fetch_one(&mut *db).await?.into();
    db.note_locked_project(name, id);
    Ok(id)
}

/// Waits for the project's lock only if the project is new.
pub async fn ensure_project(db: &mut Db, name: &str) -> Result<()> {
    let known = sqlx::query_scalar!("SELECT id FROM project WHERE name = $1", name);
    if known.fetch_optional(&mut *db).await?.is_none() {
        lock_project(db, name).await?;
    }
    Ok(())
}

pub async fn project_names(db: &mut Db) -> Result<Vec<String>> {
    sqlx::query_scalar!(
        "SELECT name FROM project
         WHERE EXISTS (SELECT FROM lane WHERE project_id = project.id)
            OR EXISTS (SELECT FROM skip_source WHERE project_id = project.id)
            OR EXISTS (SELECT FROM pull WHERE pull.project = project.name)
         ORDER BY name"
    )
    .fetch_all(db)
    .await
}

pub(in crate::store) async fn find_or_create(
    db: &mut Db,
    project: ProjectId,
    lane: &Lane,
) -> Result<LaneId> {
    let id = sqlx::query_scalar!(
        r#"WITH known AS (
               SELECT id FROM lane
               WHERE (project_id, coalesce(repository_id, 0), branch, coalesce(pull_number, -1),
                      target, variant, purpose)
                 = ($1, coalesce($2, 0), $3, coalesce($4, -1), $5, $6, $7)
           ), made AS (
               INSERT INTO lane
                   (project_id, repository_id, branch, pull_number, target, variant, purpose, os)
               SELECT $1, $2, $3, $4, $5, $6, $7, $8 WHERE NOT EXISTS (SELECT FROM known) RETURNING id
           )
           SELECT id AS "id!" FROM known UNION ALL SELECT id FROM made"#,
        project.0,
        lane.repository.map(|id| id.0),
        lane.branch,
        lane.pull_number,
        lane.target.as_str(),
        lane.variant,
        lane.purpose.as_str(),
        jobs::os(&lane.variant) as Os,
    );
    Ok(id.fetch_one(db).await?.into())
}

pub(in crate::store) async fn remove_if_empty(db: &mut Db, lane: LaneId) -> Result<()> {
    sqlx::query!(
        "WITH emptied AS (DELETE FROM lane WHERE id = $1 AND latest_run_id IS NULL RETURNING id)
        DELETE FROM open_failure WHERE lane_id IN (SELECT id FROM emptied)",
        lane.0
    )
    .execute(db)
    .await
    .map(drop)
}

/// A branch's lane that is still in use.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LiveLane {
    pub id: LaneId,
    pub project: String,
    #[serde(skip)]
    pub repository_id: Option<RepositoryId>,
    pub repository: Option<String>,
    pub branch: String,
    pub target: Target,
    pub variant: String,
    /// Those of the jobs that feed it.
    pub components: Vec<String>,
    pub os: Os,
    /// The family where CI asks for one and gets whichever chip is free, and otherwise the target.
    pub pool_target: Target,
    /// Its results are the outcomes of jobs.
    #[serde(skip)]
    pub is_of_jobs: bool,
    /// Another chip of its pool has run since.
    #[serde(skip)]
    pub is_overtaken: bool,
    pub latest_run: RunId,
    pub latest_ran_at: Time,
    pub complete: bool,
    pub shards: i32,
    pub reported_shards: i32,
    pub infrastructure_failures: i32,
    /// Its failures cannot fail CI.
    pub muted: bool,
    /// It has missed its usual cadence.
    pub dark: bool,
}

/// What stands for the repository of a lane that has none.
pub const NO_REPOSITORY: &str = "imported";

impl LiveLane {
    pub fn repository_name(&self) -> &str {
        self.repository.as_deref().unwrap_or(NO_REPOSITORY)
    }

    /// Such as `rocm main rocblas quick`.
    pub fn describe(&self) -> String {
        format!("{} {} {}", self.project, self.branch, self.variant).trim_end().to_owned()
    }

    pub fn shares_component(&self, components: &[String]) -> bool {
        self.components.iter().any(|own| components.contains(own))
    }

    /// Whether the two may run the same tests. Imported results name no component.
    pub fn is_like(&self, other: &Self) -> bool {
        let are_both_named = !self.components.is_empty() && !other.components.is_empty();
        let is_other_component = are_both_named && !self.shares_component(&other.components);
        self.is_of_jobs == other.is_of_jobs && !is_other_component
    }

    pub fn is_on_branch_of(&self, other: &Self) -> bool {
        (&self.project, self.repository_id, &self.branch)
            == (&other.project, other.repository_id, &other.branch)
    }
}

/// The lanes of tests: by project, with each repository's default branch before its others.
pub async fn live(db: &mut Db, project: Option<&str>) -> Result<Vec<LiveLane>> {
    read_live(db, project, false).await
}

/// As [`live`], with the lanes of jobs among them.
pub async fn live_with_jobs(db: &mut Db, project: Option<&str>) -> Result<Vec<LiveLane>> {
    read_live(db, project, true).await
}

#[derive(Hash)]
struct Live<'a> {
    project: Option<&'a str>,
    with_jobs: bool,
}

impl Question for Live<'_> {
    type Answer = Vec<LiveLane>;
}

async fn read_live(db: &mut Db, project: Option<&str>, with_jobs: bool) -> Result<Vec<LiveLane>> {
    let slot = memory::until_write(db, &Live { project, with_jobs }).await?;
    slot.get_or_try_init(|| query_live(db, project, with_jobs)).await.cloned()
}

/// The shards of one job may run on several chips of a pool, and are then complete together.
async fn query_live(db: &mut Db, project: Option<&str>, with_jobs: bool) -> Result<Vec<LiveLane>> {
    sqlx::query_as!(
        LiveLane,
        r#"SELECT l.id AS "id!", p.name AS project, l.repository_id AS "repository_id: _",
                  r.name AS "repository?", l.branch AS "branch!", l.target AS "target!",
                  l.variant AS "variant!", l.components AS "components!", l.os AS "os!: Os",
                  coalesce(l.pool_target, l.target) AS "pool_target!", l.purpose = 'jobs' AS "is_of_jobs!",
                  run.ran_at < max(run.ran_at) OVER pool AS "is_overtaken!",
                  run.id AS latest_run, run.ran_at AS latest_ran_at,
                  run.complete OR run.reported_shards < run.shards
                      AND sum(run.reported_shards) OVER same_time >= run.shards AS "complete!",
                  run.shards, run.reported_shards, run.infrastructure_failures, run.muted,
                  coalesce(l.dark_after < now(), false) AND run.ran_at = max(run.ran_at) OVER pool AS "dark!"
           FROM triaged_lane l
           JOIN project p ON p.id = l.project_id
           JOIN run ON run.id = l.latest_run_id
           LEFT JOIN repository r ON r.id = l.repository_id
           WHERE ($1::text IS NULL OR p.name = $1) AND ($2 OR l.purpose = 'health')
           WINDOW pool AS (
                   PARTITION BY p.id, r.id, l.branch, l.variant, l.purpose, coalesce(l.pool_target, l.target)
               ),
               same_time AS (pool ORDER BY run.ran_at RANGE CURRENT ROW)
           ORDER BY p.name,
                    NOT bool_or(l.branch IN ('main', 'master')) OVER (PARTITION BY p.id, r.id),
                    r.name, l.branch <> coalesce(r.default_branch, 'main'), l.branch DESC,
                    l.target, l.variant"#,
        project,
        with_jobs,
    )
    .fetch_all(db)
    .await
}
