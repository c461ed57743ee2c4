//! Changes of submodules, and the commits inside them.

use crate::{
    model::{Bump, BumpContents, BumpId, RepositoryId},
    recognize::{self, cut},
    store::{Db, Result},
};

const MAX_FILES: usize = 300;
const MAX_TITLE_BYTES: usize = 300;

/// The commit of a branch, or the head of a pull request, that makes a bump.
pub struct Origin<'a> {
    pub repository: RepositoryId,
    pub sha: &'a str,
    pub is_pull_head: bool,
}

/// Returns its id if it is to be read: it has not been, or could not be more than a day ago.
pub async fn save(db: &mut Db, origin: &Origin<'_>, bump: &Bump) -> Result<Option<BumpId>> {
    let repository = bump.repository.as_ref().map_or("", |name| name.as_str());
    sqlx::query!(
        "INSERT INTO bump (repository, path, from_sha, to_sha) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        repository,
        bump.path,
        bump.from,
        bump.to,
    )
    .execute(&mut *db)
    .await?;
    sqlx::query_scalar!(
        r#"WITH own AS (
            SELECT * FROM bump WHERE (repository, path, from_sha, to_sha) = ($1, $2, $3, $4)
        ), linked AS (
            INSERT INTO bump_origin SELECT $5, $6, $7, id FROM own ON CONFLICT DO NOTHING
        )
        SELECT id AS "id: BumpId" FROM own
        WHERE repository <> '' AND (read_at IS NULL OR problem IS NOT NULL AND read_at < now() - interval '1 day')"#,
        repository,
        bump.path,
        bump.from,
        bump.to,
        origin.repository.0,
        origin.sha,
        origin.is_pull_head,
    )
    .fetch_optional(db)
    .await
}

pub async fn get(db: &mut Db, id: BumpId) -> Result<Option<Bump>> {
    let row =
        sqlx::query!("SELECT repository, path, from_sha, to_sha FROM bump WHERE id = $1", id.0);
    Ok(row.fetch_optional(db).await?.map(|row| Bump {
        repository: row.repository.parse().ok(),
        path: row.path,
        from: row.from_sha,
        to: row.to_sha,
    }))
}

/// Must be called in a transaction.
pub async fn save_contents(db: &mut Db, id: BumpId, contents: &BumpContents) -> Result<()> {
    sqlx::query!(
        "WITH emptied AS (DELETE FROM bump_commit WHERE bump_id = $1)
        UPDATE bump SET read_at = now(), problem = NULL, commits = $2, is_rollback = $3 WHERE id = $1",
        id.0,
        i32::try_from(contents.total).unwrap_or(i32::MAX),
        contents.is_rollback,
    )
    .execute(&mut *db)
    .await?;
    for (position, inner) in (0..).zip(&contents.commits) {
        let files = inner.files.as_deref();
        let pull = recognize::pulls::of_commit(&inner.commit.message);
        sqlx::query!(
            "INSERT INTO bump_commit VALUES ($1, $2, $3, $4, $5, $6, $7)",
            id.0,
            position as i32,
            inner.commit.sha,
            cut(inner.commit.subject(), MAX_TITLE_BYTES),
            pull.map(|pull| pull.number),
            files.map(spread_sample) as Option<Vec<&str>>,
            files.is_some_and(|files| files.len() > MAX_FILES),
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// The first ones alone would all be of one folder.
fn spread_sample(files: &[String]) -> Vec<&str> {
    files.iter().step_by(files.len().div_ceil(MAX_FILES).max(1)).map(String::as_str).collect()
}

pub async fn save_problem(db: &mut Db, id: BumpId, problem: &str) -> Result<()> {
    sqlx::query!("UPDATE bump SET read_at = now(), problem = $2 WHERE id = $1", id.0, problem)
        .execute(db)
        .await
        .map(drop)
}

pub struct StoredBump {
    pub id: BumpId,
    /// `None` if it is not on the configured GitHub.
    pub repository: Option<String>,
    /// Known where the repository is a source.
    pub web_url: Option<String>,
    pub path: String,
    pub from_sha: String,
    pub to_sha: String,
    pub is_read: bool,
    pub problem: Option<String>,
    pub commits: i32,
    pub is_rollback: bool,
}

/// Those that these commits make, in the order of the commits.
pub async fn made_by(
    db: &mut Db,
    repository: RepositoryId,
    shas: &[&str],
    is_pull_head: bool,
    limit: i64,
) -> Result<Vec<StoredBump>> {
    sqlx::query_as!(
        StoredBump,
        r#"SELECT bump.id, nullif(bump.repository, '') AS repository, home.web_url AS "web_url?", path, from_sha,
            to_sha, read_at IS NOT NULL AS "is_read!", problem, commits, is_rollback
        FROM unnest($2::text[]) WITH ORDINALITY wanted (sha, place)
        JOIN bump_origin o ON (o.repository_id, o.sha, o.is_pull_head) = ($1, wanted.sha, $3)
        JOIN bump ON bump.id = o.bump_id
        LEFT JOIN repository home ON lower(home.name) = lower(bump.repository)
        ORDER BY place, path LIMIT $4"#,
        repository.0,
        shas as &[&str],
        is_pull_head,
        limit,
    )
    .fetch_all(db)
    .await
}

pub struct StoredCommit {
    pub sha: String,
    pub title: String,
    pub pull_number: Option<i32>,
    pub files: Option<Vec<String>>,
    pub has_more_files: bool,
}

/// Oldest first.
pub async fn commits(db: &mut Db, id: BumpId) -> Result<Vec<StoredCommit>> {
    sqlx::query_as!(
        StoredCommit,
        "SELECT sha, title, pull_number, files, has_more_files FROM bump_commit WHERE bump_id = $1 ORDER BY position",
        id.0
    )
    .fetch_all(db)
    .await
}
