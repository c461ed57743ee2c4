//! The lists that a new skip could go in.

use crate::{
    model::FileId,
    store::{Db, Result},
};

/// The entries of one mechanism in one list.
#[derive(Clone, Default)]
pub struct Home {
    pub list_id: i32,
    pub mechanism: String,
    pub path: String,
    pub example: String,
    pub prefix: String,
    /// `None`: all.
    pub branch: Option<String>,
    /// A pattern of the variants whose jobs use it.
    pub variants: Option<String>,
    pub component: Option<String>,
    pub version: Option<String>,
    pub is_in_tests: bool,
    /// It skips other tests of the file.
    pub is_near: bool,
}

/// Those that CI may read, with the ones that work and have most to do with the file first.
pub async fn of_project(db: &mut Db, project: &str, file: FileId) -> Result<Vec<Home>> {
    sqlx::query_as!(
        Home,
        r#"SELECT list_id AS "list_id!", mechanism AS "mechanism!", path AS "path!",
                  min(pattern) AS "example!", coalesce(min(prefix), '') AS "prefix!",
                  CASE WHEN NOT covers_all_branches THEN branch END AS branch, variants,
                  min(scope->>'component') AS component, min(scope->>'version') AS version,
                  mechanism IN ('decorator', 'skip-call', 'xfail') AS "is_in_tests!",
                  bool_or(s.id IN (SELECT skip_id FROM skip_test WHERE file_id = $2)) AS "is_near!"
           FROM current_skip s JOIN project ON project.id = project_id
           WHERE name = $1 AND pull_number IS NULL AND mechanism <> 'reported'
           GROUP BY list_id, mechanism, path, covers_all_branches, branch, variants
           HAVING NOT bool_and(findings @> '{unread}')
           ORDER BY avg((findings @> '{ineffective}')::integer) >= 0.5, 11 DESC, count(*) DESC,
               list_id, mechanism"#,
        project,
        file.0
    )
    .fetch_all(db)
    .await
}
