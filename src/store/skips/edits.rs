//! What people say of skips.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::tickets;
use crate::{
    model::SkipId,
    store::{Db, Result, counts, events, results::lanes},
};

pub const UNLINKED: &str = "unlinked";
pub const OWNER_SET: &str = "set the owner";
pub const OWNER_CLEARED: &str = "cleared the owner";
pub const REVISIT_SET: &str = "set the revisit date";
pub const REVISIT_CLEARED: &str = "cleared the revisit date";

#[derive(Debug)]
pub enum Edit {
    Link(String),
    Unlink(String),
    Owner(Option<String>),
    Revisit(Option<NaiveDate>),
    Note(String),
}

impl Edit {
    /// The action and the detail of the event that records it.
    fn event(&self) -> (&'static str, String) {
        match self {
            Self::Link(key) => ("linked", key.clone()),
            Self::Unlink(key) => (UNLINKED, key.clone()),
            Self::Owner(Some(owner)) => (OWNER_SET, owner.clone()),
            Self::Owner(None) => (OWNER_CLEARED, String::new()),
            Self::Revisit(Some(day)) => (REVISIT_SET, day.to_string()),
            Self::Revisit(None) => (REVISIT_CLEARED, String::new()),
            Self::Note(text) => (events::NOTED, text.clone()),
        }
    }
}

/// What their events are kept under.
pub fn subjects(skips: &[SkipId]) -> Vec<String> {
    skips.iter().map(|id| format!("skip {id}")).collect()
}

/// Returns false, having changed nothing, if one of the skips does not exist. Must be called in a
/// transaction.
pub async fn apply(db: &mut Db, actor: &str, skips: &[SkipId], edits: &[Edit]) -> Result<bool> {
    let projects = sqlx::query!(
        r#"SELECT name, count(*) AS "skips!"
           FROM known_skip s JOIN project ON project.id = project_id
           WHERE s.id = ANY ($1) GROUP BY name ORDER BY name"#,
        skips as &[SkipId]
    )
    .fetch_all(&mut *db)
    .await?;
    let found: i64 = projects.iter().map(|project| project.skips).sum();
    if found != BTreeSet::from_iter(skips).len() as i64 {
        return Ok(false);
    }
    // The judge writes these rows too, under the project's lock.
    for project in projects {
        lanes::lock_project(db, &project.name).await?;
    }
    let subjects = subjects(skips);
    for edit in edits {
        write(db, skips, edit).await?;
        let (action, detail) = edit.event();
        events::record_once(db, actor, &subjects, action, &detail).await?;
    }
    let changed = tickets::refresh(db, skips).await?;
    counts::refresh_for_skips(db, &changed).await?;
    Ok(true)
}

async fn write(db: &mut Db, skips: &[SkipId], edit: &Edit) -> Result<()> {
    let statement = match edit {
        Edit::Link(key) | Edit::Unlink(key) => sqlx::query!(
            "INSERT INTO skip_link SELECT id, $2, $3 FROM skip WHERE id = ANY ($1)
             ON CONFLICT (skip_id, key) DO UPDATE SET is_linked = $3",
            skips as &[SkipId],
            key,
            matches!(edit, Edit::Link(_))
        ),
        Edit::Owner(owner) => sqlx::query!(
            "UPDATE skip SET owner = $2 WHERE id = ANY ($1)",
            skips as &[SkipId],
            owner.as_deref()
        ),
        Edit::Revisit(day) => sqlx::query!(
            "UPDATE skip SET revisit_on = $2 WHERE id = ANY ($1)",
            skips as &[SkipId],
            *day
        ),
        // A note is kept only as its event.
        Edit::Note(_) => return Ok(()),
    };
    statement.execute(db).await.map(drop)
}
