//! The reason, assignee and comments that people have written beside tests.

use std::collections::BTreeMap;

use crate::{
    model::{Annotation, Annotations, TestName},
    store::{Db, Result},
};

pub async fn of_project(db: &mut Db, project: &str) -> Result<Annotations> {
    let rows = sqlx::query!(
        "SELECT file, name, reason, assignee, comments FROM annotation WHERE project = $1",
        project
    )
    .fetch_all(db)
    .await?;
    let entries = rows.into_iter().map(|row| {
        let note =
            Annotation { reason: row.reason, assignee: row.assignee, comments: row.comments };
        (TestName::new(row.file, row.name), note)
    });
    Ok(entries.collect())
}

/// Never replaces what is there, even if a person has emptied it.
pub async fn add_missing(db: &mut Db, project: &str, all: &Annotations) -> Result<()> {
    write(db, project, all, Existing::Keep).await
}

pub async fn replace(db: &mut Db, project: &str, all: &Annotations) -> Result<()> {
    write(db, project, all, Existing::Replace).await
}

#[derive(PartialEq)]
enum Existing {
    Keep,
    Replace,
}

async fn write(db: &mut Db, project: &str, all: &Annotations, existing: Existing) -> Result<()> {
    // Two names can be written alike, and are then one row.
    let rows: BTreeMap<String, (&TestName, &Annotation)> = all
        .iter()
        .map(|(test, note)| (format!("{}::{}", test.file, test.name), (test, note)))
        .collect();
    let column = |cell: fn(&TestName, &Annotation) -> String| {
        Vec::from_iter(rows.values().map(|(test, note)| cell(test, note)))
    };
    sqlx::query!(
        "INSERT INTO annotation
        SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
        ON CONFLICT (project, md5(file || '::' || name)) DO UPDATE
        SET reason = excluded.reason, assignee = excluded.assignee, comments = excluded.comments
        WHERE $7",
        project,
        &column(|test, _| test.file.clone()),
        &column(|test, _| test.name.clone()),
        &column(|_, note| note.reason.clone()),
        &column(|_, note| note.assignee.clone()),
        &column(|_, note| note.comments.clone()),
        existing == Existing::Replace,
    )
    .execute(db)
    .await
    .map(drop)
}
