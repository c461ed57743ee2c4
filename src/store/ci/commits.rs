//! The history of branches.

use crate::{
    model::{Commit, RepositoryId, Time},
    store::{Db, Result, ci::commit_messages},
};

const MAX_TEST_FILES: usize = 100;

pub async fn newest(db: &mut Db, repository: RepositoryId, branch: &str) -> Result<Option<Time>> {
    sqlx::query_scalar!(
        "SELECT max(committed_at) FROM branch_commit
        WHERE repository_id = $1 AND branch = $2 AND is_mirrored",
        repository.0,
        branch
    )
    .fetch_one(db)
    .await
}

/// Each commit comes with the files that it changed.
pub async fn save(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
    commits: &[(Commit, Vec<String>)],
) -> Result<()> {
    for (commit, files) in commits {
        let tests: Vec<&str> = files
            .iter()
            .map(String::as_str)
            .filter(|path| path.contains("test"))
            .take(MAX_TEST_FILES)
            .collect();
        let new = sqlx::query!(
            "INSERT INTO branch_commit AS known VALUES ($1, $2, $3, $4, $5, true)
            ON CONFLICT (repository_id, branch, sha)
            DO UPDATE SET test_files = $5, is_mirrored = true WHERE NOT known.is_mirrored",
            repository.0,
            branch,
            commit.sha,
            commit.committed_at.unwrap_or_default(),
            &tests as &[&str]
        );
        if new.execute(&mut *db).await?.rows_affected() > 0 {
            commit_messages::save(db, repository, commit).await?;
        }
    }
    Ok(())
}

/// A commit that GitHub has shown to be on the branch.
pub async fn save_one(
    db: &mut Db,
    repository: RepositoryId,
    branch: &str,
    commit: &Commit,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO branch_commit SELECT $1, $2, $3, $4, '{}', false
        WHERE $4::timestamptz IS NOT NULL ON CONFLICT DO NOTHING",
        repository.0,
        branch,
        commit.sha,
        commit.committed_at
    )
    .execute(&mut *db)
    .await?;
    commit_messages::save(db, repository, commit).await
}
