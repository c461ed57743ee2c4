//! Joins pull requests with their ports, whatever order they arrive in.

use crate::{
    model::{PortRef, PullId},
    store::{Db, LockClass, Result},
    triage::pulls::changes::{self, Tie},
};

/// Replaces those in its own text, or else those in its commits and comments.
pub async fn save_references(
    db: &mut Db,
    pull: PullId,
    is_own_text: bool,
    references: &[PortRef],
) -> Result<()> {
    sqlx::query!(
        "DELETE FROM pull_reference WHERE pull_id = $1 AND is_own_text = $2",
        pull.0,
        is_own_text
    )
    .execute(&mut *db)
    .await?;
    for reference in references {
        let (repo, number, sha) = match reference {
            PortRef::Pull { repo, number } => (Some(repo), Some(*number), None),
            PortRef::Commit { sha } => (None, None, Some(sha)),
        };
        sqlx::query!(
            "INSERT INTO pull_reference VALUES ($1, $2, $3, $4, $5)",
            pull.0,
            is_own_text,
            repo,
            number,
            sha
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

pub async fn save_commits(db: &mut Db, pull: PullId, shas: &[String]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO pull_commit SELECT $1, unnest($2::text[]) ON CONFLICT DO NOTHING",
        pull.0,
        shas
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn find(db: &mut Db, repo: &str, number: i32) -> Result<Option<PullId>> {
    sqlx::query_scalar!(
        r#"SELECT pull.id AS "id: PullId" FROM pull JOIN repository r ON r.id = repository_id
        WHERE lower(r.name) = lower($1) AND number = $2"#,
        repo,
        number
    )
    .fetch_optional(db)
    .await
}

/// Works out each pull request's change from the references and people's decisions. Must be called
/// in a transaction.
pub async fn regroup(db: &mut Db) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 1)", LockClass::Regrouping as i32)
        .execute(&mut *db)
        .await?;
    let ties = ties(db).await?;
    let (pulls, change_ids): (Vec<PullId>, Vec<PullId>) = changes::group(&ties).into_iter().unzip();
    // Rows that a sync is writing are left for the next time, since waiting could deadlock.
    sqlx::query!(
        "WITH new AS (
            SELECT * FROM unnest($1::integer[], $2::integer[]) new (id, change_id)
        ), stale AS (
            SELECT pull.id, new.change_id FROM pull LEFT JOIN new USING (id)
            WHERE pull.id IN (
                    SELECT id FROM new UNION SELECT id FROM pull WHERE change_id IS NOT NULL)
                AND pull.change_id IS DISTINCT FROM new.change_id
            FOR NO KEY UPDATE OF pull SKIP LOCKED
        )
        UPDATE pull SET change_id = stale.change_id FROM stale WHERE pull.id = stale.id",
        &pulls as &[PullId],
        &change_ids as &[PullId]
    )
    .execute(db)
    .await
    .map(drop)
}

/// People's come first. A commit stands for the pull request that landed it, or else for the oldest
/// that has it. It may be named by the start of its hash, and `g` sorts after every hex digit.
async fn ties(db: &mut Db) -> Result<Vec<Tie>> {
    sqlx::query_as!(
        Tie,
        r#"WITH split AS (
            SELECT pull_id FROM change_decision WHERE kind = 'split'
        ), named AS (
            SELECT r.pull_id, other.id FROM pull_reference r
            JOIN repository home ON lower(home.name) = lower(r.repository)
            JOIN pull other ON (other.repository_id, other.number) = (home.id, r.number)
            UNION
            SELECT r.pull_id, (
                SELECT id FROM (
                    SELECT pull.id, 0 AS choice, pull.created_at FROM commit_pull c
                    JOIN pull ON (pull.repository_id, pull.number) = (c.pull_repository_id, c.number)
                    WHERE c.sha COLLATE "C" >= r.sha AND c.sha COLLATE "C" < r.sha || 'g'
                    UNION ALL
                    SELECT pull.id, 1, pull.created_at FROM pull_commit c
                    JOIN pull ON pull.id = c.pull_id
                    WHERE c.sha >= r.sha AND c.sha < r.sha || 'g'
                ) bringers
                WHERE id <> r.pull_id ORDER BY choice, created_at LIMIT 1)
            FROM pull_reference r WHERE r.sha IS NOT NULL
        )
        SELECT pull_id AS "one!", id AS "other!", false AS "is_decided!" FROM named
        WHERE id IS NOT NULL
            AND pull_id NOT IN (SELECT * FROM split) AND id NOT IN (SELECT * FROM split)
        UNION ALL
        SELECT pull_id, other_id, true FROM change_decision WHERE kind = 'join'
        ORDER BY 3 DESC, 1, 2"#
    )
    .fetch_all(db)
    .await
}

/// A person's word about a pull request's change.
pub enum Decision {
    Join(PullId),
    /// It leaves its change.
    Split,
    /// It is again joined with what it names.
    Unsplit,
    NotNeededOn(String),
    NeededOn(String),
}

/// Joins and splits take effect with the next [`regroup`].
pub async fn decide(db: &mut Db, pull: PullId, decision: &Decision) -> Result<()> {
    match decision {
        Decision::Join(other) => add_decision(db, pull, "join", Some(*other), None).await,
        Decision::Split => {
            remove_joins(db, pull).await?;
            add_decision(db, pull, "split", None, None).await
        }
        Decision::Unsplit => take_back(db, pull, "split", None).await,
        Decision::NotNeededOn(branch) => {
            add_decision(db, pull, "not-needed", None, Some(branch)).await
        }
        Decision::NeededOn(branch) => take_back(db, pull, "not-needed", Some(branch)).await,
    }
}

async fn add_decision(
    db: &mut Db,
    pull: PullId,
    kind: &str,
    other: Option<PullId>,
    branch: Option<&str>,
) -> Result<()> {
    sqlx::query!(
        "INSERT INTO change_decision VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        pull.0,
        kind,
        other.map(|other| other.0),
        branch
    )
    .execute(db)
    .await
    .map(drop)
}

/// Whichever pull request of the change it was decided on.
async fn take_back(db: &mut Db, pull: PullId, kind: &str, branch: Option<&str>) -> Result<()> {
    sqlx::query!(
        "DELETE FROM change_decision
        WHERE kind = $2 AND branch IS NOT DISTINCT FROM $3
            AND pull_id IN (SELECT member_id FROM change_member WHERE pull_id = $1)",
        pull.0,
        kind,
        branch
    )
    .execute(db)
    .await
    .map(drop)
}

async fn remove_joins(db: &mut Db, pull: PullId) -> Result<()> {
    sqlx::query!(
        "DELETE FROM change_decision WHERE kind = 'join' AND $1 IN (pull_id, other_id)",
        pull.0
    )
    .execute(db)
    .await
    .map(drop)
}
