//! Gives stored failures the causes of this version of the algorithm, and carries over all that
//! people have tied to the old ones.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{
    cause_edits,
    known_issues::{self, IssueFilter, StoredIssue},
    sightings,
};
use crate::{
    model::{Cause, CauseId, TestName},
    recognize::causes,
    store::{Db, LockClass, Result},
};

/// Does nothing if all causes are of this version. Must be called in a transaction.
pub async fn run(db: &mut Db) -> Result<()> {
    let outdated = async |db: &mut Db| {
        sqlx::query!(r#"SELECT id AS "id: CauseId", merged_into AS "merged_into: CauseId" FROM cause WHERE version < $1"#, causes::VERSION).fetch_all(db).await
    };
    if outdated(db).await?.is_empty() {
        return Ok(());
    }
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 0)", LockClass::Regrouping as i32)
        .execute(&mut *db)
        .await?;
    cause_edits::lock_all_projects(db).await?;
    let old = outdated(db).await?;
    tracing::info!("regrouping the failures of {} causes", old.len());
    let successors = move_failures(db).await?;
    let main = |id: CauseId| {
        successors
            .get(&id)
            .and_then(|all| all.iter().max_by_key(|(id, count)| (**count, **id)))
            .map_or(id, |(id, _)| *id)
    };
    let is_current = |id: CauseId| successors.values().any(|all| all.contains_key(&id));

    // An old id leads on to its main successor, and a person's merge holds between the successors.
    sqlx::query!(
        "UPDATE cause SET version = $1, merged_into = NULL WHERE version < $1",
        causes::VERSION
    )
    .execute(&mut *db)
    .await?;
    for cause in &old {
        let heir = main(cause.id);
        let links = [
            (!is_current(cause.id)).then_some((cause.id, heir)),
            cause.merged_into.map(|into| (heir, main(into))),
        ];
        for (from, into) in links.into_iter().flatten() {
            sqlx::query!(
                "WITH ends AS (SELECT (SELECT coalesce(merged_into, id) FROM cause WHERE id = $1) AS own, (SELECT coalesce(merged_into, id) FROM cause WHERE id = $2) AS other)
                UPDATE cause SET merged_into = other FROM ends WHERE own <> other AND (id = own OR merged_into = own)",
                from.0, into.0
            ).execute(&mut *db).await?;
        }
        let heirs: Vec<CauseId> =
            successors.get(&cause.id).into_iter().flat_map(|all| all.keys().copied()).collect();
        sqlx::query!(
            "WITH told AS (INSERT INTO announcement (cause_id) SELECT unnest($2::bigint[]) FROM announcement WHERE cause_id = $1 ON CONFLICT DO NOTHING)
            INSERT INTO cause_triage SELECT unnest($2), assignee, snoozed_until FROM cause_triage WHERE cause_id = $1 ON CONFLICT DO NOTHING",
            cause.id.0, &heirs as &[CauseId]
        ).execute(&mut *db).await?;
    }
    sqlx::raw_sql(
        "DELETE FROM sighting;
        INSERT INTO sighting SELECT DISTINCT cause_id, lane_id, file_id, test_id FROM failure JOIN run ON run.id = run_id;
        UPDATE open_failure o SET own_cause_id = cause.id, cause_id = coalesce(merged_into, cause.id) FROM failure f JOIN cause ON cause.id = f.cause_id
        WHERE (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id) AND f.verdict IS NOT NULL;
        SELECT recount(ARRAY(SELECT id FROM lane))",
    ).execute(&mut *db).await?;

    for StoredIssue { id, revision, mut rule } in
        known_issues::list(db, IssueFilter::default()).await?
    {
        // A rule on a cause also caught those that were merged with it.
        let head = |id: &CauseId| {
            old.iter()
                .find(|cause| cause.id == *id)
                .and_then(|cause| cause.merged_into)
                .unwrap_or(*id)
        };
        let caught = old
            .iter()
            .filter(|cause| rule.causes.iter().any(|named| head(named) == head(&cause.id)));
        let heirs = caught
            .filter_map(|cause| successors.get(&cause.id))
            .flat_map(|all| all.keys().copied());
        let more: BTreeSet<CauseId> = heirs.filter(|heir| !rule.causes.contains(heir)).collect();
        if more.is_empty() {
            sightings::reapply(db, id).await?;
        } else {
            rule.causes.extend(more);
            known_issues::save(db, None, Some((id, revision)), &rule).await?;
        }
    }
    Ok(())
}

/// For each old cause, how many of its messages and tests went to each new one.
async fn move_failures(db: &mut Db) -> Result<HashMap<CauseId, BTreeMap<CauseId, usize>>> {
    let kinds = sqlx::query!(
        "SELECT DISTINCT cause_id, message_id, test_id FROM failure WHERE cause_id IN (SELECT id FROM cause WHERE version < $1)",
        causes::VERSION
    ).fetch_all(&mut *db).await?;
    let mut successors: HashMap<CauseId, BTreeMap<CauseId, usize>> = HashMap::default();
    for batch in kinds.chunks(5000) {
        let (messages, tests): (Vec<i64>, Vec<i32>) =
            batch.iter().map(|kind| (kind.message_id, kind.test_id)).unzip();
        let rows = sqlx::query!(
            "SELECT message.text, file.path, test.name FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY kind (message_id, test_id, place)
            JOIN message ON message.id = message_id JOIN test ON test.id = test_id JOIN test_file file ON file.id = file_id ORDER BY place",
            &messages, &tests
        ).fetch_all(&mut *db).await?;
        let new: Vec<Cause> = rows
            .into_iter()
            .map(|row| {
                causes::of_failure(
                    &causes::of_message(&row.text),
                    &TestName::new(row.path, row.name),
                )
            })
            .collect();
        for (kind, cause) in batch.iter().zip(&new) {
            *successors.entry(kind.cause_id.into()).or_default().entry(cause.id).or_default() += 1;
        }
        sqlx::query!(
            "WITH new AS (SELECT * FROM unnest($2::bigint[], $3::integer[], $4::bigint[], $5::text[], $6::boolean[]) new (message_id, test_id, id, title, generic)),
                made AS (INSERT INTO cause (version, id, title, generic) SELECT $1, id, title, generic FROM new ON CONFLICT DO NOTHING)
            UPDATE failure SET cause_id = new.id FROM new WHERE (failure.test_id, failure.message_id) = (new.test_id, new.message_id)",
            causes::VERSION, &messages, &tests,
            &new.iter().map(|cause| cause.id.0).collect::<Vec<_>>(),
            &new.iter().map(|cause| cause.title.as_str()).collect::<Vec<_>>() as &[&str],
            &new.iter().map(|cause| cause.generic).collect::<Vec<_>>(),
        ).execute(&mut *db).await?;
    }
    Ok(successors)
}
