//! What has no ticket yet?

use std::{cmp::Reverse, collections::BTreeSet};

use serde::Deserialize;

use super::ranking::{self, Counted};
use crate::{
    app::{
        App, Event, LiveLane, Result, Window, filters::OwnerFilter, scope::Scope, sorting::Sorting,
    },
    model::{CauseId, Target},
    store::{
        failures::{
            causes,
            diagnosis::{self, Depth},
        },
        results::lanes,
    },
};
pub use crate::{
    store::failures::inbox::InboxCause,
    triage::{behaviour::Behaviour, diagnosis::Diagnosis},
};

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum List {
    New,
    Snoozed,
    #[default]
    #[serde(other)]
    ToTriage,
}

impl List {
    fn holds(self, cause: &InboxCause) -> bool {
        let is_snoozed = cause.snoozed_until.is_some();
        match self {
            Self::ToTriage => !is_snoozed,
            Self::New => !is_snoozed && cause.new > 0,
            Self::Snoozed => is_snoozed,
        }
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    Newest,
    Oldest,
    MostFailures,
    #[default]
    #[serde(other)]
    Impact,
}

impl Order {
    /// The causes come by their impact, which then breaks ties.
    fn apply(self, causes: &mut [InboxCause]) {
        match self {
            Self::Impact => {}
            Self::Newest => causes.sort_by_key(|cause| Reverse(cause.since)),
            Self::Oldest => causes.sort_by_key(|cause| cause.since),
            Self::MostFailures => causes.sort_by_key(|cause| Reverse(cause.failures)),
        }
    }
}

#[derive(Deserialize)]
pub struct InboxFilter {
    #[serde(flatten)]
    pub scope: Scope,
    pub assignee: Option<String>,
    #[serde(default, rename = "show")]
    pub list: List,
    #[serde(default)]
    pub order: Order,
    #[serde(flatten)]
    pub sorting: Sorting,
}

pub struct Inbox {
    pub lanes: Vec<LiveLane>,
    pub assignees: BTreeSet<String>,
    pub rows: Vec<InboxRow>,
    /// All that fit the filter, whichever of the lists they are in.
    causes: Vec<InboxCause>,
}

pub struct InboxRow {
    pub cause: InboxCause,
    pub diagnosis: Option<Diagnosis>,
    /// The newest.
    pub note: Option<Event>,
}

impl Inbox {
    pub fn count(&self, list: List) -> i64 {
        self.causes.iter().filter(|cause| list.holds(cause)).count() as i64
    }
}

/// Worst first, and snoozed ones among them.
pub async fn causes(app: &App, scope: &Scope) -> Result<Vec<InboxCause>> {
    let mut db = app.store.snapshot().await?;
    let scope = scope.resolve(&mut db, &app.config).await?;
    ranking::causes(&mut db, &app.config, scope.filter(), Counted::WithoutTicket).await
}

pub async fn view(app: &App, filter: &InboxFilter, window: Window) -> Result<Inbox> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    let scope = filter.scope.resolve(&mut db, &app.config).await?;
    let mut causes =
        ranking::causes(&mut db, &app.config, scope.filter(), Counted::WithoutTicket).await?;
    let assignees = causes.iter().flat_map(InboxCause::responsible).cloned().collect();
    let owner = OwnerFilter::new(&app.config, filter.assignee.as_deref());
    causes.retain(|cause| owner.admits(cause.responsible()));
    filter.order.apply(&mut causes);
    filter.sorting.apply(&mut causes)?;
    let listed: Vec<&InboxCause> = causes.iter().filter(|cause| filter.list.holds(cause)).collect();
    let shown = window.of(&listed);
    let ids: Vec<CauseId> = shown.iter().map(|cause| cause.id).collect();
    // CUDA's failures are in the inbox only where its filter asks for them.
    let is_listed = |lane: &&LiveLane| {
        scope.holds(lane) && (scope.targets.is_some() || lane.target != Target::cuda())
    };
    let sampled = Vec::from_iter(lanes.iter().filter(is_listed).map(|lane| lane.id));
    let targets = &app.config.targets;
    let mut diagnoses =
        diagnosis::sampled_in(&mut db, &ids, &lanes, &sampled, Depth::INBOX, targets).await?;
    let mut notes = causes::latest_notes(&mut db, &ids).await?;
    db.commit().await?;
    let row = |&cause: &&InboxCause| InboxRow {
        diagnosis: diagnoses.remove(&cause.id),
        note: notes.remove(&cause.id),
        cause: cause.clone(),
    };
    let rows = shown.iter().map(row).collect();
    Ok(Inbox { lanes, assignees, rows, causes })
}
