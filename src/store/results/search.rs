//! Finds tests by a part of their names.

use schemars::JsonSchema;
use serde::Serialize;

use super::name_index;
use crate::{
    model::{TestId, TestName},
    recognize::test_query::TestQuery,
    store::{Db, Result, Window},
};

#[derive(Serialize, JsonSchema)]
pub struct FoundTest {
    pub id: TestId,
    pub project: String,
    pub test: TestName,
    /// The targets on which it is an open failure.
    pub failing_on: Vec<String>,
}

/// The index knows less of a query than the database does, so it has to offer more than is needed.
const MAX_CANDIDATES: usize = 3000;

/// Failing ones and short names first, among the first thousand that match.
pub async fn tests(db: &mut Db, query: &TestQuery, window: Window) -> Result<Vec<FoundTest>> {
    // PyTorch adds the device to a class's name.
    let name = query.name.replace("::", "*::");
    let file_name = query.file.rsplit('/').next().unwrap_or_default();
    let ids = name_index::find(db, None, &name, file_name, MAX_CANDIDATES).await?;
    let rows = sqlx::query!(
        r#"WITH found AS (
               SELECT test.id, test.name, file.path, file.project_id
               FROM test JOIN test_file file ON file.id = test.file_id
               WHERE test.id = ANY ($5)
                 AND ($1 = '' OR '/' || file.path ILIKE '%/' || as_like($1)
                              OR '/' || $1 ILIKE '%/' || as_like(file.path))
                 AND file.path || '::' || test.name ILIKE '%' || as_like($2) || '%'
               LIMIT 1000
           ), judged AS (
               SELECT *, ARRAY(
                   SELECT DISTINCT target FROM open_failure JOIN lane ON lane.id = lane_id
                   WHERE test_id = found.id AND state <> 'gone'
                     AND pull_number IS NULL AND purpose = 'health'
               ) AS failing_on
               FROM found
           )
           SELECT judged.id, project.name AS project, path, judged.name, failing_on AS "failing_on!"
           FROM judged JOIN project ON project.id = project_id
           ORDER BY judged.name NOT ILIKE '%' || as_like($2), failing_on = '{}', path, judged.name
           OFFSET $3 LIMIT $4"#,
        query.file,
        name,
        window.offset,
        window.limit,
        &ids,
    )
    .fetch_all(db)
    .await?;
    let tests = rows.into_iter().map(|row| FoundTest {
        id: row.id.into(),
        project: row.project,
        test: TestName::new(row.path, row.name),
        failing_on: row.failing_on,
    });
    Ok(tests.collect())
}
