//! Keeps `skip_ticket`.

use crate::{
    model::{MentionOrigin, ProjectId, SkipId},
    store::{Db, Result},
    triage::skip_tickets,
};

/// A ticket that the commit or the pull request which added a skip mentions.
#[derive(Default)]
struct Mentions {
    skips: Vec<SkipId>,
    keys: Vec<String>,
    origins: Vec<MentionOrigin>,
}

/// A skip's tickets are those of its comment, else those of the commit and pull request that added
/// it in order to skip its tests, with people's links added and their unlinks taken away.
/// Returns the skips whose tickets changed.
pub async fn refresh(db: &mut Db, skips: &[SkipId]) -> Result<Vec<SkipId>> {
    let of_changes = credited(db, skips).await?;
    sqlx::query_scalar!(
        r#"WITH mention AS (
               SELECT skip_id, key, origin FROM skip_mention
               WHERE origin = 'source-comment' AND skip_id IN (SELECT unnest($1::bigint[]))
               UNION ALL
               SELECT * FROM unnest($2::bigint[], $3::text[], $4::text[])
           ), tickets AS MATERIALIZED (
               SELECT key FROM (SELECT DISTINCT key FROM mention OFFSET 0) keys
               WHERE NOT is_pull(key)
           ), wanted AS (
               SELECT skip_id, key, origin FROM (
                   SELECT *, rank() OVER (PARTITION BY skip_id ORDER BY origin <> 'source-comment')
                       AS choice
                   FROM mention JOIN tickets USING (key)
               ) found
               WHERE choice = 1 AND NOT EXISTS (
                   SELECT FROM skip_link WHERE (skip_id, key) = (found.skip_id, found.key))
               UNION
               SELECT skip_id, key, 'person' FROM skip_link
               WHERE is_linked AND skip_id IN (SELECT unnest($1))
           ), gone AS (
               DELETE FROM skip_ticket own
               WHERE skip_id IN (SELECT unnest($1)) AND NOT EXISTS (
                   SELECT FROM wanted
                   WHERE (skip_id, key, origin) = (own.skip_id, own.key, own.origin))
               RETURNING skip_id
           ), added AS (
               INSERT INTO skip_ticket SELECT * FROM wanted ON CONFLICT DO NOTHING RETURNING skip_id
           )
           SELECT skip_id AS "id!: SkipId" FROM gone UNION SELECT skip_id FROM added"#,
        skips as &[SkipId],
        &of_changes.skips as &[SkipId],
        &of_changes.keys,
        &of_changes.origins as &[MentionOrigin],
    )
    .fetch_all(db)
    .await
}

/// The project's skips with a ticket that has turned out to be a pull request.
pub async fn citing_pulls(db: &mut Db, project: ProjectId) -> Result<Vec<SkipId>> {
    sqlx::query_scalar!(
        r#"WITH pulls AS MATERIALIZED (
               SELECT key FROM (SELECT DISTINCT key FROM skip_ticket WHERE key LIKE '%#%' OFFSET 0) keys
               WHERE is_pull(key)
           )
           SELECT skip_id AS "id: SkipId" FROM pulls JOIN skip_ticket USING (key)
           WHERE (SELECT project_id FROM current_skip WHERE id = skip_id) = $1"#,
        project.0
    )
    .fetch_all(db)
    .await
}

/// Those that count. Where the change's words were not kept, all do.
async fn credited(db: &mut Db, skips: &[SkipId]) -> Result<Mentions> {
    let changes = sqlx::query!(
        r#"SELECT added_message, left(pull.title || E'\n\n' || pull.body, 8000) AS pull_text,
                  array_agg(skip.id) AS "skips!: Vec<SkipId>", array_agg(pattern) AS "patterns!",
                  array_agg(key) AS "keys!", array_agg(origin) AS "origins!: Vec<MentionOrigin>"
           FROM skip_change_mention m
           JOIN skip ON skip.id = m.skip_id
           LEFT JOIN skip_pull p ON p.skip_id = m.skip_id AND p.skip_id = ANY ($1)
           LEFT JOIN pull ON (pull.repository_id, pull.number) = (p.pull_repository_id, p.number)
           WHERE m.skip_id = ANY ($1) GROUP BY 1, 2"#,
        skips as &[SkipId]
    );
    let mut credited = Mentions::default();
    for change in changes.fetch_all(db).await? {
        let texts = Vec::from_iter(
            change.added_message.as_deref().into_iter().chain(change.pull_text.as_deref()),
        );
        for (index, key) in change.keys.iter().enumerate() {
            if texts.is_empty()
                || skip_tickets::credit(&texts, &change.patterns[index]).includes(key)
            {
                credited.skips.push(change.skips[index]);
                credited.keys.push(key.clone());
                credited.origins.push(change.origins[index]);
            }
        }
    }
    Ok(credited)
}
