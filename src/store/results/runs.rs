//! Lists runs.

use schemars::JsonSchema;
use serde::Serialize;

use super::lanes::NO_REPOSITORY;
use crate::{
    model::{Counts, LaneId, Os, Purpose, RunId, Target, Time},
    store::{Db, Result, Window},
};

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RunSummary {
    pub id: RunId,
    #[serde(skip)]
    pub lane_id: LaneId,
    pub project: String,
    pub repository: Option<String>,
    pub branch: String,
    pub pull_number: Option<i32>,
    pub target: Target,
    pub variant: String,
    pub components: Vec<String>,
    pub os: Os,
    pub commit: Option<String>,
    #[serde(rename = "at")]
    pub ran_at: Time,
    pub rocm_version: Option<String>,
    pub purpose: Purpose,
    pub complete: bool,
    /// Zero for imported files.
    pub shards: i32,
    pub reported_shards: i32,
    pub infrastructure_failures: i32,
    pub muted: bool,
    pub counts: Counts,
    /// How many of the results are counted, but not named.
    pub unnamed: i32,
}

impl RunSummary {
    /// Such as `jax main on gfx942`.
    pub fn place(&self) -> String {
        format!("{} {} on {}", self.project, self.line_of_history(), self.target)
    }

    /// The branch, or the pull request and the branch that it is for.
    pub fn line_of_history(&self) -> String {
        match self.pull_number {
            None => self.branch.clone(),
            Some(0) => format!("PR from {}", self.branch),
            Some(number) => format!("PR #{number} for {}", self.branch),
        }
    }
}

#[derive(Default)]
pub struct RunFilter<'a> {
    pub id: Option<RunId>,
    pub lane: Option<LaneId>,
    pub project: Option<&'a str>,
    pub repository: Option<&'a str>,
    pub branch: Option<&'a str>,
    pub targets: Option<&'a [Target]>,
    pub component: Option<&'a str>,
    pub os: Option<Os>,
    /// In place of `id`, for several.
    pub ids: Option<&'a [RunId]>,
    /// Only those that come after this time and id in the list.
    pub after: Option<(Time, RunId)>,
}

/// Newest first. A run of jobs' outcomes is found only by its id.
pub async fn list(db: &mut Db, filter: &RunFilter<'_>, window: Window) -> Result<Vec<RunSummary>> {
    let rows = sqlx::query!(
        r#"SELECT run.id, run.lane_id, p.name AS project, r.name AS "repository?", l.branch,
                  l.pull_number, l.target, l.variant, l.purpose AS "purpose: Purpose",
                  l.components, l.os AS "os: Os", run.commit_sha, run.ran_at,
                  run.rocm_version, run.complete,
                  run.passed, run.failed, run.flaky, run.skipped, run.xfailed, run.unnamed,
                  run.shards, run.reported_shards, run.infrastructure_failures, run.muted
           FROM run
           JOIN lane l ON l.id = run.lane_id
           JOIN project p ON p.id = l.project_id
           LEFT JOIN repository r ON r.id = l.repository_id
           WHERE ($1::bigint IS NULL OR run.id = $1) AND ($2::text IS NULL OR p.name = $2)
             AND ($3::text IS NULL OR (l.branch = $3 AND l.pull_number IS NULL))
             AND ($4::text[] IS NULL OR l.target = ANY ($4))
             AND ($7::timestamptz IS NULL OR (run.ran_at, run.id) < ($7, $8))
             AND ($9::text IS NULL OR $9 = ANY (l.components)) AND ($10::text IS NULL OR l.os = $10)
             AND ($11::bigint[] IS NULL OR run.id = ANY ($11))
             AND ($12::text IS NULL OR lower($12) = coalesce(lower(r.name), $13))
             AND ($14::integer IS NULL OR l.id = $14)
             AND (l.purpose <> 'jobs' OR $1 IS NOT NULL OR $11 IS NOT NULL)
           ORDER BY run.ran_at DESC, run.id DESC OFFSET $5 LIMIT $6"#,
        filter.id.map(|id| id.0),
        filter.project,
        filter.branch,
        crate::store::target_names(filter.targets) as Option<Vec<&str>>,
        window.offset,
        window.limit,
        filter.after.map(|(at, _)| at),
        filter.after.map(|(_, id)| id.0),
        filter.component,
        filter.os as Option<Os>,
        filter.ids as Option<&[RunId]>,
        filter.repository,
        NO_REPOSITORY,
        filter.lane.map(|lane| lane.0),
    );
    let runs = rows.fetch_all(db).await?.into_iter().map(|row| RunSummary {
        id: row.id.into(),
        lane_id: row.lane_id.into(),
        project: row.project,
        repository: row.repository,
        branch: row.branch,
        pull_number: row.pull_number,
        target: row.target.into(),
        variant: row.variant,
        components: row.components,
        os: row.os,
        commit: row.commit_sha,
        ran_at: row.ran_at,
        rocm_version: row.rocm_version,
        purpose: row.purpose,
        complete: row.complete,
        shards: row.shards,
        reported_shards: row.reported_shards,
        infrastructure_failures: row.infrastructure_failures,
        muted: row.muted,
        unnamed: row.unnamed,
        counts: Counts {
            passed: row.passed,
            failed: row.failed,
            flaky: row.flaky,
            skipped: row.skipped,
            xfailed: row.xfailed,
        },
    });
    Ok(runs.collect())
}

pub async fn get(db: &mut Db, id: RunId) -> Result<Option<RunSummary>> {
    let filter = RunFilter { id: Some(id), ..RunFilter::default() };
    Ok(list(db, &filter, Window::ALL).await?.pop())
}

/// The runs before and after one in its lane.
pub struct Neighbours {
    pub earlier: Option<RunId>,
    pub later: Option<RunId>,
}

pub async fn neighbours(db: &mut Db, id: RunId) -> Result<Neighbours> {
    let row = sqlx::query!(
        "SELECT (SELECT id FROM run WHERE lane_id = this.lane_id
                 AND (ordered_at, ran_at, key) < (this.ordered_at, this.ran_at, this.key)
                 ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1) AS before,
                (SELECT id FROM run WHERE lane_id = this.lane_id
                 AND (ordered_at, ran_at, key) > (this.ordered_at, this.ran_at, this.key)
                 ORDER BY ordered_at, ran_at, key LIMIT 1) AS after
         FROM run this WHERE id = $1",
        id.0
    );
    let row = row.fetch_one(db).await?;
    Ok(Neighbours { earlier: row.before.map(RunId), later: row.after.map(RunId) })
}
