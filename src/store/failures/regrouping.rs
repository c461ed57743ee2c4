//! Gives stored failures the causes of this version of the algorithm, and carries over all that
//! people have tied to the old ones.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::{
    cause_edits,
    issue_edits::{self, Seen},
    known_issues::{self, IssueFilter, StoredIssue},
    sightings, streaks,
};
use crate::{
    model::{Cause, CauseId, TestName},
    recognize::{causes, errors},
    store::{Db, LockClass, Result},
};

const FAILURES_AT_ONCE: usize = 5000;

struct OldCause {
    id: CauseId,
    merged_into: Option<CauseId>,
}

/// For each old cause, how many of its messages and tests went to each new one.
#[derive(Default)]
struct Heirs(HashMap<CauseId, BTreeMap<CauseId, usize>>);

impl Heirs {
    fn of(&self, old: CauseId) -> impl Iterator<Item = CauseId> {
        self.0.get(&old).into_iter().flat_map(|heirs| heirs.keys().copied())
    }

    /// The one that took the most.
    fn main(&self, old: CauseId) -> CauseId {
        let heirs = self.0.get(&old).into_iter().flatten();
        heirs.max_by_key(|(id, count)| (**count, **id)).map_or(old, |(id, _)| *id)
    }

    fn all(&self) -> HashSet<CauseId> {
        self.0.values().flat_map(BTreeMap::keys).copied().collect()
    }
}

/// Does nothing if all causes are of this version. Must be called in a transaction.
pub async fn run(db: &mut Db) -> Result<()> {
    if outdated(db).await?.is_empty() {
        return Ok(());
    }
    sqlx::query!("SELECT pg_advisory_xact_lock($1, 0)", LockClass::Regrouping as i32)
        .execute(&mut *db)
        .await?;
    cause_edits::lock_all_projects(db).await?;
    let old = outdated(db).await?;
    tracing::info!("regrouping the failures of {} causes", old.len());
    let heirs = move_failures(db).await?;
    sqlx::query!(
        "UPDATE cause SET version = $1, merged_into = NULL WHERE version < $1",
        causes::VERSION
    )
    .execute(&mut *db)
    .await?;
    let still_in_use = heirs.all();
    for cause in &old {
        carry_over_merges(db, cause, &heirs, still_in_use.contains(&cause.id)).await?;
        let own_heirs = Vec::from_iter(heirs.of(cause.id));
        // What people said of a merged cause is kept with the one that it counts under.
        for said_of in cause.merged_into.into_iter().chain([cause.id]) {
            carry_over_triage(db, said_of, &own_heirs).await?;
        }
        remember_heirs(db, cause.id, &own_heirs).await?;
    }
    derive_afresh(db).await?;
    for issue in known_issues::list(db, IssueFilter::default()).await? {
        carry_over_rule(db, issue, &old, &heirs).await?;
    }
    Ok(())
}

async fn outdated(db: &mut Db) -> Result<Vec<OldCause>> {
    sqlx::query_as!(
        OldCause,
        r#"SELECT id, merged_into AS "merged_into: CauseId" FROM cause WHERE version < $1"#,
        causes::VERSION
    )
    .fetch_all(db)
    .await
}

/// An old id leads on to its main heir, and a person's merge holds between the heirs.
async fn carry_over_merges(
    db: &mut Db,
    old: &OldCause,
    heirs: &Heirs,
    is_in_use: bool,
) -> Result<()> {
    let heir = heirs.main(old.id);
    if !is_in_use {
        merge(db, old.id, heir).await?;
    }
    if let Some(into) = old.merged_into {
        merge(db, heir, heirs.main(into)).await?;
    }
    Ok(())
}

async fn merge(db: &mut Db, from: CauseId, into: CauseId) -> Result<()> {
    sqlx::query!(
        "WITH heads AS (
            SELECT (SELECT coalesce(merged_into, id) FROM cause WHERE id = $1) AS own,
                (SELECT coalesce(merged_into, id) FROM cause WHERE id = $2) AS other
        )
        UPDATE cause SET merged_into = other FROM heads
        WHERE own <> other AND (id = own OR merged_into = own)",
        from.0,
        into.0
    )
    .execute(db)
    .await
    .map(drop)
}

async fn carry_over_triage(db: &mut Db, old: CauseId, heirs: &[CauseId]) -> Result<()> {
    sqlx::query!(
        "WITH told AS (
            INSERT INTO announcement (cause_id)
            SELECT unnest($2::bigint[]) FROM announcement WHERE cause_id = $1 ON CONFLICT DO NOTHING
        )
        INSERT INTO cause_triage
        SELECT unnest($2), assignee, snoozed_until FROM cause_triage WHERE cause_id = $1
        ON CONFLICT DO NOTHING",
        old.0,
        heirs as &[CauseId]
    )
    .execute(db)
    .await
    .map(drop)
}

