//! Which skips hide a test, and how many tests skips hide.

use std::collections::BTreeMap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::ledger::{Skip, get};
use crate::{
    model::{Finding, LaneId, PullLink, SkipId, SkipState, Target, TestId},
    store::{Db, Result, target_names},
};

/// A skip as it stands beside a failure.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct SkipBrief {
    pub id: SkipId,
    pub state: SkipState,
    pub path: String,
    pub line: i32,
    pub pattern: String,
    pub pull: Option<PullLink>,
    pub tickets: Vec<String>,
    pub findings: Vec<Finding>,
}

/// The skips that cover each test in its lane.
pub async fn covering(
    db: &mut Db,
    tests: &[(LaneId, TestId)],
) -> Result<HashMap<(LaneId, TestId), Vec<SkipBrief>>> {
    let rows = sqlx::query!(
        r#"SELECT wanted.lane_id AS "lane_id!", wanted.test_id AS "test_id!", skip_id
           FROM unnest($1::integer[], $2::integer[]) wanted (lane_id, test_id)
           JOIN skip_test USING (test_id) JOIN skip_lane USING (skip_id, lane_id)"#,
        &tests.iter().map(|(lane, _)| lane.0).collect::<Vec<_>>(),
        &tests.iter().map(|(_, test)| test.0).collect::<Vec<_>>(),
    );
    let mut covered: BTreeMap<SkipId, Vec<(LaneId, TestId)>> = BTreeMap::new();
    for row in rows.fetch_all(&mut *db).await? {
        covered
            .entry(row.skip_id.into())
            .or_default()
            .push((row.lane_id.into(), row.test_id.into()));
    }
    let ids: Vec<SkipId> = covered.keys().copied().collect();
    let mut skips = get(db, &ids).await?;
    skips.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    let mut by_test: HashMap<_, Vec<SkipBrief>> = HashMap::default();
    for Skip { id, state, path, line, pattern, pull, tickets, findings, .. } in skips {
        let brief = SkipBrief { id, state, path, line, pattern, pull, tickets, findings };
        for &test in &covered[&id] {
            by_test.entry(test).or_default().push(brief.clone());
        }
    }
    Ok(by_test)
}

/// As [`hidden`], for some of the skips. It takes longer, since only the figures for all are stored.
pub async fn hidden_by(
    db: &mut Db,
    skips: &[SkipId],
    branch: Option<&str>,
    targets: Option<&[Target]>,
) -> Result<HashMap<Target, i64>> {
    let rows = sqlx::query!(
        r#"WITH in_place AS (
               SELECT DISTINCT skip_id, project_id, branch, target FROM skip_lane JOIN lane ON lane.id = lane_id
               WHERE ($2::text IS NULL OR branch = $2) AND ($3::text[] IS NULL OR target = ANY ($3))
           ), covered AS (
               SELECT skip_id, test_id FROM skip_test WHERE skip_id IN (SELECT unnest($1::bigint[]))
           ), most AS (
               SELECT target, max(tests) AS tests FROM (
                   SELECT project_id, target, count(DISTINCT test_id) AS tests
                   FROM in_place JOIN covered USING (skip_id) GROUP BY project_id, branch, target
               ) per_branch GROUP BY project_id, target
           )
           SELECT target, sum(tests)::bigint AS "tests!" FROM most GROUP BY target"#,
        skips as &[SkipId],
        branch,
        target_names(targets) as Option<Vec<&str>>,
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.target.into(), row.tests)).collect())
}

/// Per target, the tests hidden on each project's branch that hides most.
pub async fn hidden(
    db: &mut Db,
    project: Option<&str>,
    branch: Option<&str>,
) -> Result<HashMap<Target, i64>> {
    let rows = sqlx::query!(
        r#"SELECT target, sum(tests)::bigint AS "tests!" FROM (
               SELECT target, max(tests) AS tests
               FROM hidden_tests JOIN project ON project.id = project_id
               WHERE ($1::text IS NULL OR name = $1) AND ($2::text IS NULL OR branch = $2)
               GROUP BY project_id, target
           ) most GROUP BY target"#,
        project,
        branch
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.target.into(), row.tests)).collect())
}
