//! Stores reports in a run, and brings all that is derived from them up to date.

use std::collections::{BTreeMap, hash_map::Entry};

use foldhash::{HashMap, HashSet};

use crate::{
    model::{
        Cause, Counts, FileId, FileResults, JobId, Lane, NewRun, Outcome, ProjectId, Report, RunId,
        TestName,
    },
    recognize::causes,
    store::{
        Db, Result,
        failures::{sightings, streaks},
        hash64,
        results::{
            lanes,
            names::{self, TestIds},
            runs,
            sets::{self, ResultSet, SetHash},
        },
    },
    triage::retries::Attempt,
};

const MESSAGES_AT_ONCE: usize = 2000;

pub struct NewReport {
    /// A run takes each key once.
    pub key: String,
    pub name: String,
    pub job_id: Option<JobId>,
    pub attempt: Attempt,
    pub report: Report,
}

pub struct Saved {
    pub run: RunId,
    /// How many of the reports the run did not have yet.
    pub added: usize,
}

/// One test file's results in one report.
struct Part<'a> {
    report_id: i64,
    file: FileId,
    path: &'a str,
    tests: &'a FileResults,
    hash: SetHash,
    quiet_size: Option<i32>,
}

/// Must be called in a transaction, so that a run is never seen half stored.
pub async fn save(db: &mut Db, lane: &Lane, run: &NewRun, reports: &[NewReport]) -> Result<Saved> {
    let project = lanes::lock_project(db, &lane.project).await?;
    let lane_id = lanes::find_or_create(db, project, lane).await?;
    let runs::Found { id: run_id, has_moved } = runs::find_or_create(db, lane_id, run).await?;
    let added = insert_reports(db, run_id, reports).await?;
    if !added.is_empty() {
        insert_results(db, project, run_id, &added).await?;
        sightings::record(db, lane_id, run_id).await?;
        let outcomes = runs::settle(db, run_id).await?;
        streaks::update(db, lane_id, run_id, &outcomes).await?;
    }
    // Either can open failures again that the run had closed.
    let is_now_cut_off = added.iter().any(|(_, report)| report.truncated);
    if has_moved || (is_now_cut_off && has_other_quiet_reports(db, run_id, &added).await?) {
        streaks::rebuild(db, lane_id).await?;
    }
    Ok(Saved { run: run_id, added: added.len() })
}

async fn has_other_quiet_reports(
    db: &mut Db,
    run: RunId,
    added: &[(i64, &Report)],
) -> Result<bool> {
    sqlx::query_scalar!(
        r#"SELECT EXISTS (
            SELECT FROM report WHERE run_id = $1 AND id <> ALL ($2) AND unnamed IS NOT NULL
        ) AS "has_one!""#,
        run.0,
        &Vec::from_iter(added.iter().map(|(id, _)| *id)),
    )
    .fetch_one(db)
    .await
}

/// The same for the same results, however they were written.
pub fn digest(results: &crate::model::Results) -> String {
    let sets: BTreeMap<_, _> =
        results.files.iter().map(|(path, tests)| (path, sets::hash(tests))).collect();
    let failed: Vec<TestName> =
        results.with_outcome(Outcome::Failed).into_iter().map(|(test, _)| test).collect();
    format!("{:016x}", hash64(&[&format!("{sets:?} {failed:?}")]))
}

/// `unnest` would flatten an array of arrays.
fn array_text(counts: Counts) -> Option<String> {
    (counts.total() > 0)
        .then(|| format!("{{{}}}", counts.to_array().map(|count| count.to_string()).join(",")))
}

