//! Gives ids to test files, tests and skip reasons. The caller holds the project's lock.

use foldhash::{HashMap, HashSet};
use sqlx::types::Json;

use crate::{
    model::{FileId, Launch, ProjectId, TestId},
    store::{Db, Result},
};

/// The signature of `COPY`'s binary format, with no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const COPY_CHUNK_BYTES: usize = 256 * 1024;

pub async fn file_ids(
    db: &mut Db,
    project: ProjectId,
    paths: &[&str],
) -> Result<HashMap<String, FileId>> {
    let rows = sqlx::query!(
        r#"WITH known AS (
               SELECT file.id, wanted.path FROM unnest($2::text[]) wanted (path)
               LEFT JOIN test_file file
                   ON file.project_id = $1 AND md5(file.path) = md5(wanted.path)
           ), made AS (
               INSERT INTO test_file (project_id, path)
               SELECT $1, path FROM known WHERE id IS NULL ORDER BY path RETURNING id, path
           )
           SELECT id AS "id!", path AS "path!" FROM known WHERE id IS NOT NULL
           UNION ALL SELECT id, path FROM made"#,
        project.0,
        paths as &[&str],
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.path, row.id.into())).collect())
}

/// A report that does not name a suite's program leaves a known one as it is.
pub async fn note_launches(db: &mut Db, launches: &[(FileId, &Launch)]) -> Result<()> {
    if launches.is_empty() {
        return Ok(());
    }
    sqlx::query!(
        "UPDATE test_file SET launch = told.launch
        FROM unnest($1::integer[], $2::jsonb[]) told (id, launch)
        WHERE test_file.id = told.id
            AND (test_file.launch IS NULL OR told.launch NOT IN (test_file.launch, $3))",
        &Vec::from_iter(launches.iter().map(|(file, _)| file.0)),
        &Vec::from_iter(launches.iter().map(|(_, launch)| Json(launch))) as _,
        Json(Launch::Gtest(None)) as _,
    )
    .execute(db)
    .await
    .map(drop)
}

/// Zero is the hash of the test that stands for its whole file.
pub fn name_hash(name: &str) -> i64 {
    if name.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(name.as_bytes()).cast_signed() }
}

#[derive(Default)]
pub struct TestIds {
    pub(super) by_hash: HashMap<(FileId, i64), TestId>,
}

struct NamedTest<'a> {
    file: FileId,
    hash: i64,
    name: &'a str,
}

impl TestIds {
    /// Looks up the named tests and stores those that are new. `whole_files` are read in one go,
    /// which is quicker than a look-up for each of their tests.
    pub async fn intern(
        db: &mut Db,
        project: ProjectId,
        whole_files: &HashSet<FileId>,
        tests: impl Iterator<Item = (FileId, &str)>,
    ) -> Result<Self> {
        let mut tests: Vec<NamedTest<'_>> =
            tests.map(|(file, name)| NamedTest { file, hash: name_hash(name), name }).collect();
        if tests.is_empty() {
            return Ok(Self::default());
        }
        let mut ids = Self::look_up(db, whole_files, &tests).await?;

        tests.retain(|test| !ids.by_hash.contains_key(&(test.file, test.hash)));
        // So that a list in the order of ids is mostly in that of names.
        tests.sort_unstable_by_key(|test| (test.file, test.name));
        tests.dedup_by_key(|test| (test.file, test.hash));
        if !tests.is_empty() {
            let new_ids = reserve_ids(db, project, tests.len()).await?;
            copy_in(db, &tests, &new_ids).await?;
            let keys = tests.iter().map(|test| (test.file, test.hash));
            ids.by_hash.extend(keys.zip(new_ids.into_iter().map(TestId)));
        }
        Ok(ids)
    }

    async fn look_up(
        db: &mut Db,
        whole_files: &HashSet<FileId>,
        tests: &[NamedTest<'_>],
    ) -> Result<Self> {
        let singles = || tests.iter().filter(|test| !whole_files.contains(&test.file));
        let rows = sqlx::query!(
            r#"SELECT id AS "id!", file_id AS "file_id!", name_hash AS "name_hash!"
               FROM test WHERE file_id = ANY ($1)
               UNION ALL
               SELECT id, file_id, name_hash
               FROM unnest($2::integer[], $3::bigint[]) wanted (file_id, name_hash)
               JOIN test USING (file_id, name_hash)"#,
            &whole_files.iter().map(|file| file.0).collect::<Vec<_>>(),
            &singles().map(|test| test.file.0).collect::<Vec<_>>(),
            &singles().map(|test| test.hash).collect::<Vec<_>>(),
        )
        .fetch_all(db)
        .await?;
        let known =
            rows.into_iter().map(|row| ((row.file_id.into(), row.name_hash), row.id.into()));
        Ok(Self { by_hash: known.collect() })
    }

    pub fn join(&mut self, other: Self) {
        self.by_hash.extend(other.by_hash);
    }

    pub fn get(&self, file: FileId, name: &str) -> Result<TestId> {
        self.by_hash.get(&(file, name_hash(name))).copied().ok_or(sqlx::Error::RowNotFound)
    }
}

async fn reserve_ids(db: &mut Db, project: ProjectId, count: usize) -> Result<Vec<i32>> {
    sqlx::query_scalar!(
        r#"WITH fresh AS (
               SELECT array_agg(nextval('test_id_seq')::integer) AS ids FROM generate_series(1, $2)
           )
           UPDATE project SET last_test_id = ids[$2] FROM fresh WHERE id = $1
           RETURNING ids AS "ids!""#,
        project.0,
        count as i32
    )
    .fetch_one(db)
    .await
}

async fn copy_in(db: &mut Db, tests: &[NamedTest<'_>], ids: &[i32]) -> Result<()> {
    let statement = "COPY test (id, file_id, name_hash, name) FROM STDIN (FORMAT binary)";
    let mut copy = db.raw().copy_in_raw(statement).await?;
    let mut bytes = COPY_HEADER.to_vec();
    for (test, id) in tests.iter().zip(ids) {
        let fields: [&[u8]; 4] = [
            &id.to_be_bytes(),
            &test.file.0.to_be_bytes(),
            &test.hash.to_be_bytes(),
            test.name.as_bytes(),
        ];
        bytes.extend((fields.len() as i16).to_be_bytes());
        for field in fields {
            bytes.extend((field.len() as i32).to_be_bytes());
            bytes.extend(field);
        }
        if bytes.len() > COPY_CHUNK_BYTES {
            copy.send(std::mem::take(&mut bytes)).await?;
        }
    }
    copy.send(bytes).await?;
    copy.finish().await.map(drop)
}

pub async fn reason_ids(db: &mut Db, reasons: HashSet<&str>) -> Result<HashMap<String, i32>> {
    if reasons.is_empty() {
        return Ok(HashMap::default());
    }
    let reasons: Vec<&str> = reasons.into_iter().collect();
    // Projects share this table. Inserting in one order keeps two of them from deadlocking.
    sqlx::query!(
        "INSERT INTO reason (text) SELECT text FROM unnest($1::text[]) wanted (text)
         WHERE NOT EXISTS (SELECT FROM reason WHERE reason.text = wanted.text)
         ORDER BY text ON CONFLICT DO NOTHING",
        &reasons as &[&str]
    )
    .execute(&mut *db)
    .await?;
    let rows =
        sqlx::query!("SELECT id, text FROM reason WHERE text = ANY ($1)", &reasons as &[&str]);
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.text, row.id)).collect())
}
