//! Pull requests with their true state, their change and their tickets.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::model::PullBrief;
use crate::{
    model::{MentionOrigin, PullId, TestId},
    store::{Db, Result, Window},
};

/// Oldest first.
pub async fn get(db: &mut Db, ids: &[PullId]) -> Result<Vec<PullBrief>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    sqlx::query_as!(
        PullBrief,
        r#"SELECT pull.id, repository_id, coalesce(change_id, pull.id) AS "change_id!", project, r.name AS repo, number, title, author, base_branch AS branch,
            state AS "state!: _", open AND (body ~* 'resolve (the )?(merge )?conflicts' OR array_to_string(labels, ' ') ~* 'conflict') AS "is_conflicted!",
            head_sha AS head, landed_sha AS landed_commit, landed_at, created_at, updated_at, closed_at, r.default_branch
        FROM pull JOIN pull_state USING (id) JOIN repository r ON r.id = repository_id WHERE pull.id = ANY ($1) ORDER BY created_at, number, id"#,
        ids as &[PullId]
    ).fetch_all(db).await
}

/// All that belong to the changes of these.
pub async fn members(db: &mut Db, ids: &[PullId]) -> Result<Vec<PullBrief>> {
    let members = sqlx::query_scalar!(
        r#"SELECT DISTINCT member_id AS "id!: PullId" FROM change_member WHERE pull_id = ANY ($1)"#,
        ids as &[PullId]
    );
    let members = members.fetch_all(&mut *db).await?;
    get(db, &members).await
}

/// The newest first; with `tested`, only those that have results.
pub async fn recent(
    db: &mut Db,
    project: Option<&str>,
    tested: bool,
    window: Window,
) -> Result<Vec<PullBrief>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PullId" FROM pull WHERE ($1::text IS NULL OR project = $1)
            AND (NOT $2 OR EXISTS (SELECT FROM lane WHERE (lane.repository_id, pull_number) = (pull.repository_id, pull.number)))
        ORDER BY updated_at DESC, id OFFSET $3 LIMIT $4"#,
        project, tested, window.offset, window.limit
    ).fetch_all(&mut *db).await?;
    let mut pulls = get(db, &ids).await?;
    pulls.sort_by_key(|pull| (Reverse(pull.updated_at), pull.id));
    Ok(pulls)
}

/// By falling id, from below one.
pub async fn below(
    db: &mut Db,
    project: Option<&str>,
    id: Option<PullId>,
    limit: i64,
) -> Result<Vec<PullBrief>> {
    let ids = sqlx::query_scalar!(
r#"SELECT id AS "id: PullId" FROM pull WHERE ($1::text IS NULL OR project = $1) AND ($2::integer IS NULL OR id < $2) ORDER BY id DESC LIMIT $3"#,
project, id.map(|id| id.0), limit
).fetch_all(&mut *db).await?;
    let mut pulls = get(db, &ids).await?;
    pulls.sort_by_key(|pull| Reverse(pull.id));
    Ok(pulls)
}

/// Those whose changes mention the ticket, or that name the test.
pub async fn about(
    db: &mut Db,
    ticket: Option<&str>,
    test: Option<TestId>,
) -> Result<Vec<PullBrief>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id!: PullId" FROM (
            SELECT id FROM pull JOIN pull_mention USING (repository_id, number) WHERE key = $1 UNION SELECT pull_id FROM pull_test WHERE test_id = $2
        ) found ORDER BY id DESC LIMIT 30"#,
        ticket, test.map(|test| test.0)
    ).fetch_all(&mut *db).await?;
    members(db, &ids).await
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Found {
    #[serde(skip)]
    pub pull: PullId,
    pub key: String,
    pub origin: MentionOrigin,
}

/// What these pull requests mention themselves, each key once per pull request.
pub async fn tickets(db: &mut Db, ids: &[PullId]) -> Result<Vec<Found>> {
    let mut found = sqlx::query_as!(
        Found,
        r#"SELECT member_id AS "pull!", key AS "key!", origin AS "origin!: _" FROM change_mention
        WHERE pull_id = ANY ($1) AND member_id = pull_id AND NOT is_pull(key)"#,
        ids as &[PullId]
    )
    .fetch_all(db)
    .await?;
    found.sort_by(|a, b| (&a.key, a.pull, a.origin).cmp(&(&b.key, b.pull, b.origin)));
    found.dedup_by(|later, first| (&later.key, later.pull) == (&first.key, first.pull));
    Ok(found)
}

pub struct Said {
    /// The pull requests that it names, as `owner/name#N`, stored or not.
    pub originals: Vec<String>,
    pub is_split: bool,
    pub added_skips: Vec<i64>,
    pub removed_skips: Vec<i64>,
}

pub async fn said(db: &mut Db, pull: &PullBrief) -> Result<Said> {
    sqlx::query_as!(
        Said,
        r#"SELECT ARRAY(SELECT DISTINCT repository || '#' || number FROM pull_reference WHERE pull_id = $1 AND is_own_text AND number IS NOT NULL) AS "originals!",
            EXISTS (SELECT FROM change_decision WHERE pull_id = $1 AND kind = 'split') AS "is_split!",
            ARRAY(SELECT skip_id FROM skip_pull JOIN known_skip s ON s.id = skip_id
                WHERE (pull_repository_id, number) = ($2, $3) AND s.branch = $4 AND state <> 'withdrawn' ORDER BY path, line LIMIT 60) AS "added_skips!",
            ARRAY(SELECT skip_id FROM skip_pull_removal WHERE (repository_id, number) = ($2, $3)
                UNION SELECT id FROM known_skip WHERE (repository_id, branch, state, removed_commit) = ($2, $4, 'removed', $5) LIMIT 60) AS "removed_skips!""#,
        pull.id.0, pull.repository_id.0, pull.number, pull.branch, pull.landed_commit,
    ).fetch_one(db).await
}

/// The id of the comment on it, and whether that has this text already. It stays locked until the
/// transaction ends, so that no other process comments too.
pub async fn lock_comment(db: &mut Db, pull: PullId, text: &str) -> Result<(Option<i64>, bool)> {
    let row = sqlx::query!(
        "SELECT comment_id, comment_hash FROM pull WHERE id = $1 FOR NO KEY UPDATE",
        pull.0
    )
    .fetch_one(db)
    .await?;
    Ok((row.comment_id, row.comment_hash == Some(crate::store::hash64(&[text]))))
}

pub async fn save_comment(db: &mut Db, pull: PullId, id: Option<i64>, text: &str) -> Result<()> {
    sqlx::query!(
        "UPDATE pull SET comment_id = $2, comment_hash = $3 WHERE id = $1",
        pull.0,
        id,
        crate::store::hash64(&[text])
    )
    .execute(db)
    .await
    .map(drop)
}
