//! Result sets: what one test file gave, stored once however often it repeats.

use foldhash::HashMap;

use super::{Db, Result, names::TestIds};
use crate::model::{FileId, FileResults, Outcome, SetId, TestId};

pub type SetHash = [u8; 16];

#[derive(Debug, Default)]
pub struct ResultSet {
    pub ran: Vec<i32>,
    pub skipped: Vec<i32>,
    pub xfailed: Vec<i32>,
    pub reasons: Vec<i32>,
}

impl ResultSet {
    /// `Passed` stands for any test that ran; failures are rows of their own.
    pub fn outcome(&self, test: TestId) -> Option<(Outcome, Option<i32>)> {
        if self.ran.binary_search(&test.0).is_ok() {
            return Some((Outcome::Passed, None));
        }
        if let Ok(index) = self.skipped.binary_search(&test.0) {
            return Some((
                Outcome::Skipped,
                self.reasons.get(index).copied().filter(|&id| id != 0),
            ));
        }
        self.xfailed.binary_search(&test.0).ok().map(|_| (Outcome::Xfailed, None))
    }

    pub fn tests(&self) -> impl Iterator<Item = TestId> {
        self.ran.iter().chain(&self.skipped).chain(&self.xfailed).map(|&id| TestId(id))
    }

    pub fn of(
        file: FileId,
        tests: &FileResults,
        ids: &TestIds,
        reasons: &HashMap<String, i32>,
    ) -> Result<Self> {
        let mut set = Self::default();
        let mut skipped = Vec::new();
        for (name, result) in tests {
            let id = ids.get(file, name)?.0;
            match result.outcome {
                Outcome::Skipped => {
                    skipped.push((id, reasons.get(result.message()).copied().unwrap_or(0)))
                }
                Outcome::Xfailed => set.xfailed.push(id),
                _ => set.ran.push(id),
            }
        }
        set.ran.sort_unstable();
        set.xfailed.sort_unstable();
        skipped.sort_unstable();
        (set.skipped, set.reasons) = skipped.into_iter().unzip();
        Ok(set)
    }
}

/// Taken over names rather than ids, so that a file which gave the same as before needs no look-up.
pub fn hash(tests: &FileResults) -> SetHash {
    let mut sorted: Vec<_> = tests.iter().collect();
    sorted.sort_unstable_by_key(|(name, _)| *name);
    let mut bytes = Vec::new();
    for (name, result) in sorted {
        bytes.extend(name.as_bytes());
        match result.outcome {
            Outcome::Skipped => bytes.extend([1].iter().chain(result.message().as_bytes())),
            Outcome::Xfailed => bytes.push(2),
            _ => {}
        }
        bytes.push(0);
    }
    let mut hash = SetHash::default();
    hash.copy_from_slice(&blake3::hash(&bytes).as_bytes()[..16]);
    hash
}

pub async fn find(
    db: &mut Db,
    wanted: &[(FileId, SetHash)],
) -> Result<HashMap<(FileId, SetHash), SetId>> {
    let rows = sqlx::query!(
        r#"SELECT id, place AS "place!"
           FROM unnest($1::integer[], $2::bytea[]) WITH ORDINALITY wanted (file_id, hash, place)
           JOIN result_set USING (file_id, hash)"#,
        &wanted.iter().map(|set| set.0.0).collect::<Vec<_>>(),
        &wanted.iter().map(|set| set.1.to_vec()).collect::<Vec<_>>(),
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows.map(|row| (wanted[row.place as usize - 1], row.id.into())).collect())
}

pub async fn insert(db: &mut Db, file: FileId, hash: SetHash, set: &ResultSet) -> Result<SetId> {
    let id = sqlx::query_scalar!(
        "INSERT INTO result_set (file_id, hash, ran, skipped, xfailed, reasons)
         VALUES ($1, $2, $3, $4, $5, $6) RETURNING id",
        file.0,
        &hash[..],
        &set.ran,
        &set.skipped,
        &set.xfailed,
        &set.reasons,
    );
    Ok(id.fetch_one(db).await?.into())
}

pub async fn load(db: &mut Db, ids: &[i64]) -> Result<HashMap<SetId, ResultSet>> {
    let rows = sqlx::query!(
        "SELECT id, ran, skipped, xfailed, reasons FROM result_set WHERE id = ANY ($1)",
        ids
    );
    let sets = rows.fetch_all(db).await?.into_iter().map(|row| {
        (
            row.id.into(),
            ResultSet {
                ran: row.ran,
                skipped: row.skipped,
                xfailed: row.xfailed,
                reasons: row.reasons,
            },
        )
    });
    Ok(sets.collect())
}

/// Removes these files' sets that no report uses, then the tests and files that are in no set.
pub async fn remove_unused(db: &mut Db, files: &[i32]) -> Result<()> {
    sqlx::query!(
        "DELETE FROM result_set s
         WHERE file_id = ANY ($1) AND NOT EXISTS (SELECT FROM report_file WHERE set_id = s.id)",
        files
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "WITH unused AS (
             SELECT id FROM test WHERE file_id = ANY ($1)
             EXCEPT SELECT unnest(ran || skipped || xfailed) FROM result_set WHERE file_id = ANY ($1)
         ), uncovered AS (DELETE FROM skip_test WHERE test_id IN (SELECT id FROM unused))
         DELETE FROM test WHERE id IN (SELECT id FROM unused)",
        files
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM test_file f WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM test WHERE file_id = f.id)",
        files
    )
    .execute(db)
    .await
    .map(drop)
}
