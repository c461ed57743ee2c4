//! All tests' ids as one text in memory. A scan of it takes milliseconds, where Postgres needs a
//! second, or else a trigram index that makes storing new names several times slower.

use std::{collections::BTreeMap, sync::LazyLock};

use futures_util::TryStreamExt;
use memchr::memmem::{self, Finder};
use tokio::sync::RwLock;

use crate::{
    model::ProjectId,
    store::{Db, Result},
};

#[derive(Default)]
struct Names {
    /// In lower case, each ended by a NUL.
    text: Vec<u8>,
    /// Where each ends, with its id.
    ends: Vec<(usize, i32)>,
    /// A project's tests are stored one batch after another, so none below this can still come.
    last_id: i32,
}

static PROJECTS: LazyLock<RwLock<BTreeMap<i32, Names>>> = LazyLock::new(RwLock::default);

async fn catch_up(db: &mut Db) -> Result<()> {
    for project in sqlx::query!("SELECT id, last_test_id FROM project").fetch_all(&mut *db).await? {
        if PROJECTS
            .read()
            .await
            .get(&project.id)
            .is_some_and(|names| names.last_id >= project.last_test_id)
        {
            continue;
        }
        let mut all = PROJECTS.write().await;
        let names = all.entry(project.id).or_default();
        let mut rows = sqlx::query!(
            r#"SELECT test.id, path || '::' || name AS "text!" FROM test JOIN test_file file ON file.id = file_id
            WHERE project_id = $1 AND test.id > $2 ORDER BY test.id"#,
            project.id, names.last_id
        ).fetch(&mut *db);
        while let Some(row) = rows.try_next().await? {
            names.text.extend(row.text.to_lowercase().as_bytes());
            names.text.push(0);
            names.ends.push((names.text.len(), row.id));
            names.last_id = row.id;
        }
        names.last_id = names.last_id.max(project.last_test_id);
    }
    Ok(())
}

/// The tests whose ids have `pattern`, in which `*` is any text, and have `also` too, whatever the
/// case. Some may have been deleted since.
pub async fn find(
    db: &mut Db,
    project: Option<ProjectId>,
    pattern: &str,
    also: &str,
    limit: usize,
) -> Result<Vec<i32>> {
    catch_up(db).await?;
    let (pattern, also) = (pattern.to_lowercase(), also.to_lowercase());
    let pieces = || pattern.split('*').chain(also.split('*'));
    let finder = Finder::new(pieces().max_by_key(|piece| piece.len()).unwrap_or_default());
    let has = |line: &[u8], pattern: &str| {
        pattern
            .split('*')
            .try_fold(0, |at, piece| {
                Some(at + memmem::find(&line[at..], piece.as_bytes())? + piece.len())
            })
            .is_some()
    };
    let (all, mut found) = (PROJECTS.read().await, Vec::new());
    for (_, names) in all.iter().filter(|(id, _)| project.is_none_or(|project| project.0 == **id)) {
        let mut from = 0;
        while let Some(at) = finder
            .find(&names.text[from..])
            .filter(|_| found.len() < limit && from < names.text.len())
        {
            let index = names.ends.partition_point(|(end, _)| *end <= from + at);
            let (start, (end, id)) =
                (index.checked_sub(1).map_or(0, |before| names.ends[before].0), names.ends[index]);
            found.extend(
                (has(&names.text[start..end], &pattern) && has(&names.text[start..end], &also))
                    .then_some(id),
            );
            from = end;
        }
    }
    Ok(found)
}
