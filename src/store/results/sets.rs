//! Result sets: what one test file gave, stored once however often it repeats.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::names::TestIds;
use crate::{
    model::{FileId, FileResults, Outcome, SetId, TestId},
    store::{Db, Result, caches::Question},
};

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

    /// As [`Self::outcome`] for each test; those that ran come first, in the order of their ids.
    pub fn results(&self) -> impl Iterator<Item = (TestId, Outcome, Option<i32>)> {
        let ran = self.ran.iter().map(|&id| (TestId(id), Outcome::Passed, None));
        let skipped = (self.skipped.iter().zip(&self.reasons))
            .map(|(&id, &reason)| (TestId(id), Outcome::Skipped, (reason != 0).then_some(reason)));
        ran.chain(skipped)
            .chain(self.xfailed.iter().map(|&id| (TestId(id), Outcome::Xfailed, None)))
    }

    pub fn tests(&self) -> impl Iterator<Item = TestId> {
        self.ran.iter().chain(&self.skipped).chain(&self.xfailed).map(|&id| TestId(id))
    }

    /// The tests that are not in the same list of both.
    pub fn differences(&self, other: &Self) -> Vec<TestId> {
        let mut found = Vec::new();
        for (mut own, mut theirs) in [
            (&self.ran[..], &other.ran[..]),
            (&self.skipped, &other.skipped),
            (&self.xfailed, &other.xfailed),
        ]
        .into_iter()
        .filter(|(own, theirs)| own != theirs)
        {
            while let (Some(&a), Some(&b)) = (own.first(), theirs.first()) {
                found.extend((a != b).then_some(TestId(a.min(b))));
                (own, theirs) = (&own[usize::from(a <= b)..], &theirs[usize::from(b <= a)..]);
            }
            found.extend(own.iter().chain(theirs).map(|&id| TestId(id)));
        }
        found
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
    // A sum needs no order, and so no sorting.
    let each = tests.iter().map(|(name, result)| {
        let seed = match result.outcome {
            Outcome::Skipped => xxh3_64(result.message().as_bytes()) | 2,
            outcome => u64::from(outcome == Outcome::Xfailed),
        };
        xxh3_128_with_seed(name.as_bytes(), seed)
    });
    each.fold(0_u128, u128::wrapping_add).to_be_bytes()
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

impl Question for SetId {
    type Answer = ResultSet;
}

impl ResultSet {
    fn bytes(&self) -> usize {
        4 * (self.ran.len() + 2 * self.skipped.len() + self.xfailed.len())
    }
}

pub async fn load(
    db: &mut Db,
    ids: impl IntoIterator<Item = SetId>,
) -> Result<HashMap<SetId, Arc<ResultSet>>> {
    let caches = db.caches();
    let mut sets = HashMap::default();
    let mut missing = Vec::new();
    for id in HashSet::from_iter(ids) {
        match caches.rows.get(&id) {
            Some(set) => drop(sets.insert(id, set)),
            None => missing.push(id.0),
        }
    }
    if missing.is_empty() {
        return Ok(sets);
    }
    let rows = sqlx::query!(
        r#"SELECT id, ran, skipped, xfailed, reasons, is_committed(xmin) AS "is_committed!" FROM result_set WHERE id = ANY ($1)"#,
        &missing
    );
    for row in rows.fetch_all(db).await? {
        let set = Arc::new(ResultSet {
            ran: row.ran,
            skipped: row.skipped,
            xfailed: row.xfailed,
            reasons: row.reasons,
        });
        if row.is_committed {
            caches.rows.insert(&SetId(row.id), Arc::clone(&set), set.bytes());
        }
        sets.insert(row.id.into(), set);
    }
    Ok(sets)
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
