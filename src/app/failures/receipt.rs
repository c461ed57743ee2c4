//! What an edit of causes has done, and taking it back.

pub use crate::store::failures::undo::Undone;
use crate::{
    app::{App, Error, Result},
    model::{
        Cause, EditId, IssueId,
        text::{capitalized, few},
    },
    store::failures::{cause_edits::CauseEdit, causes, undo},
};

pub struct Receipt {
    pub id: EditId,
    /// Such as `Linked to ROCM-1 and assigned to kernels`.
    pub done: String,
    pub causes: Vec<Cause>,
    /// Those that give the ticket.
    pub issues: Vec<IssueId>,
    pub undone: Option<Undone>,
}

/// `None` for an edit that is no longer kept.
pub async fn of(app: &App, id: Option<EditId>) -> Result<Option<Receipt>> {
    let Some(id) = id else { return Ok(None) };
    let mut db = app.store.db().await?;
    let Some(kept) = undo::get(&mut db, id).await? else { return Ok(None) };
    let done = Vec::from_iter(kept.applied.edits.iter().map(describe));
    Ok(Some(Receipt {
        id,
        done: capitalized(&few(&done, done.len())),
        causes: causes::titled(&mut db, &kept.applied.causes()).await?,
        issues: kept.applied.issues.iter().map(|issue| issue.id).collect(),
        undone: kept.undone,
    }))
}

fn describe(edit: &CauseEdit) -> String {
    match edit {
        CauseEdit::Link(ticket) => format!("linked to {ticket}"),
        CauseEdit::Assign(Some(name)) => format!("assigned to {name}"),
        CauseEdit::Assign(None) => "unassigned".to_owned(),
        CauseEdit::Snooze(Some(day)) => format!("snoozed until {day}"),
        CauseEdit::Snooze(None) => "no longer snoozed".to_owned(),
        CauseEdit::Note(_) => "noted".to_owned(),
    }
}

/// What somebody has changed since stays as they left it.
pub async fn undo(app: &App, actor: &str, id: EditId) -> Result<EditId> {
    let mut transaction = app.store.begin().await?;
    if !undo::take_back(&mut transaction, actor, id).await? {
        return Err(Error::NotFound("That change is too old to be undone.".into()));
    }
    transaction.commit().await?;
    Ok(id)
}
