//! Keeps `skip_test` true as skips and tests arrive, in either order.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;
use sqlx::types::Json;

use crate::{
    model::{ProjectId, Selector, SkipId, TestId, TestName},
    skips::{Matcher, infer_prefix},
    store::{
        Db, Result,
        results::{name_index, outcomes::TestKey},
    },
    triage::skip_scope::Case,
};

/// A skip, and what the paths of its list have in front of those in reports.
struct Prefixed<'a> {
    skip: &'a Case,
    prefix: String,
}

/// Matches new skips, and those whose list's prefix has changed, against all tests, and the others
/// against the new tests. Returns the skips that changed. The caller holds the project's lock.
pub async fn refresh(db: &mut Db, project: ProjectId, skips: &[Case]) -> Result<HashSet<SkipId>> {
    let ids = sqlx::query!(
        "UPDATE project SET matched_test_id = (SELECT coalesce(max(id), 0) FROM test)
         FROM project before WHERE project.id = $1 AND before.id = $1
         RETURNING before.matched_test_id AS former, project.matched_test_id AS newest",
        project.0
    )
    .fetch_one(&mut *db)
    .await?;
    let (matched_up_to, newest_test) = (ids.former, ids.newest);
    let files = sqlx::query_scalar!("SELECT path FROM test_file WHERE project_id = $1", project.0)
        .fetch_all(&mut *db)
        .await?;
    let (matched, unmatched): (Vec<_>, Vec<_>) = with_prefixes(skips, &files)
        .into_iter()
        .partition(|one| one.skip.prefix.as_ref() == Some(&one.prefix));

    start_afresh(db, &unmatched).await?;
    let mut changed: HashSet<SkipId> = unmatched.iter().map(|one| one.skip.id).collect();
    add_tests(db, project, &unmatched, 0).await?;

    if matched_up_to < newest_test {
        let added = add_tests(db, project, &matched, matched_up_to).await?;
        changed.extend(added.iter().map(|(skip, _)| *skip));
    }
    Ok(changed)
}

/// Of the project's test files and suites, without their folders.
pub async fn file_names(db: &mut Db, project: ProjectId) -> Result<HashSet<String>> {
    let names = sqlx::query_scalar!(
        r#"SELECT DISTINCT substring(path FROM '[^/]*$') AS "name!" FROM test_file WHERE project_id = $1"#,
        project.0
    );
    Ok(names.fetch_all(db).await?.into_iter().collect())
}

/// The standing skips that cover any of these tests, or that would cover one whose id is `typed`.
/// A test that a list has always hidden is in no run.
pub async fn skips_of(db: &mut Db, tests: &[TestId], typed: &str) -> Result<Vec<SkipId>> {
    let mut found = sqlx::query_scalar!(
        r#"SELECT DISTINCT skip_id AS "id: SkipId" FROM skip_test WHERE test_id = ANY ($1)"#,
        tests as &[TestId]
    )
    .fetch_all(&mut *db)
    .await?;
    if !typed.contains("::") {
        return Ok(found);
    }
    let id = TestName::from_node_id(typed.trim());
    let skips = sqlx::query!(
        r#"SELECT id AS "id!: SkipId", selector AS "selector!: Json<Selector>", pattern AS "pattern!",
                  path AS "path!", coalesce(prefix, '') AS "prefix!"
           FROM current_skip
           WHERE mechanism <> 'reported' AND (
               selector->>'by' <> 'id-prefix'
               OR strpos($1, substring(split_part(pattern, '::', 1) FROM '[^/]*$')) > 0)"#,
        id.file
    );
    for skip in skips.fetch_all(db).await? {
        // People give a path as reports spell it, or as the list does.
        let covers = |prefix: &str| {
            Matcher::new(&skip.selector, &skip.pattern, &skip.path, prefix)
                .is_ok_and(|matcher| matcher.covers(&id))
        };
        if covers(&skip.prefix) || (!skip.prefix.is_empty() && covers("")) {
            found.push(skip.id);
        }
    }
    Ok(found)
}

/// The entries of one mechanism in one list share a prefix.
fn with_prefixes<'a>(skips: &'a [Case], files: &[String]) -> Vec<Prefixed<'a>> {
    let files: BTreeSet<&str> = files.iter().map(String::as_str).collect();
    let mut lists: BTreeMap<(i32, &str), Vec<&Case>> = BTreeMap::new();
    for skip in skips.iter().filter(|skip| skip.selector != Selector::Reason) {
        lists.entry((skip.list_id, &skip.mechanism)).or_default().push(skip);
    }
    let mut prefixed = Vec::new();
    for list in lists.into_values() {
        let patterns = list.iter().map(|skip| (&skip.selector, skip.pattern.as_str()));
        let prefix = match &list[0].configured_prefix {
            Some(configured) => configured.clone(),
            None => infer_prefix(&list[0].path, patterns, &files),
        };
        prefixed.extend(list.iter().map(|&skip| Prefixed { skip, prefix: prefix.clone() }));
    }
    prefixed
}

