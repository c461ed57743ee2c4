//! Stores what a scan of skip lists found.

use foldhash::HashMap;

use super::{Db, Result, coverage, lanes, pulls};
use crate::model::{Commit, Mention, MentionOrigin, RepositoryId, SkipEntry, Time};

/// Where lists were read.
pub struct SkipSource<'a> {
    pub project: &'a str,
    pub repository: Option<RepositoryId>,
    /// Stands in for the repository where none is known.
    pub folder: &'a str,
    pub branch: &'a str,
    pub covers_all_branches: bool,
    pub prefix: Option<&'a str>,
    pub settings: &'a str,
}

#[derive(Default)]
pub struct Scan {
    pub commit: Option<Commit>,
    /// Every file was looked at, so a stored list that is not here has no entries any more.
    pub is_whole: bool,
    pub lists: Vec<ScannedList>,
}

pub struct ScannedList {
    pub path: String,
    pub skips: std::result::Result<Vec<ScannedSkip>, String>,
}

pub struct ScannedSkip {
    pub entry: SkipEntry,
    pub added_by: Option<Commit>,
    pub mentions: Vec<Mention>,
}

/// Whether the source was last read at this commit, with the same settings.
pub async fn is_current(db: &mut Db, source: &SkipSource<'_>, commit: &str) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM skip_source JOIN project ON project.id = project_id
               WHERE (project.name, repository_id, branch, commit_sha, settings) = ($1, $2, $3, $4, $5)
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

/// Returns the commits that added skips which were not known. Must be called in a transaction.
pub async fn save(
    db: &mut Db,
    source: &SkipSource<'_>,
    scan: &Scan,
    now: Time,
) -> Result<Vec<Commit>> {
    let project = lanes::lock_project(db, source.project).await?;
    let source_id = sqlx::query_scalar!(
        "INSERT INTO skip_source (project_id, repository_id, folder, branch, covers_all_branches, commit_sha, settings)
         VALUES ($1, $2, $3, $4, $5, $6, $7)
         ON CONFLICT (project_id, coalesce(repository_id, 0), folder, branch) DO UPDATE
         SET covers_all_branches = excluded.covers_all_branches, settings = excluded.settings, read_at = now(),
             commit_sha = coalesce(excluded.commit_sha, skip_source.commit_sha)
         RETURNING id",
        project.0,
        source.repository.map(|id| id.0),
        source.folder,
        source.branch,
        source.covers_all_branches,
        scan.commit.as_ref().map(|commit| commit.sha.as_str()),
        source.settings,
    );
    let source_id = source_id.fetch_one(&mut *db).await?;
    let mut new_commits: Vec<Commit> = Vec::new();
    let (mut read_lists, mut kept_skips) = (Vec::new(), Vec::new());
    for list in &scan.lists {
        let list_id = sqlx::query_scalar!(
            "INSERT INTO skip_list (source_id, path, configured_prefix, problem) VALUES ($1, $2, $3, $4)
             ON CONFLICT (source_id, path) DO UPDATE
             SET configured_prefix = excluded.configured_prefix, problem = excluded.problem RETURNING id",
            source_id,
            list.path,
            source.prefix,
            list.skips.as_ref().err(),
        );
        let list_id = list_id.fetch_one(&mut *db).await?;
        read_lists.push(list_id);
        let mut repeats: HashMap<_, i32> = HashMap::default();
        for skip in list.skips.iter().flatten() {
            let ordinal = repeats.entry((skip.entry.mechanism, &skip.entry.pattern)).or_default();
            let (id, is_new) = save_skip(db, list_id, *ordinal, skip).await?;
            *ordinal += 1;
            kept_skips.push(id);
            new_commits.extend(
                skip.added_by.clone().filter(|commit| is_new && !new_commits.contains(commit)),
            );
        }
    }
    sqlx::query!(
        "WITH lists AS (
             UPDATE skip_list SET problem = CASE WHEN id = ANY ($3) THEN problem END
             WHERE source_id = $1 AND ($2 OR id = ANY ($3)) RETURNING id, problem
         ), removed AS (
             UPDATE skip SET removed_at = $5, prefix = NULL
             WHERE list_id IN (SELECT id FROM lists WHERE problem IS NULL) AND removed_at IS NULL AND id <> ALL ($4)
             RETURNING id
         )
         DELETE FROM skip_test WHERE skip_id IN (SELECT id FROM removed)",
        source_id,
        scan.is_whole,
        &read_lists,
        &kept_skips,
        scan.commit.as_ref().and_then(|commit| commit.committed_at).unwrap_or(now),
    )
    .execute(&mut *db)
    .await?;
    if let Some(repository) = source.repository {
        for commit in &new_commits {
            pulls::save_commit(db, repository, commit).await?;
        }
    }
    coverage::refresh(db, project, &[]).await?;
    Ok(new_commits)
}

/// A known skip keeps the commit that first added it, whoever has touched its line since. Returns
/// its id, and whether this scan's commit is the one that added it.
async fn save_skip(
    db: &mut Db,
    list_id: i32,
    ordinal: i32,
    skip: &ScannedSkip,
) -> Result<(i64, bool)> {
    let sha = skip.added_by.as_ref().map(|commit| commit.sha.as_str());
    let row = sqlx::query!(
        r#"WITH before AS (
               SELECT added_commit FROM skip
               WHERE (list_id, mechanism, md5(pattern), ordinal) = ($1, $2, md5($3), $4) AND removed_at IS NULL
           )
           INSERT INTO skip AS known (list_id, mechanism, pattern, ordinal, line, reason, added_at, added_commit)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
           ON CONFLICT (list_id, mechanism, md5(pattern), ordinal) DO UPDATE SET
               line = excluded.line, reason = excluded.reason, removed_at = NULL,
               added_at = CASE WHEN (SELECT added_commit FROM before) IS NULL THEN excluded.added_at ELSE known.added_at END,
               added_commit = coalesce((SELECT added_commit FROM before), excluded.added_commit)
           RETURNING id, (SELECT added_commit FROM before) IS NULL AS "is_new!""#,
        list_id,
        skip.entry.mechanism.as_str(),
        skip.entry.pattern,
        ordinal,
        skip.entry.line,
        skip.entry.reason,
        skip.added_by.as_ref().and_then(|commit| commit.committed_at),
        sha,
    );
    let row = row.fetch_one(&mut *db).await?;
    let mentions: Vec<&Mention> = skip
        .mentions
        .iter()
        .filter(|mention| row.is_new || mention.origin == MentionOrigin::SourceComment)
        .collect();
    sqlx::query!(
        "DELETE FROM skip_mention WHERE skip_id = $1 AND ($2 OR origin = 'source-comment')",
        row.id,
        row.is_new
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "INSERT INTO skip_mention (skip_id, key, origin) SELECT $1, * FROM unnest($2::text[], $3::text[])",
        row.id,
        &mentions.iter().map(|mention| mention.key.as_str()).collect::<Vec<_>>() as &[&str],
        &mentions.iter().map(|mention| mention.origin).collect::<Vec<_>>() as &[MentionOrigin],
    )
    .execute(db)
    .await?;
    Ok((row.id, row.is_new))
}
