//! A review whose weeks have never been worked out can take half a minute. A page does not wait for
//! that: it has the work done in the background, and asks again.

use super::{document::Review, review, survey};
use crate::{
    app::{App, Error, Result, ReviewName, filters},
    model::Week,
    store::{
        Db,
        reviews::{closed_reviews, week_changes, week_lanes},
    },
};

/// Reading more would keep a person waiting for over a second.
const MAX_RESULTS_WHILE_WAITING: i64 = 3_000_000;

/// `None` while it is being prepared.
pub async fn review_if_ready(
    app: &App,
    project: Option<&str>,
    week: Week,
) -> Result<Option<Review>> {
    let asked = (project.map(str::to_owned), week);
    if app.review_in_preparation.lock().await.as_ref() == Some(&asked) {
        return Ok(None);
    }
    review::read_ahead(app, project);
    let mut db = app.store.db().await?;
    filters::check_project(&mut db, project).await?;
    if !takes_long(&mut db, app, project, week).await? {
        return review::load(&mut db, &app.config, project, week).await.map(Some);
    }
    // One at a time. Another that is asked for meanwhile begins when its page asks again.
    let mut in_preparation = app.review_in_preparation.lock().await;
    if in_preparation.is_none() {
        *in_preparation = Some(asked.clone());
        tokio::spawn(prepare(app.clone(), asked));
    }
    Ok(None)
}

async fn takes_long(db: &mut Db, app: &App, project: Option<&str>, week: Week) -> Result<bool> {
    let weeks = week_lanes::between(db, project, &survey::edges(&app.config, week)).await?;
    let is_much = week_changes::unread_results(db, &weeks).await? > MAX_RESULTS_WHILE_WAITING;
    Ok(is_much && closed_reviews::closed::<Review>(db, project, week).await?.is_none())
}

async fn prepare(app: App, (project, week): ReviewName) {
    let worker = app.clone();
    // In a task of its own, so that the place is freed however it ends.
    let work =
        tokio::spawn(async move { review::of_week(&worker, project.as_deref(), week).await });
    if let Ok(Err(Error::Internal(error))) = work.await {
        tracing::error!("cannot prepare the review of {week}: {error:#}");
    }
    *app.review_in_preparation.lock().await = None;
}
