//! API tokens and sessions. Only hashes are stored, so neither the database nor a backup gives
//! one away.

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use crate::{
    model::{Identity, Permission, Time},
    store::{Db, Result},
};

const SESSION: TimeDelta = TimeDelta::hours(12);

#[derive(Serialize)]
pub struct Token {
    pub id: i32,
    pub name: String,
    pub scope: Permission,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}

/// 256 random bits.
pub fn random() -> std::io::Result<String> {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes)
        .map_err(|_| std::io::Error::other("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

pub struct Issued {
    pub id: i32,
    /// It is known only this once.
    pub secret: String,
}

/// With a GitHub id it is that person's session, and without one a token.
pub async fn issue(db: &mut Db, identity: &Identity, github_id: Option<i64>) -> Result<Issued> {
    let secret = format!("gfx_{}", random()?);
    let id = sqlx::query_scalar!(
        "WITH expired AS (
            DELETE FROM credential WHERE expires_at < now()
        ), renewed AS (
            -- The rights and the name of a person's other sessions follow those of this one.
            UPDATE credential SET name = $2, scope = $3 WHERE github_id = $4 AND expires_at >= now()
        )
        INSERT INTO credential (hash, name, scope, github_id, expires_at)
        VALUES ($1, $2, $3, $4, $5) RETURNING id",
        &hash(&secret),
        identity.name,
        identity.permission as Permission,
        github_id,
        github_id.map(|_| Utc::now() + SESSION),
    );
    Ok(Issued { id: id.fetch_one(db).await?, secret })
}

fn hash(secret: &str) -> [u8; 32] {
    blake3::hash(secret.as_bytes()).into()
}

pub async fn identify(db: &mut Db, secret: &str) -> Result<Option<Identity>> {
    sqlx::query_as!(
        Identity,
        r#"SELECT CASE WHEN github_id IS NULL THEN 'token ' || name ELSE name END AS "name!",
            scope AS "permission: _"
        FROM credential
        WHERE hash = $1 AND revoked_at IS NULL AND coalesce(expires_at > now(), true)"#,
        &hash(secret)
    )
    .fetch_optional(db)
    .await
}

pub async fn end_session(db: &mut Db, secret: &str) -> Result<()> {
    sqlx::query!("DELETE FROM credential WHERE hash = $1 AND github_id IS NOT NULL", &hash(secret))
        .execute(db)
        .await
        .map(drop)
}

pub async fn tokens(db: &mut Db) -> Result<Vec<Token>> {
    sqlx::query_as!(
        Token,
        r#"SELECT id, name, scope AS "scope: _", created_at, revoked_at
        FROM credential WHERE github_id IS NULL ORDER BY id"#
    )
    .fetch_all(db)
    .await
}

/// Returns its name, if there is such a token.
pub async fn revoke(db: &mut Db, id: i32) -> Result<Option<String>> {
    sqlx::query_scalar!(
        "UPDATE credential SET revoked_at = coalesce(revoked_at, now())
        WHERE id = $1 AND github_id IS NULL RETURNING name",
        id
    )
    .fetch_optional(db)
    .await
}
