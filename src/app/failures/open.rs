//! What fails now, as plain lists.

use schemars::JsonSchema;
use serde::Deserialize;

pub use crate::store::failures::{open_counts::CauseGroup, open_failures::OpenFailure};
use crate::{
    app::{
        App, Result, Window,
        paging::{Seek, Sought},
        scope::Scope,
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
    pub scope: Scope,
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
    let mut db = app.store.snapshot().await?;
    let scope = filter.scope.resolve(&mut db, &app.config).await?;
    let filter = FailureFilter {
        variant: filter.variant.as_deref(),
        state: filter.state,
        causes: filter.cause.as_ref().map(std::slice::from_ref),
        purpose: Some(Purpose::Health),
        ..scope.filter()
    };
    let limit = seek.rows_to_fetch();
    let found =
        open_failures::after(&mut db, filter, seek.after, limit, &app.config.tickets).await?;
    Ok(seek.page(found, |failure| (failure.test_id, failure.lane)))
}

pub async fn causes(app: &App, scope: &Scope) -> Result<Vec<CauseGroup>> {
    let mut db = app.store.snapshot().await?;
    let scope = scope.resolve(&mut db, &app.config).await?;
    Ok(open_counts::by_cause(&mut db, scope.filter(), Window::ALL).await?)
}

/// Of tests: new ones first, and those that no longer run last. Without a variant, variants are folded.
pub async fn failures(app: &App, scope: &Scope, variant: Option<&str>) -> Result<Vec<OpenFailure>> {
    let mut db = app.store.snapshot().await?;
    let scope = scope.resolve(&mut db, &app.config).await?;
    let filter = FailureFilter { variant, purpose: Some(Purpose::Health), ..scope.filter() };
    let mut found = open_failures::list(&mut db, filter, Window::ALL, &app.config.tickets).await?;
    found.sort_by_cached_key(|failure| {
        let urgency = (failure.state != FailureState::New, failure.state == FailureState::NotRun);
        let target = app.config.targets.sort_key(&failure.target);
        (urgency, failure.test.clone(), target, failure.branch.clone())
    });
    Ok(found)
}
