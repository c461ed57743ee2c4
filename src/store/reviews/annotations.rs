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
    Ok(rows
        .into_iter()
        .map(|row| {
            (
                TestName::new(row.file, row.name),
                Annotation { reason: row.reason, assignee: row.assignee, comments: row.comments },
            )
        })
        .collect())
}

/// Never replaces what is there, even if a person has emptied it.
pub async fn add_missing(db: &mut Db, project: &str, all: &Annotations) -> Result<()> {
    write(db, project, all, false).await
}

pub async fn replace(db: &mut Db, project: &str, all: &Annotations) -> Result<()> {
    write(db, project, all, true).await
}

async fn write(db: &mut Db, project: &str, all: &Annotations, replaces: bool) -> Result<()> {
    // Two names can be written alike, and are then one row.
    let all: BTreeMap<String, _> =
        all.iter().map(|one| (format!("{}::{}", one.0.file, one.0.name), one)).collect();
    let column = |cell: fn(&TestName, &Annotation) -> String| {
        all.values().map(|(test, note)| cell(test, note)).collect::<Vec<_>>()
    };
    sqlx::query!(
        "INSERT INTO annotation SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::text[])
        ON CONFLICT (project, md5(file || '::' || name)) DO UPDATE
        SET reason = excluded.reason, assignee = excluded.assignee, comments = excluded.comments WHERE $7",
        project, &column(|test, _| test.file.clone()), &column(|test, _| test.name.clone()),
        &column(|_, note| note.reason.clone()), &column(|_, note| note.assignee.clone()), &column(|_, note| note.comments.clone()), replaces,
    ).execute(db).await.map(drop)
}