async fn insert_reports<'a>(
    db: &mut Db,
    run: RunId,
    reports: &'a [NewReport],
) -> Result<Vec<(i64, &'a Report)>> {
    let counts: Vec<_> = reports.iter().map(|new| new.report.counts()).collect();
    let rows = sqlx::query!(
        "INSERT INTO report (
             run_id, key, job_id, name, format, truncated, retry_group, position, tests, failed, unnamed,
             mismatch, nameless_size)
         SELECT $1, key, job_id, name, format, truncated, retry_group, position, tests, failed,
                unnamed::integer[], mismatch, nameless_size
         FROM unnest($2::text[], $3::bigint[], $4::text[], $5::text[], $6::boolean[],
                     $7::bigint[], $8::bigint[], $9::integer[], $10::integer[], $11::text[],
                     $12::text[], $13::integer[])
             new (key, job_id, name, format, truncated, retry_group, position, tests, failed, unnamed,
                  mismatch, nameless_size)
         ON CONFLICT DO NOTHING RETURNING id, key",
        run.0,
        &reports.iter().map(|new| new.key.as_str()).collect::<Vec<_>>() as &[&str],
        &reports.iter().map(|new| new.job_id).collect::<Vec<_>>() as &[Option<JobId>],
        &reports.iter().map(|new| new.name.as_str()).collect::<Vec<_>>() as &[&str],
        &reports.iter().map(|new| &*new.report.format).collect::<Vec<_>>() as &[&str],
        &reports.iter().map(|new| new.report.truncated).collect::<Vec<_>>(),
        &reports.iter().map(|new| new.attempt.group).collect::<Vec<_>>(),
        &reports.iter().map(|new| new.attempt.position).collect::<Vec<_>>(),
        &counts.iter().map(|counts| counts.total()).collect::<Vec<_>>(),
        &counts.iter().map(|counts| counts.failed).collect::<Vec<_>>(),
        &reports.iter().map(|new| array_text(new.report.unnamed)).collect::<Vec<_>>() as &[Option<String>],
        &reports.iter().map(|new| new.report.mismatch.as_deref()).collect::<Vec<_>>() as &[Option<&str>],
        &reports.iter().map(|new| new.report.quiet.nameless).collect::<Vec<_>>(),
    );
    let mut ids: HashMap<String, i64> =
        rows.fetch_all(db).await?.into_iter().map(|row| (row.key, row.id)).collect();
    Ok(reports.iter().filter_map(|new| Some((ids.remove(&new.key)?, &new.report))).collect())
}

