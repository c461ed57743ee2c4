//! Causes by id, and what people have said of them.

use chrono::NaiveDate;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::{Cause, CauseId, Target},
    store::{
        Db, Result,
        events::{self, Event},
    },
};

/// What the events of a cause are filed under.
pub(super) fn subject(id: &CauseId) -> String {
    format!("cause {id}")
}

/// The cause that this one counts under: itself, unless it has been merged.
pub async fn get(db: &mut Db, id: CauseId) -> Result<Option<Cause>> {
    sqlx::query_as!(
        Cause,
        "SELECT id, title, generic FROM cause
        WHERE id = (SELECT coalesce(merged_into, id) FROM cause WHERE id = $1)",
        id.0
    )
    .fetch_optional(db)
    .await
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
    sqlx::query_as!(
        Cause,
        "SELECT id, title, generic FROM cause
        WHERE merged_into = $1 AND EXISTS (SELECT FROM sighting WHERE cause_id = id)
        ORDER BY title",
        id.0
    )
    .fetch_all(db)
    .await
}

/// Those that have open failures, and a message that says why.
pub async fn open_and_specific(db: &mut Db, limit: i64) -> Result<Vec<Cause>> {
    sqlx::query_as!(
        Cause,
        "SELECT id, title, generic FROM cause
        WHERE NOT generic AND id IN (SELECT cause_id FROM failure_count) LIMIT $1",
        limit
    )
    .fetch_all(db)
    .await
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Triage {
    pub assignee: Option<String>,
    pub snoozed_until: Option<NaiveDate>,
}

pub async fn triage(db: &mut Db, id: CauseId) -> Result<Triage> {
    let row = sqlx::query_as!(
        Triage,
        "SELECT assignee, CASE WHEN snoozed_until > current_date THEN snoozed_until END AS snoozed_until
        FROM cause_triage WHERE cause_id = $1",
        id.0
    );
    Ok(row.fetch_optional(db).await?.unwrap_or_default())
}

/// What has been said of it, of the causes merged into it, and of those that it is a part of.
pub async fn events(db: &mut Db, id: CauseId) -> Result<Vec<Event>> {
    let members = sqlx::query_scalar!(
        r#"WITH member AS (SELECT id FROM cause WHERE id = $1 OR merged_into = $1)
        SELECT id AS "id!: CauseId" FROM member
        UNION SELECT old_id FROM cause_heir JOIN member ON id = heir_id"#,
        id.0
    )
    .fetch_all(&mut *db)
    .await?;
    events::of(db, &Vec::from_iter(members.iter().map(subject))).await
}

/// The newest note on each of these causes, or on one that is merged into it.
pub async fn latest_notes(db: &mut Db, ids: &[CauseId]) -> Result<HashMap<CauseId, Event>> {
    let rows = sqlx::query!(
        r#"SELECT DISTINCT ON (1) coalesce(merged_into, cause.id) AS "cause!: CauseId",
            event.id, at, actor, subject, action, detail
        FROM cause JOIN event ON subject = 'cause ' || lpad(to_hex(cause.id), 16, '0')
        WHERE (cause.id = ANY ($1) OR merged_into = ANY ($1)) AND action = $2
        ORDER BY 1, event.id DESC"#,
        ids as &[CauseId],
        events::NOTED,
    );
    let notes = rows.fetch_all(db).await?.into_iter().map(|row| {
        let note = Event {
            id: row.id,
            at: row.at,
            actor: row.actor,
            subject: row.subject,
            action: row.action,
            detail: row.detail,
        };
        (row.cause, note)
    });
    Ok(notes.collect())
}

/// Whether several of these causes are parts of one that an upgrade has split.
pub async fn were_one(db: &mut Db, ids: &[CauseId]) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
            SELECT FROM cause_heir WHERE heir_id = ANY ($1)
            GROUP BY old_id HAVING count(*) + (old_id = ANY ($1))::integer > 1
        ) AS "were_one!""#,
        ids as &[CauseId]
    )
    .fetch_one(db)
    .await
}

/// A project in which a cause has been seen.
#[derive(Default)]
pub struct SeenIn {
    pub project: String,
    pub targets: Vec<Target>,
}

/// The project with the most lanes that have seen it comes first.
pub async fn seen_in(db: &mut Db, id: CauseId) -> Result<Vec<SeenIn>> {
    let rows = sqlx::query!(
        r#"SELECT name, array_agg(DISTINCT target) AS "targets!"
        FROM lane JOIN project ON project.id = project_id
        CROSS JOIN LATERAL (
            SELECT FROM sighting WHERE lane_id = lane.id
                AND cause_id = ANY (ARRAY(SELECT id FROM cause WHERE id = $1 OR merged_into = $1))
            LIMIT 1
        ) seen
        GROUP BY name ORDER BY count(*) DESC, name"#,
        id.0
    );
    let places = rows.fetch_all(db).await?.into_iter().map(|row| SeenIn {
        project: row.name,
        targets: row.targets.into_iter().map(Target::from).collect(),
    });
    Ok(places.collect())
}
