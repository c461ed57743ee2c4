//! Keeps the edits of causes for a week, so that each can be taken back.

use sqlx::types::Json;

use super::{
    cause_edits::{self, Applied, Before, CauseEdit},
    issue_edits::{self, Seen},
    known_issues,
    links::Linked,
};
use crate::{
    model::{EditId, KnownIssue, Time},
    store::{Db, Result, events},
};

#[derive(Clone, Copy, PartialEq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Undone {
    Wholly,
    /// Somebody has changed a part of it since, and that part stays.
    Partly,
}

pub struct KeptEdit {
    pub id: EditId,
    pub at: Time,
    pub actor: String,
    pub applied: Json<Applied>,
    pub undone: Option<Undone>,
}

/// The second half of a double click finds nothing left to do, and gets the id of the first.
pub async fn keep(db: &mut Db, actor: &str, applied: &Applied) -> Result<EditId> {
    if !applied.has_effect
        && let Some(first) = latest_of(db, actor).await?
        && first.undone.is_none()
        && first.applied.edits == applied.edits
        && first.applied.causes() == applied.causes()
    {
        return Ok(first.id);
    }
    sqlx::query_scalar!(
        r#"WITH forgotten AS (DELETE FROM cause_edit WHERE at < now() - interval '7 days')
        INSERT INTO cause_edit (actor, applied) VALUES ($1, $2) RETURNING id AS "id: EditId""#,
        actor,
        Json(applied) as _,
    )
    .fetch_one(db)
    .await
}

async fn latest_of(db: &mut Db, actor: &str) -> Result<Option<KeptEdit>> {
    let id = sqlx::query_scalar!("SELECT max(id) FROM cause_edit WHERE actor = $1", actor);
    match id.fetch_one(&mut *db).await? {
        Some(id) => get(db, id.into()).await,
        None => Ok(None),
    }
}

pub async fn get(db: &mut Db, id: EditId) -> Result<Option<KeptEdit>> {
    sqlx::query_as!(
        KeptEdit,
        r#"SELECT id, at, actor, applied AS "applied: _", undone AS "undone: _"
        FROM cause_edit WHERE id = $1"#,
        id.0
    )
    .fetch_optional(db)
    .await
}

/// Puts back all that nobody has changed since. False if there is no such edit. Must be called in a
/// transaction.
pub async fn take_back(db: &mut Db, actor: &str, id: EditId) -> Result<bool> {
    cause_edits::lock_all_projects(db).await?;
    let Some(kept) = get(db, id).await? else { return Ok(false) };
    if kept.undone.is_some() {
        return Ok(true);
    }
    let mut is_whole = true;
    for &issue in kept.applied.issues.iter().rev().filter(|issue| issue.is_changed) {
        is_whole &= restore_rule(db, actor, issue).await?;
    }
    let present = cause_edits::present_state(db, &kept.applied.causes()).await?;
    for edit in &kept.applied.edits {
        for (before, now) in kept.applied.before.iter().zip(&present) {
            is_whole &= restore_field(db, actor, edit, before, now).await?;
        }
    }
    let undone = if is_whole { Undone::Wholly } else { Undone::Partly };
    // A note's event has the time of the transaction that kept the edit.
    sqlx::query!(
        "WITH notes AS (
            UPDATE event SET action = 'noted, and took back,'
            WHERE subject = ANY ($3) AND (at, actor, action) = ($4, $5, $6)
        )
        UPDATE cause_edit SET undone = $2 WHERE id = $1",
        id.0,
        undone as Undone,
        &cause_edits::subjects(&kept.applied.causes()),
        kept.at,
        kept.actor,
        events::NOTED,
    )
    .execute(db)
    .await?;
    Ok(true)
}

/// False if it has been changed since.
async fn restore_rule(
    db: &mut Db,
    actor: &str,
    Linked { id, revision, .. }: Linked,
) -> Result<bool> {
    let Some(stored) = known_issues::get(db, id).await? else { return Ok(false) };
    let history = known_issues::history(db, id).await?;
    let rule = match history.into_iter().find(|old| old.revision == revision - 1) {
        Some(narrower) => narrower.rule.0,
        None => KnownIssue { is_active: false, ..stored.rule },
    };
    Ok(issue_edits::save(db, Some(actor), Some(Seen { id, revision }), &rule).await?.is_some())
}

/// False if it has been changed since.
async fn restore_field(
    db: &mut Db,
    actor: &str,
    edit: &CauseEdit,
    before: &Before,
    now: &Before,
) -> Result<bool> {
    let cause = [before.cause];
    match edit {
        CauseEdit::Assign(name) if *name != now.assignee => return Ok(false),
        CauseEdit::Snooze(day) if *day != now.snoozed_until => return Ok(false),
        CauseEdit::Assign(_) => {
            cause_edits::assign(db, actor, &cause, before.assignee.as_deref()).await?;
        }
        CauseEdit::Snooze(_) => {
            cause_edits::snooze(db, actor, &cause, before.snoozed_until).await?
        }
        CauseEdit::Link(_) | CauseEdit::Note(_) => {}
    }
    Ok(true)
}
