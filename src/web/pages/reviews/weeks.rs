//! `/reviews`: the weeks that can be reviewed, and those that have been.

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::App,
    model::Week,
    store::{
        Db,
        results::lanes,
        reviews::{closed_reviews, week_lanes},
    },
    web::{
        AppState,
        error::PageResult,
        link::{Choice, Link, Pager},
        pages::{
            format::ShowCount,
            frame::{self, Frame},
        },
    },
};

const WEEKS_PER_PAGE: i64 = 26;

#[derive(Serialize, JsonSchema)]
pub struct ReviewWeek {
    pub week: String,
    first_day: NaiveDate,
    last_day: NaiveDate,
    /// Of a closed one, the first sentence.
    closed: Option<String>,
}

/// From the last run back to the first, and any that is closed.
pub async fn weeks(app: &App, db: &mut Db, project: Option<&str>) -> PageResult<Vec<ReviewWeek>> {
    let closed = closed_reviews::closed_weeks(db, project).await?;
    let mut weeks: BTreeSet<Week> =
        closed.iter().filter_map(|(week, _)| week.parse().ok()).collect();
    if let Some((first, last)) = week_lanes::span(db, project).await? {
        let [first, last] = [first, last].map(|at| Week::of(at, app.config.review.time_zone));
        weeks.extend((0..520).map(|back| last.plus(-back)).take_while(|week| *week >= first));
    }
    let describe = |week: Week| ReviewWeek {
        closed: closed.iter().find(|(own, _)| *own == week.to_string()).map(|one| one.1.clone()),
        week: week.to_string(),
        first_day: week.monday,
        last_day: week.sunday(),
    };
    Ok(weeks.into_iter().rev().map(describe).collect())
}

#[derive(Template)]
#[template(path = "reviews/weeks.html")]
struct ReviewsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    choices: Vec<Choice>,
    weeks: &'a [ReviewWeek],
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Link) -> PageResult {
    let (window, mut db) = (params.window(WEEKS_PER_PAGE)?, app.store.db().await?);
    let (all, projects) =
        (weeks(&app, &mut db, params.get("project")).await?, lanes::project_names(&mut db).await?);
    frame::render(&ReviewsPage {
        frame: Frame::new(&app, "/reviews"),
        params: &params,
        choices: vec![params.choice("project", "Project", projects.iter().map(String::as_str))],
        weeks: window.of(&all),
        pager: params.pager(window, window.of(&all).len(), Some(all.len() as i64)),
    })
}
