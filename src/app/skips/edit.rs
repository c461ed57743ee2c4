//! Gives skips a ticket, an owner, a revisit date or a note.

use serde::Deserialize;

use crate::{
    app::{
        App, Error, Result,
        failures::tickets,
        input::{Problems, TypedDay, any_text},
    },
    config::{Config, check_name},
    model::SkipId,
    store::{
        Db,
        skips::edits::{self, Edit},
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
    }
    apply_unless(problems, app, actor, ids, changes).await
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
