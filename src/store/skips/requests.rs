//! The draft pull requests that people have asked for.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::RepositoryId,
    store::{Db, Result},
};

pub struct NewRequest<'a> {
    pub repository: RepositoryId,
    pub base_branch: &'a str,
    pub key: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub patch: &'a str,
}

/// With neither a number nor a problem, it waits for a worker.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RequestState {
    #[serde(skip)]
    pub id: i32,
    pub number: Option<i32>,
    pub problem: Option<String>,
}

/// The request with this key, unless its pull request has been closed.
pub async fn standing(
    db: &mut Db,
    repository: RepositoryId,
    key: &str,
) -> Result<Option<RequestState>> {
    sqlx::query_as!(
        RequestState,
        "SELECT r.id, pull_number AS number, problem FROM skip_request r
         LEFT JOIN pull ON (pull.repository_id, pull.number) = (r.repository_id, r.pull_number)
         WHERE r.repository_id = $1 AND key = $2 AND pull.open IS NOT false
         ORDER BY r.id DESC LIMIT 1",
        repository.0,
        key
    )
    .fetch_optional(db)
    .await
}

/// One that has failed is tried again. Returns false if it is under way or open already. Must be
/// called in a transaction.
pub async fn ask(db: &mut Db, request: &NewRequest<'_>) -> Result<bool> {
    sqlx::query!("LOCK TABLE skip_request IN SHARE ROW EXCLUSIVE MODE").execute(&mut *db).await?;
    let statement = match standing(db, request.repository, request.key).await? {
        Some(RequestState { problem: None, .. }) => return Ok(false),
        Some(failed) => {
            sqlx::query!("UPDATE skip_request SET problem = NULL WHERE id = $1", failed.id)
        }
        None => sqlx::query!(
            "INSERT INTO skip_request (repository_id, base_branch, key, title, body, patch)
             VALUES ($1, $2, $3, $4, $5, $6)",
            request.repository.0,
            request.base_branch,
            request.key,
            request.title,
            request.body,
            request.patch,
        ),
    };
    statement.execute(db).await.map(|_| true)
}

#[derive(Clone)]
pub struct Waiting {
    pub id: i32,
    pub base_branch: String,
    pub key: String,
    pub title: String,
    pub body: String,
    pub patch: String,
}

pub async fn waiting(db: &mut Db, repository: RepositoryId) -> Result<Vec<Waiting>> {
    sqlx::query_as!(
        Waiting,
        "SELECT id, base_branch, key, title, body, patch FROM skip_request
         WHERE repository_id = $1 AND pull_number IS NULL AND problem IS NULL ORDER BY id",
        repository.0
    )
    .fetch_all(db)
    .await
}

/// With the number of its pull request, or with why there is none.
pub async fn finish(
    db: &mut Db,
    id: i32,
    outcome: &std::result::Result<i32, String>,
) -> Result<()> {
    sqlx::query!(
        "UPDATE skip_request SET pull_number = $2, problem = $3 WHERE id = $1",
        id,
        outcome.as_ref().ok(),
        outcome.as_ref().err(),
    )
    .execute(db)
    .await
    .map(drop)
}
