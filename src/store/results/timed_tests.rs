//! The ids of the tests whose times are kept. These are much the same in each run, and one row for a
//! file is read many times as fast as a row of `test` for each. The caller holds the project's lock.

use super::names::{TestIds, name_hash};
use crate::{
    model::{FileId, TestId},
    store::{Db, Result},
};

pub async fn known(db: &mut Db, files: &[FileId]) -> Result<TestIds> {
    let mut ids = TestIds::default();
    if files.is_empty() {
        return Ok(ids);
    }
    let rows = sqlx::query!(
        "SELECT file_id, name_hashes, test_ids FROM timed_tests WHERE file_id = ANY ($1)",
        files as &[FileId]
    );
    for row in rows.fetch_all(db).await? {
        let keys = row.name_hashes.into_iter().map(|hash| (FileId(row.file_id), hash));
        ids.by_hash.extend(keys.zip(row.test_ids.into_iter().map(TestId)));
    }
    Ok(ids)
}

/// Of tests that were not known.
pub async fn add(db: &mut Db, tests: &[(FileId, &str)], ids: &TestIds) -> Result<()> {
    if tests.is_empty() {
        return Ok(());
    }
    let test_ids = tests.iter().map(|&(file, name)| ids.get(file, name));
    sqlx::query!(
        "INSERT INTO timed_tests AS known
        SELECT file_id, array_agg(name_hash), array_agg(test_id)
        FROM (SELECT DISTINCT * FROM unnest($1::integer[], $2::bigint[], $3::integer[]))
            new (file_id, name_hash, test_id)
        GROUP BY file_id
        ON CONFLICT (file_id) DO UPDATE
        SET name_hashes = known.name_hashes || excluded.name_hashes, test_ids = known.test_ids || excluded.test_ids",
        &Vec::from_iter(tests.iter().map(|(file, _)| file.0)),
        &Vec::from_iter(tests.iter().map(|(_, name)| name_hash(name))),
        &test_ids.collect::<Result<Vec<_>>>()? as &[TestId],
    )
    .execute(db)
    .await
    .map(drop)
}

/// For files some of whose tests may have been deleted.
pub async fn forget(db: &mut Db, files: &[i32]) -> Result<()> {
    sqlx::query!("DELETE FROM timed_tests WHERE file_id = ANY ($1)", files)
        .execute(db)
        .await
        .map(drop)
}
