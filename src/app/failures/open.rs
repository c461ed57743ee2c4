//! What fails now, as plain lists.

use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::store::failures::{open_counts::CauseGroup, open_failures::OpenFailure};
use crate::{
    app::{
        App, Result, Window,
        filters::LaneFilter,
        paging::{Seek, Sought},
    },
    model::{CauseId, FailureState, LaneId, Purpose, TestId},
    store::failures::{
        open_counts,
        open_failures::{self, FailureFilter},
    },
};

#[derive(Deserialize, JsonSchema)]
pub struct OpenFilter {
    #[serde(flatten)]
    pub lanes: LaneFilter,
    /// Without one, variants are folded.
    pub variant: Option<String>,
    pub cause: Option<CauseId>,
    pub state: Option<FailureState>,
}

/// A failure's place in the list of all.
pub type FailurePlace = (TestId, LaneId);

pub async fn seek(
    app: &App,
    filter: &OpenFilter,
    seek: &Seek<FailurePlace>,
) -> Result<Sought<OpenFailure, FailurePlace>> {
    let targets = filter.lanes.targets(&app.config)?;
    let filter = FailureFilter {
        variant: filter.variant.as_deref(),
        state: filter.state,
        causes: filter.cause.as_ref().map(std::slice::from_ref),
        purpose: Some(Purpose::Health),
        ..filter.lanes.of_failures(targets.as_deref())
    };
    let mut db = app.store.snapshot().await?;
    let limit = seek.rows_to_fetch();
    let found =
        open_failures::after(&mut db, filter, seek.after, limit, &app.config.tickets).await?;
    Ok(seek.page(found, |failure| (failure.test_id, failure.lane)))
}

pub async fn causes(app: &App, filter: &LaneFilter) -> Result<Vec<CauseGroup>> {
    let targets = filter.targets(&app.config)?;
    let filter = filter.of_failures(targets.as_deref());
    Ok(open_counts::by_cause(&mut *app.store.snapshot().await?, filter, Window::ALL).await?)
}

/// Of tests: new ones first, and those that no longer run last. Without a variant, variants are folded.
pub async fn failures(
    app: &App,
    filter: &LaneFilter,
    variant: Option<&str>,
) -> Result<Vec<OpenFailure>> {
    let targets = filter.targets(&app.config)?;
    let filter = FailureFilter {
        variant,
        purpose: Some(Purpose::Health),
        ..filter.of_failures(targets.as_deref())
    };
    let mut db = app.store.snapshot().await?;
    let mut found = open_failures::list(&mut db, filter, Window::ALL, &app.config.tickets).await?;
    found.sort_by_cached_key(|failure| {
        let urgency = (failure.state != FailureState::New, failure.state == FailureState::NotRun);
        let target = app.config.targets.sort_key(&failure.target);
        (urgency, failure.test.clone(), target, failure.branch.clone())
    });
    Ok(found)
}
