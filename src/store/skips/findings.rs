//! Loads a project's skips for judging, and stores the verdicts.

use sqlx::types::Json;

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

pub async fn cases(db: &mut Db, project: ProjectId) -> Result<Vec<Case>> {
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
           FROM current_skip s WHERE project_id = $1 ORDER BY id"#,
        project.0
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
           FROM open_failure JOIN lane ON lane.id = lane_id JOIN skip_test USING (test_id)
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

/// `found` has the judgements of each subject.
pub async fn save(
    db: &mut Db,
    project: ProjectId,
    subjects: &[Subject<'_>],
    found: &[Vec<Judgement>],
) -> Result<()> {
    sqlx::query!(
        "WITH failing AS (
             SELECT skip_id AS id, count(DISTINCT test_id) AS tests
             FROM open_failure JOIN lane ON lane.id = lane_id
             JOIN skip_test USING (test_id) JOIN skip_lane USING (skip_id, lane_id)
             WHERE project_id = $1 AND purpose = 'health' GROUP BY skip_id
         )
         UPDATE skip
         SET tests = new.tests, failing = coalesce(failing.tests, 0), judgements = new.judgements,
             findings = ARRAY(SELECT one->>'finding' FROM jsonb_array_elements(new.judgements) one)
         FROM unnest($2::bigint[], $3::bigint[], $4::jsonb[]) new (id, tests, judgements)
         LEFT JOIN failing USING (id)
         WHERE skip.id = new.id
           AND (skip.tests, skip.failing, skip.judgements)
               <> (new.tests, coalesce(failing.tests, 0), new.judgements)",
        project.0,
        &subjects.iter().map(|subject| subject.skip.id.0).collect::<Vec<_>>(),
        &subjects.iter().map(|subject| subject.tests.len() as i64).collect::<Vec<_>>(),
        &found.iter().map(Json).collect::<Vec<_>>() as &[Json<&Vec<Judgement>>],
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
