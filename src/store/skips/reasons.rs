//! Skips that are known only by the reason that reports give.

use foldhash::HashMap;

use super::{coverage, lists};
use crate::{
    model::{ProjectId, SkipId},
    recognize::blames_rocm,
    store::{Db, Result, results::outcomes::TestKey},
    triage::skip_scope::Place,
};

/// The tests of one file that a branch's lanes skip for one reason.
pub struct Seen {
    pub path: String,
    pub reason: String,
    pub targets: Vec<String>,
    pub tests: Vec<TestKey>,
}

/// By the latest run of each lane and its latest complete one, less the tests that a skip in the
/// branch's source accounts for. A file that those lack counts as it last ran, if it has such a skip.
/// `is_ours` picks among the reasons that do not blame ROCm.
pub async fn seen(
    db: &mut Db,
    project: ProjectId,
    lanes: &[&Place],
    is_ours: impl Fn(&str) -> bool,
) -> Result<Vec<Seen>> {
    let sets = sqlx::query!(
        r#"WITH latest AS (
               SELECT lane.id AS lane_id, lane.target, f.file_id, set_id
               FROM lane JOIN report_file f ON f.run_id IN (lane.latest_run_id, (
                   SELECT id FROM run WHERE lane_id = lane.id AND complete
                   ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1))
               WHERE lane.id = ANY ($1)
           ), left_out AS (
               SELECT DISTINCT lane.id AS lane_id, lane.target, t.file_id
               FROM current_skip s JOIN skip_test t ON t.skip_id = s.id
               JOIN lane ON lane.id = ANY ($1) AND s.scope->'targets' ? lane.target
               WHERE (s.project_id, s.folder, s.branch) = ($2, $3, lane.branch)
                 AND s.repository_id IS NOT DISTINCT FROM lane.repository_id
               EXCEPT SELECT lane_id, target, file_id FROM latest
           )
           SELECT target AS "target!", set_id AS "set_id!" FROM latest
           UNION
           SELECT target, set_id FROM left_out o JOIN report_file f ON (f.file_id, f.run_id) = (o.file_id, (
               SELECT id FROM run WHERE lane_id = o.lane_id
                   AND EXISTS (SELECT FROM report_file WHERE (run_id, file_id) = (run.id, o.file_id))
               ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1))"#,
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
        project.0,
        lists::REPORTS,
    )
    .fetch_all(&mut *db)
    .await?;
    let (targets, sets): (Vec<String>, Vec<i64>) =
        sets.into_iter().map(|row| (row.target, row.set_id)).unzip();
    let ours = reason_ids(db, &sets, |text| blames_rocm(text) || is_ours(text)).await?;
    let rows = sqlx::query!(
        r#"WITH explained AS (
               SELECT DISTINCT test_id FROM current_skip s JOIN skip_test ON skip_id = s.id
               WHERE s.state = 'active'
                 AND s.selector->>'by'
                     IN ('functions', 'callers', 'gtest-cases', 'operator', 'disabled-test')
                 AND (s.covers_all_branches
                      OR (s.branch = $4 AND coalesce(s.repository_id = $5, true)))
           )
           SELECT file.id, file.path, reason.text, array_agg(DISTINCT seen.target) AS "targets!",
                  array_agg(DISTINCT item.test_id) AS "tests!"
           FROM unnest($1::text[], $2::bigint[]) seen (target, set_id)
           JOIN result_set s ON s.id = seen.set_id AND s.reasons && $3
           CROSS JOIN LATERAL unnest(s.skipped, s.reasons) item (test_id, reason_id)
           JOIN reason ON reason.id = item.reason_id AND reason.id = ANY ($3)
           JOIN test_file file ON file.id = s.file_id
           WHERE NOT EXISTS (SELECT FROM explained WHERE test_id = item.test_id)
           GROUP BY file.id, reason.id ORDER BY file.path, reason.text"#,
        &targets,
        &sets,
        &ours,
        lanes.first().map(|lane| lane.branch.as_str()),
        lanes.first().and_then(|lane| lane.repository).map(|id| id.0),
    );
    let seen = rows.fetch_all(db).await?.into_iter().map(|row| Seen {
        tests: row.tests.into_iter().map(|test| TestKey::new(row.id, test)).collect(),
        path: row.path,
        reason: row.text,
        targets: row.targets,
    });
    Ok(seen.collect())
}

