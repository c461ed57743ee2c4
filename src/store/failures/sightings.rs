//! Keeps `sighting`, which has each test that has ever failed in a lane with each of its causes,
//! and which of them each known issue catches.

use super::known_issues;
use crate::{
    model::{CauseId, IssueId, LaneId, Os, RunId, TestId},
    store::{Db, Result, counts, results::outcomes::TestKey, skips::evidence, target_names},
    triage::skip_evidence::{PASSES_WITHOUT_RATE, passes_needed},
};

/// Takes in a run's failures. The caller holds the project's lock.
pub(in crate::store) async fn record(db: &mut Db, lane: LaneId, run: RunId) -> Result<()> {
    let new = sqlx::query!(
        "INSERT INTO sighting
        SELECT DISTINCT cause_id, $1::integer, file_id, test_id FROM failure WHERE run_id = $2
        ORDER BY cause_id, test_id ON CONFLICT DO NOTHING RETURNING cause_id, test_id",
        lane.0,
        run.0
    );
    let new = new.fetch_all(&mut *db).await?;
    if new.is_empty() {
        return Ok(());
    }
    let (causes, tests): (Vec<i64>, Vec<i32>) =
        new.iter().map(|row| (row.cause_id, row.test_id)).unzip();
    for issue in issues_that_may_catch(db, lane, &causes, &tests).await? {
        catch(db, issue, Some(lane)).await?;
    }
    Ok(())
}

/// Applying a rule reads all that the lane has ever seen. Only a rule whose causes, message and
/// tests each fit one of these causes or tests can catch more than it did.
async fn issues_that_may_catch(
    db: &mut Db,
    lane: LaneId,
    causes: &[i64],
    tests: &[i32],
) -> Result<Vec<IssueId>> {
    sqlx::query_scalar!(
        r#"WITH own AS MATERIALIZED (
            SELECT id, title, coalesce(merged_into, id) AS head FROM cause
            WHERE id IN (SELECT unnest($2::bigint[]))
        ), titles AS MATERIALIZED (
            SELECT title FROM own
            UNION SELECT old.title FROM own JOIN cause_heir ON heir_id = own.id JOIN cause old ON old.id = old_id
        ), names AS MATERIALIZED (
            SELECT '::' || path || '::' || name || '::' AS name
            FROM test JOIN test_file file ON file.id = file_id WHERE test.id IN (SELECT unnest($3::integer[]))
        ), issue AS MATERIALIZED (
            SELECT issue.id, causes, '%' || as_like(message) || '%' AS message,
                '%::' || as_like(tests) || '::%' AS tests
            FROM known_issue issue, lane JOIN project ON project.id = lane.project_id
            WHERE lane.id = $1 AND issue.project = project.name AND is_active
        )
        SELECT id AS "id!: IssueId" FROM issue
        WHERE (causes = '{}' OR causes && ARRAY(
                SELECT head FROM own UNION SELECT cause.id FROM own JOIN cause ON merged_into = head))
            AND (message IS NULL OR EXISTS (SELECT FROM titles WHERE title ILIKE message))
            AND (tests IS NULL OR EXISTS (SELECT FROM names WHERE name LIKE tests))"#,
        lane.0,
        causes,
        tests,
    )
    .fetch_all(db)
    .await
}

