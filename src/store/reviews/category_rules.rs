//! Each project's rules for the categories of skip reasons.

use std::sync::Arc;

use crate::{
    store::{
        Db, Result,
        caches::{Question, memory},
        results::lanes,
    },
    triage::categories::{Categories, STARTING_SET},
};

/// The rules as people wrote them.
pub struct RuleText {
    pub text: String,
    /// Zero for the starting set.
    pub revision: i32,
}

pub async fn text(db: &mut Db, project: &str) -> Result<RuleText> {
    let stored = sqlx::query_as!(
        RuleText,
        "SELECT text, revision FROM category_rules WHERE project = $1",
        project
    )
    .fetch_optional(db)
    .await?;
    Ok(stored.unwrap_or_else(|| RuleText { text: STARTING_SET.to_owned(), revision: 0 }))
}

#[derive(Hash)]
struct Compiled<'a> {
    text: &'a str,
}

impl Question for Compiled<'_> {
    type Answer = Arc<Categories>;
}

pub async fn load(db: &mut Db, project: &str) -> Result<Arc<Categories>> {
    let RuleText { text, .. } = text(db, project).await?;
    let slot = memory::for_good(db, &Compiled { text: &text });
    let compiled = slot.get_or_try_init(|| async { Categories::parse(&text).map(Arc::new) }).await;
    compiled.cloned().map_err(|problem| sqlx::Error::Decode(problem.into()))
}

/// False if someone else has changed them since `revision`. Must be called in a transaction.
pub async fn save(db: &mut Db, project: &str, text: &str, revision: i32) -> Result<bool> {
    let project_id = lanes::lock_project(db, project).await?;
    let saved = sqlx::query!(
        "INSERT INTO category_rules AS known VALUES ($1, $2, 1)
        ON CONFLICT (project) DO UPDATE SET text = $2, revision = known.revision + 1
        WHERE known.revision = $3",
        project,
        text,
        revision
    )
    .execute(&mut *db)
    .await?;
    if saved.rows_affected() == 0 {
        return Ok(false);
    }
    // Whether a skip needs a ticket depends on its category.
    sqlx::query!(
        "UPDATE lane SET is_judged = false WHERE project_id = $1 AND pull_number IS NULL",
        project_id.0
    )
    .execute(db)
    .await?;
    Ok(true)
}
