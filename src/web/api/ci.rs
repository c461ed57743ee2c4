//! The machines that CI runs on.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};

use super::{
    answers::{Answer, Listed},
    document::summary,
};
use crate::app::{
    App, Window,
    ci::runners::{self, RunnerRow},
    paging::Seek,
};

pub fn routes() -> ApiRouter<App> {
    let what = "Failure rates by pool and runner over 30 days";
    ApiRouter::new().api_route("/runners", get_with(list_runners, summary(what)))
}

/// A pool, and one of its runners or `None` for the pool as a whole.
type RunnerKey = (String, Option<String>);

async fn list_runners(State(app): State<App>, seek: Seek<RunnerKey>) -> Answer<Listed<RunnerRow>> {
    let all = runners::list(&app, Window::ALL).await?;
    let page = seek.among(all, |row| (row.pool.clone(), row.runner.clone()));
    Ok(Json(page.into()))
}
