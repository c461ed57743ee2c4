//! Gives ids to test files, tests and skip reasons. The caller holds the project's lock.

use foldhash::{HashMap, HashSet};

use crate::{
    model::{FileId, ProjectId, TestId},
    store::{Db, Result},
};

pub async fn file_ids(
    db: &mut Db,
    project: ProjectId,
    paths: &[&str],
) -> Result<HashMap<String, FileId>> {
    let rows = sqlx::query!(
        r#"WITH known AS (
               SELECT file.id, wanted.path FROM unnest($2::text[]) wanted (path)
               LEFT JOIN test_file file ON file.project_id = $1 AND md5(file.path) = md5(wanted.path)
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

pub fn name_hash(name: &str) -> i64 {
    if name.is_empty() { 0 } else { xxhash_rust::xxh3::xxh3_64(name.as_bytes()).cast_signed() }
}

#[derive(Default)]
pub struct TestIds {
    by_hash: HashMap<(FileId, i64), TestId>,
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
        let tests: Vec<(FileId, i64, &str)> =
            tests.map(|(file, name)| (file, name_hash(name), name)).collect();
        let singles = || tests.iter().filter(|test| !whole_files.contains(&test.0));
        let rows = sqlx::query!(
            r#"SELECT id AS "id!", file_id AS "file_id!", name_hash AS "name_hash!" FROM test WHERE file_id = ANY ($1)
               UNION ALL
               SELECT id, file_id, name_hash
               FROM unnest($2::integer[], $3::bigint[]) wanted (file_id, name_hash) JOIN test USING (file_id, name_hash)"#,
            &whole_files.iter().map(|file| file.0).collect::<Vec<_>>(),
            &singles().map(|test| test.0.0).collect::<Vec<_>>(),
            &singles().map(|test| test.1).collect::<Vec<_>>(),
        );
        let known = rows.fetch_all(&mut *db).await?.into_iter();
        let by_hash =
            known.map(|row| ((row.file_id.into(), row.name_hash), row.id.into())).collect();
        let mut ids = Self { by_hash };

        let mut new: Vec<_> =
            tests.into_iter().filter(|t| !ids.by_hash.contains_key(&(t.0, t.1))).collect();
        // So that a list in the order of ids is mostly in that of names.
        new.sort_unstable_by_key(|test| (test.0, test.2));
        new.dedup_by_key(|test| (test.0, test.1));
        if new.is_empty() {
            return Ok(ids);
        }
        let fresh = sqlx::query_scalar!(
r#"WITH fresh AS (SELECT array_agg(nextval('test_id_seq')::integer) AS ids FROM generate_series(1, $2))
            UPDATE project SET last_test_id = ids[$2] FROM fresh WHERE id = $1 RETURNING ids AS "ids!""#,
project.0, new.len() as i32
).fetch_one(&mut *db).await?;
        let mut copy = db
            .raw()
            .copy_in_raw("COPY test (id, file_id, name_hash, name) FROM STDIN (FORMAT binary)")
            .await?;
        let mut bytes = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0".to_vec();
        for ((file, hash, name), id) in new.into_iter().zip(fresh) {
            ids.by_hash.insert((file, hash), TestId(id));
            bytes.extend(4_i16.to_be_bytes());
            for field in
                [&id.to_be_bytes()[..], &file.0.to_be_bytes(), &hash.to_be_bytes(), name.as_bytes()]
            {
                bytes.extend((field.len() as i32).to_be_bytes());
                bytes.extend(field);
            }
            if bytes.len() > 1 << 18 {
                copy.send(std::mem::take(&mut bytes)).await?;
            }
        }
        copy.send(bytes).await?;
        copy.finish().await?;
        Ok(ids)
    }

    pub fn get(&self, file: FileId, name: &str) -> Result<TestId> {
        self.by_hash.get(&(file, name_hash(name))).copied().ok_or(sqlx::Error::RowNotFound)
    }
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
