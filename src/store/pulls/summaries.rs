//! Pull requests with their true state, their change and their tickets.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

pub use crate::model::PullBrief;
use crate::{
    model::{MentionOrigin, PullId, SkipId, StateLabels, TestId},
    store::{Db, Result, Window},
    triage::pulls::state,
};

/// Oldest first.
pub async fn get(db: &mut Db, ids: &[PullId]) -> Result<Vec<PullBrief>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query!(
        r#"SELECT pull.id, repository_id, coalesce(change_id, pull.id) AS "change_id!", project,
            r.name AS repo, number, title, author, base_branch, head_sha, open, labels,
            open AND (body ~* 'resolve (the )?(merge )?conflicts'
                OR array_to_string(labels, ' ') ~* 'conflict') AS "is_conflicted!",
            landed_sha, landed_at, reverted_at, created_at, updated_at, closed_at,
            r.default_branch, r.landed_labels, r.reverted_labels
        FROM pull JOIN pull_landing USING (id) JOIN repository r ON r.id = repository_id
        WHERE pull.id = ANY ($1)
        ORDER BY created_at, number, id"#,
        ids as &[PullId]
    )
    .fetch_all(db)
    .await?;
    let briefs = rows.into_iter().map(|row| {
        let facts = state::Facts {
            is_open: row.open,
            landed_at: row.landed_at,
            reverted_at: row.reverted_at,
            labels: &row.labels,
        };
        let meanings = StateLabels { landed: row.landed_labels, reverted: row.reverted_labels };
        PullBrief {
            id: row.id.into(),
            repository_id: row.repository_id.into(),
            change_id: row.change_id.into(),
            project: row.project,
            repo: row.repo,
            number: row.number,
            title: row.title,
            author: row.author,
            branch: row.base_branch,
            state: state::of(&facts, &meanings),
            is_conflicted: row.is_conflicted,
            head: row.head_sha,
            landed_commit: row.landed_sha,
            landed_at: row.landed_at,
            created_at: row.created_at,
            updated_at: row.updated_at,
            closed_at: row.closed_at,
            default_branch: row.default_branch,
        }
    });
    Ok(briefs.collect())
}

/// All that belong to the changes of these, oldest first.
pub async fn members(db: &mut Db, ids: &[PullId]) -> Result<Vec<PullBrief>> {
    let members = sqlx::query_scalar!(
        r#"SELECT DISTINCT member_id AS "id!: PullId" FROM change_member WHERE pull_id = ANY ($1)"#,
        ids as &[PullId]
    )
    .fetch_all(&mut *db)
    .await?;
    get(db, &members).await
}

#[derive(Default)]
pub struct RecentFilter<'a> {
    pub project: Option<&'a str>,
    pub only_with_results: bool,
    /// Each is its number, or stands in its title, its author's name or its repository's.
    pub words: Vec<&'a str>,
}

/// Open ones first, and then the last to be changed.
pub async fn recent(
    db: &mut Db,
    filter: &RecentFilter<'_>,
    window: Window,
) -> Result<Vec<PullBrief>> {
    let ids = sqlx::query_scalar!(
        r#"SELECT id AS "id: PullId" FROM pull
        WHERE ($1::text IS NULL OR project = $1)
            AND (NOT $2 OR EXISTS (
                SELECT FROM lane
                WHERE (lane.repository_id, pull_number) = (pull.repository_id, pull.number)))
            AND NOT EXISTS (
                SELECT FROM unnest($5::text[]) word
                WHERE ltrim(word, '#') <> number::text AND concat_ws(
                    ' ', title, author, (SELECT name FROM repository WHERE id = repository_id)
                ) NOT ILIKE '%' || as_like(word) || '%')
        ORDER BY open DESC, updated_at DESC, id OFFSET $3 LIMIT $4"#,
        filter.project,
        filter.only_with_results,
        window.offset,
        window.limit,
        &filter.words as &[&str],
    )
    .fetch_all(&mut *db)
    .await?;
    let mut pulls = get(db, &ids).await?;
    pulls.sort_by_key(|pull| ids.iter().position(|id| *id == pull.id));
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
        r#"SELECT id AS "id: PullId" FROM pull
        WHERE ($1::text IS NULL OR project = $1) AND ($2::integer IS NULL OR id < $2)
        ORDER BY id DESC LIMIT $3"#,
        project,
        id.map(|id| id.0),
        limit
    )
    .fetch_all(&mut *db)
    .await?;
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
            SELECT id FROM pull JOIN pull_mention USING (repository_id, number) WHERE key = $1
            UNION
            SELECT pull_id FROM pull_test WHERE test_id = $2
        ) found
        ORDER BY id DESC LIMIT CASE WHEN $1 IS NULL THEN 30 ELSE 300 END"#,
        ticket,
        test.map(|test| test.0)
    )
    .fetch_all(&mut *db)
    .await?;
    members(db, &ids).await
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PullMention {
    #[serde(skip)]
    pub pull: PullId,
    pub key: String,
    pub origin: MentionOrigin,
}

/// What these pull requests mention themselves, each key once per pull request.
pub async fn tickets(db: &mut Db, ids: &[PullId]) -> Result<Vec<PullMention>> {
    let mut mentions = sqlx::query_as!(
        PullMention,
        r#"SELECT member_id AS "pull!", key AS "key!", origin AS "origin!: _" FROM change_mention
        WHERE pull_id = ANY ($1) AND member_id = pull_id AND NOT is_pull(key)"#,
        ids as &[PullId]
    )
    .fetch_all(db)
    .await?;
    mentions.sort_by(|a, b| (&a.key, a.pull, a.origin).cmp(&(&b.key, b.pull, b.origin)));
    mentions.dedup_by(|later, first| later.key == first.key && later.pull == first.pull);
    Ok(mentions)
}

/// What else a pull request has to do with.
pub struct Relations {
    /// The pull requests that it names, as `owner/name#N`, stored or not.
    pub originals: Vec<String>,
    /// A person has split it from those.
    pub is_split: bool,
    pub added_skips: Vec<SkipId>,
    pub removed_skips: Vec<SkipId>,
}

pub async fn relations(db: &mut Db, pull: &PullBrief) -> Result<Relations> {
    sqlx::query_as!(
        Relations,
        r#"SELECT
            ARRAY(
                SELECT DISTINCT repository || '#' || number FROM pull_reference
                WHERE pull_id = $1 AND is_own_text AND number IS NOT NULL
            ) AS "originals!",
            EXISTS (
                SELECT FROM change_decision WHERE pull_id = $1 AND kind = 'split'
            ) AS "is_split!",
            ARRAY(
                SELECT skip_id FROM skip_pull JOIN known_skip s ON s.id = skip_id
                WHERE (pull_repository_id, number) = ($2, $3)
                    AND s.branch = $4 AND state <> 'withdrawn'
                ORDER BY path, line LIMIT 60
            ) AS "added_skips!: Vec<SkipId>",
            ARRAY(
                SELECT skip_id FROM skip_pull_removal WHERE (repository_id, number) = ($2, $3)
                UNION
                SELECT id FROM known_skip
                WHERE (repository_id, branch, state, removed_commit) = ($2, $4, 'removed', $5)
                LIMIT 60
            ) AS "removed_skips!: Vec<SkipId>""#,
        pull.id.0,
        pull.repository_id.0,
        pull.number,
        pull.branch,
        pull.landed_commit,
    )
    .fetch_one(db)
    .await
}
