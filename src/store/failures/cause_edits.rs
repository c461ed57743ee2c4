//! What people say of causes. Each change touches one field, so two people's do not undo each other.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::{
    causes,
    links::{self, Linked, Reach},
    sightings, streaks,
};
use crate::{
    model::{CauseId, IssueId},
    store::{Db, Result, events, results::lanes},
};

pub const ASSIGNED: &str = "assigned it to";
pub const UNASSIGNED: &str = "cleared the assignee";
pub const SNOOZED: &str = "snoozed it until";
pub const WOKEN: &str = "ended the snooze";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum CauseEdit {
    Link(String),
    Assign(Option<String>),
    Snooze(Option<NaiveDate>),
    Note(String),
}

/// A cause to change.
pub struct Chosen {
    pub cause: CauseId,
    /// The failures of it that a ticket is for.
    pub reach: Reach,
}

/// What was done, with all that is needed to take it back.
#[derive(Serialize, Deserialize)]
pub struct Applied {
    pub edits: Vec<CauseEdit>,
    pub before: Vec<Before>,
    /// The known issues that give the ticket.
    pub issues: Vec<Linked>,
    /// False if all was as the edits wanted it.
    pub has_effect: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Before {
    pub cause: CauseId,
    pub assignee: Option<String>,
    pub snoozed_until: Option<NaiveDate>,
}

impl Applied {
    pub fn causes(&self) -> Vec<CauseId> {
        self.before.iter().map(|before| before.cause).collect()
    }
}

/// Must be called in a transaction.
pub async fn apply(
    db: &mut Db,
    actor: &str,
    chosen: &[Chosen],
    edits: &[CauseEdit],
) -> Result<Applied> {
    lock_all_projects(db).await?;
    let causes = Vec::from_iter(chosen.iter().map(|one| one.cause));
    let before = present_state(db, &causes).await?;
    let mut issues = Vec::new();
    let mut has_new_note = false;
    for edit in edits {
        match edit {
            CauseEdit::Link(ticket) => {
                for Chosen { cause, reach } in chosen {
                    issues.extend(links::link(db, actor, *cause, reach, ticket).await?);
                }
            }
            CauseEdit::Assign(name) => assign(db, actor, &causes, name.as_deref()).await?,
            CauseEdit::Snooze(day) => snooze(db, actor, &causes, *day).await?,
            CauseEdit::Note(text) => {
                let subjects = subjects(&causes);
                has_new_note =
                    events::record_once(db, actor, &subjects, events::NOTED, text).await?;
            }
        }
    }
    let has_effect = has_new_note
        || issues.iter().any(|issue| issue.is_changed)
        || present_state(db, &causes).await? != before;
    Ok(Applied { edits: edits.to_vec(), before, issues, has_effect })
}

pub fn subjects(causes: &[CauseId]) -> Vec<String> {
    causes.iter().map(causes::subject).collect()
}

/// In the order given.
pub(super) async fn present_state(db: &mut Db, causes: &[CauseId]) -> Result<Vec<Before>> {
    sqlx::query_as!(
        Before,
        r#"SELECT cause_id AS "cause!", assignee, snoozed_until
        FROM unnest($1::bigint[]) WITH ORDINALITY wanted (cause_id, place)
        LEFT JOIN cause_triage USING (cause_id) ORDER BY place"#,
        causes as &[CauseId]
    )
    .fetch_all(db)
    .await
}

pub(super) async fn assign(
    db: &mut Db,
    actor: &str,
    causes: &[CauseId],
    name: Option<&str>,
) -> Result<()> {
    let changed = sqlx::query_scalar!(
        r#"INSERT INTO cause_triage AS known (cause_id, assignee)
        SELECT id, $2 FROM cause WHERE id = ANY ($1)
        ON CONFLICT (cause_id) DO UPDATE SET assignee = $2 WHERE known.assignee IS DISTINCT FROM $2
        RETURNING cause_id AS "id: CauseId""#,
        causes as &[CauseId],
        name
    );
    let subjects = subjects(&changed.fetch_all(&mut *db).await?);
    let action = if name.is_some() { ASSIGNED } else { UNASSIGNED };
    events::record(db, Some(actor), &subjects, action, name.unwrap_or_default()).await
}

pub(super) async fn snooze(
    db: &mut Db,
    actor: &str,
    causes: &[CauseId],
    until: Option<NaiveDate>,
) -> Result<()> {
    let changed = sqlx::query_scalar!(
        r#"INSERT INTO cause_triage AS known (cause_id, snoozed_until)
        SELECT id, $2 FROM cause WHERE id = ANY ($1)
        ON CONFLICT (cause_id) DO UPDATE SET snoozed_until = $2
        WHERE known.snoozed_until IS DISTINCT FROM $2
        RETURNING cause_id AS "id: CauseId""#,
        causes as &[CauseId],
        until
    );
    let subjects = subjects(&changed.fetch_all(&mut *db).await?);
    let action = if until.is_some() { SNOOZED } else { WOKEN };
    let day = until.map(|day| day.to_string()).unwrap_or_default();
    events::record(db, Some(actor), &subjects, action, &day).await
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
        None if own_head.id == from => return Ok(()),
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
    events::record(db, Some(actor), &subjects, action, &title.unwrap_or_default()).await?;
    match new_head {
        Some(head) => carry_over(db, actor, moved, head).await,
        None => Ok(()),
    }
}

/// The head takes the assignee and the snooze of a cause that is merged into it, where it has none.
/// The merged one keeps its own too, for the day that it is split off.
async fn carry_over(db: &mut Db, actor: &str, merged: CauseId, head: CauseId) -> Result<()> {
    let (brought, own) = (causes::triage(db, merged).await?, causes::triage(db, head).await?);
    if own.assignee.is_none() && brought.assignee.is_some() {
        assign(db, actor, &[head], brought.assignee.as_deref()).await?;
    }
    if own.snoozed_until.is_none() && brought.snoozed_until.is_some() {
        snooze(db, actor, &[head], brought.snoozed_until).await?;
    }
    Ok(())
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
