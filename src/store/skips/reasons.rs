//! Skips that are known only by the reason that reports give.

use foldhash::HashMap;
use sqlx::types::Json;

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

/// What one file gave on one target.
#[derive(Hash)]
pub struct FileSet {
    pub path: String,
    target: String,
    set_id: i64,
}

/// Those of the latest run of each lane and of its latest complete one, by path. A file that those
/// lack counts as it last ran, if it has a reported skip.
pub async fn latest_sets(
    db: &mut Db,
    project: ProjectId,
    lanes: &[&Place],
) -> Result<Vec<FileSet>> {
    sqlx::query_as!(
        FileSet,
        r#"WITH latest AS (
               SELECT lane.id AS lane_id, lane.target, f.file_id, set_id
               FROM lane JOIN report_file f ON f.run_id IN (lane.latest_run_id, (
                   SELECT id FROM run WHERE lane_id = lane.id AND complete
                   ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1))
               WHERE lane.id = ANY ($1)
           ), absent AS MATERIALIZED (
               SELECT lane.id AS lane_id, lane.target, file.id AS file_id, list.id AS list_id
               FROM lane JOIN skip_source s ON (s.project_id, s.folder, s.branch) = ($2, $3, lane.branch)
                   AND s.repository_id IS NOT DISTINCT FROM lane.repository_id
               JOIN skip_list list ON list.source_id = s.id
               JOIN test_file file ON file.project_id = $2 AND md5(file.path) = md5(list.path)
               WHERE lane.id = ANY ($1) AND (lane.id, file.id) NOT IN (SELECT lane_id, file_id FROM latest)
           ), wanted AS (
               SELECT target, file_id, set_id FROM latest
               UNION
               SELECT target, f.file_id, set_id
               FROM absent o JOIN report_file f ON (f.file_id, f.run_id) = (o.file_id, (
                   SELECT id FROM run WHERE lane_id = o.lane_id
                       AND EXISTS (SELECT FROM report_file WHERE (run_id, file_id) = (run.id, o.file_id))
                   ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT 1))
               WHERE EXISTS (
                   SELECT FROM skip WHERE list_id = o.list_id AND removed_at IS NULL AND scope->'targets' ? o.target)
           )
           SELECT path, target AS "target!", set_id AS "set_id!"
           FROM wanted JOIN test_file file ON file.id = file_id ORDER BY path, target, set_id"#,
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
        project.0,
        lists::REPORTS,
    )
    .fetch_all(db)
    .await
}

/// The tests that a skip in the branch's source accounts for, by their paths, in the order of their ids.
pub async fn explained(
    db: &mut Db,
    project: ProjectId,
    place: &Place,
) -> Result<HashMap<String, Vec<i32>>> {
    let rows = sqlx::query!(
        r#"SELECT file.path, array_agg(DISTINCT test_id) AS "tests!"
           FROM current_skip s JOIN skip_test ON skip_id = s.id JOIN test_file file ON file.id = file_id
           WHERE s.project_id = $1 AND s.state = 'active' AND s.folder <> $4
             AND s.selector->>'by' IN ('functions', 'callers', 'gtest-cases', 'operator', 'disabled-test')
             AND (s.covers_all_branches OR (s.branch = $2 AND coalesce(s.repository_id = $3, true)))
           GROUP BY file.id"#,
        project.0,
        place.branch,
        place.repository.map(|id| id.0),
        lists::REPORTS,
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.path, row.tests)).collect())
}

/// By path, a digest of all that each file's reported skips were made from.
pub type Bases = HashMap<String, u64>;

/// Each path that has a list or a digest. `None` if the branch has never had a reported skip.
pub async fn bases(db: &mut Db, project: ProjectId, place: &Place) -> Result<Option<Bases>> {
    let row = sqlx::query!(
        r#"SELECT bases AS "bases: Json<Bases>", ARRAY(
               SELECT path FROM skip_list list WHERE source_id = source.id AND NOT bases ? path
                   AND EXISTS (SELECT FROM skip WHERE list_id = list.id AND removed_at IS NULL)
           ) AS "others!"
           FROM skip_source source
           WHERE (project_id, folder, branch) = ($1, $2, $3) AND repository_id IS NOT DISTINCT FROM $4"#,
        project.0,
        lists::REPORTS,
        place.branch,
        place.repository.map(|id| id.0),
    );
    let Some(row) = row.fetch_optional(db).await? else { return Ok(None) };
    let without_digest = row.others.into_iter().map(|path| (path, 0));
    Ok(Some(row.bases.0.into_iter().chain(without_digest).collect()))
}

pub async fn save_bases(
    db: &mut Db,
    project: ProjectId,
    place: &Place,
    bases: &Bases,
) -> Result<()> {
    sqlx::query!(
        "UPDATE skip_source SET bases = $5
         WHERE (project_id, folder, branch) = ($1, $2, $3) AND repository_id IS NOT DISTINCT FROM $4",
        project.0,
        lists::REPORTS,
        place.branch,
        place.repository.map(|id| id.0),
        Json(bases) as _,
    )
    .execute(db)
    .await
    .map(drop)
}

