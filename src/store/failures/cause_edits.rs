//! What people say of causes. Each change touches one field, so two people's do not undo each other.

use chrono::NaiveDate;

use super::{causes, counts, known_issues, sightings};
use crate::{
    model::{CauseId, IssueId},
    store::{Db, Result, events, results::lanes},
};

pub enum CauseEdit {
    Link { ticket: String, project: Option<String> },
    Assign(Option<String>),
    Snooze(Option<NaiveDate>),
    Note(String),
}

/// Must be called in a transaction. Returns the known issues that it made or widened.
pub async fn apply(
    db: &mut Db,
    actor: &str,
    causes: &[CauseId],
    edits: &[CauseEdit],
) -> Result<Vec<IssueId>> {
    lock_all_projects(db).await?;
    let subjects: Vec<String> = causes.iter().map(|id| format!("cause {id}")).collect();
    let mut issues = Vec::new();
    for edit in edits {
        let (action, detail) = match edit {
            CauseEdit::Link { ticket, project } => {
                for &cause in causes {
                    issues.extend(
                        known_issues::link(db, actor, cause, project.as_deref(), ticket).await?,
                    );
                }
                continue;
            }
            CauseEdit::Assign(name) => {
                sqlx::query!(
                    "INSERT INTO cause_triage (cause_id, assignee) SELECT id, $2 FROM cause WHERE id = ANY ($1) ON CONFLICT (cause_id) DO UPDATE SET assignee = $2",
                    causes as &[CauseId], name.as_deref()
                ).execute(&mut *db).await?;
                name.clone().map_or(("cleared the assignee", String::new()), |name| {
                    ("assigned it to", name)
                })
            }
            CauseEdit::Snooze(day) => {
                sqlx::query!(
                    "INSERT INTO cause_triage (cause_id, snoozed_until) SELECT id, $2 FROM cause WHERE id = ANY ($1) ON CONFLICT (cause_id) DO UPDATE SET snoozed_until = $2",
                    causes as &[CauseId], *day
                ).execute(&mut *db).await?;
                day.map_or(("ended the snooze", String::new()), |day| {
                    ("snoozed it until", day.to_string())
                })
            }
            CauseEdit::Note(text) => ("noted", text.clone()),
        };
        events::record(db, Some(actor), &subjects, action, &detail).await?;
    }
    Ok(issues)
}

/// Causes are shared by all projects. One order of the locks keeps writers from deadlocking.
pub(in crate::store) async fn lock_all_projects(db: &mut Db) -> Result<()> {
    for project in lanes::project_names(db).await? {
        lanes::lock_project(db, &project).await?;
    }
    Ok(())
}

/// Counts `from` under `into`, or with `None` under itself again. Must be called in a transaction.
pub async fn merge(db: &mut Db, actor: &str, from: CauseId, into: Option<CauseId>) -> Result<()> {
    lock_all_projects(db).await?;
    let (Some(before), Some(after)) =
        (causes::get(db, from).await?, causes::get(db, into.unwrap_or(from)).await?)
    else {
        return Ok(());
    };
    if into.is_some() && before.id == after.id {
        return Ok(());
    }
    let moved = if into.is_some() { before.id } else { from };
    sqlx::query!(
        "UPDATE cause SET merged_into = $2 WHERE id = $1 OR merged_into = $1",
        moved.0,
        into.map(|_| after.id.0)
    )
    .execute(&mut *db)
    .await?;
    regroup(db, &[from, before.id, after.id]).await?;
    let own =
        causes::titled(db, &[moved]).await?.pop().map(|cause| cause.title).unwrap_or_default();
    events::record(
        db,
        Some(actor),
        &[format!("cause {}", after.id)],
        if into.is_some() { "merged in" } else { "split off" },
        &own,
    )
    .await
}

/// Brings open failures and rules in line with a change in what these causes are merged with.
pub(in crate::store) async fn regroup(db: &mut Db, causes: &[CauseId]) -> Result<()> {
    let issues = sqlx::query_scalar!(
        r#"WITH members AS (SELECT id, coalesce(merged_into, id) AS merged FROM cause WHERE id = ANY ($1) OR merged_into = ANY ($1)),
            moved AS (UPDATE open_failure SET cause_id = merged FROM members WHERE own_cause_id = members.id AND cause_id <> merged)
        SELECT id AS "id: IssueId" FROM known_issue WHERE is_active AND causes && (SELECT array_agg(id) FROM members)"#,
        causes as &[CauseId]
    );
    for issue in issues.fetch_all(&mut *db).await? {
        sightings::reapply(db, issue).await?;
    }
    let lanes = sqlx::query_scalar!(
        "SELECT DISTINCT lane_id FROM failure_count WHERE cause_id = ANY ($1)",
        causes as &[CauseId]
    )
    .fetch_all(&mut *db)
    .await?;
    counts::recount(db, &lanes).await
}

/// Waits for any other use of the token to end. `Some` is the ticket that it was used for.
pub async fn begin_filing(db: &mut Db, token: &str) -> Result<Option<String>> {
    sqlx::query_scalar!("INSERT INTO filing (token) VALUES ($1) ON CONFLICT (token) DO UPDATE SET token = $1 RETURNING key", token).fetch_one(db).await
}

pub async fn end_filing(db: &mut Db, token: &str, key: &str) -> Result<()> {
    sqlx::query!("UPDATE filing SET key = $2 WHERE token = $1", token, key)
        .execute(db)
        .await
        .map(drop)
}
