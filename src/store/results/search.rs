//! Finds tests, causes and tickets by a part of their text.

use schemars::JsonSchema;
use serde::Serialize;

use super::name_index;
use crate::{
    model::{TestId, TestName},
    recognize::test_query::TestQuery,
    store::{Db, Result, Window, failures::tickets::OpenCause},
};

#[derive(Serialize, JsonSchema)]
pub struct FoundTest {
    pub id: TestId,
    pub project: String,
    pub test: TestName,
    /// The targets on which it is an open failure.
    pub failing_on: Vec<String>,
}

/// Failing ones and short names first, among the first thousand that match.
pub async fn tests(db: &mut Db, query: &TestQuery, window: Window) -> Result<Vec<FoundTest>> {
    // PyTorch adds the device to a class's name.
    let name = query.name.replace("::", "*::");
    let path = query.file.rsplit('/').next().unwrap_or_default();
    let ids = name_index::find(db, None, &name, path, 3000).await?;
    let rows = sqlx::query!(
        r#"WITH found AS (
            SELECT test.id, test.name, file.path, file.project_id FROM test JOIN test_file file ON file.id = test.file_id
            WHERE test.id = ANY ($5) AND ($1 = '' OR '/' || file.path ILIKE '%/' || as_like($1) OR '/' || $1 ILIKE '%/' || as_like(file.path))
                AND file.path || '::' || test.name ILIKE '%' || as_like($2) || '%'
            LIMIT 1000
        ), judged AS (
            SELECT *, ARRAY(SELECT DISTINCT target FROM open_failure JOIN lane ON lane.id = lane_id
                WHERE test_id = found.id AND state <> 'gone' AND pull_number IS NULL AND purpose = 'health') AS failing_on FROM found
        )
        SELECT judged.id, project.name AS project, path, judged.name, failing_on AS "failing_on!" FROM judged JOIN project ON project.id = project_id
        ORDER BY judged.name NOT ILIKE '%' || as_like($2), failing_on = '{}', path, judged.name OFFSET $3 LIMIT $4"#,
        query.file,
        name,
        window.offset,
        window.limit,
        &ids,
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| FoundTest {
            id: row.id.into(),
            project: row.project,
            test: TestName::new(row.path, row.name),
            failing_on: row.failing_on,
        })
        .collect())
}

/// By their titles, with `masked` as a pasted error would be, or by the messages of open failures.
pub async fn causes(db: &mut Db, text: &str, masked: &str) -> Result<Vec<OpenCause>> {
    sqlx::query_as!(
        OpenCause,
        r#"WITH examples AS (
            SELECT o.* FROM (SELECT DISTINCT ON (cause_id) * FROM failure_count ORDER BY cause_id, since DESC LIMIT 5000) c CROSS JOIN LATERAL (
                SELECT cause_id, last_failed_run_id, file_id, test_id FROM open_failure WHERE (cause_id, lane_id) = (c.cause_id, c.lane_id) LIMIT 1) o
        ), found AS (
            SELECT coalesce(merged_into, id) AS id FROM cause WHERE title ILIKE '%' || as_like($1) || '%' OR starts_with(title, $2)
            UNION SELECT o.cause_id FROM examples o JOIN failure f ON (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id)
                JOIN message ON message.id = f.message_id WHERE left(message.text, 4000) ILIKE '%' || as_like($1) || '%'
            LIMIT 500
        )
        SELECT id AS "id!", title, (SELECT coalesce(sum(failures), 0) FROM failure_count WHERE cause_id = cause.id AND NOT is_echo) AS "failures!"
        FROM found JOIN cause USING (id) ORDER BY 3 DESC, title LIMIT 20"#,
        text, masked,
    ).fetch_all(db).await
}

/// Keys, with their summaries where those are known.
pub async fn tickets(db: &mut Db, text: &str) -> Result<Vec<(String, Option<String>)>> {
    let rows = sqlx::query!(
        r#"SELECT key AS "key!", summary FROM (
            SELECT key FROM skip_ticket UNION SELECT ticket FROM known_issue UNION SELECT key FROM ticket
            UNION SELECT key FROM pull_mention WHERE key = upper($1)
        ) keys LEFT JOIN ticket USING (key)
        WHERE concat_ws(' ', key, moved_to, summary) ILIKE '%' || as_like($1) || '%' ORDER BY lower(key) <> lower($1), key LIMIT 20"#,
        text
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.key, row.summary)).collect())
}
