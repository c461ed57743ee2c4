//! Keeps `skip_test` true as skips and tests arrive, in either order.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::{Db, Result};
use crate::{
    model::{FileId, Mechanism, ProjectId},
    skips::{Matcher, infer_prefix},
};

struct Skip {
    id: i64,
    list_id: i32,
    mechanism: Mechanism,
    pattern: String,
    prefix: Option<String>,
    configured_prefix: Option<String>,
}

/// Matches new skips, and those whose list's prefix has changed, against all tests, and the
/// others against `grown_files`. The caller holds the project's lock.
pub async fn refresh(db: &mut Db, project: ProjectId, grown_files: &[FileId]) -> Result<()> {
    let skips = sqlx::query_as!(
        Skip,
        r#"SELECT id AS "id!", list_id AS "list_id!", mechanism AS "mechanism!: _", pattern AS "pattern!",
                  prefix, configured_prefix
           FROM current_skip WHERE project_id = $1"#,
        project.0
    );
    let skips = skips.fetch_all(&mut *db).await?;
    if skips.is_empty() {
        return Ok(());
    }
    let files = sqlx::query!("SELECT id, path FROM test_file WHERE project_id = $1", project.0);
    let files = files.fetch_all(&mut *db).await?;
    let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let grown: HashSet<i32> = grown_files.iter().map(|file| file.0).collect();

    let mut lists: BTreeMap<(i32, Mechanism), Vec<&Skip>> = BTreeMap::new();
    for skip in &skips {
        lists.entry((skip.list_id, skip.mechanism)).or_default().push(skip);
    }
    let mut renewed: Vec<(i64, String)> = Vec::new();
    let mut matchers = Vec::new();
    let mut by_file: HashMap<i32, Vec<usize>> = HashMap::default();
    for ((_, mechanism), list) in lists {
        let patterns = list.iter().map(|skip| skip.pattern.as_str());
        let prefix = list[0]
            .configured_prefix
            .clone()
            .unwrap_or_else(|| infer_prefix(mechanism, patterns, &paths));
        for skip in list {
            let is_stale = skip.prefix.as_ref() != Some(&prefix);
            if is_stale {
                renewed.push((skip.id, prefix.clone()));
            }
            let matcher = Matcher::new(mechanism, &skip.pattern, &prefix);
            for file in &files {
                if (is_stale || grown.contains(&file.id)) && matcher.reaches(&file.path) {
                    by_file.entry(file.id).or_default().push(matchers.len());
                }
            }
            matchers.push((skip.id, matcher));
        }
    }
    sqlx::query!(
        "WITH cleared AS (DELETE FROM skip_test WHERE skip_id = ANY ($1))
         UPDATE skip SET prefix = renewed.prefix
         FROM unnest($1::bigint[], $2::text[]) renewed (id, prefix) WHERE skip.id = renewed.id",
        &renewed.iter().map(|(id, _)| *id).collect::<Vec<_>>(),
        &renewed.iter().map(|(_, prefix)| prefix.as_str()).collect::<Vec<_>>() as &[&str],
    )
    .execute(&mut *db)
    .await?;

    let tests = sqlx::query!(
        "SELECT id, file_id, name FROM test WHERE file_id = ANY ($1)",
        &by_file.keys().copied().collect::<Vec<_>>()
    );
    let mut covered = Vec::new();
    for test in tests.fetch_all(&mut *db).await? {
        let reaching = by_file[&test.file_id].iter().map(|&index| &matchers[index]);
        let covering = reaching.filter(|(_, matcher)| matcher.covers(&test.name));
        covered.extend(covering.map(|(skip, _)| (*skip, test.file_id, test.id)));
    }
    sqlx::query!(
        "INSERT INTO skip_test (skip_id, file_id, test_id)
         SELECT * FROM unnest($1::bigint[], $2::integer[], $3::integer[]) ON CONFLICT DO NOTHING",
        &covered.iter().map(|row| row.0).collect::<Vec<_>>(),
        &covered.iter().map(|row| row.1).collect::<Vec<_>>(),
        &covered.iter().map(|row| row.2).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}