/// Those reasons of the result sets that are wanted.
async fn reason_ids(
    db: &mut Db,
    sets: &[i64],
    is_wanted: impl Fn(&str) -> bool,
) -> Result<Vec<i32>> {
    let reasons = sqlx::query!(
        "SELECT id, text FROM reason
         WHERE id IN (SELECT unnest(reasons) FROM result_set WHERE id = ANY ($1))",
        sets
    )
    .fetch_all(db)
    .await?;
    Ok(reasons.iter().filter(|reason| is_wanted(&reason.text)).map(|reason| reason.id).collect())
}

/// Gives the stored skips of these reasons their tests. Returns those with a ticket whose tests
/// changed.
pub async fn cover(
    db: &mut Db,
    project: ProjectId,
    place: &Place,
    seen: &[Seen],
) -> Result<Vec<SkipId>> {
    let skips = sqlx::query!(
        r#"SELECT id AS "id!: SkipId", path AS "path!", pattern AS "pattern!",
                  EXISTS (SELECT FROM skip_ticket WHERE skip_id = id) AS "has_ticket!",
                  ARRAY(SELECT test_id FROM skip_test WHERE skip_id = id ORDER BY test_id)
                      AS "tests!"
           FROM current_skip
           WHERE (project_id, folder, branch) = ($1, $2, $3)
             AND repository_id IS NOT DISTINCT FROM $4"#,
        project.0,
        lists::REPORTS,
        place.branch,
        place.repository.map(|id| id.0),
    )
    .fetch_all(&mut *db)
    .await?;
    let stored: HashMap<_, _> =
        skips.iter().map(|skip| ((&skip.path, &skip.pattern), skip)).collect();

    let mut changed = Vec::new();
    let mut changed_with_ticket = Vec::new();
    let mut covered = Vec::new();
    for one in seen {
        let Some(skip) = stored.get(&(&one.path, &one.reason)) else { continue };
        if one.tests.iter().map(|key| &key.test.0).eq(&skip.tests) {
            continue;
        }
        changed.push(skip.id.0);
        covered.extend(one.tests.iter().map(|&test| (skip.id, test)));
        if skip.has_ticket {
            changed_with_ticket.push(skip.id);
        }
    }
    sqlx::query!("DELETE FROM skip_test WHERE skip_id = ANY ($1)", &changed)
        .execute(&mut *db)
        .await?;
    coverage::insert(db, &covered).await?;
    Ok(changed_with_ticket)
}

/// Dates each of a branch's skips by the first run that gave its reason. An older run may arrive
/// late, so the runs that are new since the last call are looked at for all of them.
pub async fn date(db: &mut Db, project: ProjectId, lanes: &[&Place]) -> Result<()> {
    sqlx::query!(
        "WITH source AS (
             UPDATE skip_source SET dated_up_to = (SELECT coalesce(max(id), 0) FROM run)
             FROM skip_source before
             WHERE skip_source.id = before.id AND (before.project_id, before.folder, before.branch) = ($1, $2, $3)
               AND before.repository_id IS NOT DISTINCT FROM $4
             RETURNING before.id, before.dated_up_to
         ), first AS (
             SELECT s.id, (
                 SELECT run.ran_at FROM run
                 WHERE run.lane_id = ANY ($5) AND run.ran_at < coalesce(s.added_at, 'infinity')
                   AND run.id > CASE WHEN s.added_at IS NULL THEN 0 ELSE source.dated_up_to END
                   AND EXISTS (
                       SELECT FROM report_file f JOIN result_set ON result_set.id = f.set_id
                       WHERE (f.run_id, f.file_id) = (run.id, file.id)
                         AND reasons && ARRAY(SELECT id FROM reason WHERE id = ANY (reasons) AND text = s.pattern))
                 ORDER BY run.ran_at LIMIT 1
             ) AS ran_at
             FROM source JOIN current_skip s ON s.source_id = source.id
             JOIN test_file file ON (file.project_id, file.path) = ($1, s.path)
         )
         UPDATE skip SET added_at = first.ran_at FROM first WHERE skip.id = first.id AND first.ran_at IS NOT NULL",
        project.0,
        lists::REPORTS,
        lanes.first().map(|lane| lane.branch.as_str()),
        lanes.first().and_then(|lane| lane.repository).map(|id| id.0),
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}

pub async fn has_source(db: &mut Db, project: ProjectId, branch: &str) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
               SELECT FROM skip_source WHERE (project_id, folder, branch) = ($1, $2, $3)
           ) AS "any!""#,
        project.0,
        lists::REPORTS,
        branch
    )
    .fetch_one(db)
    .await
}
