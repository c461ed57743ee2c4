//! Stores what a scan of skip lists found.

use foldhash::HashSet;
use sqlx::types::Json;

pub use super::entries::ScannedSkip;
use super::entries::{self, ListedSkip};
use crate::{
    model::{Commit, Reading, RepositoryId, SkipId, Time},
    recognize::cut,
    store::{Db, Result, ci::commit_messages, results::lanes},
    triage::skip_identity::{self, KnownSkip},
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
    /// Paths that were looked at too. One that is not among the lists has no entries any more.
    pub emptied: Vec<String>,
    pub named_files: Vec<String>,
}

pub struct ScannedList {
    pub path: String,
    /// The file as it is stored. `None` where no patch can be made against it.
    pub text: Option<String>,
    pub skips: std::result::Result<Vec<ScannedSkip>, String>,
    pub reading: Reading,
}

impl Scan {
    /// `None` if it has looked at all.
    fn paths_looked_at(&self) -> Option<Vec<&str>> {
        let paths = self.lists.iter().map(|list| &list.path).chain(&self.emptied);
        (!self.is_whole).then(|| paths.map(String::as_str).collect())
    }

    /// The lists whose entries it cannot tell.
    fn unreadable_paths(&self) -> HashSet<&str> {
        let unreadable = self.lists.iter().filter(|list| list.skips.is_err());
        unreadable.map(|list| list.path.as_str()).collect()
    }
}

/// Whether the source was last read at this commit, with the same settings.
pub async fn is_current(db: &mut Db, source: &SkipSource<'_>, commit: &str) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM skip_source JOIN project ON project.id = project_id
               WHERE (project.name, repository_id, branch, commit_sha, settings)
                   = ($1, $2, $3, $4, $5)
                 AND pull_number IS NULL
           ) AS "current!""#,
        source.project,
        source.repository.map(|id| id.0),
        source.branch,
        commit,
        source.settings,
    )
    .fetch_one(db)
    .await
}

/// The path, pattern and repeat of each skip on the branch whose origin is known.
pub async fn with_origin(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
) -> Result<HashSet<(String, String, i32)>> {
    let rows = sqlx::query!(
        r#"SELECT path AS "path!", pattern AS "pattern!",
                  row_number() OVER (PARTITION BY path, pattern)::integer AS "repeat!"
           FROM known_skip
           WHERE repository_id = $1 AND branch = $2 AND state = 'active'
             AND added_commit IS NOT NULL"#,
        repository.0,
        branch,
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.path, row.pattern, row.repeat)).collect())
}

/// What a scan has changed.
#[derive(Default)]
pub struct Saved {
    /// Those that added skips which were not known.
    pub new_commits: Vec<Commit>,
    /// The patterns of the skips that have come and gone.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// The skips that are new or have changed.
    pub written: Vec<SkipId>,
}

/// Must be called in a transaction.
pub async fn save(db: &mut Db, source: &SkipSource<'_>, scan: &Scan, now: Time) -> Result<Saved> {
    let source_id = save_source(db, source, scan).await?;
    let mut listed = Vec::new();
    for list in &scan.lists {
        let list_id = save_list(db, source_id, source.prefix, list, scan.is_whole).await?;
        let skips = list.skips.iter().flatten();
        listed.extend(skips.map(|skip| ListedSkip { list_id, path: &list.path, skip }));
    }
    let is_branch = source.pull_number.is_none();
    let mut stored = entries::candidates(db, source_id, is_branch, scan.paths_looked_at()).await?;
    let unreadable = scan.unreadable_paths();
    stored.retain(|old| !unreadable.contains(old.path.as_str()));
    let scanned: Vec<_> = listed.iter().map(|one| (one.path, &one.skip.entry)).collect();
    let pairs = skip_identity::pair(&scanned, &stored);

    let written = entries::save(db, &listed, &pairs).await?;
    let mut new_commits: Vec<Commit> = Vec::new();
    for (one, &old) in listed.iter().zip(&pairs) {
        if let Some(commit) = &one.skip.added_by
            && skip_identity::takes_new_origin(old)
            && !commit.sha.is_empty()
            && !new_commits.contains(commit)
        {
            new_commits.push(commit.clone());
        }
    }
    let kept: HashSet<i64> = pairs.iter().flatten().map(|old| old.id).collect();
    let gone = stored.iter().filter(|old| old.is_standing() && !kept.contains(&old.id));
    let (gone, removed): (Vec<i64>, _) = gone.map(|old| (old.id, old.pattern.clone())).unzip();
    mark_removed(db, source_id, scan, &gone, now).await?;

    if let Some(repository) = source.repository {
        for commit in &new_commits {
            commit_messages::save(db, repository, commit).await?;
        }
    }
    let added =
        listed.iter().zip(&pairs).filter(|(_, old)| !old.is_some_and(KnownSkip::is_standing));
    let added = added.map(|(one, _)| one.skip.entry.pattern.clone()).collect();
    Ok(Saved { new_commits, added, removed, written })
}

