//! Each project's rules for the categories of skip reasons.

use std::sync::Arc;

use crate::{
    store::{
        Db, Result,
        caches::{Question, memory},
        events,
        results::lanes,
    },
    triage::categories::{Categories, STARTING_SET},
};

/// The text, and its revision: zero for the starting set.
pub async fn text(db: &mut Db, project: &str) -> Result<(String, i32)> {
    let row = sqlx::query!("SELECT text, revision FROM category_rules WHERE project = $1", project)
        .fetch_optional(db)
        .await?;
    Ok(row.map_or((STARTING_SET.to_owned(), 0), |row| (row.text, row.revision)))
}

#[derive(Hash)]
struct Compiled<'a> {
    text: &'a str,
}

impl Question for Compiled<'_> {
    type Answer = Arc<Categories>;
}

pub async fn load(db: &mut Db, project: &str) -> Result<Arc<Categories>> {
    let (text, _) = text(db, project).await?;
    let slot = memory::for_good(db, &Compiled { text: &text });
    let compiled = slot.get_or_try_init(|| async { Categories::parse(&text).map(Arc::new) }).await;
    compiled.cloned().map_err(|problem| sqlx::Error::Decode(problem.into()))
}

/// False if someone else has changed them since `revision`. Must be called in a transaction.
pub async fn save(
    db: &mut Db,
    actor: &str,
    project: &str,
    text: &str,
    revision: i32,
) -> Result<bool> {
    let id = lanes::lock_project(db, project).await?;
    let saved = sqlx::query!(
        "INSERT INTO category_rules AS known VALUES ($1, $2, 1)
        ON CONFLICT (project) DO UPDATE SET text = $2, revision = known.revision + 1 WHERE known.revision = $3",
        project, text, revision
    );
    if saved.execute(&mut *db).await?.rows_affected() == 0 {
        return Ok(false);
    }
    sqlx::query!(
        "UPDATE lane SET is_judged = false WHERE project_id = $1 AND pull_number IS NULL",
        id.0
    )
    .execute(&mut *db)
    .await?;
    events::record(
        db,
        Some(actor),
        &[format!("categories {project}")],
        "changed the rules to",
        text,
    )
    .await?;
    Ok(true)
}