/// Stores the prefixes, and forgets the tests that were matched without them.
async fn start_afresh(db: &mut Db, skips: &[Prefixed<'_>]) -> Result<()> {
    sqlx::query!(
        "WITH cleared AS (DELETE FROM skip_test WHERE skip_id = ANY ($1))
         UPDATE skip SET prefix = renewed.prefix
         FROM unnest($1::bigint[], $2::text[]) renewed (id, prefix) WHERE skip.id = renewed.id",
        &skips.iter().map(|one| one.skip.id.0).collect::<Vec<_>>(),
        &skips.iter().map(|one| one.prefix.as_str()).collect::<Vec<_>>() as &[&str],
    )
    .execute(db)
    .await
    .map(drop)
}

/// Stores and returns the skips' tests among those with an id after `after`.
async fn add_tests(
    db: &mut Db,
    project: ProjectId,
    skips: &[Prefixed<'_>],
    after: i32,
) -> Result<Vec<(SkipId, TestKey)>> {
    let matchers = skips.iter().filter_map(|Prefixed { skip, prefix }| {
        let matcher = Matcher::new(&skip.selector, &skip.pattern, &skip.path, prefix).ok()?;
        Some((skip.id, matcher))
    });
    let covered = covered(db, project, &matchers.collect::<Vec<_>>(), after).await?;
    insert(db, &covered).await?;
    Ok(covered)
}

/// Each matcher's tests among those of the project with an id after `after`.
pub async fn covered<T: Copy>(
    db: &mut Db,
    project: ProjectId,
    matchers: &[(T, Matcher)],
    after: i32,
) -> Result<Vec<(T, TestKey)>> {
    if matchers.is_empty() {
        return Ok(Vec::new());
    }
    // One search of each id finds the few matchers that are worth asking.
    let mut by_needle: BTreeMap<&str, Vec<&(T, Matcher)>> = BTreeMap::new();
    for one @ (_, matcher) in matchers {
        // The search ignores the case of ASCII letters only.
        let needle = if matcher.needle.is_ascii() { matcher.needle.as_str() } else { "" };
        by_needle.entry(needle).or_default().push(one);
    }
    let always_asked = by_needle.remove("").unwrap_or_default();
    let needles = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(by_needle.keys())
        .map_err(|error| sqlx::Error::Encode(error.into()))?;
    let groups: Vec<_> = by_needle.into_values().collect();

    // `None` if any matcher is not bound to one file.
    let files: Option<Vec<String>> =
        matchers.iter().map(|(_, matcher)| matcher.file.clone()).collect();
    let mut tests = sqlx::query!(
        "SELECT test.id, test.file_id, test.name, file.path
         FROM test JOIN test_file file ON file.id = test.file_id
         WHERE file.project_id = $1 AND test.id > $2 AND NOT starts_with(file.path, $4)
           AND ($3::text[] IS NULL OR file.path IN (SELECT unnest($3)))",
        project.0,
        after,
        files.as_deref(),
        TestName::JOB_PREFIX,
    )
    .fetch(db);
    let mut covered = Vec::new();
    while let Some(row) = tests.try_next().await? {
        let test = TestName::new(row.path, row.name);
        let hits: BTreeSet<usize> = needles
            .find_overlapping_iter(&test.to_string())
            .map(|hit| hit.pattern().as_usize())
            .collect();
        for (id, matcher) in hits.iter().flat_map(|&hit| &groups[hit]).chain(&always_asked) {
            if matcher.covers(&test) {
                covered.push((*id, TestKey::new(row.file_id, row.id)));
            }
        }
    }
    Ok(covered)
}

/// As [`covered`] for one matcher, and quick enough for a page.
pub async fn covered_by(
    db: &mut Db,
    project: ProjectId,
    matcher: &Matcher,
) -> Result<Vec<TestKey>> {
    let file = matcher.file.as_deref().unwrap_or_default();
    let ids = name_index::find(db, Some(project), &matcher.needle, file, usize::MAX).await?;
    let mut rows = sqlx::query!(
        "SELECT test.id, file_id, name, path FROM test JOIN test_file file ON file.id = file_id
         WHERE test.id IN (SELECT unnest($1::integer[]))",
        &ids
    )
    .fetch_all(db)
    .await?;
    rows.retain(|row| matcher.covers(&TestName::new(&row.path, &row.name)));
    Ok(rows.iter().map(|row| TestKey::new(row.file_id, row.id)).collect())
}

pub(in crate::store) async fn insert(db: &mut Db, covered: &[(SkipId, TestKey)]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO skip_test (skip_id, file_id, test_id)
         SELECT * FROM unnest($1::bigint[], $2::integer[], $3::integer[]) ON CONFLICT DO NOTHING",
        &covered.iter().map(|(skip, _)| skip.0).collect::<Vec<_>>(),
        &covered.iter().map(|(_, key)| key.file.0).collect::<Vec<_>>(),
        &covered.iter().map(|(_, key)| key.test.0).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}

/// The tests of each of these skips.
pub async fn tests_of(db: &mut Db, skips: &[SkipId]) -> Result<HashMap<SkipId, Vec<TestKey>>> {
    let rows = sqlx::query!(
        r#"SELECT skip_id, array_agg(file_id) AS "files!", array_agg(test_id) AS "tests!"
           FROM skip_test WHERE skip_id IN (SELECT unnest($1::bigint[])) GROUP BY skip_id"#,
        skips as &[SkipId]
    )
    .fetch_all(db)
    .await?;
    let by_skip = rows.into_iter().map(|row| {
        let pairs = row.files.into_iter().zip(row.tests);
        (row.skip_id.into(), pairs.map(|(file, test)| TestKey::new(file, test)).collect())
    });
    Ok(by_skip.collect())
}
