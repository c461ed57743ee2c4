//! Open reviews as they were last built, for as long as nothing has been written since. A meeting
//! steps through one review section by section.

use std::sync::LazyLock;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use quick_cache::sync::Cache;

use super::Review;
use crate::{
    config::Config,
    model::Week,
    store::{Db, memo},
};

/// Lanes go dark and skips fall due without any write.
const MAX_AGE: TimeDelta = TimeDelta::minutes(1);

type Key = (Option<String>, Week);

static BUILT: LazyLock<Cache<Key, (String, Review)>> = LazyLock::new(|| Cache::new(64));

pub async fn get_or_build(
    db: &mut Db,
    config: &Config,
    project: Option<&str>,
    week: Week,
) -> Result<Review> {
    let Some(stamp) = memo::stamp_of_writes(db).await? else {
        return super::build(db, config, project, week).await;
    };
    let key = (project.map(str::to_owned), week);
    let kept = BUILT
        .get(&key)
        .filter(|(own, review)| *own == stamp && Utc::now() - review.as_of < MAX_AGE);
    if let Some((_, review)) = kept {
        return Ok(review);
    }
    let review = super::build(db, config, project, week).await?;
    BUILT.insert(key, (stamp, review.clone()));
    Ok(review)
}
