//! Stores one entry of a skip list, as a new skip or over the one that it was.

use sqlx::types::Json;

use crate::{
    model::{Commit, Mention, MentionOrigin, Scope, Selector, SkipEntry},
    recognize::cut,
    store::{Db, Result, events, hash64},
    triage::skip_identity::{self, KnownSkip},
};

const MAX_MESSAGE_BYTES: usize = 8000;

pub struct ScannedSkip {
    pub entry: SkipEntry,
    /// Without a hash, it only tells the time.
    pub added_by: Option<Commit>,
    pub mentions: Vec<Mention>,
}

impl ScannedSkip {
    pub fn mentions_in_comment(&self) -> Vec<&Mention> {
        self.mentions.iter().filter(|one| one.origin == MentionOrigin::SourceComment).collect()
    }
}

pub struct ListedSkip<'a> {
    pub list_id: i32,
    pub path: &'a str,
    pub skip: &'a ScannedSkip,
}

impl ListedSkip<'_> {
    /// It is stored, so a change to what goes in rewrites every skip once.
    fn content_hash(&self) -> i64 {
        let mentions = self.skip.mentions_in_comment();
        hash64(&[&format!("{} {:?} {mentions:?}", self.list_id, self.skip.entry)])
    }
}

/// The source's own skips, and for a branch those of its pull requests, which may have landed.
pub async fn candidates(db: &mut Db, source_id: i32, is_branch: bool) -> Result<Vec<KnownSkip>> {
    let rows = sqlx::query!(
        r#"SELECT skip.id, list.path, mechanism, pattern, selector AS "selector: Json<Selector>",
                  scope AS "scope: Json<Scope>", content_hash,
                  removed_at IS NOT NULL AS "is_removed!", added_at IS NOT NULL AS "has_origin!",
                  other.id = $1 AS "is_own!"
           FROM skip_source own
           JOIN skip_source other ON other.id = $1 OR (
               $2 AND other.pull_number IS NOT NULL
               AND (other.project_id, other.repository_id, other.folder, other.branch)
                   = (own.project_id, own.repository_id, own.folder, own.branch))
           JOIN skip_list list ON list.source_id = other.id
           JOIN skip ON skip.list_id = list.id AND (other.id = $1 OR removed_at IS NULL)
           LEFT JOIN pull
               ON (pull.repository_id, pull.number) = (other.repository_id, other.pull_number)
           WHERE own.id = $1
           ORDER BY removed_at IS NOT NULL, other.id <> $1, pull.merged_at IS NULL, line, skip.id"#,
        source_id,
        is_branch,
    )
    .fetch_all(db)
    .await?;
    let skips = rows.into_iter().map(|row| KnownSkip {
        id: row.id,
        path: row.path,
        mechanism: row.mechanism,
        pattern: row.pattern,
        selector: row.selector.0,
        scope: row.scope.0,
        content_hash: row.content_hash,
        is_removed: row.is_removed,
        has_origin: row.has_origin,
        is_own: row.is_own,
    });
    Ok(skips.collect())
}

pub async fn save(db: &mut Db, listed: &ListedSkip<'_>, old: Option<&KnownSkip>) -> Result<()> {
    let skip = listed.skip;
    let takes_origin = skip_identity::takes_new_origin(old);
    let hash = listed.content_hash();
    let is_unchanged = old.is_some_and(|old| old.content_hash == hash && !old.is_removed);
    let learns_origin = takes_origin && skip.added_by.is_some();
    if is_unchanged && !learns_origin {
        return Ok(());
    }
    let id = upsert(db, listed, old.map(|old| old.id), hash, takes_origin).await?;
    if let Some(old) = old {
        if let Some(change) = old.change_to(listed.path, &skip.entry) {
            let subjects = [format!("skip {id}")];
            events::record(db, None, &subjects, change.action, &change.detail).await?;
        }
        sqlx::query!(
            "DELETE FROM skip_mention WHERE skip_id = $1 AND ($2 OR origin = 'source-comment')",
            id,
            takes_origin
        )
        .execute(&mut *db)
        .await?;
    }
    let mentions =
        if takes_origin { skip.mentions.iter().collect() } else { skip.mentions_in_comment() };
    insert_mentions(db, id, &mentions).await
}

/// A null `prefix` has the skip matched against all tests again.
async fn upsert(
    db: &mut Db,
    listed: &ListedSkip<'_>,
    id: Option<i64>,
    content_hash: i64,
    takes_origin: bool,
) -> Result<i64> {
    let ScannedSkip { entry, added_by, .. } = listed.skip;
    sqlx::query_scalar!(
        "INSERT INTO skip AS known (id, list_id, mechanism, pattern, selector, scope, line, url,
             reason, defect, missing, covered_by, excerpt, removal, content_hash, added_at,
             added_commit, removal_edit, added_message)
         OVERRIDING SYSTEM VALUE
         VALUES (coalesce($1, nextval('skip_id_seq')), $2, $3, $4, $5, $6, $7, $8,
             $9, $10, $11, $12, $13, $14, $15, $16, nullif($17, ''), $19, nullif($20, ''))
         ON CONFLICT (id) DO UPDATE SET list_id = $2, selector = $5, scope = $6, line = $7,
             url = $8, reason = $9, defect = $10, missing = $11, covered_by = $12, excerpt = $13,
             removal = $14, removal_edit = $19, content_hash = $15, removed_at = NULL,
             added_at = CASE WHEN $18 THEN $16 ELSE known.added_at END,
             added_commit = CASE WHEN $18 THEN excluded.added_commit ELSE known.added_commit END,
             added_message = CASE WHEN $18 THEN excluded.added_message ELSE known.added_message END,
             prefix = CASE WHEN (known.list_id, known.selector) = ($2, $5)
                 AND NOT ($18 AND $16 IS NOT NULL) THEN known.prefix END
         RETURNING id",
        id,
        listed.list_id,
        entry.mechanism,
        entry.pattern,
        Json(&entry.selector) as _,
        Json(&entry.scope) as _,
        entry.line,
        entry.url,
        entry.reason,
        entry.defect,
        entry.missing,
        entry.covered_by,
        Json(&entry.excerpt) as _,
        entry.removal,
        content_hash,
        added_by.as_ref().and_then(|commit| commit.committed_at),
        added_by.as_ref().map(|commit| commit.sha.as_str()),
        takes_origin,
        entry.removal_edit.as_ref().map(Json) as _,
        added_by.as_ref().map(|commit| cut(&commit.message, MAX_MESSAGE_BYTES)),
    )
    .fetch_one(db)
    .await
}

async fn insert_mentions(db: &mut Db, skip_id: i64, mentions: &[&Mention]) -> Result<()> {
    if mentions.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "INSERT INTO skip_mention (skip_id, key, origin)
         SELECT $1, * FROM unnest($2::text[], $3::text[])",
        skip_id,
        &mentions.iter().map(|mention| mention.key.as_str()).collect::<Vec<_>>() as &[&str],
        &mentions.iter().map(|mention| mention.origin).collect::<Vec<_>>() as &[MentionOrigin],
    )
    .execute(db)
    .await
    .map(drop)
}
