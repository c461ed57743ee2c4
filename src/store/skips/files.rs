//! The files that lists stand in: their text, and where they were read.

use foldhash::HashMap;
use sqlx::types::Json;

use crate::{
    model::{LineEdit, RepositoryId, Selector, SkipId},
    store::{Db, Result},
};

/// The branch or the folder that a list was read from.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub repository_id: Option<RepositoryId>,
    /// Of the repository, or else of the folder.
    pub name: String,
    /// Empty where it is not known.
    pub branch: String,
    pub commit: Option<String>,
}

#[derive(Clone, Default)]
pub struct ListFile {
    pub origin: Origin,
    pub path: String,
    /// `None` for a list that stands in no file, or has not been read since the last upgrade.
    pub text: Option<String>,
}

pub async fn get(db: &mut Db, lists: &[i32]) -> Result<HashMap<i32, ListFile>> {
    let rows = sqlx::query!(
        r#"SELECT list.id, path, text, repository_id AS "repository_id: RepositoryId", commit_sha,
                  coalesce(r.name, ltrim(folder, '/')) AS "name!",
                  coalesce(nullif(branch, ''), r.default_branch, '') AS "branch!"
           FROM skip_list list JOIN skip_source source ON source.id = source_id
           LEFT JOIN repository r ON r.id = repository_id
           WHERE list.id = ANY ($1)"#,
        lists
    );
    let files = rows.fetch_all(db).await?.into_iter().map(|row| {
        let origin = Origin {
            repository_id: row.repository_id,
            name: row.name,
            branch: row.branch,
            commit: row.commit_sha,
        };
        (row.id, ListFile { origin, path: row.path, text: row.text })
    });
    Ok(files.collect())
}

/// How a skip is taken out of its list.
pub struct Cut {
    pub skip: SkipId,
    pub list_id: i32,
    pub selector: Json<Selector>,
    pub edit: Option<Json<LineEdit>>,
}

pub async fn cuts(db: &mut Db, skips: &[SkipId]) -> Result<Vec<Cut>> {
    sqlx::query_as!(
        Cut,
        r#"SELECT id AS skip, list_id, selector AS "selector: _", removal_edit AS "edit: _"
           FROM skip WHERE id = ANY ($1)"#,
        skips as &[SkipId]
    )
    .fetch_all(db)
    .await
}

/// A list that `skips import` has stored.
pub struct ImportedList {
    pub id: i32,
    pub repository_id: Option<RepositoryId>,
    pub folder: String,
    pub path: String,
    /// Set for a loose file, unless the first release stored it.
    pub read_from: Option<String>,
    pub is_loose: bool,
    pub patterns: Vec<String>,
}

/// Those of a project and a branch, or of all branches with an empty one, that have these names.
pub async fn imported(
    db: &mut Db,
    project: &str,
    branch: &str,
    names: &[&str],
) -> Result<Vec<ImportedList>> {
    sqlx::query_as!(
        ImportedList,
        r#"SELECT list.id, repository_id AS "repository_id: _", folder, path, read_from,
                  read_from IS NOT NULL OR (repository_id IS NULL AND folder = '') AS "is_loose!",
                  ARRAY(SELECT pattern FROM skip WHERE list_id = list.id AND removed_at IS NULL) AS "patterns!"
           FROM skip_list list
           JOIN skip_source source ON source.id = source_id
           JOIN project ON project.id = project_id
           WHERE name = $1 AND branch = $2 AND settings = '' AND folder NOT IN ('/issues', '/reports')
             AND substring(path FROM '[^/]*$') = ANY ($3)
           ORDER BY list.id"#,
        project,
        branch,
        names as &[&str],
    )
    .fetch_all(db)
    .await
}

/// Makes a loose list a part of its checkout, with all that people have said of its skips. Nothing
/// changes if the checkout has a list at that path.
pub async fn adopt(db: &mut Db, list: i32, source: i32, path: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE skip_list SET source_id = $2, path = $3, read_from = NULL
         WHERE id = $1 AND NOT EXISTS (SELECT FROM skip_list WHERE (source_id, path) = ($2, $3))",
        list,
        source,
        path
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn note_read_from(db: &mut Db, source: i32, path: &str, read_from: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE skip_list SET read_from = $3 WHERE (source_id, path) = ($1, $2)",
        source,
        path,
        read_from
    )
    .execute(db)
    .await
    .map(drop)
}
