//! Repositories, which keep their rows when they are renamed.

use crate::{
    model::{Repository, RepositoryId},
    store::{Db, Result},
};

/// What GitHub says of a repository.
pub struct Described<'a> {
    pub github_id: i64,
    pub name: &'a str,
    pub default_branch: Option<&'a str>,
    pub clone_url: Option<&'a str>,
    pub web_url: Option<&'a str>,
    pub upstream: Option<&'a str>,
}

/// A renamed repository keeps its row, and with it its lanes.
pub async fn save(db: &mut Db, repository: &Described<'_>) -> Result<RepositoryId> {
    let known =
        sqlx::query_scalar!("SELECT id FROM repository WHERE github_id = $1", repository.github_id);
    let id = match known.fetch_optional(&mut *db).await? {
        Some(id) => id.into(),
        None => find_or_create(db, repository.name).await?,
    };
    sqlx::query!(
        "UPDATE repository
         SET github_id = $2, default_branch = $4, clone_url = $5, web_url = $6, upstream = $7,
             name = CASE WHEN EXISTS (SELECT FROM repository WHERE lower(name) = lower($3) AND id <> $1)
                         THEN name ELSE $3 END
         WHERE id = $1",
        id.0,
        repository.github_id,
        repository.name,
        repository.default_branch,
        repository.clone_url,
        repository.web_url,
        repository.upstream,
    )
    .execute(db)
    .await?;
    Ok(id)
}

pub async fn find_or_create(db: &mut Db, name: &str) -> Result<RepositoryId> {
    if let Some(id) = find(db, name).await? {
        return Ok(id);
    }
    sqlx::query!(
        "INSERT INTO repository (name) SELECT $1
         WHERE NOT EXISTS (SELECT FROM repository WHERE lower(name) = lower($1)) ON CONFLICT DO NOTHING",
        name
    )
    .execute(&mut *db)
    .await?;
    find(db, name).await?.ok_or(sqlx::Error::RowNotFound)
}

pub async fn find(db: &mut Db, name: &str) -> Result<Option<RepositoryId>> {
    let id = sqlx::query_scalar!("SELECT id FROM repository WHERE lower(name) = lower($1)", name);
    Ok(id.fetch_optional(db).await?.map(RepositoryId))
}

pub async fn get(db: &mut Db, id: RepositoryId) -> Result<Repository> {
    sqlx::query_as!(
        Repository,
        "SELECT id, github_id, name, default_branch, clone_url, upstream FROM repository WHERE id = $1",
        id.0
    )
    .fetch_one(db)
    .await
}

pub async fn mark_polled(db: &mut Db, id: RepositoryId) -> Result<()> {
    sqlx::query!("UPDATE repository SET polled_at = now() WHERE id = $1", id.0)
        .execute(db)
        .await
        .map(drop)
}
