//! The branches that are in use, and what is known of each change on them.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::summaries;
use crate::{
    model::{PullBrief, PullId, PullState, Time},
    store::{Db, Result},
    triage::pulls::backports::{Branch, Change, FailingTests, ReleaseBranch},
};

/// The project's branches with a run, a commit or a pull request since then.
pub async fn active_branches(
    db: &mut Db,
    project: &str,
    since: Time,
) -> Result<Vec<ReleaseBranch>> {
    sqlx::query_as!(
        ReleaseBranch,
        r#"SELECT r.id AS repository_id, r.name AS repo, branch AS "branch!" FROM (
            SELECT repository_id, branch FROM lane JOIN project ON project.id = project_id
            WHERE name = $1 AND pull_number IS NULL AND latest_ran_at > $2
            UNION
            SELECT repository_id, base_branch FROM pull WHERE project = $1 AND updated_at > $2
            UNION
            SELECT repository_id, branch FROM skip_source s JOIN project ON project.id = project_id
            WHERE name = $1 AND variants IS NULL AND EXISTS (
                SELECT FROM branch_commit c
                WHERE (c.repository_id, c.branch) = (s.repository_id, s.branch)
                    AND committed_at > $2)
        ) active
        JOIN repository r ON r.id = repository_id"#,
        project,
        since
    )
    .fetch_all(db)
    .await
}

/// The pull requests changed since then that have a port, name a test that fails on one of the
/// branches, or have a ticket and are for one of the branches or have landed. A GitHub issue counts
/// as a ticket here only if a known issue or a skip has it, since nearly all changes cite one.
pub async fn candidates(
    db: &mut Db,
    project: &str,
    since: Time,
    branches: &[ReleaseBranch],
) -> Result<Vec<PullId>> {
    let names: Vec<String> = branches.iter().map(|place| place.branch.clone()).collect();
    sqlx::query_scalar!(
        r#"SELECT id AS "id: PullId" FROM pull
        WHERE project = $1 AND updated_at > $2 AND (
            change_id IS NOT NULL
            OR ((NOT open OR base_branch = ANY ($3)) AND EXISTS (
                SELECT FROM pull_mention m
                WHERE (m.repository_id, m.number) = (pull.repository_id, pull.number)
                    AND (key NOT LIKE '%#%'
                        OR key IN (SELECT ticket FROM known_issue UNION SELECT key FROM skip_ticket))))
            OR ((NOT open OR base_branch = ANY ($3)) AND EXISTS (
                SELECT FROM pull_test
                JOIN open_failure USING (test_id) JOIN lane ON lane.id = lane_id
                WHERE pull_id = pull.id AND lane.branch = ANY ($3) AND state <> 'gone')))
        ORDER BY updated_at DESC, id LIMIT 2000"#,
        project,
        since,
        &names
    )
    .fetch_all(db)
    .await
}

/// Each change among the members, by its id. All members of each must be given, oldest first.
pub async fn changes_of(db: &mut Db, members: Vec<PullBrief>) -> Result<Vec<Change>> {
    let ids: Vec<PullId> = members.iter().map(|pull| pull.id).collect();
    let change_of: HashMap<PullId, PullId> =
        members.iter().map(|pull| (pull.id, pull.change_id)).collect();
    let mut changes: BTreeMap<PullId, Change> = BTreeMap::new();

    for mention in summaries::tickets(db, &ids).await? {
        changes.entry(change_of[&mention.pull]).or_default().tickets.insert(mention.key);
    }
    let holders = branches_with_landings(db, &members).await?;
    for pull in members {
        let change = changes.entry(pull.change_id).or_default();
        if let Some(branches) = pull.landed_commit.as_ref().and_then(|sha| holders.get(sha)) {
            change.held_by.extend_from_slice(branches);
        }
        change.pulls.push(pull);
    }
    for (change, branch) in not_needed(db, &ids).await? {
        changes.entry(change).or_default().not_needed_on.push(branch);
    }
    for (change, tests) in failing_tests(db, &ids).await? {
        changes.entry(change).or_default().failing.push(tests);
    }
    Ok(changes.into_values().collect())
}

/// For each commit that landed one of them, the branches that have it.
async fn branches_with_landings(
    db: &mut Db,
    pulls: &[PullBrief],
) -> Result<HashMap<String, Vec<Branch>>> {
    let landed = pulls.iter().filter(|pull| pull.state == PullState::Landed);
    let shas: Vec<String> = landed.filter_map(|pull| pull.landed_commit.clone()).collect();
    let rows = sqlx::query!(
        "SELECT repository_id, branch, sha FROM branch_commit WHERE sha = ANY ($1)",
        &shas
    )
    .fetch_all(db)
    .await?;
    let mut holders: HashMap<String, Vec<Branch>> = HashMap::default();
    for row in rows {
        let branch = Branch { repository_id: row.repository_id.into(), name: row.branch };
        holders.entry(row.sha).or_default().push(branch);
    }
    Ok(holders)
}

/// Each change with each branch that does not need it.
async fn not_needed(db: &mut Db, pulls: &[PullId]) -> Result<Vec<(PullId, String)>> {
    let rows = sqlx::query!(
        r#"SELECT coalesce(change_id, id) AS "change!: PullId", branch AS "branch!"
        FROM change_decision JOIN pull ON id = pull_id
        WHERE kind = 'not-needed' AND pull_id = ANY ($1)"#,
        pulls as &[PullId]
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.change, row.branch)).collect())
}

/// Each change with each branch that fails some of its tests.
async fn failing_tests(db: &mut Db, pulls: &[PullId]) -> Result<Vec<(PullId, FailingTests)>> {
    let rows = sqlx::query!(
        r#"SELECT coalesce(change_id, pull.id) AS "change!: PullId", lane.repository_id,
            lane.branch AS "branch!", count(DISTINCT test_id) AS "tests!"
        FROM pull
        JOIN pull_test ON pull_id = pull.id
        JOIN open_failure USING (test_id)
        JOIN live_lane lane ON lane.id = lane_id
        WHERE pull.id = ANY ($1) AND state IN ('new', 'failing')
        GROUP BY 1, 2, 3"#,
        pulls as &[PullId]
    )
    .fetch_all(db)
    .await?;
    let in_repositories = rows.into_iter().filter_map(|row| {
        let on = Branch { repository_id: row.repository_id?.into(), name: row.branch };
        Some((row.change, FailingTests { on, count: row.tests }))
    });
    Ok(in_repositories.collect())
}
