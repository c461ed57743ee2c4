//! The worker's setbacks of the last two weeks, which stay on record after it has got over them.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::Time,
    recognize::cut,
    store::{Db, Result},
};

#[derive(Serialize, JsonSchema)]
pub struct Incident {
    pub subject: String,
    pub problem: String,
    pub times: i32,
    pub at: Time,
}

pub async fn record(db: &mut Db, subject: &str, problem: &str) -> Result<()> {
    sqlx::query!(
        "INSERT INTO incident AS known (subject, problem) VALUES ($1, $2)
        ON CONFLICT (subject) DO UPDATE SET problem = $2, times = known.times + 1, at = now()",
        cut(subject, 500),
        problem
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn recent(db: &mut Db) -> Result<Vec<Incident>> {
    sqlx::query_as!(Incident, "SELECT * FROM incident ORDER BY at DESC LIMIT 30")
        .fetch_all(db)
        .await
}

pub async fn forget_old(db: &mut Db) -> Result<()> {
    sqlx::query!("DELETE FROM incident WHERE at < now() - interval '14 days'")
        .execute(db)
        .await
        .map(drop)
}