pub async fn save_source(db: &mut Db, source: &SkipSource<'_>, scan: &Scan) -> Result<i32> {
    let project = lanes::lock_project(db, source.project).await?;
    sqlx::query_scalar!(
        "INSERT INTO skip_source AS known (project_id, repository_id, folder, branch, pull_number,
             covers_all_branches, variants, commit_sha, settings, named_files)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
         ON CONFLICT
             (project_id, coalesce(repository_id, 0), folder, branch, coalesce(pull_number, 0))
         DO UPDATE SET covers_all_branches = $6, variants = $7,
             commit_sha = coalesce($8, known.commit_sha), settings = $9,
             named_files = CASE WHEN $11 THEN $10 ELSE known.named_files END, read_at = now()
         RETURNING id",
        project.0,
        source.repository.map(|id| id.0),
        source.folder,
        source.branch,
        source.pull_number,
        source.covers_all_branches,
        source.variants,
        scan.commit.as_ref().map(|commit| commit.sha.as_str()),
        source.settings,
        &scan.named_files,
        scan.is_whole,
    )
    .fetch_one(db)
    .await
}

/// A list that cannot be parsed keeps its text, which its entries were read from. It also keeps what
/// was known of whether CI reads it, as does one that is read apart from its repository.
async fn save_list(
    db: &mut Db,
    source_id: i32,
    prefix: Option<&str>,
    list: &ScannedList,
    is_whole: bool,
) -> Result<i32> {
    sqlx::query_scalar!(
        "INSERT INTO skip_list AS known (source_id, path, configured_prefix, problem, reading, text)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (source_id, path) DO UPDATE SET configured_prefix = $3, problem = $4,
             reading = CASE WHEN $4 IS NULL AND $7 THEN $5 ELSE known.reading END,
             text = CASE WHEN $4 IS NOT NULL OR known.text = $6 THEN known.text ELSE $6 END
         RETURNING id",
        source_id,
        list.path,
        prefix,
        list.skips.as_ref().err(),
        Json(&list.reading) as _,
        list.text,
        is_whole,
    )
    .fetch_one(db)
    .await
}

/// Also forgets the problem of any list that is gone.
async fn mark_removed(
    db: &mut Db,
    source_id: i32,
    scan: &Scan,
    skips: &[i64],
    now: Time,
) -> Result<()> {
    let paths: Vec<&str> = scan.lists.iter().map(|list| list.path.as_str()).collect();
    let removed_at = scan.commit.as_ref().and_then(|commit| commit.committed_at).unwrap_or(now);
    let sha = scan.commit.as_ref().map(|commit| commit.sha.as_str());
    let detail = sha.map(|sha| format!("by commit {} or one before it", cut(sha, 7)));
    sqlx::query!(
        "WITH mended AS (
             UPDATE skip_list SET problem = NULL WHERE source_id = $1 AND $2 AND path <> ALL ($3)
         ), removed AS (
             UPDATE skip SET removed_at = $5, removed_commit = $7, prefix = NULL,
                 findings = '{}', judgements = '[]'
             WHERE id = ANY ($4)
         )
         INSERT INTO event (at, subject, action, detail)
         SELECT $5, 'skip ' || unnest($4::bigint[]), 'removed', $6",
        source_id,
        scan.is_whole,
        &paths as &[&str],
        skips,
        removed_at,
        detail.unwrap_or_default(),
        sha,
    )
    .execute(db)
    .await
    .map(drop)
}