/// By path, and without the `explained` tests. `is_ours` picks among the reasons that do not blame ROCm.
pub async fn seen(
    db: &mut Db,
    sets: &[&FileSet],
    explained: &[i32],
    is_ours: impl Fn(&str) -> bool,
) -> Result<Vec<Seen>> {
    let (targets, sets): (Vec<String>, Vec<i64>) =
        sets.iter().map(|one| (one.target.clone(), one.set_id)).unzip();
    let ours = reason_ids(db, &sets, |text| blames_rocm(text) || is_ours(text)).await?;
    if ours.is_empty() {
        return Ok(Vec::new());
    }
    let rows = sqlx::query!(
        r#"SELECT file.id, file.path, reason.text, array_agg(DISTINCT seen.target) AS "targets!",
                  array_agg(DISTINCT item.test_id) AS "tests!"
           FROM unnest($1::text[], $2::bigint[]) seen (target, set_id)
           JOIN result_set s ON s.id = seen.set_id
           CROSS JOIN LATERAL unnest(s.skipped, s.reasons) item (test_id, reason_id)
           JOIN reason ON reason.id = item.reason_id AND reason.id = ANY ($3)
           JOIN test_file file ON file.id = s.file_id
           WHERE item.test_id NOT IN (SELECT unnest($4::integer[]))
           GROUP BY file.id, reason.id ORDER BY file.path, reason.text"#,
        &targets,
        &sets,
        &ours,
        explained,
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

/// Gives the stored skips of these reasons their tests. Returns those whose tests changed.
pub async fn cover(
    db: &mut Db,
    project: ProjectId,
    place: &Place,
    seen: &[Seen],
) -> Result<Vec<SkipId>> {
    let skips = sqlx::query!(
        r#"SELECT id AS "id!: SkipId", path AS "path!", pattern AS "pattern!",
                  ARRAY(SELECT test_id FROM skip_test WHERE skip_id = id ORDER BY test_id)
                      AS "tests!"
           FROM current_skip
           WHERE (project_id, folder, branch) = ($1, $2, $3)
             AND repository_id IS NOT DISTINCT FROM $4 AND path IN (SELECT unnest($5::text[]))"#,
        project.0,
        lists::REPORTS,
        place.branch,
        place.repository.map(|id| id.0),
        &Vec::from_iter(seen.chunk_by(|a, b| a.path == b.path).map(|file| file[0].path.clone())),
    )
    .fetch_all(&mut *db)
    .await?;
    let stored: HashMap<_, _> =
        skips.iter().map(|skip| ((&skip.path, &skip.pattern), skip)).collect();

    let mut changed = Vec::new();
    let mut covered = Vec::new();
    for one in seen {
        let Some(skip) = stored.get(&(&one.path, &one.reason)) else { continue };
        if one.tests.iter().map(|key| &key.test.0).eq(&skip.tests) {
            continue;
        }
        changed.push(skip.id);
        covered.extend(one.tests.iter().map(|&test| (skip.id, test)));
    }
    sqlx::query!("DELETE FROM skip_test WHERE skip_id = ANY ($1)", &changed as &[SkipId])
        .execute(&mut *db)
        .await?;
    coverage::insert(db, &covered).await?;
    Ok(changed)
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
         ), lists AS MATERIALIZED (
             SELECT list.id, file.id AS file_id, dated_up_to, dates.*
             FROM source JOIN skip_list list ON list.source_id = source.id
             JOIN test_file file ON file.project_id = $1 AND md5(file.path) = md5(list.path)
             CROSS JOIN LATERAL (
                 SELECT bool_or(added_at IS NULL) AS has_undated, max(added_at) AS newest
                 FROM skip WHERE list_id = list.id AND removed_at IS NULL
             ) dates
         ), sets AS MATERIALIZED (
             SELECT lists.id AS list_id, set_id, min(ran_at) AS ran_at
             FROM lists JOIN run ON run.lane_id = ANY ($5)
                 AND (has_undated OR (run.id > dated_up_to AND ran_at < newest))
             CROSS JOIN LATERAL (
                 SELECT set_id FROM report_file WHERE (run_id, file_id) = (run.id, lists.file_id) OFFSET 0
             ) f
             GROUP BY 1, 2
         ), first AS MATERIALIZED (
             SELECT list_id, jsonb_object_agg(text, ran_at) AS dates FROM (
                 SELECT list_id, reason_id, min(ran_at) AS ran_at FROM sets CROSS JOIN LATERAL (
                     SELECT DISTINCT unnest(reasons) AS reason_id FROM result_set WHERE id = set_id
                 ) given GROUP BY 1, 2
             ) by_reason JOIN reason ON reason.id = reason_id GROUP BY list_id
         )
         UPDATE skip SET added_at = (dates->>pattern)::timestamptz FROM first
         WHERE skip.list_id = first.list_id AND removed_at IS NULL
             AND (dates->>pattern)::timestamptz < coalesce(added_at, 'infinity')",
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
