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
/// branch's source accounts for. `is_ours` picks among the reasons that do not blame ROCm.
pub async fn seen(
    db: &mut Db,
    lanes: &[&Place],
    is_ours: impl Fn(&str) -> bool,
) -> Result<Vec<Seen>> {
    let sets = sqlx::query!(
        "SELECT DISTINCT lane.target, set_id
         FROM lane JOIN report_file f ON f.run_id IN (lane.latest_run_id, (
             SELECT id FROM run WHERE lane_id = lane.id AND complete
             ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1))
         WHERE lane.id = ANY ($1)",
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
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
                 AND s.selector->>'by' IN ('functions', 'operator', 'disabled-test')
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
