//! The tests that pull requests name.

use std::collections::BTreeMap;

use crate::{
    model::{FileId, ProjectId, PullId, TestId},
    recognize::test_query,
    skips::Matcher,
    store::{Db, Result, results::outcomes::TestKey, skips::coverage},
};

const MAX_TESTS_OF_A_PULL: usize = 500;

/// Matches changed pull requests against all tests, and those of the last 90 days against new ones.
pub async fn refresh(db: &mut Db, project: ProjectId, project_name: &str) -> Result<()> {
    let mut by_last_test_tried: BTreeMap<i32, Vec<(PullId, Matcher)>> = BTreeMap::new();
    for pull in take_unmatched(db, project_name).await? {
        let names = test_query::named_in(&pull.text);
        let matchers = names.iter().filter_map(Matcher::of_name).map(|matcher| (pull.id, matcher));
        by_last_test_tried.entry(pull.last_test_tried).or_default().extend(matchers);
    }
    for (last_test_tried, matchers) in by_last_test_tried {
        let mut found = coverage::covered(db, project, &matchers, last_test_tried).await?;
        found.sort_unstable();
        let kept: Vec<(PullId, TestKey)> = found
            .chunk_by(|(one, _), (other, _)| one == other)
            .flat_map(|of_pull| of_pull.iter().take(MAX_TESTS_OF_A_PULL).copied())
            .collect();
        save(db, &kept).await?;
    }
    Ok(())
}

struct Unmatched {
    id: PullId,
    text: String,
    /// Only tests with higher ids are left to match.
    last_test_tried: i32,
}

/// Marks them as matched, and forgets the tests of those whose text has changed.
async fn take_unmatched(db: &mut Db, project_name: &str) -> Result<Vec<Unmatched>> {
    sqlx::query_as!(
        Unmatched,
        r#"WITH newest AS (
            SELECT coalesce(max(id), 0) AS id FROM test
        ), stale AS (
            SELECT pull.id, matched_test_id FROM pull, newest
            WHERE project = $1 AND (matched_test_id IS NULL
                OR (matched_test_id < newest.id AND updated_at > now() - interval '90 days'))
            FOR NO KEY UPDATE OF pull SKIP LOCKED
        ), cleared AS (
            DELETE FROM pull_test
            WHERE pull_id IN (SELECT id FROM stale WHERE matched_test_id IS NULL)
        )
        UPDATE pull SET matched_test_id = newest.id FROM stale, newest WHERE pull.id = stale.id
        RETURNING pull.id, title || E'\n' || body AS "text!",
            coalesce(stale.matched_test_id, 0) AS "last_test_tried!""#,
        project_name
    )
    .fetch_all(db)
    .await
}

async fn save(db: &mut Db, named: &[(PullId, TestKey)]) -> Result<()> {
    let pulls: Vec<PullId> = named.iter().map(|(pull, _)| *pull).collect();
    let files: Vec<FileId> = named.iter().map(|(_, key)| key.file).collect();
    let tests: Vec<TestId> = named.iter().map(|(_, key)| key.test).collect();
    sqlx::query!(
        "INSERT INTO pull_test SELECT * FROM unnest($1::integer[], $2::integer[], $3::integer[])
        ON CONFLICT DO NOTHING",
        &pulls as &[PullId],
        &files as &[FileId],
        &tests as &[TestId],
    )
    .execute(db)
    .await
    .map(drop)
}

/// The tests that any pull request of its change names.
pub async fn of_change(db: &mut Db, pull: PullId) -> Result<Vec<TestKey>> {
    let rows = sqlx::query!(
        "SELECT DISTINCT file_id, test_id
        FROM change_member c JOIN pull_test t ON t.pull_id = c.member_id
        WHERE c.pull_id = $1",
        pull.0
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| TestKey::new(row.file_id, row.test_id)).collect())
}
