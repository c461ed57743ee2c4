//! What people say of skips.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::findings;
use crate::{
    model::SkipId,
    store::{Db, Result, events, failures::counts, results::lanes},
};

#[derive(Debug)]
pub enum Edit {
    Link(String),
    Unlink(String),
    Owner(Option<String>),
    Revisit(Option<NaiveDate>),
    Note(String),
}

/// Returns false, having changed nothing, if one of the skips does not exist. Must be called in a
/// transaction.
pub async fn apply(db: &mut Db, actor: &str, skips: &[SkipId], edits: &[Edit]) -> Result<bool> {
    // The judge writes these rows too, under the project's lock.
    let projects = sqlx::query!(
        r#"SELECT name, count(*) AS "skips!" FROM known_skip s JOIN project ON project.id = project_id WHERE s.id = ANY ($1) GROUP BY name ORDER BY name"#,
        skips as &[SkipId]
    ).fetch_all(&mut *db).await?;
    if projects.iter().map(|project| project.skips).sum::<i64>()
        != BTreeSet::from_iter(skips).len() as i64
    {
        return Ok(false);
    }
    for project in projects {
        lanes::lock_project(db, &project.name).await?;
    }
    let subjects: Vec<String> = skips.iter().map(|id| format!("skip {id}")).collect();
    for edit in edits {
        let (action, detail) = match edit {
            Edit::Link(key) | Edit::Unlink(key) => {
                let is_linked = matches!(edit, Edit::Link(_));
                sqlx::query!(
                    "INSERT INTO skip_link SELECT id, $2, $3 FROM skip WHERE id = ANY ($1) ON CONFLICT (skip_id, key) DO UPDATE SET is_linked = $3",
                    skips as &[SkipId], key, is_linked
                ).execute(&mut *db).await?;
                (if is_linked { "linked" } else { "unlinked" }, key.clone())
            }
            Edit::Owner(owner) => {
                sqlx::query!(
                    "UPDATE skip SET owner = $2 WHERE id = ANY ($1)",
                    skips as &[SkipId],
                    owner.as_deref()
                )
                .execute(&mut *db)
                .await?;
                owner
                    .clone()
                    .map_or(("cleared the owner", String::new()), |owner| ("set the owner", owner))
            }
            Edit::Revisit(day) => {
                sqlx::query!(
                    "UPDATE skip SET revisit_on = $2 WHERE id = ANY ($1)",
                    skips as &[SkipId],
                    *day
                )
                .execute(&mut *db)
                .await?;
                day.map_or(("cleared the revisit date", String::new()), |day| {
                    ("set the revisit date", day.to_string())
                })
            }
            Edit::Note(text) => ("noted", text.clone()),
        };
        events::record(db, Some(actor), &subjects, action, &detail).await?;
    }
    let changed = findings::refresh_tickets(db, skips).await?;
    counts::refresh_for_skips(db, &changed).await?;
    Ok(true)
}
