//! The pull requests that take skips out, and what their runs have shown.

use sqlx::types::Json;

use crate::{
    model::{LaneId, ProjectId, PullLink, RepositoryId, RunId, SkipId},
    store::{Db, Result},
    triage::{skip_scope::Place, skip_trial::TrialOnTarget},
};

/// An open pull request.
pub struct Remover {
    pub repository: RepositoryId,
    pub number: i32,
    pub skips: Vec<SkipId>,
}

pub async fn removers(db: &mut Db, project: ProjectId) -> Result<Vec<Remover>> {
    sqlx::query_as!(
        Remover,
        r#"SELECT r.repository_id AS repository, r.number, array_agg(skip_id) AS "skips!: _"
           FROM skip_pull_removal r
           JOIN pull USING (repository_id, number)
           JOIN current_skip s ON s.id = skip_id
           WHERE open AND skips_read_sha = head_sha AND s.project_id = $1
           GROUP BY r.repository_id, r.number"#,
        project.0
    )
    .fetch_all(db)
    .await
}

pub struct TrialRun {
    pub id: RunId,
    pub complete: bool,
    pub place: Place,
}

/// The latest of each of its lanes, if that tested its head. An earlier push may still have had
/// the skips.
pub async fn runs(db: &mut Db, project: ProjectId, remover: &Remover) -> Result<Vec<TrialRun>> {
    let rows = sqlx::query!(
        r#"SELECT run.id, run.complete, run.rocm_version, lane.id AS lane, lane.branch, lane.target,
                  lane.variant, lane.purpose AS "purpose: crate::model::Purpose"
           FROM lane
           JOIN pull ON (pull.repository_id, pull.number) = (lane.repository_id, lane.pull_number)
           CROSS JOIN LATERAL (
               SELECT * FROM run WHERE lane_id = lane.id AND coalesce(commit_sha = pull.head_sha, true)
               ORDER BY ran_at DESC, id DESC LIMIT 1
           ) run
           WHERE (project_id, lane.repository_id, pull_number) = ($1, $2, $3) AND purpose <> 'jobs'"#,
        project.0,
        remover.repository.0,
        remover.number,
    );
    let runs = rows.fetch_all(db).await?.into_iter().map(|row| TrialRun {
        id: row.id.into(),
        complete: row.complete,
        place: Place {
            id: row.lane.into(),
            repository: Some(remover.repository),
            branch: row.branch,
            is_default_branch: false,
            target: row.target.into(),
            variant: row.variant,
            purpose: row.purpose,
            rocm_version: row.rocm_version,
        },
    });
    Ok(runs.collect())
}

pub async fn latest_runs(db: &mut Db, lanes: &[LaneId]) -> Result<Vec<(LaneId, RunId)>> {
    let rows = sqlx::query!(
        r#"SELECT id, latest_run_id AS "run!" FROM lane WHERE id = ANY ($1) AND latest_run_id IS NOT NULL"#,
        lanes as &[LaneId]
    );
    Ok(rows.fetch_all(db).await?.iter().map(|row| (row.id.into(), row.run.into())).collect())
}

pub async fn save(
    db: &mut Db,
    remover: &Remover,
    skip: SkipId,
    results: &[TrialOnTarget],
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO skip_trial AS known VALUES ($1, $2, $3, $4)
         ON CONFLICT (skip_id, repository_id, number) DO UPDATE SET results = $4 WHERE known.results <> $4",
        skip.0,
        remover.repository.0,
        remover.number,
        Json(results) as _,
    )
    .execute(db)
    .await
    .map(drop)
}

pub struct Trial {
    pub skip: SkipId,
    pub pull: PullLink,
    pub is_open: bool,
    /// Empty until it has been judged.
    pub targets: Vec<TrialOnTarget>,
}

/// Which trials to list. Whatever is left out is no limit.
#[derive(Clone, Copy, Default)]
pub struct TrialFilter<'a> {
    pub project: Option<&'a str>,
    pub skip: Option<SkipId>,
    pub pull: Option<(RepositoryId, i32)>,
}

/// Those under way, and those of closed pull requests that have shown something. The newest first.
pub async fn list(db: &mut Db, filter: TrialFilter<'_>) -> Result<Vec<Trial>> {
    let rows = sqlx::query!(
        r#"SELECT removal.skip_id, r.name, removal.number, pull.title, pull.open,
                  coalesce(r.web_url || '/pull/' || removal.number, '') AS "url!",
                  results AS "results?: Json<Vec<TrialOnTarget>>"
           FROM skip_pull_removal removal
           JOIN pull USING (repository_id, number)
           JOIN repository r ON r.id = removal.repository_id
           JOIN known_skip s ON s.id = removal.skip_id
           JOIN project ON project.id = s.project_id
           LEFT JOIN skip_trial trial ON (trial.skip_id, trial.repository_id, trial.number)
               = (removal.skip_id, removal.repository_id, removal.number)
           WHERE (pull.open OR results @? '$[*] ? (@.run != null)')
             AND ($1::text IS NULL OR project.name = $1) AND ($2::bigint IS NULL OR s.id = $2)
             AND ($3::integer IS NULL OR (removal.repository_id, removal.number) = ($3, $4))
           ORDER BY pull.created_at DESC, removal.number DESC, s.path, s.line, s.id"#,
        filter.project,
        filter.skip.map(|id| id.0),
        filter.pull.map(|(repository, _)| repository.0),
        filter.pull.map(|(_, number)| number),
    );
    let trials = rows.fetch_all(db).await?.into_iter().map(|row| Trial {
        skip: row.skip_id.into(),
        pull: PullLink { repo: row.name, number: row.number, title: Some(row.title), url: row.url },
        is_open: row.open,
        targets: row.results.map(|json| json.0).unwrap_or_default(),
    });
    Ok(trials.collect())
}
