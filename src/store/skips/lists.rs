//! Stores what a scan of skip lists found.

use foldhash::{HashMap, HashSet};
use sqlx::types::Json;

use crate::{
    model::{
        Commit, Mention, MentionOrigin, Reading, RepositoryId, Scope, Selector, SkipEntry, Time,
    },
    recognize::cut,
    store::{Db, Result, ci::commit_messages, events, hash64, results::lanes},
};

/// The folders of sources whose skips stand in no file.
pub const ISSUES: &str = "/issues";
pub const REPORTS: &str = "/reports";

/// Where lists were read.
#[derive(Clone, Copy, Default)]
pub struct SkipSource<'a> {
    pub project: &'a str,
    pub repository: Option<RepositoryId>,
    /// Stands in for the repository where none is known.
    pub folder: &'a str,
    pub branch: &'a str,
    pub pull_number: Option<i32>,
    pub covers_all_branches: bool,
    pub variants: Option<&'a str>,
    pub prefix: Option<&'a str>,
    pub settings: &'a str,
}

#[derive(Default)]
pub struct Scan {
    pub commit: Option<Commit>,
    /// Every file was looked at, so a stored list that is not here has no entries any more.
    pub is_whole: bool,
    pub lists: Vec<ScannedList>,
    pub named_files: Vec<String>,
}

pub struct ScannedList {
    pub path: String,
    pub skips: std::result::Result<Vec<ScannedSkip>, String>,
    pub reading: Reading,
}

pub struct ScannedSkip {
    pub entry: SkipEntry,
    /// Without a hash, it only tells the time.
    pub added_by: Option<Commit>,
    pub mentions: Vec<Mention>,
}

/// Whether the source was last read at this commit, with the same settings.
pub async fn is_current(db: &mut Db, source: &SkipSource<'_>, commit: &str) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
            SELECT FROM skip_source JOIN project ON project.id = project_id
            WHERE (project.name, repository_id, branch, commit_sha, settings) = ($1, $2, $3, $4, $5) AND pull_number IS NULL
        ) AS "current!""#,
        source.project, source.repository.map(|id| id.0), source.branch, commit, source.settings,
    ).fetch_one(db).await
}

/// The path, pattern and repeat of each skip on the branch whose origin is known.
pub async fn with_origin(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
) -> Result<HashSet<(String, String, i32)>> {
    let rows = sqlx::query!(
        r#"SELECT path AS "path!", pattern AS "pattern!", row_number() OVER (PARTITION BY path, pattern)::integer AS "repeat!"
        FROM known_skip WHERE repository_id = $1 AND branch = $2 AND state = 'active' AND added_commit IS NOT NULL"#,
        repository.0,
        branch,
    );
    Ok(rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| (row.path, row.pattern, row.repeat))
        .collect())
}

struct Stored {
    id: i64,
    path: String,
    mechanism: String,
    pattern: String,
    selector: Json<Selector>,
    scope: Json<Scope>,
    content_hash: i64,
    is_removed: bool,
    has_origin: bool,
    is_own: bool,
}

