//! Result sets: what one test file gave, stored once however often it repeats.

use std::{cmp::Ordering, sync::Arc};

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use super::names::TestIds;
use crate::{
    model::{FileId, FileResults, Outcome, SetId, TestId},
    store::{Db, Result, caches::Question},
};

pub type SetHash = [u8; 16];

/// In `reasons`, for a test that was skipped without one.
const NO_REASON: i32 = 0;

/// Each list of tests is sorted.
#[derive(Debug, Default)]
pub struct ResultSet {
    pub ran: Vec<i32>,
    pub skipped: Vec<i32>,
    pub xfailed: Vec<i32>,
    /// One for each of `skipped`.
    pub reasons: Vec<i32>,
}

impl ResultSet {
    /// With the id of its reason. `Passed` stands for any test that ran, since failures are rows
    /// of their own.
    pub fn outcome(&self, test: TestId) -> Option<(Outcome, Option<i32>)> {
        if self.ran.binary_search(&test.0).is_ok() {
            return Some((Outcome::Passed, None));
        }
        if let Ok(index) = self.skipped.binary_search(&test.0) {
            return Some((Outcome::Skipped, self.reason_at(index)));
        }
        self.xfailed.binary_search(&test.0).ok().map(|_| (Outcome::Xfailed, None))
    }

    fn reason_at(&self, index: usize) -> Option<i32> {
        self.reasons.get(index).copied().filter(|&id| id != NO_REASON)
    }

    /// As [`Self::outcome`] for each test; those that ran come first, in the order of their ids.
    pub fn results(&self) -> impl Iterator<Item = (TestId, Outcome, Option<i32>)> {
        let ran = self.ran.iter().map(|&id| (TestId(id), Outcome::Passed, None));
        let skipped = self.skipped.iter().enumerate();
        let skipped = skipped.map(|(at, &id)| (TestId(id), Outcome::Skipped, self.reason_at(at)));
        let xfailed = self.xfailed.iter().map(|&id| (TestId(id), Outcome::Xfailed, None));
        ran.chain(skipped).chain(xfailed)
    }

    pub fn tests(&self) -> impl Iterator<Item = TestId> {
        self.ran.iter().chain(&self.skipped).chain(&self.xfailed).map(|&id| TestId(id))
    }

    /// The tests that are not in the same list of both.
    pub fn differences(&self, other: &Self) -> Vec<TestId> {
        let mut found = Vec::new();
        add_unshared(&self.ran, &other.ran, &mut found);
        add_unshared(&self.skipped, &other.skipped, &mut found);
        add_unshared(&self.xfailed, &other.xfailed, &mut found);
        found
    }

    fn bytes(&self) -> usize {
        let lists = [&self.ran, &self.skipped, &self.xfailed, &self.reasons];
        lists.iter().map(|list| size_of_val(list.as_slice())).sum()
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
                    let reason = reasons.get(result.message()).copied().unwrap_or(NO_REASON);
                    skipped.push((id, reason));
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

/// Adds the tests that are in only one of two sorted lists.
fn add_unshared(mut left: &[i32], mut right: &[i32], found: &mut Vec<TestId>) {
    if left == right {
        return;
    }
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
        match a.cmp(b) {
            Ordering::Less => {
                found.push(TestId(*a));
                left = left_rest;
            }
            Ordering::Greater => {
                found.push(TestId(*b));
                right = right_rest;
            }
            Ordering::Equal => {
                left = left_rest;
                right = right_rest;
            }
        }
    }
    found.extend(left.iter().chain(right).map(|&id| TestId(id)));
}

/// Taken over names rather than ids, so that a file which gave the same as before needs no look-up.
pub fn hash(tests: &FileResults) -> SetHash {
    // A sum needs no order, and so no sorting.
    let each = tests.iter().map(|(name, result)| {
        let seed = match result.outcome {
            Outcome::Passed | Outcome::Flaky | Outcome::Failed => 0,
            Outcome::Xfailed => 1,
            // The extra bit keeps it apart from the two seeds above.
            Outcome::Skipped => xxh3_64(result.message().as_bytes()) | 2,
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
        &wanted.iter().map(|(file, _)| file.0).collect::<Vec<_>>(),
        &wanted.iter().map(|(_, hash)| hash.to_vec()).collect::<Vec<_>>(),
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

pub async fn load(
    db: &mut Db,
    ids: impl IntoIterator<Item = SetId>,
) -> Result<HashMap<SetId, Arc<ResultSet>>> {
    let caches = db.caches();
    let mut sets = HashMap::default();
    let mut missing = Vec::new();
    for id in HashSet::from_iter(ids) {
        if let Some(set) = caches.rows.get(&id) {
            sets.insert(id, set);
        } else {
            missing.push(id.0);
        }
    }
    if missing.is_empty() {
        return Ok(sets);
    }
    let rows = sqlx::query!(
        r#"SELECT id, ran, skipped, xfailed, reasons, is_committed(xmin) AS "is_committed!"
           FROM result_set WHERE id = ANY ($1)"#,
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
    super::timed_tests::forget(db, files).await?;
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
             EXCEPT
             SELECT unnest(ran || skipped || xfailed) FROM result_set WHERE file_id = ANY ($1)
         ), uncovered AS (DELETE FROM skip_test WHERE test_id IN (SELECT id FROM unused))
         DELETE FROM test WHERE id IN (SELECT id FROM unused)",
        files
    )
    .execute(&mut *db)
    .await?;
    sqlx::query!(
        "DELETE FROM test_file f
         WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM test WHERE file_id = f.id)
             AND NOT EXISTS (SELECT FROM result_set WHERE file_id = f.id)",
        files
    )
    .execute(db)
    .await
    .map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_sets_differ_in_the_tests_that_came_went_or_changed_their_list() {
        let before = ResultSet { ran: vec![1, 2, 4, 9], xfailed: vec![7], ..ResultSet::default() };
        let after = ResultSet { ran: vec![2, 3, 4], xfailed: vec![7, 9], ..ResultSet::default() };
        assert_eq!(before.differences(&after), [1, 3, 9, 9].map(TestId));
        assert_eq!(before.differences(&before), []);
    }
}
