//! Loads a project's skips for judging, and stores the verdicts.

use sqlx::types::Json;

use super::lists;
use crate::{
    model::{
        Judgement, LaneId, ProjectId, Reading, RepositoryId, RunId, Scope, Selector, SkipId, Target,
    },
    store::{Db, Result},
    triage::{
        skip_findings::{Subject, of_source},
        skip_scope::Case,
    },
};

/// Which of a project's skips.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Listed,
    /// Those that are known only from reports. There can be tens of thousands.
    Reported,
}

pub async fn cases(db: &mut Db, project: ProjectId, kind: Kind) -> Result<Vec<Case>> {
    let rows = sqlx::query!(
        r#"SELECT id AS "id!", list_id AS "list_id!", repository_id, branch AS "branch!",
                  covers_all_branches AS "covers_all_branches!", variants, pull_number,
                  path AS "path!", line AS "line!", mechanism AS "mechanism!",
                  pattern AS "pattern!", selector AS "selector!: Json<Selector>",
                  scope AS "scope!: Json<Scope>", reading AS "reading!: Json<Reading>",
                  prefix, configured_prefix, added_at, defect, missing, covered_by,
                  reading->>'state' = 'unread' AND EXISTS (
                      SELECT FROM skip_source other
                      WHERE other.project_id = $1 AND other.repository_id <> s.repository_id
                        AND (other.branch = s.branch
                             OR s.covers_all_branches OR other.covers_all_branches)
                        AND substring(s.path FROM '[^/]*$') = ANY (other.named_files)
                        AND NOT EXISTS (
                            SELECT FROM skip_list WHERE source_id = other.id AND path = s.path)
                  ) AS "is_read_elsewhere!"
           FROM current_skip s WHERE project_id = $1 AND (folder = $2) = $3 ORDER BY id"#,
        project.0,
        lists::REPORTS,
        kind == Kind::Reported,
    );
    let cases = rows.fetch_all(db).await?.into_iter().map(|row| Case {
        read_findings: of_source(
            &row.selector,
            if row.is_read_elsewhere { &Reading::Unknown } else { &row.reading },
            [&row.defect, &row.missing, &row.covered_by].map(Option::as_deref),
        ),
        id: row.id.into(),
        list_id: row.list_id,
        repository: row.repository_id.map(RepositoryId),
        branch: row.branch,
        covers_all_branches: row.covers_all_branches,
        variants: row.variants,
        pull_number: row.pull_number,
        path: row.path,
        line: row.line,
        mechanism: row.mechanism,
        pattern: row.pattern,
        selector: row.selector.0,
        scope: row.scope.0,
        prefix: row.prefix,
        configured_prefix: row.configured_prefix,
        added_at: row.added_at,
    });
    Ok(cases.collect())
}

/// Per skip and lane, how many of its tests are failing there, and the latest run that shows it.
pub async fn failing(db: &mut Db, project: ProjectId) -> Result<Vec<(SkipId, LaneId, i64, RunId)>> {
    let rows = sqlx::query!(
        r#"SELECT skip_id, lane_id, count(*) AS "tests!", max(last_failed_run_id) AS "run!"
           FROM open_failure o JOIN lane ON lane.id = lane_id
           CROSS JOIN LATERAL (SELECT skip_id FROM skip_test WHERE test_id = o.test_id OFFSET 0) t
           WHERE project_id = $1 AND pull_number IS NULL AND purpose = 'health'
             AND state IN ('new', 'failing')
           GROUP BY skip_id, lane_id"#,
        project.0
    )
    .fetch_all(db)
    .await?;
    let failing =
        rows.iter().map(|row| (row.skip_id.into(), row.lane_id.into(), row.tests, row.run.into()));
    Ok(failing.collect())
}

pub async fn save(db: &mut Db, judged: &[(&Subject<'_>, &Vec<Judgement>)]) -> Result<()> {
    sqlx::query!(
        "UPDATE skip
         SET tests = new.tests, judgements = new.judgements,
             findings = ARRAY(SELECT one->>'finding' FROM jsonb_array_elements(new.judgements) one)
         FROM unnest($1::bigint[], $2::bigint[], $3::jsonb[]) new (id, tests, judgements)
         WHERE skip.id = new.id AND (skip.tests, skip.judgements) <> (new.tests, new.judgements)",
        &Vec::from_iter(judged.iter().map(|(subject, _)| subject.skip.id.0)),
        &Vec::from_iter(judged.iter().map(|(subject, _)| subject.tests.len() as i64)),
        &Vec::from_iter(judged.iter().map(|(_, found)| Json(*found))) as &[Json<&Vec<Judgement>>],
    )
    .execute(db)
    .await
    .map(drop)
}

/// Counts for each skip its tests with an open failure in its lanes. The rows may be too new for the
/// planner's statistics, so each OFFSET 0 has it look one up by its key.
pub async fn count_failing(db: &mut Db, project: ProjectId) -> Result<()> {
    sqlx::query!(
        "WITH counted AS (
             SELECT skip_id AS id, count(DISTINCT o.test_id) AS tests
             FROM open_failure o JOIN lane ON lane.id = lane_id
             CROSS JOIN LATERAL (SELECT skip_id FROM skip_test WHERE test_id = o.test_id OFFSET 0) t
             WHERE project_id = $1 AND purpose = 'health' AND EXISTS (
                 SELECT FROM skip_lane WHERE (skip_id, lane_id) = (t.skip_id, o.lane_id) OFFSET 0)
             GROUP BY skip_id
             UNION ALL
             SELECT id, 0 FROM current_skip WHERE project_id = $1 AND failing > 0
         )
         UPDATE skip SET failing = new.tests FROM (SELECT id, max(tests) AS tests FROM counted GROUP BY id) new
         WHERE skip.id = new.id AND failing <> new.tests",
        project.0,
    )
    .execute(db)
    .await
    .map(drop)
}

/// How many tests are hidden on each branch and target.
pub async fn save_hidden(
    db: &mut Db,
    project: ProjectId,
    hidden: &[(&str, &Target, usize)],
) -> Result<()> {
    sqlx::query!("DELETE FROM hidden_tests WHERE project_id = $1", project.0)
        .execute(&mut *db)
        .await?;
    sqlx::query!(
        "INSERT INTO hidden_tests SELECT $1, * FROM unnest($2::text[], $3::text[], $4::bigint[])",
        project.0,
        &hidden.iter().map(|(branch, _, _)| *branch).collect::<Vec<_>>() as &[&str],
        &hidden.iter().map(|(_, target, _)| target.as_str()).collect::<Vec<_>>() as &[&str],
        &hidden.iter().map(|(_, _, tests)| *tests as i64).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}
