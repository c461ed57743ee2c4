//! Causes by id, and those that are near one.

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Cause, CauseId, Target},
    recognize::causes::likeness,
    store::{Db, Result, events::Event},
};

const LEAST_LIKENESS: f64 = 0.7;

/// The cause that this one counts under: itself, unless it has been merged.
pub async fn get(db: &mut Db, id: CauseId) -> Result<Option<Cause>> {
    sqlx::query_as!(Cause, "SELECT id, title, generic FROM cause WHERE id = (SELECT coalesce(merged_into, id) FROM cause WHERE id = $1)", id.0)
        .fetch_optional(db).await
}

pub async fn titled(db: &mut Db, ids: &[CauseId]) -> Result<Vec<Cause>> {
    sqlx::query_as!(
        Cause,
        "SELECT id, title, generic FROM cause WHERE id = ANY ($1) ORDER BY title",
        ids as &[CauseId]
    )
    .fetch_all(db)
    .await
}

pub async fn merged_into(db: &mut Db, id: CauseId) -> Result<Vec<Cause>> {
    sqlx::query_as!(Cause, "SELECT id, title, generic FROM cause WHERE merged_into = $1 AND EXISTS (SELECT FROM sighting WHERE cause_id = id) ORDER BY title", id.0)
        .fetch_all(db).await
}

/// Open causes with much the same words, the nearest first. A generic message is near nothing.
pub async fn near(db: &mut Db, cause: &Cause) -> Result<Vec<Cause>> {
    let open = sqlx::query_as!(
        Cause,
        "SELECT id, title, generic FROM cause WHERE NOT generic AND NOT $2 AND id <> $1
            AND id IN (SELECT cause_id FROM failure_count) LIMIT 5000",
        cause.id.0,
        cause.generic
    );
    let mut near: Vec<(f64, Cause)> = open
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|other| (likeness(&cause.title, &other.title), other))
        .collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.id.cmp(&b.1.id)));
    Ok(near
        .into_iter()
        .take(4)
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .map(|(_, cause)| cause)
        .collect())
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Triage {
    pub assignee: Option<String>,
    pub snoozed_until: Option<NaiveDate>,
}

pub async fn triage(db: &mut Db, id: CauseId) -> Result<Triage> {
    let row = sqlx::query_as!(
        Triage,
        "SELECT assignee, CASE WHEN snoozed_until > current_date THEN snoozed_until END AS snoozed_until FROM cause_triage WHERE cause_id = $1",
        id.0
    );
    Ok(row.fetch_optional(db).await?.unwrap_or_default())
}

/// What has been said of it, and of the causes merged into it.
pub async fn events(db: &mut Db, id: CauseId) -> Result<Vec<Event>> {
    let members = sqlx::query_scalar!(
        r#"SELECT id AS "id: CauseId" FROM cause WHERE id = $1 OR merged_into = $1"#,
        id.0
    )
    .fetch_all(&mut *db)
    .await?;
    crate::store::events::of(
        db,
        &members.iter().map(|member| format!("cause {member}")).collect::<Vec<_>>(),
    )
    .await
}

/// The projects that it has been seen in, with the targets of each.
pub async fn seen_on(db: &mut Db, id: CauseId) -> Result<Vec<(String, Vec<Target>)>> {
    let rows = sqlx::query!(
        r#"SELECT name, array_agg(DISTINCT target) AS "targets!" FROM lane JOIN project ON project.id = project_id
        CROSS JOIN LATERAL (SELECT FROM sighting WHERE lane_id = lane.id AND cause_id = ANY (ARRAY(SELECT id FROM cause WHERE id = $1 OR merged_into = $1)) LIMIT 1) seen
        GROUP BY name ORDER BY count(*) DESC, name"#,
        id.0
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.name, row.targets.into_iter().map(Target::from).collect()))
        .collect())
}
