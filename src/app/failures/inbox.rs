//! What has no ticket yet?

use std::{cmp::Reverse, collections::BTreeSet};

use serde::Deserialize;

use super::ranking::{self, Counted};
use crate::{
    app::{App, LiveLane, Result, Window, filters::LaneFilter},
    model::CauseId,
    store::{
        Db,
        failures::diagnosis::{self, Depth},
        results::lanes,
    },
};
pub use crate::{
    store::failures::inbox::InboxCause,
    triage::{behaviour::Behaviour, diagnosis::Diagnosis},
};

/// As an assignee, it stands for the causes that have none.
pub const NOBODY: &str = "nobody";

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
    pub lanes: LaneFilter,
    pub assignee: Option<String>,
    #[serde(default, rename = "show")]
    pub list: List,
    #[serde(default)]
    pub order: Order,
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
}

impl Inbox {
    pub fn count(&self, list: List) -> i64 {
        self.causes.iter().filter(|cause| list.holds(cause)).count() as i64
    }
}

/// Worst first, and snoozed ones among them.
pub async fn causes(app: &App, filter: &LaneFilter) -> Result<Vec<InboxCause>> {
    read_causes(app, &mut *app.store.snapshot().await?, filter).await
}

pub async fn view(app: &App, filter: &InboxFilter, window: Window) -> Result<Inbox> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live_with_jobs(&mut db, None).await?;
    let mut causes = read_causes(app, &mut db, &filter.lanes).await?;
    let assignees = causes.iter().filter_map(|cause| cause.assignee.clone()).collect();
    if let Some(name) = &filter.assignee {
        causes.retain(|cause| cause.assignee.as_deref().unwrap_or(NOBODY) == name);
    }
    filter.order.apply(&mut causes);
    let listed: Vec<&InboxCause> = causes.iter().filter(|cause| filter.list.holds(cause)).collect();
    let shown = window.of(&listed);
    let ids: Vec<CauseId> = shown.iter().map(|cause| cause.id).collect();
    let mut diagnoses =
        diagnosis::of_causes(&mut db, &ids, &lanes, Depth::GLANCE, &app.config.targets).await?;
    db.commit().await?;
    let row = |&cause: &&InboxCause| InboxRow {
        diagnosis: diagnoses.remove(&cause.id),
        cause: cause.clone(),
    };
    let rows = shown.iter().map(row).collect();
    Ok(Inbox { lanes, assignees, rows, causes })
}

async fn read_causes(app: &App, db: &mut Db, filter: &LaneFilter) -> Result<Vec<InboxCause>> {
    let targets = filter.targets(&app.config)?;
    ranking::causes(db, &app.config, filter.of_failures(targets.as_deref()), Counted::WithoutTicket)
        .await
}
