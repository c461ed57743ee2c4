//! Closed reviews. The project is `None` for one of all projects.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};
use sqlx::types::Json;

use crate::{
    model::{Time, Week},
    store::{Db, LockClass, Result},
};

/// Keeps a decision from being made while the review is being closed.
pub async fn lock(db: &mut Db) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 0)", LockClass::Review as i32)
        .execute(db)
        .await
        .map(drop)
}

pub async fn closed<T: DeserializeOwned>(
    db: &mut Db,
    project: Option<&str>,
    week: Week,
) -> Result<Option<T>> {
    let content = sqlx::query_scalar!(
        "SELECT content FROM review WHERE (project, week) = ($1, $2)",
        project.unwrap_or_default(),
        week.to_string()
    )
    .fetch_optional(db)
    .await?;
    let review = content.map(serde_json::from_value).transpose();
    review.map_err(|error| sqlx::Error::Decode(error.into()))
}

pub struct Closing {
    pub by: String,
    pub at: Time,
}

/// Of the project's own review, or else of that of all projects.
pub async fn closing(db: &mut Db, project: &str, week: Week) -> Result<Option<Closing>> {
    sqlx::query_as!(
        Closing,
        r#"SELECT content->>'closed_by' AS "by!", (content->>'as_of')::timestamptz AS "at!"
        FROM review WHERE week = $2 AND project IN ($1, '') ORDER BY project DESC LIMIT 1"#,
        project,
        week.to_string()
    )
    .fetch_optional(db)
    .await
}

pub async fn close(
    db: &mut Db,
    project: Option<&str>,
    week: Week,
    content: &(impl Serialize + Sync),
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO review VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        project.unwrap_or_default(),
        week.to_string(),
        Json(content) as _
    )
    .execute(db)
    .await
    .map(drop)
}

/// Each closed week, with the first sentence of its summary. That is empty where the week was closed
/// only for all projects together.
pub async fn closed_weeks(db: &mut Db, project: Option<&str>) -> Result<BTreeMap<Week, String>> {
    let rows = sqlx::query!(
        "SELECT week, CASE WHEN project = $1 THEN content->'summary'->>0 END AS summary
        FROM review WHERE project IN ($1, '') ORDER BY project",
        project.unwrap_or_default()
    )
    .fetch_all(db)
    .await?;
    let weeks = rows.into_iter().filter_map(|row| {
        let week = row.week.parse().ok()?;
        Some((week, row.summary.unwrap_or_default()))
    });
    Ok(weeks.collect())
}

/// False if the week's summary has been posted. Any other claim waits for this transaction.
pub async fn claim_post(db: &mut Db, week: Week) -> Result<bool> {
    let claim = sqlx::query!(
        "INSERT INTO review_post VALUES ($1) ON CONFLICT DO NOTHING",
        week.to_string()
    )
    .execute(db)
    .await?;
    Ok(claim.rows_affected() > 0)
}
