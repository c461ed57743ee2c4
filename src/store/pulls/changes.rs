//! Joins pull requests with their ports, whatever order they arrive in.

use foldhash::HashMap;

use crate::{
    model::{PortRef, PullId},
    store::{Db, LockClass, Result, events},
};

/// Beyond this, references have run together that have nothing to do with each other.
const MAX_MEMBERS: usize = 60;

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
    sqlx::query_scalar!(r#"SELECT pull.id AS "id: PullId" FROM pull JOIN repository r ON r.id = repository_id WHERE lower(r.name) = lower($1) AND number = $2"#, repo, number)
        .fetch_optional(db).await
}

/// Works out each pull request's change from the references and people's decisions. Must be called
/// in a transaction.
pub async fn regroup(db: &mut Db) -> Result<()> {
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 1)", LockClass::Regrouping as i32)
        .execute(&mut *db)
        .await?;
    let edges = sqlx::query!(
        r#"WITH split AS (SELECT pull_id FROM change_decision WHERE kind = 'split'), named AS (
            SELECT r.pull_id, other.id FROM pull_reference r JOIN repository home ON lower(home.name) = lower(r.repository)
            JOIN pull other ON (other.repository_id, other.number) = (home.id, r.number)
            UNION
            SELECT r.pull_id, (
                SELECT id FROM (
                    SELECT pull.id, 0 AS choice, pull.created_at FROM commit_pull c JOIN pull ON (pull.repository_id, pull.number) = (c.pull_repository_id, c.number)
                    WHERE c.sha COLLATE "C" >= r.sha AND c.sha COLLATE "C" < r.sha || 'g'
                    UNION ALL
                    SELECT pull.id, 1, pull.created_at FROM pull_commit c JOIN pull ON pull.id = c.pull_id WHERE c.sha >= r.sha AND c.sha < r.sha || 'g'
                ) bringers WHERE id <> r.pull_id ORDER BY choice, created_at LIMIT 1)
            FROM pull_reference r WHERE r.sha IS NOT NULL
        )
        SELECT pull_id AS "one!", id AS "other!", false AS "is_decided!" FROM named
        WHERE id IS NOT NULL AND pull_id NOT IN (SELECT * FROM split) AND id NOT IN (SELECT * FROM split)
        UNION ALL SELECT pull_id, other_id, true FROM change_decision WHERE kind = 'join' ORDER BY 3 DESC, 1, 2"#
    ).fetch_all(&mut *db).await?;
    let (mut change_of, mut members): (HashMap<i32, i32>, HashMap<i32, Vec<i32>>) =
        Default::default();
    for edge in edges {
        let [one, other] = [edge.one, edge.other].map(|id| *change_of.get(&id).unwrap_or(&id));
        let size = |change| members.get(&change).map_or(1, Vec::len);
        if one != other && (edge.is_decided || size(one) + size(other) <= MAX_MEMBERS) {
            let joined: Vec<i32> = [one, other]
                .into_iter()
                .flat_map(|change| members.remove(&change).unwrap_or(vec![change]))
                .collect();
            change_of.extend(joined.iter().map(|&id| (id, one.min(other))));
            members.insert(one.min(other), joined);
        }
    }
    let (ids, changes): (Vec<i32>, Vec<i32>) = change_of.into_iter().unzip();
    // Rows that a sync is writing are left for the next time, since waiting for them could deadlock.
    sqlx::query!(
        "WITH new AS (SELECT * FROM unnest($1::integer[], $2::integer[]) new (id, change_id)), stale AS (
            SELECT pull.id, new.change_id FROM pull LEFT JOIN new USING (id)
            WHERE pull.id IN (SELECT id FROM new UNION SELECT id FROM pull WHERE change_id IS NOT NULL) AND pull.change_id IS DISTINCT FROM new.change_id
            FOR NO KEY UPDATE OF pull SKIP LOCKED
        )
        UPDATE pull SET change_id = stale.change_id FROM stale WHERE pull.id = stale.id",
        &ids, &changes
    ).execute(db).await.map(drop)
}

pub enum Decision {
    Join(PullId),
    /// It leaves its change, or with `false` is again joined with what it names.
    Split(bool),
    NotNeeded {
        branch: String,
        holds: bool,
    },
}

/// Must be called in a transaction. `detail` is for the history.
pub async fn decide(
    db: &mut Db,
    actor: &str,
    pull: PullId,
    decision: &Decision,
    detail: &str,
) -> Result<()> {
    let (kind, other, branch, holds, action) = match decision {
        Decision::Join(other) => ("join", Some(other.0), None, true, "joined it with"),
        Decision::Split(holds) => (
            "split",
            None,
            None,
            *holds,
            if *holds { "split it from its change" } else { "took back the split" },
        ),
        Decision::NotNeeded { branch, holds } => (
            "not-needed",
            None,
            Some(branch),
            *holds,
            if *holds { "marked it not needed on" } else { "marked it needed on" },
        ),
    };
    sqlx::query!(
        "DELETE FROM change_decision WHERE CASE WHEN $4 THEN $2 = 'split' AND kind = 'join' AND $1 IN (pull_id, other_id)
            ELSE kind = $2 AND branch IS NOT DISTINCT FROM $3 AND pull_id IN (SELECT member_id FROM change_member WHERE pull_id = $1) END",
        pull.0, kind, branch, holds
    ).execute(&mut *db).await?;
    if holds {
        sqlx::query!(
            "INSERT INTO change_decision VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            pull.0,
            kind,
            other,
            branch
        )
        .execute(&mut *db)
        .await?;
    }
    events::record(db, Some(actor), &[format!("pull {pull}")], action, detail).await?;
    regroup(db).await
}