async fn catch(db: &mut Db, issue: IssueId, lane: Option<LaneId>) -> Result<()> {
    let rule = known_issues::get(db, issue).await?.map(|stored| stored.rule);
    let Some(rule) = rule.filter(|rule| rule.is_active) else { return Ok(()) };
    sqlx::query!(
        "INSERT INTO issue_sighting SELECT $1, * FROM caught_by($2, $3, $4, $5, $6, $7, $8)
        WHERE coalesce($9::text, $10::text, $11::text) IS NULL
            OR lane_id IN (SELECT id FROM lane WHERE lane_fits(lane, $9, $10, $11))
        ON CONFLICT DO NOTHING",
        issue.0,
        rule.project,
        &rule.causes as &[CauseId],
        rule.message,
        rule.tests,
        rule.branches,
        target_names(Some(&rule.targets)) as Option<Vec<&str>>,
        lane.map(|lane| lane.0),
        rule.components,
        rule.os as Option<Os>,
        rule.repository,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Applies a rule afresh to all that has been seen. The caller holds its project's lock.
pub(in crate::store) async fn reapply(db: &mut Db, issue: IssueId) -> Result<()> {
    let lanes_before = sqlx::query_scalar!(
        "WITH streaks AS (DELETE FROM issue_lane WHERE issue_id = $1),
            caught AS (DELETE FROM issue_sighting WHERE issue_id = $1 RETURNING lane_id)
        SELECT DISTINCT lane_id FROM caught",
        issue.0
    )
    .fetch_all(&mut *db)
    .await?;
    catch(db, issue, None).await?;
    let lanes_after = sqlx::query_scalar!(
        "UPDATE lane SET is_judged = false
        WHERE id IN (SELECT lane_id FROM issue_sighting WHERE issue_id = $1) RETURNING id",
        issue.0
    )
    .fetch_all(&mut *db)
    .await?;
    counts::recount(db, &[lanes_before, lanes_after].concat()).await
}

/// Drops what only runs that are gone had shown.
pub(in crate::store) async fn forget_stale(db: &mut Db, lane: LaneId) -> Result<()> {
    sqlx::query!(
        "WITH stale AS (
            DELETE FROM sighting s WHERE lane_id = $1 AND NOT EXISTS (
                SELECT FROM failure f JOIN run ON run.id = f.run_id
                WHERE (run.lane_id, f.test_id, f.cause_id) = ($1, s.test_id, s.cause_id)
            )
            RETURNING cause_id, test_id
        )
        DELETE FROM issue_sighting WHERE lane_id = $1 AND (cause_id, test_id) IN (SELECT * FROM stale)",
        lane.0
    )
    .execute(db)
    .await
    .map(drop)
}

/// Works out, for each known issue, the passes in a row of the tests that it has caught in the lane.
pub async fn update_streaks(db: &mut Db, lane: LaneId) -> Result<()> {
    let caught = sqlx::query!(
        "WITH cleared AS (DELETE FROM issue_lane WHERE lane_id = $1)
        SELECT DISTINCT issue_id, file_id, test_id FROM issue_sighting WHERE lane_id = $1
        ORDER BY issue_id",
        lane.0
    )
    .fetch_all(&mut *db)
    .await?;
    if caught.is_empty() {
        return Ok(());
    }
    let keys = Vec::from_iter(caught.iter().map(|row| TestKey::new(row.file_id, row.test_id)));
    let (pasts, _) = evidence::pasts(db, lane, &keys).await?;
    let (mut issues, mut passes, mut needed) = (Vec::new(), Vec::new(), Vec::new());
    for of_issue in caught.chunk_by(|a, b| a.issue_id == b.issue_id) {
        let tests = of_issue.iter().filter_map(|row| pasts.get(&TestId(row.test_id)));
        let histories = tests.map(|past| &past.executions);
        let in_a_row =
            histories.clone().map(|runs| runs.iter().rev().take_while(|run| run.passed).count());
        let most_needed = histories.filter_map(|runs| passes_needed(runs)).max();
        issues.push(of_issue[0].issue_id);
        passes.push(in_a_row.min().unwrap_or(0) as i32);
        needed.push(most_needed.unwrap_or(PASSES_WITHOUT_RATE) as i32);
    }
    sqlx::query!(
        "INSERT INTO issue_lane (lane_id, issue_id, passes, needed)
        SELECT $1, * FROM unnest($2::integer[], $3::integer[], $4::integer[])",
        lane.0,
        &issues,
        &passes,
        &needed
    )
    .execute(db)
    .await
    .map(drop)
}
