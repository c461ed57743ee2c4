//! What people say of causes. Each change touches one field, so two people's do not undo each other.

use chrono::NaiveDate;

use super::{causes, issue_edits, sightings, streaks};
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
    let subjects: Vec<String> = causes.iter().map(causes::subject).collect();
    let mut issues = Vec::new();
    for edit in edits {
        let (action, detail) = match edit {
            CauseEdit::Link { ticket, project } => {
                for &cause in causes {
                    let project = project.as_deref();
                    issues.extend(issue_edits::link(db, actor, cause, project, ticket).await?);
                }
                // A known issue records its own events.
                continue;
            }
            CauseEdit::Assign(name) => {
                assign(db, causes, name.as_deref()).await?;
                match name {
                    Some(name) => ("assigned it to", name.clone()),
                    None => ("cleared the assignee", String::new()),
                }
            }
            CauseEdit::Snooze(day) => {
                snooze(db, causes, *day).await?;
                match day {
                    Some(day) => ("snoozed it until", day.to_string()),
                    None => ("ended the snooze", String::new()),
                }
            }
            CauseEdit::Note(text) => ("noted", text.clone()),
        };
        events::record(db, Some(actor), &subjects, action, &detail).await?;
    }
    Ok(issues)
}

async fn assign(db: &mut Db, causes: &[CauseId], name: Option<&str>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO cause_triage (cause_id, assignee) SELECT id, $2 FROM cause WHERE id = ANY ($1)
        ON CONFLICT (cause_id) DO UPDATE SET assignee = $2",
        causes as &[CauseId],
        name
    )
    .execute(db)
    .await
    .map(drop)
}

async fn snooze(db: &mut Db, causes: &[CauseId], until: Option<NaiveDate>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO cause_triage (cause_id, snoozed_until) SELECT id, $2 FROM cause WHERE id = ANY ($1)
        ON CONFLICT (cause_id) DO UPDATE SET snoozed_until = $2",
        causes as &[CauseId],
        until
    )
    .execute(db)
    .await
    .map(drop)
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
    let Some(own_head) = causes::get(db, from).await? else { return Ok(()) };
    let Some(other_head) = causes::get(db, into.unwrap_or(from)).await? else { return Ok(()) };
    let (moved, new_head, action) = match into {
        Some(_) if own_head.id == other_head.id => return Ok(()),
        Some(_) => (own_head.id, Some(other_head.id), "merged in"),
        None => (from, None, "split off"),
    };
    sqlx::query!(
        "UPDATE cause SET merged_into = $2 WHERE id = $1 OR merged_into = $1",
        moved.0,
        new_head.map(|head| head.0)
    )
    .execute(&mut *db)
    .await?;
    regroup(db, &[from, own_head.id, other_head.id]).await?;
    let title = causes::titled(db, &[moved]).await?.pop().map(|cause| cause.title);
    let subjects = [causes::subject(&other_head.id)];
    events::record(db, Some(actor), &subjects, action, &title.unwrap_or_default()).await
}

/// Brings open failures and rules in line with a change in what these causes are merged with.
pub(in crate::store) async fn regroup(db: &mut Db, causes: &[CauseId]) -> Result<()> {
    let issues = sqlx::query_scalar!(
        r#"WITH members AS (
            SELECT id, coalesce(merged_into, id) AS head FROM cause
            WHERE id = ANY ($1) OR merged_into = ANY ($1)
        ), moved AS (
            UPDATE open_failure SET cause_id = head FROM members
            WHERE own_cause_id = members.id AND cause_id <> head
        )
        SELECT id AS "id: IssueId" FROM known_issue
        WHERE is_active AND causes && (SELECT array_agg(id) FROM members)"#,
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
    for lane in lanes {
        streaks::date_afresh(db, lane.into()).await?;
    }
    Ok(())
}
