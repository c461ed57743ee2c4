//! Gives skips a ticket, an owner, a revisit date or a note.

use serde::Deserialize;

use crate::{
    app::{
        App, Error, Result,
        failures::tickets,
        input::{Problems, TypedDay, any_text},
        seen::{Overwrite, Seen},
    },
    config::{Config, check_name},
    model::SkipId,
    store::{
        Db, events,
        skips::{
            edits::{self, Edit},
            ledger,
        },
    },
};

/// An empty field changes nothing.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SkipChanges {
    #[serde(rename = "do")]
    pub action: Action,
    pub ticket: String,
    pub owner: String,
    pub revisit: TypedDay,
    pub note: String,
    pub seen: Seen,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// As `Save`, but the ticket is taken off.
    Unlink,
    ClearOwner,
    ClearRevisit,
    #[default]
    #[serde(other)]
    Save,
}

impl SkipChanges {
    async fn read(
        &self,
        db: &mut Db,
        config: &Config,
        problems: &mut Problems,
    ) -> Result<Vec<Edit>> {
        let ticket = match self.action {
            Action::ClearOwner => return Ok(vec![Edit::Owner(None)]),
            Action::ClearRevisit => return Ok(vec![Edit::Revisit(None)]),
            Action::Unlink => problems
                .read("ticket", &self.ticket, |text| config.tickets.parse(text))
                .map(Edit::Unlink),
            Action::Save => {
                tickets::read(db, config, &self.ticket, problems).await?.map(Edit::Link)
            }
        };
        let owner = problems.read("owner", &self.owner, check_name);
        let revisit = self.revisit.read("revisit", problems);
        let note = problems.read("note", &self.note, any_text);
        let edits = [
            ticket,
            owner.map(|owner| Edit::Owner(Some(owner))),
            revisit.map(|day| Edit::Revisit(Some(day))),
            note.map(Edit::Note),
        ];
        Ok(edits.into_iter().flatten().collect())
    }
}

/// Stores all of the changes, or none if a field is wrong.
pub async fn apply(app: &App, actor: &str, ids: &[SkipId], changes: &SkipChanges) -> Result<()> {
    apply_unless(Problems::default(), app, actor, ids, changes).await
}

/// As [`apply`], for a person who picks the skips from a list and may have picked none.
pub async fn apply_to_ticked(
    app: &App,
    actor: &str,
    ids: &[SkipId],
    changes: &SkipChanges,
) -> Result<()> {
    let mut problems = Problems::default();
    if ids.is_empty() {
        problems.add("id", "Tick the skips to change first.");
    } else if let (Action::Unlink, Ok(key)) =
        (changes.action, app.config.tickets.parse(changes.ticket.trim()))
        && !have_had(&mut app.store.db().await?, ids, &key).await?
    {
        problems.add("ticket", format!("None of these skips has {key}."));
    }
    apply_unless(problems, app, actor, ids, changes).await
}

/// The second half of a double click finds the ticket unlinked, which is no mistake.
async fn have_had(db: &mut Db, ids: &[SkipId], key: &String) -> Result<bool> {
    let skips = ledger::get(db, ids).await?;
    let history = events::of(db, &edits::subjects(ids)).await?;
    Ok(skips.iter().any(|skip| skip.tickets.contains(key))
        || history.iter().any(|event| event.action == edits::UNLINKED && event.detail == *key))
}

fn overwrite_of(edit: &Edit) -> Option<Overwrite> {
    match edit {
        Edit::Owner(owner) => Some(Overwrite {
            field: "owner",
            actions: &[edits::OWNER_SET, edits::OWNER_CLEARED],
            value: owner.clone().unwrap_or_default(),
        }),
        Edit::Revisit(day) => Some(Overwrite {
            field: "revisit",
            actions: &[edits::REVISIT_SET, edits::REVISIT_CLEARED],
            value: day.map(|day| day.to_string()).unwrap_or_default(),
        }),
        Edit::Link(_) | Edit::Unlink(_) | Edit::Note(_) => None,
    }
}

async fn apply_unless(
    mut problems: Problems,
    app: &App,
    actor: &str,
    ids: &[SkipId],
    changes: &SkipChanges,
) -> Result<()> {
    let mut transaction = app.store.begin().await?;
    let edits = changes.read(&mut transaction, &app.config, &mut problems).await?;
    let overwrites = edits.iter().filter_map(overwrite_of).collect();
    changes.seen.check(&mut transaction, &edits::subjects(ids), overwrites, &mut problems).await?;
    problems.check()?;
    if edits.is_empty() {
        return Err(Error::refused("ticket", "Fill in a field first."));
    }
    let all_exist = edits::apply(&mut transaction, actor, ids, &edits).await?;
    if !all_exist {
        return Err(Error::NotFound("There is no such skip.".into()));
    }
    Ok(transaction.commit().await?)
}
