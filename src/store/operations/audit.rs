//! What the events of the audit trail were about, and what they changed.

use foldhash::HashMap;
use serde::Deserialize;
use sqlx::types::Json;

use crate::{
    model::{Annotation, KnownIssue},
    store::{Db, Result},
};

/// How people know an event's subject.
pub struct Named {
    pub name: String,
    /// The week, for what stands only in a review.
    pub week: Option<String>,
}

/// By subject. One that is gone, or that is its own name, is left out.
pub async fn names(db: &mut Db, subjects: &[&str]) -> Result<HashMap<String, Named>> {
    let rows = sqlx::query!(
        r#"WITH wanted AS (
            SELECT DISTINCT subject, split_part(subject, ' ', 1) AS kind,
                substring(subject FROM '^\w+ (\d{1,18})$')::bigint AS id,
                ('x' || substring(subject FROM '^cause ([0-9a-f]{16})$'))::bit(64)::bigint AS cause_id
            FROM unnest($1::text[]) subject
        )
        SELECT wanted.subject AS "subject!", decided.week AS "week?", coalesce(CASE kind
            WHEN 'cause' THEN (SELECT title FROM cause WHERE id = cause_id)
            WHEN 'skip' THEN (SELECT pattern FROM skip WHERE id = wanted.id)
            WHEN 'token' THEN (SELECT name FROM credential WHERE id = wanted.id)
            WHEN 'pull' THEN (
                SELECT name || '#' || number FROM pull JOIN repository r ON r.id = repository_id
                WHERE pull.id = wanted.id)
            WHEN 'run' THEN (
                SELECT to_char(ran_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI') FROM run WHERE id = wanted.id)
        END, decided.title) AS name
        FROM wanted LEFT JOIN LATERAL (
            SELECT title, week FROM decision WHERE subject = wanted.subject ORDER BY week DESC LIMIT 1
        ) decided ON true"#,
        subjects as &[&str]
    );
    let named = rows.fetch_all(db).await?.into_iter();
    Ok(named
        .filter_map(|row| Some((row.subject, Named { name: row.name?, week: row.week })))
        .collect())
}

/// The rule before and after each of these events that changed a known issue.
pub async fn rule_changes(db: &mut Db, events: &[i64]) -> Result<HashMap<i64, [KnownIssue; 2]>> {
    // A revision has the time of its transaction, as has its event.
    let rows = sqlx::query!(
        r#"SELECT event.id, before.rule AS "before: Json<KnownIssue>", after.rule AS "after: Json<KnownIssue>"
        FROM event
        JOIN known_issue_revision after ON after.at = event.at AND after.rule->>'ticket' = event.detail
            AND (event.subject = 'issue ' || after.issue_id OR event.subject LIKE 'cause %')
        JOIN known_issue_revision before ON (before.issue_id, before.revision) = (after.issue_id, after.revision - 1)
        WHERE event.id = ANY ($1) AND action = 'changed the known issue of'"#,
        events
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.id, [row.before.0, row.after.0]))
        .collect())
}

/// A project's category rules as one event has left them.
pub struct CategoryChange {
    pub id: i64,
    /// `None` for the starting set.
    pub before: Option<String>,
    pub after: String,
}

pub async fn category_changes(db: &mut Db, events: &[i64]) -> Result<Vec<CategoryChange>> {
    sqlx::query_as!(
        CategoryChange,
        "SELECT id, detail AS after, (
            SELECT detail FROM event earlier WHERE earlier.subject = event.subject AND earlier.id < event.id
            ORDER BY earlier.id DESC LIMIT 1
        ) AS before
        FROM event WHERE id = ANY ($1) AND subject LIKE 'categories %'",
        events
    )
    .fetch_all(db)
    .await
}

#[derive(Deserialize)]
pub struct Amended {
    pub test: String,
    pub before: Annotation,
    pub after: Annotation,
}

/// One event's changes to annotations.
pub struct AnnotationChange {
    pub id: i64,
    pub tests: i32,
    pub first: Json<Vec<Amended>>,
}

pub async fn annotation_changes(db: &mut Db, events: &[i64]) -> Result<Vec<AnnotationChange>> {
    sqlx::query_as!(
        AnnotationChange,
        r#"SELECT id, jsonb_array_length(detail::jsonb) AS "tests!",
            jsonb_path_query_array(detail::jsonb, '$[0 to 2]') AS "first!: _"
        FROM event WHERE id = ANY ($1) AND subject LIKE 'annotations %'"#,
        events
    )
    .fetch_all(db)
    .await
}
