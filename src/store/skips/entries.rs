//! Stores the entries of skip lists, each as a new skip or over the one that it was.

use serde::Serialize;
use sqlx::types::Json;

use crate::{
    model::{
        Commit, Excerpt, LineEdit, Mention, MentionOrigin, Scope, Selector, SkipEntry, SkipId, Time,
    },
    recognize::cut,
    store::{Db, Result, events, hash64},
    triage::skip_identity::{self, KnownSkip},
};

const MAX_MESSAGE_BYTES: usize = 8000;
const ROWS_AT_ONCE: usize = 2000;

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
/// With `paths`, only those in these lists.
pub async fn candidates(
    db: &mut Db,
    source_id: i32,
    is_branch: bool,
    paths: Option<Vec<&str>>,
) -> Result<Vec<KnownSkip>> {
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
           WHERE own.id = $1 AND ($3::text[] IS NULL OR list.path IN (SELECT unnest($3)))
           ORDER BY removed_at IS NOT NULL, other.id <> $1, pull.merged_at IS NULL, line, skip.id"#,
        source_id,
        is_branch,
        paths as Option<Vec<&str>>,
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

/// An entry that has to be written, under the names of its columns.
#[derive(Serialize)]
struct Row<'a> {
    id: i64,
    list_id: i32,
    mechanism: &'a str,
    pattern: &'a str,
    selector: &'a Selector,
    scope: &'a Scope,
    line: i32,
    url: Option<&'a str>,
    reason: &'a str,
    defect: Option<&'a str>,
    missing: Option<&'a str>,
    covered_by: Option<&'a str>,
    excerpt: &'a Excerpt,
    removal: Option<&'a str>,
    removal_edit: Option<&'a LineEdit>,
    content_hash: i64,
    added_at: Option<Time>,
    added_commit: Option<&'a str>,
    added_message: Option<&'a str>,
}

struct Write<'a> {
    id: i64,
    listed: &'a ListedSkip<'a>,
    content_hash: i64,
    takes_origin: bool,
}

impl Write<'_> {
    fn row(&self) -> Row<'_> {
        let ScannedSkip { entry, added_by, .. } = self.listed.skip;
        let added_by = added_by.as_ref();
        let message = added_by.map(|commit| cut(&commit.message, MAX_MESSAGE_BYTES));
        Row {
            id: self.id,
            list_id: self.listed.list_id,
            mechanism: &entry.mechanism,
            pattern: &entry.pattern,
            selector: &entry.selector,
            scope: &entry.scope,
            line: entry.line,
            url: entry.url.as_deref(),
            reason: &entry.reason,
            defect: entry.defect.as_deref(),
            missing: entry.missing.as_deref(),
            covered_by: entry.covered_by.as_deref(),
            excerpt: &entry.excerpt,
            removal: entry.removal.as_deref(),
            removal_edit: entry.removal_edit.as_ref(),
            content_hash: self.content_hash,
            added_at: added_by.and_then(|commit| commit.committed_at),
            added_commit: added_by.map(|commit| commit.sha.as_str()).filter(|sha| !sha.is_empty()),
            added_message: message.filter(|message| !message.is_empty()),
        }
    }

    fn mentions(&self) -> Vec<&Mention> {
        let skip = self.listed.skip;
        if self.takes_origin { skip.mentions.iter().collect() } else { skip.mentions_in_comment() }
    }
}

