//! The open failures of each lane.

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::store::failures::open_counts::StateCounts;
use crate::{
    app::{
        App, LiveLane, Result,
        filters::ProjectFilter,
        paging::{Seek, Sought},
    },
    model::{CauseId, LaneId},
    store::{
        Db,
        failures::{inbox, open_counts, open_failures::FailureFilter},
        results::lanes,
    },
};

#[derive(Serialize, JsonSchema)]
pub struct LaneState {
    #[serde(flatten)]
    pub lane: LiveLane,
    #[serde(flatten)]
    pub open: StateCounts,
    pub untriaged: i64,
    /// The causes that the inbox lists for it.
    #[serde(skip)]
    pub waiting: Vec<CauseId>,
}

/// Of the lanes of tests.
pub async fn seek(
    app: &App,
    filter: &ProjectFilter,
    seek: &Seek<LaneId>,
) -> Result<Sought<LaneState, LaneId>> {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, filter.project.as_deref()).await?;
    Ok(seek.among(of(&mut db, lanes).await?, |state| state.lane.id))
}

pub(super) async fn of(db: &mut Db, lanes: Vec<LiveLane>) -> Result<Vec<LaneState>> {
    let open = open_counts::by_lane(db, FailureFilter::default()).await?;
    let mut untriaged = inbox::untriaged_by_lane(db).await?;
    let states = lanes.into_iter().map(|lane| {
        let untriaged = untriaged.remove(&lane.id).unwrap_or_default();
        LaneState {
            open: open.get(&lane.id).copied().unwrap_or_default(),
            untriaged: untriaged.failures,
            waiting: untriaged.waiting,
            lane,
        }
    });
    Ok(states.collect())
}
