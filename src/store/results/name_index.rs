//! Finds tests by a part of their ids, in the names that the store keeps in memory.

use futures_util::TryStreamExt;

use crate::{
    model::{ProjectId, TestName},
    store::{Db, Result},
};

/// Reads the names of the tests that were stored since the last call.
async fn catch_up(db: &mut Db) -> Result<()> {
    let caches = db.caches();
    let projects = sqlx::query!("SELECT id, last_test_id FROM project").fetch_all(&mut *db).await?;
    for project in projects {
        let id = ProjectId(project.id);
        let last_known = caches.test_names.read().await.get(&id).map(|names| names.last_id);
        if last_known >= Some(project.last_test_id) {
            continue;
        }
        let mut all = caches.test_names.write().await;
        let names = all.entry(id).or_default();
        let mut rows = sqlx::query!(
            r#"SELECT test.id, path || '::' || name AS "text!"
               FROM test JOIN test_file file ON file.id = file_id
               WHERE project_id = $1 AND test.id > $2 AND NOT starts_with(path, $3) ORDER BY test.id"#,
            project.id,
            names.last_id,
            TestName::JOB_PREFIX,
        )
        .fetch(&mut *db);
        while let Some(row) = rows.try_next().await? {
            names.push(row.id, &row.text);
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
    let patterns = [pattern.to_lowercase(), also.to_lowercase()];
    let caches = db.caches();
    let all = caches.test_names.read().await;
    let wanted = all.iter().filter(|(id, _)| project.is_none_or(|project| project == **id));
    Ok(wanted.flat_map(|(_, names)| names.matching(&patterns)).take(limit).collect())
}