/// Through these, each part of a cause shows its notes and is caught by rules on its old title.
async fn remember_heirs(db: &mut Db, old: CauseId, heirs: &[CauseId]) -> Result<()> {
    sqlx::query!(
        "INSERT INTO cause_heir SELECT heir, ancestor
        FROM unnest($2::bigint[]) heir,
            (SELECT $1::bigint UNION SELECT old_id FROM cause_heir WHERE heir_id = $1) line (ancestor)
        WHERE heir <> ancestor ON CONFLICT DO NOTHING",
        old.0,
        heirs as &[CauseId]
    )
    .execute(db)
    .await
    .map(drop)
}

async fn derive_afresh(db: &mut Db) -> Result<()> {
    sqlx::raw_sql(
        "UPDATE run SET revision = revision + 1 WHERE failed + flaky > 0;

        DELETE FROM sighting;

        INSERT INTO sighting SELECT DISTINCT cause_id, lane_id, file_id, test_id
        FROM failure JOIN run ON run.id = run_id;

        UPDATE open_failure o SET own_cause_id = cause.id, cause_id = coalesce(merged_into, cause.id)
        FROM failure f JOIN cause ON cause.id = f.cause_id
        WHERE (f.run_id, f.file_id, f.test_id) = (o.last_failed_run_id, o.file_id, o.test_id)
            AND f.verdict IS NOT NULL;

        SELECT recount(ARRAY(SELECT id FROM lane))",
    )
    .execute(&mut *db)
    .await?;
    let lanes = sqlx::query_scalar!("SELECT DISTINCT lane_id FROM failure_count");
    for lane in lanes.fetch_all(&mut *db).await? {
        streaks::date_afresh(db, lane.into()).await?;
    }
    Ok(())
}

/// A rule on a cause also caught those that were merged with it, so it gets the heirs of all.
async fn carry_over_rule(
    db: &mut Db,
    StoredIssue { id, revision, mut rule }: StoredIssue,
    old: &[OldCause],
    heirs: &Heirs,
) -> Result<()> {
    let head_of = |id: CauseId| {
        let cause = old.iter().find(|cause| cause.id == id);
        cause.and_then(|cause| cause.merged_into).unwrap_or(id)
    };
    let heads: Vec<CauseId> = rule.causes.iter().copied().map(head_of).collect();
    let caught = old.iter().filter(|cause| heads.contains(&cause.merged_into.unwrap_or(cause.id)));
    let mut more: BTreeSet<CauseId> = caught.flat_map(|cause| heirs.of(cause.id)).collect();
    more.retain(|heir| !rule.causes.contains(heir));
    if more.is_empty() {
        return sightings::reapply(db, id).await;
    }
    rule.causes.extend(more);
    issue_edits::save(db, None, Some(Seen { id, revision }), &rule).await.map(drop)
}

async fn move_failures(db: &mut Db) -> Result<Heirs> {
    let kinds = sqlx::query!(
        "SELECT DISTINCT cause_id, message_id, test_id FROM failure
        WHERE cause_id IN (SELECT id FROM cause WHERE version < $1)",
        causes::VERSION
    )
    .fetch_all(&mut *db)
    .await?;
    let mut heirs = Heirs::default();
    for batch in kinds.chunks(FAILURES_AT_ONCE) {
        let messages = Vec::from_iter(batch.iter().map(|kind| kind.message_id));
        let tests = Vec::from_iter(batch.iter().map(|kind| kind.test_id));
        let new = causes_of(db, &messages, &tests).await?;
        for (kind, cause) in batch.iter().zip(&new) {
            *heirs.0.entry(kind.cause_id.into()).or_default().entry(cause.id).or_default() += 1;
        }
        sqlx::query!(
            "WITH new AS (
                SELECT * FROM unnest($2::bigint[], $3::integer[], $4::bigint[], $5::text[], $6::boolean[])
                    new (message_id, test_id, id, title, generic)
            ), made AS (
                INSERT INTO cause (version, id, title, generic) SELECT $1, id, title, generic FROM new
                ON CONFLICT DO NOTHING
            )
            UPDATE failure SET cause_id = new.id FROM new
            WHERE (failure.test_id, failure.message_id) = (new.test_id, new.message_id)",
            causes::VERSION,
            &messages,
            &tests,
            &Vec::from_iter(new.iter().map(|cause| cause.id.0)),
            &Vec::from_iter(new.iter().map(|cause| cause.title.as_str())) as &[&str],
            &Vec::from_iter(new.iter().map(|cause| cause.generic)),
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(heirs)
}

/// The cause of each message in the test at the same place.
async fn causes_of(db: &mut Db, messages: &[i64], tests: &[i32]) -> Result<Vec<Cause>> {
    let rows = sqlx::query!(
        "SELECT message.text, message.trace, file.path, test.name
        FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY kind (message_id, test_id, place)
        JOIN message ON message.id = message_id
        JOIN test ON test.id = test_id
        JOIN test_file file ON file.id = file_id
        ORDER BY place",
        messages,
        tests
    );
    let causes = rows.fetch_all(db).await?.into_iter().map(|row| {
        let test = TestName::new(row.path, row.name);
        // A job's trace is an excerpt of its log, from which its message has been chosen.
        let trace = if test.component().is_some() { "" } else { &row.trace };
        causes::of_failure(&causes::of_message(&errors::innermost(&row.text, trace)), &test)
    });
    Ok(causes.collect())
}