async fn insert_results(
    db: &mut Db,
    project: ProjectId,
    run: RunId,
    reports: &[(i64, &Report)],
) -> Result<()> {
    // A quiet suite in which all is well has no result, and yet a part.
    let no_tests = FileResults::default();
    let mut files = Vec::new();
    for &(id, report) in reports {
        let named = &report.results.files;
        let only_quiet = report.quiet.suites.keys().filter(|suite| !named.contains_key(*suite));
        let all = named.iter().chain(only_quiet.map(|suite| (suite, &no_tests)));
        files.extend(
            all.map(|(path, tests)| (id, path, tests, report.quiet.suites.get(path).copied())),
        );
    }
    let paths: HashSet<&str> = files.iter().map(|(_, path, ..)| path.as_str()).collect();
    let file_ids = names::file_ids(db, project, &Vec::from_iter(paths)).await?;
    let launches = reports.iter().flat_map(|(_, report)| &report.results.launches);
    let launches = launches.filter_map(|(path, launch)| Some((*file_ids.get(path)?, launch)));
    names::note_launches(db, &Vec::from_iter(launches)).await?;
    let parts: Vec<Part<'_>> = files
        .into_iter()
        .map(|(report_id, path, tests, quiet_size)| Part {
            report_id,
            file: file_ids[path],
            path,
            tests,
            hash: sets::hash(tests),
            quiet_size,
        })
        .collect();

    let wanted: Vec<_> = parts.iter().map(|part| (part.file, part.hash)).collect();
    let mut set_ids = sets::find(db, &wanted).await?;
    let (known, novel): (Vec<&Part<'_>>, Vec<_>) =
        parts.iter().partition(|part| set_ids.contains_key(&(part.file, part.hash)));
    let Needs { tests, whole_files, reasons } = Needs::of(&known, &novel);
    let test_ids = TestIds::intern(db, project, &whole_files, tests.into_iter()).await?;
    let reason_ids = names::reason_ids(db, reasons).await?;
    for part in novel {
        if let Entry::Vacant(slot) = set_ids.entry((part.file, part.hash)) {
            let set = ResultSet::of(part.file, part.tests, &test_ids, &reason_ids)?;
            slot.insert(sets::insert(db, part.file, part.hash, &set).await?);
        }
    }
    sqlx::query!(
        "INSERT INTO report_file (run_id, report_id, file_id, set_id, quiet_size)
         SELECT $1, * FROM unnest($2::bigint[], $3::integer[], $4::bigint[], $5::integer[])",
        run.0,
        &parts.iter().map(|part| part.report_id).collect::<Vec<_>>(),
        &parts.iter().map(|part| part.file.0).collect::<Vec<_>>(),
        &wanted.iter().map(|set| set_ids[set].0).collect::<Vec<_>>(),
        &parts.iter().map(|part| part.quiet_size).collect::<Vec<_>>() as &[Option<i32>],
    )
    .execute(&mut *db)
    .await?;
    insert_failures(db, run, &parts, &test_ids).await
}

/// The names whose ids have to be looked up or made.
#[derive(Default)]
struct Needs<'a> {
    tests: Vec<(FileId, &'a str)>,
    /// Files of which so many tests are needed that all their ids are read at once.
    whole_files: HashSet<FileId>,
    reasons: HashSet<&'a str>,
}

impl<'a> Needs<'a> {
    /// A part whose set is stored needs the ids of its failures alone.
    fn of(known: &[&Part<'a>], novel: &[&Part<'a>]) -> Self {
        let mut needs = Self::default();
        for part in novel {
            needs.whole_files.insert(part.file);
            needs.tests.extend(part.tests.keys().map(|name| (part.file, &**name)));
            let skipped = part.tests.values().filter(|result| result.outcome == Outcome::Skipped);
            needs.reasons.extend(skipped.filter_map(|result| result.message.as_deref()));
        }
        for part in known {
            let before = needs.tests.len();
            let failures = part.tests.iter().filter(|(_, result)| result.outcome.had_failure());
            needs.tests.extend(failures.map(|(name, _)| (part.file, &**name)));
            let failure_count = needs.tests.len() - before;
            if failure_count > part.tests.len() / 4 {
                needs.whole_files.insert(part.file);
            }
        }
        needs
    }
}

struct FailureRow {
    report_id: i64,
    file_id: i32,
    test_id: i32,
    outcome: &'static str,
    cause_id: i64,
    message_id: i64,
}

async fn insert_failures(
    db: &mut Db,
    run: RunId,
    parts: &[Part<'_>],
    test_ids: &TestIds,
) -> Result<()> {
    let mut rows = Vec::new();
    let mut message_causes: HashMap<&str, Cause> = HashMap::default();
    // Ordered by id: projects share these tables, and one order keeps them from deadlocking.
    let mut causes = BTreeMap::new();
    let mut messages = BTreeMap::new();
    for part in parts {
        for (name, result) in part.tests.iter().filter(|(_, result)| result.outcome.had_failure()) {
            let message = result.message();
            let trace = result.trace.as_deref().unwrap_or_default();
            let of_message =
                message_causes.entry(message).or_insert_with(|| causes::of_message(message));
            let cause = causes::of_failure(of_message, &TestName::new(part.path, &**name));
            let row = FailureRow {
                report_id: part.report_id,
                file_id: part.file.0,
                test_id: test_ids.get(part.file, name)?.0,
                outcome: result.outcome.as_str(),
                cause_id: cause.id.0,
                message_id: hash64(&[message, trace]),
            };
            messages.insert(row.message_id, (message, trace));
            causes.insert(row.cause_id, cause);
            rows.push(row);
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    rows.sort_unstable_by_key(|row| (row.file_id, row.test_id));
    insert_causes(db, &causes).await?;
    insert_messages(db, messages).await?;
    insert_failure_rows(db, run, &rows).await
}

async fn insert_causes(db: &mut Db, causes: &BTreeMap<i64, Cause>) -> Result<()> {
    sqlx::query!(
        "INSERT INTO cause (version, id, title, generic)
         SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::boolean[]) ON CONFLICT DO NOTHING",
        causes::VERSION,
        &causes.keys().copied().collect::<Vec<_>>(),
        &causes.values().map(|cause| cause.title.as_str()).collect::<Vec<_>>() as &[&str],
        &causes.values().map(|cause| cause.generic).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}

/// Each is a text and a trace, by its id.
async fn insert_messages(db: &mut Db, messages: BTreeMap<i64, (&str, &str)>) -> Result<()> {
    for batch in Vec::from_iter(messages).chunks(MESSAGES_AT_ONCE) {
        sqlx::query!(
            "INSERT INTO message (id, text, trace)
             SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]) ON CONFLICT DO NOTHING",
            &batch.iter().map(|(id, _)| *id).collect::<Vec<_>>(),
            &batch.iter().map(|(_, (text, _))| *text).collect::<Vec<_>>() as &[&str],
            &batch.iter().map(|(_, (_, trace))| *trace).collect::<Vec<_>>() as &[&str],
        )
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

async fn insert_failure_rows(db: &mut Db, run: RunId, rows: &[FailureRow]) -> Result<()> {
    // The verdict is a first guess, right unless another report of the run has the test too.
    sqlx::query!(
        "INSERT INTO failure (run_id, report_id, file_id, test_id, outcome, verdict, cause_id, message_id)
         SELECT $1, * FROM unnest($2::bigint[], $3::integer[], $4::integer[], $5::text[], $5,
                                  $6::bigint[], $7::bigint[])",
        run.0,
        &rows.iter().map(|row| row.report_id).collect::<Vec<_>>(),
        &rows.iter().map(|row| row.file_id).collect::<Vec<_>>(),
        &rows.iter().map(|row| row.test_id).collect::<Vec<_>>(),
        &rows.iter().map(|row| row.outcome).collect::<Vec<_>>() as &[&str],
        &rows.iter().map(|row| row.cause_id).collect::<Vec<_>>(),
        &rows.iter().map(|row| row.message_id).collect::<Vec<_>>(),
    )
    .execute(db)
    .await
    .map(drop)
}
