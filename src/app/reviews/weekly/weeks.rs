//! The weeks that can be reviewed, and those that have been.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{App, Result},
    model::Week,
    store::{
        results::lanes,
        reviews::{closed_reviews, week_lanes},
    },
};

/// Ten years, so that one run with a wrong date does not make the list endless.
const MAX_WEEKS: i64 = 520;

#[derive(Serialize, JsonSchema)]
pub struct ReviewWeek {
    pub week: String,
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    /// Of a closed one, the first sentence.
    pub closed: Option<String>,
}

/// From the last run back to the first, and any that is closed.
pub async fn list(app: &App, project: Option<&str>) -> Result<Vec<ReviewWeek>> {
    let mut db = app.store.db().await?;
    let mut closed = closed_reviews::closed_weeks(&mut db, project).await?;
    let mut weeks = BTreeSet::from_iter(closed.keys().copied());
    if let Some(runs) = week_lanes::span(&mut db, project).await? {
        let zone = app.config.review.time_zone;
        let first = Week::of(*runs.start(), zone);
        let last = Week::of(*runs.end(), zone);
        let backwards = (0..MAX_WEEKS).map(|back| last.plus(-back));
        weeks.extend(backwards.take_while(|week| *week >= first));
    }
    let listed = weeks.into_iter().rev().map(|week| ReviewWeek {
        week: week.to_string(),
        first_day: week.monday,
        last_day: week.sunday(),
        closed: closed.remove(&week),
    });
    Ok(listed.collect())
}

/// Those that a review can be narrowed to.
pub async fn projects(app: &App) -> Result<Vec<String>> {
    let mut db = app.store.db().await?;
    Ok(lanes::project_names(&mut db).await?)
}