/// Returns the commits that added skips which were not known. Must be called in a transaction.
pub async fn save(
    db: &mut Db,
    source: &SkipSource<'_>,
    scan: &Scan,
    now: Time,
) -> Result<Vec<Commit>> {
    let source_id = save_source(db, source, scan).await?;
    let mut entries = Vec::new();
    for list in &scan.lists {
        let list_id = sqlx::query_scalar!(
            "INSERT INTO skip_list AS known (source_id, path, configured_prefix, problem, reading) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (source_id, path) DO UPDATE SET configured_prefix = $3, problem = $4,
                reading = CASE WHEN $4 IS NULL THEN $5 ELSE known.reading END
            RETURNING id",
            source_id, list.path, source.prefix, list.skips.as_ref().err(), Json(&list.reading) as _,
        );
        let list_id = list_id.fetch_one(&mut *db).await?;
        entries.extend(list.skips.iter().flatten().map(|skip| (list_id, list.path.as_str(), skip)));
    }
    let mut stored = candidates(db, source, source_id).await?;
    let was_read = |path: &str| {
        scan.lists
            .iter()
            .find(|list| list.path == path)
            .map_or(scan.is_whole, |list| list.skips.is_ok())
    };
    stored.retain(|old| was_read(&old.path));
    let matches = pair(&entries, &stored);

    let mut new_commits: Vec<Commit> = Vec::new();
    for (&(list_id, path, skip), old) in entries.iter().zip(&matches) {
        let old = old.map(|index| &stored[index]);
        let is_new = old.is_none_or(|old| old.is_removed || !old.is_own || !old.has_origin);
        save_skip(db, list_id, path, skip, old, is_new).await?;
        new_commits.extend(
            skip.added_by
                .clone()
                .filter(|commit| is_new && !commit.sha.is_empty() && !new_commits.contains(commit)),
        );
    }
    let kept: HashSet<usize> = matches.into_iter().flatten().collect();
    let gone = stored
        .iter()
        .enumerate()
        .filter(|(index, old)| old.is_own && !old.is_removed && !kept.contains(index));
    sqlx::query!(
        "WITH mended AS (UPDATE skip_list SET problem = NULL WHERE source_id = $1 AND $2 AND path <> ALL ($3)),
            removed AS (UPDATE skip SET removed_at = $5, removed_commit = $7, prefix = NULL, findings = '{}', judgements = '[]' WHERE id = ANY ($4))
        INSERT INTO event (at, subject, action, detail) SELECT $5, 'skip ' || unnest($4::bigint[]), 'removed', $6",
        source_id, scan.is_whole,
        &scan.lists.iter().map(|list| list.path.clone()).collect::<Vec<_>>(),
        &gone.map(|(_, old)| old.id).collect::<Vec<_>>(),
        scan.commit.as_ref().and_then(|commit| commit.committed_at).unwrap_or(now),
        scan.commit.as_ref().map(|commit| format!("by commit {} or one before it", cut(&commit.sha, 7))).unwrap_or_default(),
scan.commit.as_ref().map(|commit| commit.sha.as_str()),
    ).execute(&mut *db).await?;
    if let Some(repository) = source.repository {
        for commit in &new_commits {
            commit_messages::save(db, repository, commit).await?;
        }
    }
    Ok(new_commits)
}

async fn save_source(db: &mut Db, source: &SkipSource<'_>, scan: &Scan) -> Result<i32> {
    let project = lanes::lock_project(db, source.project).await?;
    sqlx::query_scalar!(
        "INSERT INTO skip_source AS known
            (project_id, repository_id, folder, branch, pull_number, covers_all_branches, variants, commit_sha, settings, named_files)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
        ON CONFLICT (project_id, coalesce(repository_id, 0), folder, branch, coalesce(pull_number, 0)) DO UPDATE SET
            covers_all_branches = $6, variants = $7, commit_sha = coalesce($8, known.commit_sha), settings = $9,
            named_files = CASE WHEN $11 THEN $10 ELSE known.named_files END, read_at = now()
        RETURNING id",
        project.0, source.repository.map(|id| id.0), source.folder, source.branch, source.pull_number, source.covers_all_branches,
        source.variants, scan.commit.as_ref().map(|commit| commit.sha.as_str()), source.settings, &scan.named_files, scan.is_whole,
    ).fetch_one(db).await
}

/// The source's own skips, and for a branch those of its pull requests, which may have landed.
async fn candidates(db: &mut Db, source: &SkipSource<'_>, id: i32) -> Result<Vec<Stored>> {
    sqlx::query_as!(
        Stored,
        r#"SELECT skip.id, list.path, mechanism, pattern, selector AS "selector: _", scope AS "scope: _", content_hash,
            removed_at IS NOT NULL AS "is_removed!", added_at IS NOT NULL AS "has_origin!", other.id = $1 AS "is_own!"
        FROM skip_source own
        JOIN skip_source other ON other.id = $1 OR ($2 AND other.pull_number IS NOT NULL
            AND (other.project_id, other.repository_id, other.folder, other.branch) = (own.project_id, own.repository_id, own.folder, own.branch))
        JOIN skip_list list ON list.source_id = other.id
        JOIN skip ON skip.list_id = list.id AND (other.id = $1 OR removed_at IS NULL)
        LEFT JOIN pull ON (pull.repository_id, pull.number) = (other.repository_id, other.pull_number)
        WHERE own.id = $1
        ORDER BY removed_at IS NOT NULL, other.id <> $1, pull.merged_at IS NULL, line, skip.id"#,
        id, source.pull_number.is_none(),
    ).fetch_all(db).await
}

