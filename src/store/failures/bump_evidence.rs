//! What links a cause to bumps: the submodule's own CI, and the pull requests on which it showed.

use crate::{
    model::{BumpId, CauseId, Outcome, RepositoryId, RunId, Target},
    store::{
        Db, Result,
        results::outcomes::{Outcomes, TestKey},
    },
    triage::suspects::OwnResult,
};

const MAX_LANES: i64 = 20;
const MAX_SIGHTINGS: i64 = 200;

/// How a test that has had the cause in the submodule's own CI did there at the bump's commits.
pub async fn own_results(db: &mut Db, cause: CauseId, bump: BumpId) -> Result<Vec<OwnResult>> {
    let rows = sqlx::query!(
        r#"WITH members AS (
            SELECT id FROM cause WHERE id = $1 OR merged_into = $1
        ), seen AS (
            SELECT lane.id AS lane_id, s.file_id, s.test_id
            FROM bump JOIN repository home ON lower(home.name) = lower(bump.repository)
            JOIN lane ON lane.repository_id = home.id AND lane.pull_number IS NULL
            CROSS JOIN LATERAL (
                SELECT * FROM sighting WHERE cause_id IN (TABLE members) AND lane_id = lane.id LIMIT 1
            ) s
            WHERE bump.id = $2 AND NOT is_rollback ORDER BY lane.id LIMIT $3
        )
        SELECT position, run.id AS "run: RunId", file_id AS "file_id!", test_id AS "test_id!", EXISTS (
            SELECT FROM failure f
            WHERE (f.run_id, f.test_id) = (run.id, seen.test_id) AND f.cause_id IN (TABLE members)
        ) AS "shows_cause!"
        FROM seen JOIN run USING (lane_id) JOIN bump_commit c ON (c.bump_id, c.sha) = ($2, run.commit_sha)"#,
        cause.0,
        bump.0,
        MAX_LANES,
    );
    let rows = rows.fetch_all(&mut *db).await?;
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let wanted =
        Vec::from_iter(rows.iter().map(|row| (row.run, TestKey::new(row.file_id, row.test_id))));
    let outcomes = Outcomes::load_pairs(db, &wanted).await?;
    let telling = rows.iter().zip(wanted).filter(|(row, (run, key))| {
        row.shows_cause || outcomes.outcome(*run, *key) == Some(Outcome::Passed)
    });
    let results = telling.map(|(row, _)| OwnResult {
        position: row.position as usize,
        shows_cause: row.shows_cause,
    });
    Ok(results.collect())
}

/// A test that had the cause on a pull request with a bump.
pub struct PullSighting {
    pub repository_id: RepositoryId,
    pub repository: String,
    pub number: i32,
    pub head_sha: String,
    pub components: Vec<String>,
    pub target: Target,
    pub path: String,
}

/// Those of one pull request come together, and the newest pull request is first.
pub async fn on_bump_pulls(db: &mut Db, cause: CauseId) -> Result<Vec<PullSighting>> {
    sqlx::query_as!(
        PullSighting,
        r#"SELECT pull.repository_id, home.name AS repository, pull.number, pull.head_sha, lane.components,
            lane.target, (SELECT path FROM test_file WHERE id = s.file_id) AS "path!"
        FROM (
            SELECT s.* FROM cause JOIN sighting s ON s.cause_id = cause.id
            WHERE cause.id = $1 OR merged_into = $1 LIMIT $2
        ) s
        JOIN lane ON lane.id = s.lane_id
        JOIN pull ON (pull.repository_id, pull.number) = (lane.repository_id, lane.pull_number)
        JOIN repository home ON home.id = pull.repository_id
        WHERE EXISTS (
            SELECT FROM bump_origin o WHERE (o.repository_id, o.sha) = (pull.repository_id, pull.head_sha)
        )
        ORDER BY pull.created_at DESC, pull.id"#,
        cause.0,
        MAX_SIGHTINGS,
    )
    .fetch_all(db)
    .await
}
