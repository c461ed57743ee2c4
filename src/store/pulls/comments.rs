//! The comment that is kept up to date on a pull request.

use crate::{
    model::PullId,
    store::{Db, Result, hash64},
};

pub struct KnownComment {
    /// GitHub's. `None` until one is written.
    pub id: Option<i64>,
    /// It has the text that was asked about.
    pub is_current: bool,
}

/// It stays locked until the transaction ends, so that no other process comments too.
pub async fn lock(db: &mut Db, pull: PullId, text: &str) -> Result<KnownComment> {
    let row = sqlx::query!(
        "SELECT comment_id, comment_hash FROM pull WHERE id = $1 FOR NO KEY UPDATE",
        pull.0
    )
    .fetch_one(db)
    .await?;
    Ok(KnownComment { id: row.comment_id, is_current: row.comment_hash == Some(hash64(&[text])) })
}

pub async fn save(db: &mut Db, pull: PullId, id: Option<i64>, text: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE pull SET comment_id = $2, comment_hash = $3 WHERE id = $1",
        pull.0,
        id,
        hash64(&[text])
    )
    .execute(db)
    .await
    .map(drop)
}