/// For each entry, the stored skip that it is: the very same, else one whose scope has changed, else
/// one that has moved to another file.
fn pair(entries: &[(i32, &str, &ScannedSkip)], stored: &[Stored]) -> Vec<Option<usize>> {
    let mut by_pattern: HashMap<(&str, &str), Vec<usize>> = HashMap::default();
    for (index, old) in stored.iter().enumerate() {
        by_pattern.entry((&old.mechanism, &old.pattern)).or_default().push(index);
    }
    let likenesses: [fn(&Stored, &str, &SkipEntry) -> bool; 4] = [
        |old, path, new| {
            old.path == path
                && *old.scope == new.scope
                && *old.selector == new.selector
                && old.is_own
                && !old.is_removed
        },
        |old, path, new| old.path == path && *old.scope == new.scope,
        |old, path, _| old.path == path,
        |old, _, new| {
            old.is_own
                && !old.is_removed
                && *old.selector == new.selector
                && new.selector != Selector::Reason
        },
    ];
    let mut matches = vec![None; entries.len()];
    for is_alike in likenesses {
        for (found, (_, path, skip)) in
            matches.iter_mut().zip(entries).filter(|(found, _)| found.is_none())
        {
            let Some(free) =
                by_pattern.get_mut(&(skip.entry.mechanism.as_str(), skip.entry.pattern.as_str()))
            else {
                continue;
            };
            *found = free
                .iter()
                .position(|&index| is_alike(&stored[index], path, &skip.entry))
                .map(|at| free.remove(at));
        }
    }
    matches
}

/// A skip that is not new keeps the commit that first added it, whoever has touched its line since.
async fn save_skip(
    db: &mut Db,
    list_id: i32,
    path: &str,
    skip: &ScannedSkip,
    old: Option<&Stored>,
    is_new: bool,
) -> Result<()> {
    let entry = &skip.entry;
    let own_mentions: Vec<&Mention> = skip
        .mentions
        .iter()
        .filter(|mention| mention.origin == MentionOrigin::SourceComment)
        .collect();
    let hash = hash64(&[&format!("{list_id} {entry:?} {own_mentions:?}")]);
    if old.is_some_and(|old| {
        old.content_hash == hash && !old.is_removed && (!is_new || skip.added_by.is_none())
    }) {
        return Ok(());
    }
    let id = sqlx::query_scalar!(
        "INSERT INTO skip AS known (id, list_id, mechanism, pattern, selector, scope, line, url, reason, defect, missing,
            covered_by, excerpt, removal, content_hash, added_at, added_commit) OVERRIDING SYSTEM VALUE
        VALUES (coalesce($1, nextval('skip_id_seq')), $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, nullif($17, ''))
        ON CONFLICT (id) DO UPDATE SET list_id = $2, selector = $5, scope = $6, line = $7, url = $8, reason = $9, defect = $10,
            missing = $11, covered_by = $12, excerpt = $13, removal = $14, content_hash = $15, removed_at = NULL,
            added_at = CASE WHEN $18 THEN $16 ELSE known.added_at END,
            added_commit = CASE WHEN $18 THEN excluded.added_commit ELSE known.added_commit END,
            prefix = CASE WHEN (known.list_id, known.selector) = ($2, $5) AND NOT ($18 AND $16 IS NOT NULL) THEN known.prefix END
        RETURNING id",
        old.map(|old| old.id), list_id, entry.mechanism, entry.pattern, Json(&entry.selector) as _, Json(&entry.scope) as _, entry.line,
        entry.url, entry.reason, entry.defect, entry.missing, entry.covered_by, Json(&entry.excerpt) as _, entry.removal, hash,
        skip.added_by.as_ref().and_then(|commit| commit.committed_at), skip.added_by.as_ref().map(|commit| commit.sha.as_str()), is_new,
    );
    let id = id.fetch_one(&mut *db).await?;
    let change = old.and_then(|old| match () {
        () if old.is_removed => Some(("came back", String::new())),
        () if !old.is_own => Some(("landed", String::new())),
        () if old.path != path => Some(("moved", format!("from {}", old.path))),
        () => (*old.scope != entry.scope).then(|| {
            (
                "changed its scope",
                format!("from {} {}", old.scope.describe_targets(), old.scope.describe_limits()),
            )
        }),
    });
    if let Some((action, detail)) = change {
        events::record(db, None, &[format!("skip {id}")], action, detail.trim()).await?;
    }
    let mentions = if is_new { skip.mentions.iter().collect() } else { own_mentions };
    if old.is_some() {
        sqlx::query!(
            "DELETE FROM skip_mention WHERE skip_id = $1 AND ($2 OR origin = 'source-comment')",
            id,
            is_new
        )
        .execute(&mut *db)
        .await?;
    }
    if !mentions.is_empty() {
        sqlx::query!(
            "INSERT INTO skip_mention (skip_id, key, origin) SELECT $1, * FROM unnest($2::text[], $3::text[])",
            id,
            &mentions.iter().map(|mention| mention.key.as_str()).collect::<Vec<_>>() as &[&str],
            &mentions.iter().map(|mention| mention.origin).collect::<Vec<_>>() as &[MentionOrigin],
        ).execute(db).await?;
    }
    Ok(())
}

