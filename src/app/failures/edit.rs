//! Gives causes a ticket, an assignee, a snooze or a note, and merges them.

use chrono::{NaiveDate, Utc};
use serde::Deserialize;

use super::{
    cause,
    selection::{Picked, Selection},
    tickets,
};
use crate::{
    app::{
        App, Error, Result,
        input::{Problems, TypedDay, any_text},
        seen::{Overwrite, Seen},
    },
    config::{Config, check_name},
    model::{CauseId, EditId},
    store::{
        Db,
        failures::{
            cause_edits::{self, CauseEdit},
            causes, issue_edits, undo,
        },
    },
};

/// An empty field changes nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CauseChanges {
    #[serde(rename = "do")]
    pub action: Action,
    pub ticket: String,
    pub assignee: String,
    pub snooze: TypedDay,
    pub note: String,
    pub seen: Seen,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Wake,
    Unassign,
    #[default]
    #[serde(other)]
    Save,
}

impl CauseChanges {
    async fn read(
        &self,
        db: &mut Db,
        config: &Config,
        problems: &mut Problems,
    ) -> Result<Vec<CauseEdit>> {
        let by_button = match self.action {
            Action::Wake => Some(CauseEdit::Snooze(None)),
            Action::Unassign => Some(CauseEdit::Assign(None)),
            Action::Save => None,
        };
        let ticket = tickets::read(db, config, &self.ticket, problems).await?;
        let assignee = problems.read("assignee", &self.assignee, check_name);
        let snooze = self.read_snooze(problems);
        let note = problems.read("note", &self.note, any_text);
        // What is typed beside a button is stored with it, unless the two contradict each other.
        let edits = [
            ticket.map(CauseEdit::Link),
            assignee
                .filter(|_| self.action != Action::Unassign)
                .map(|name| CauseEdit::Assign(Some(name))),
            snooze.filter(|_| self.action != Action::Wake).map(|day| CauseEdit::Snooze(Some(day))),
            note.map(CauseEdit::Note),
            by_button,
        ];
        Ok(edits.into_iter().flatten().collect())
    }

    fn read_snooze(&self, problems: &mut Problems) -> Option<NaiveDate> {
        let day = self.snooze.read("snooze", problems)?;
        if day <= Utc::now().date_naive() {
            problems.add("snooze", "Pick a day after today.");
        }
        Some(day)
    }
}

/// Stores all of the changes, or none if a field is wrong.
pub async fn apply(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    changes: &CauseChanges,
) -> Result<EditId> {
    save(app, actor, selection, Picked::WholeCauses, changes, Problems::default()).await
}

/// As [`apply`], for a person who picks rows of the inbox and may have picked none.
pub async fn apply_to_ticked(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    changes: &CauseChanges,
) -> Result<EditId> {
    // A cause may have gone since the list was shown, which must not cost the others their edit.
    let stored = causes::titled(&mut app.store.db().await?, selection.causes).await?;
    let mut ticked = selection.causes.to_vec();
    ticked.retain(|id| stored.iter().any(|cause| cause.id == *id));
    let mut problems = Problems::default();
    if ticked.is_empty() {
        problems.add("id", "Tick the causes first.");
    }
    save(
        app,
        actor,
        Selection { causes: &ticked, ..selection },
        Picked::InboxRows,
        changes,
        problems,
    )
    .await
}

/// `problems` are those that the caller has found. With any, nothing is stored.
async fn save(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    picked: Picked,
    changes: &CauseChanges,
    mut problems: Problems,
) -> Result<EditId> {
    let mut transaction = app.store.begin().await?;
    let chosen = selection.chosen(&mut transaction, &app.config, picked).await?;
    let edits = changes.read(&mut transaction, &app.config, &mut problems).await?;
    let subjects = cause_edits::subjects(&Vec::from_iter(chosen.iter().map(|one| one.cause)));
    let overwrites = edits.iter().filter_map(overwrite_of).collect();
    changes.seen.check(&mut transaction, &subjects, overwrites, &mut problems).await?;
    problems.check()?;
    if edits.is_empty() {
        return Err(Error::refused("ticket", "Fill in a field first."));
    }
    let applied = cause_edits::apply(&mut transaction, actor, &chosen, &edits).await?;
    let is_link = matches!(edits[0], CauseEdit::Link(_));
    if is_link && applied.issues.is_empty() && picked == Picked::InboxRows {
        return Err(Error::refused("ticket", "These causes no longer fail here."));
    }
    let id = undo::keep(&mut transaction, actor, &applied).await?;
    transaction.commit().await?;
    Ok(id)
}

/// A second ticket replaces nothing, but is seldom meant.
fn overwrite_of(edit: &CauseEdit) -> Option<Overwrite> {
    Some(match edit {
        CauseEdit::Link(ticket) => Overwrite {
            field: "ticket",
            actions: &[issue_edits::MADE, issue_edits::CHANGED],
            value: ticket.clone(),
        },
        CauseEdit::Assign(name) => Overwrite {
            field: "assignee",
            actions: &[cause_edits::ASSIGNED, cause_edits::UNASSIGNED],
            value: name.clone().unwrap_or_default(),
        },
        CauseEdit::Snooze(day) => Overwrite {
            field: "snooze",
            actions: &[cause_edits::SNOOZED, cause_edits::WOKEN],
            value: day.map(|day| day.to_string()).unwrap_or_default(),
        },
        CauseEdit::Note(_) => return None,
    })
}

/// Counts `from` under `into`, or with `None` under itself again.
pub async fn merge(app: &App, actor: &str, from: CauseId, into: Option<CauseId>) -> Result<()> {
    let mut transaction = app.store.begin().await?;
    for id in into.into_iter().chain([from]) {
        cause::find(&mut transaction, id).await?;
    }
    cause_edits::merge(&mut transaction, actor, from, into).await?;
    Ok(transaction.commit().await?)
}

/// Counts a cause that was merged into `head` under itself again.
pub async fn split(app: &App, actor: &str, head: CauseId, merged: CauseId) -> Result<()> {
    cause::find(&mut app.store.db().await?, head).await?;
    merge(app, actor, merged, None).await
}
