//! How jobs have fared on each runner and in each pool, over the last 30 days.

pub use crate::store::ci::runners::RunnerRow;
use crate::{
    app::{App, Result, Window},
    store::ci::runners::{self},
};

/// Each pool, and after it its runners, the most troubled first.
pub async fn list(app: &App, window: Window) -> Result<Vec<RunnerRow>> {
    let mut db = app.store.db().await?;
    Ok(runners::list(&mut db, window).await?)
}