pub struct UnreadPull {
    pub number: i32,
    pub base_branch: String,
    pub head_sha: String,
}

/// Open pull requests of the last 30 days whose head has not been looked at for skips, newest first.
pub async fn unread_pulls(db: &mut Db, repository: RepositoryId) -> Result<Vec<UnreadPull>> {
    sqlx::query_as!(
        UnreadPull,
        "SELECT number, base_branch, head_sha FROM pull
        WHERE repository_id = $1 AND open AND skips_read_sha IS DISTINCT FROM head_sha AND updated_at > now() - interval '30 days'
        ORDER BY updated_at DESC",
        repository.0
    ).fetch_all(db).await
}

/// Notes which skips the pull request takes out. Its own earlier entries are withdrawn in the
/// projects that are not `still_in`.
pub async fn mark_pull_read(
    db: &mut Db,
    repository: RepositoryId,
    pull: &UnreadPull,
    removes: &[(String, SkipEntry)],
    still_in: &[&str],
) -> Result<()> {
    sqlx::query!(
        "WITH cleared AS (DELETE FROM skip_pull_removal WHERE repository_id = $1 AND number = $2),
            withdrawn AS (UPDATE skip SET removed_at = now() WHERE id IN (
                SELECT s.id FROM current_skip s JOIN project ON project.id = s.project_id
                WHERE (repository_id, pull_number) = ($1, $2) AND (project.name <> ALL ($4) OR branch <> $5)))
        UPDATE pull SET skips_read_sha = $3 WHERE repository_id = $1 AND number = $2",
        repository.0, pull.number, pull.head_sha, still_in as &[&str], pull.base_branch,
    ).execute(&mut *db).await?;
    for (path, entry) in removes {
        sqlx::query!(
            "INSERT INTO skip_pull_removal SELECT $1, $2, id FROM known_skip
            WHERE (repository_id, branch, path, pattern, scope, state) = ($1, $3, $4, $5, $6, 'active')
            ORDER BY abs(line - $7) LIMIT 1 ON CONFLICT DO NOTHING",
            repository.0, pull.number, pull.base_branch, path, entry.pattern, Json(&entry.scope) as _, entry.line,
        ).execute(&mut *db).await?;
    }
    Ok(())
}