/// `known` has, for each entry, the skip that it was. Returns those that had to be written.
pub async fn save(
    db: &mut Db,
    entries: &[ListedSkip<'_>],
    known: &[Option<&KnownSkip>],
) -> Result<Vec<SkipId>> {
    let mut new_ids = reserve_ids(db, known.iter().filter(|old| old.is_none()).count()).await?;
    let mut writes = Vec::new();
    for (listed, &old) in entries.iter().zip(known) {
        let content_hash = listed.content_hash();
        let takes_origin = skip_identity::takes_new_origin(old);
        let is_unchanged =
            old.is_some_and(|old| old.content_hash == content_hash && !old.is_removed);
        let learns_origin = takes_origin && listed.skip.added_by.is_some();
        if is_unchanged && !learns_origin {
            continue;
        }
        let id =
            old.map(|old| old.id).or_else(|| new_ids.next()).ok_or(sqlx::Error::RowNotFound)?;
        if let Some(change) = old.and_then(|old| old.change_to(listed.path, &listed.skip.entry)) {
            events::record(db, None, &[format!("skip {id}")], change.action, &change.detail)
                .await?;
        }
        writes.push(Write { id, listed, content_hash, takes_origin });
    }
    for takes_origin in [true, false] {
        let alike = Vec::from_iter(writes.iter().filter(|one| one.takes_origin == takes_origin));
        for batch in alike.chunks(ROWS_AT_ONCE) {
            upsert(db, batch, takes_origin).await?;
            replace_mentions(db, batch, takes_origin).await?;
        }
    }
    Ok(writes.iter().map(|write| write.id.into()).collect())
}

async fn reserve_ids(db: &mut Db, count: usize) -> Result<std::vec::IntoIter<i64>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT nextval('skip_id_seq') AS "id!" FROM generate_series(1, $1::bigint)"#,
        count as i64
    );
    Ok(ids.fetch_all(db).await?.into_iter())
}

/// A null `prefix` has the skip matched against all tests again.
async fn upsert(db: &mut Db, writes: &[&Write<'_>], takes_origin: bool) -> Result<()> {
    let rows = Vec::from_iter(writes.iter().map(|write| write.row()));
    sqlx::query!(
        "INSERT INTO skip AS known (id, list_id, mechanism, pattern, selector, scope, line, url,
             reason, defect, missing, covered_by, excerpt, removal, removal_edit, content_hash,
             added_at, added_commit, added_message)
         OVERRIDING SYSTEM VALUE
         SELECT id, list_id, mechanism, pattern, selector, scope, line, url,
             reason, defect, missing, covered_by, excerpt, removal, removal_edit, content_hash,
             added_at, added_commit, added_message
         FROM jsonb_populate_recordset(NULL::skip, $1)
         ON CONFLICT (id) DO UPDATE SET list_id = excluded.list_id, selector = excluded.selector,
             scope = excluded.scope, line = excluded.line, url = excluded.url, reason = excluded.reason,
             defect = excluded.defect, missing = excluded.missing, covered_by = excluded.covered_by,
             excerpt = excluded.excerpt, removal = excluded.removal, removal_edit = excluded.removal_edit,
             content_hash = excluded.content_hash, removed_at = NULL,
             added_at = CASE WHEN $2 THEN excluded.added_at ELSE known.added_at END,
             added_commit = CASE WHEN $2 THEN excluded.added_commit ELSE known.added_commit END,
             added_message = CASE WHEN $2 THEN excluded.added_message ELSE known.added_message END,
             prefix = CASE WHEN (known.list_id, known.selector) = (excluded.list_id, excluded.selector)
                 AND NOT ($2 AND excluded.added_at IS NOT NULL) THEN known.prefix END",
        Json(rows) as _,
        takes_origin,
    )
    .execute(db)
    .await
    .map(drop)
}

async fn replace_mentions(db: &mut Db, writes: &[&Write<'_>], takes_origin: bool) -> Result<()> {
    sqlx::query!(
        "DELETE FROM skip_mention
         WHERE skip_id IN (SELECT unnest($1::bigint[])) AND ($2 OR origin = 'source-comment')",
        &Vec::from_iter(writes.iter().map(|write| write.id)),
        takes_origin
    )
    .execute(&mut *db)
    .await?;
    let (mut skips, mut keys, mut origins) = (Vec::new(), Vec::new(), Vec::new());
    for write in writes {
        for mention in write.mentions() {
            skips.push(write.id);
            keys.push(mention.key.as_str());
            origins.push(mention.origin);
        }
    }
    sqlx::query!(
        "INSERT INTO skip_mention (skip_id, key, origin)
         SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[])",
        &skips,
        &keys as &[&str],
        &origins as &[MentionOrigin],
    )
    .execute(db)
    .await
    .map(drop)
}
