//! Finds causes and tickets by a part of their text.

use super::tickets::OpenCause;
use crate::store::{Db, Result};

/// By their titles, or by the message of one open failure of each. `titles` are those of the causes
/// that the text may be an error of.
pub async fn causes(db: &mut Db, text: &str, titles: &[String]) -> Result<Vec<OpenCause>> {
    sqlx::query_as!(
        OpenCause,
        r#"WITH examples AS (
               SELECT o.* FROM (
                   SELECT DISTINCT ON (cause_id) * FROM failure_count
                   ORDER BY cause_id, since DESC LIMIT 5000
               ) c CROSS JOIN LATERAL (
                   SELECT cause_id, last_failed_run_id, file_id, test_id FROM open_failure
                   WHERE (cause_id, lane_id) = (c.cause_id, c.lane_id) LIMIT 1
               ) o
           ), found AS (
               SELECT coalesce(merged_into, id) AS id FROM cause
               WHERE title ILIKE '%' || as_like($1) || '%' OR title ^@ ANY ($2)
               UNION
               SELECT o.cause_id FROM examples o
               JOIN failure f ON (f.run_id, f.file_id, f.test_id)
                   = (o.last_failed_run_id, o.file_id, o.test_id)
               JOIN message ON message.id = f.message_id
               WHERE left(message.text, 4000) ILIKE '%' || as_like($1) || '%'
               LIMIT 500
           )
           SELECT id AS "id!", title, (
               SELECT coalesce(sum(failures), 0) FROM failure_count
               WHERE cause_id = cause.id AND NOT is_folded
           ) AS "failures!"
           FROM found JOIN cause USING (id)
           ORDER BY 3 DESC, title LIMIT 20"#,
        text,
        titles,
    )
    .fetch_all(db)
    .await
}

/// Which part of a stored error is searched.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Message,
    Trace,
}

/// Some of the stored messages whose part has this text, letter for letter but for white space.
pub async fn messages(db: &mut Db, text: &str, part: Part) -> Result<Vec<String>> {
    // The first condition is the quick one.
    sqlx::query_scalar!(
        r#"SELECT text FROM message, LATERAL (SELECT CASE WHEN $2 THEN trace ELSE text END) own (part)
        WHERE CASE WHEN part LIKE '%' || replace(as_like($1), ' ', '%') || '%'
            THEN regexp_replace(part, '\s+', ' ', 'g') LIKE '%' || as_like($1) || '%' END
        LIMIT 200"#,
        text,
        part == Part::Trace,
    )
    .fetch_all(db)
    .await
}

/// Keys, with their summaries where those are known.
pub async fn tickets(db: &mut Db, text: &str) -> Result<Vec<(String, Option<String>)>> {
    let rows = sqlx::query!(
        r#"SELECT key AS "key!", summary FROM (
               SELECT key FROM skip_ticket
               UNION SELECT ticket FROM known_issue
               UNION SELECT key FROM ticket
               UNION SELECT key FROM pull_mention WHERE key = upper($1)
           ) keys LEFT JOIN ticket USING (key)
           WHERE concat_ws(' ', key, moved_to, summary) ILIKE '%' || as_like($1) || '%'
           ORDER BY lower(key) <> lower($1), key LIMIT 20"#,
        text
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.key, row.summary)).collect())
}
