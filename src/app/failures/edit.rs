//! Gives causes a ticket, an assignee, a snooze or a note, and merges them.

use std::collections::BTreeSet;

use chrono::{NaiveDate, Utc};
use serde::Deserialize;

use super::cause;
use crate::{
    app::{
        App, Error, Result,
        input::{Problems, TypedDay, any_text},
    },
    config::{Config, check_name},
    model::{CauseId, IssueId},
    store::failures::{
        cause_edits::{self, CauseEdit},
        causes,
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
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Wake,
    Unassign,
    #[default]
    #[serde(other)]
    Save,
}

/// The causes to change.
pub struct Selection<'a> {
    pub causes: &'a [CauseId],
    /// A ticket is linked only in this project.
    pub project: Option<&'a str>,
}

impl CauseChanges {
    fn read(
        &self,
        config: &Config,
        project: Option<&str>,
        problems: &mut Problems,
    ) -> Vec<CauseEdit> {
        match self.action {
            Action::Wake => return vec![CauseEdit::Snooze(None)],
            Action::Unassign => return vec![CauseEdit::Assign(None)],
            Action::Save => {}
        }
        let ticket = problems.read("ticket", &self.ticket, |text| config.tickets.parse(text));
        let assignee = problems.read("assignee", &self.assignee, check_name);
        let snooze = self.read_snooze(problems);
        let note = problems.read("note", &self.note, any_text);
        let edits = [
            ticket.map(|ticket| CauseEdit::Link { ticket, project: project.map(str::to_owned) }),
            assignee.map(|name| CauseEdit::Assign(Some(name))),
            snooze.map(|day| CauseEdit::Snooze(Some(day))),
            note.map(CauseEdit::Note),
        ];
        edits.into_iter().flatten().collect()
    }

    fn read_snooze(&self, problems: &mut Problems) -> Option<NaiveDate> {
        let day = self.snooze.read("snooze", problems)?;
        if day <= Utc::now().date_naive() {
            problems.add("snooze", "Pick a day after today.");
        }
        Some(day)
    }
}

/// Stores all of the changes, or none if a field is wrong. Returns the known issues that it made or
/// widened.
pub async fn apply(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    changes: &CauseChanges,
) -> Result<Vec<IssueId>> {
    save(app, actor, selection, changes, Problems::default()).await
}

/// As [`apply`], for a person who picks the causes from a list and may have picked none.
pub async fn apply_to_ticked(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    changes: &CauseChanges,
) -> Result<Vec<IssueId>> {
    // A cause may have gone since the list was shown, which must not cost the others their edit.
    let stored = causes::titled(&mut app.store.db().await?, selection.causes).await?;
    let mut ticked = selection.causes.to_vec();
    ticked.retain(|id| stored.iter().any(|cause| cause.id == *id));
    let mut problems = Problems::default();
    if ticked.is_empty() {
        problems.add("id", "Tick the causes first.");
    }
    save(app, actor, Selection { causes: &ticked, ..selection }, changes, problems).await
}

/// `problems` are those that the caller has found. With any, nothing is stored.
async fn save(
    app: &App,
    actor: &str,
    selection: Selection<'_>,
    changes: &CauseChanges,
    mut problems: Problems,
) -> Result<Vec<IssueId>> {
    let mut transaction = app.store.begin().await?;
    let mut causes = Vec::new();
    let mut seen = BTreeSet::new();
    for &id in selection.causes {
        let head = cause::find(&mut transaction, id).await?.id;
        if seen.insert(head) {
            causes.push(head);
        }
    }
    let edits = changes.read(&app.config, selection.project, &mut problems);
    problems.check()?;
    if edits.is_empty() {
        return Err(Error::refused("ticket", "Fill in a field first."));
    }
    let made = cause_edits::apply(&mut transaction, actor, &causes, &edits).await?;
    transaction.commit().await?;
    Ok(made)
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
