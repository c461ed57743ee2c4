//! All that belongs to one person or team.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    App, Result,
    ci::components::{self, ComponentFilter, ComponentState},
    failures::ranking::{self, Counted, InboxCause},
    filters::OwnerFilter,
    skips::ledger::{self, LedgerFilter, Skip},
};
use crate::{
    store::{failures::open_failures::FailureFilter, operations::people, reviews::decisions},
    triage::decisions::MeetingDecision,
};

const SKIPS_SHOWN: usize = 20;

#[derive(Serialize, JsonSchema)]
pub struct Mine {
    pub owner: String,
    /// A person's teams, or a team's members. What is theirs counts too.
    pub related: BTreeSet<String>,
    /// The open ones, with the most impact first.
    pub causes: Vec<InboxCause>,
    /// Those that weekly reviews have left open.
    pub actions: Vec<MeetingDecision>,
    /// The 20 with the most pressing findings.
    pub skips: Vec<Skip>,
    pub skips_in_all: usize,
    pub components: Vec<ComponentState>,
}

impl Mine {
    pub fn is_empty(&self) -> bool {
        self.causes.is_empty()
            && self.actions.is_empty()
            && self.skips.is_empty()
            && self.components.is_empty()
    }
}

pub async fn view(app: &App, owner: &str) -> Result<Mine> {
    let wanted = OwnerFilter::new(&app.config, Some(owner));
    let mut db = app.store.snapshot().await?;
    let mut causes =
        ranking::causes(&mut db, &app.config, FailureFilter::default(), Counted::All).await?;
    causes.retain(|cause| wanted.admits(cause.responsible()));
    let mut actions = decisions::open_actions(&mut db).await?;
    actions.retain(|action| wanted.admits(&action.owner));
    db.commit().await?;

    let own_skips = LedgerFilter { owner: Some(owner.to_owned()), ..LedgerFilter::default() };
    let (skips, skips_in_all) = ledger::most_pressing(app, &own_skips, SKIPS_SHOWN).await?;
    let own_components = ComponentFilter { owner: Some(owner.to_owned()), project: None };
    Ok(Mine {
        owner: owner.to_owned(),
        related: app.config.owners.names_of(owner).related,
        causes,
        actions,
        skips,
        skips_in_all,
        components: components::list(app, &own_components).await?,
    })
}

/// Everybody whom the settings name or who has been given something, by the alphabet.
pub async fn everybody(app: &App) -> Result<Vec<String>> {
    let owners = &app.config.owners;
    let typed = people::with_work(&mut app.store.db().await?).await?;
    // The last spelling of a name stands, so those of the settings come last.
    let all = typed.iter().map(String::as_str).chain(owners.members()).chain(owners.names());
    let by_name = BTreeMap::from_iter(all.map(|name| (name.to_lowercase(), name.to_owned())));
    Ok(by_name.into_values().collect())
}
