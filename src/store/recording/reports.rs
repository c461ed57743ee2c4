//! Stores reports in a run, and brings all that is derived from them up to date.

use std::collections::{BTreeMap, hash_map::Entry};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::failure_rows::{self, FileInReport};
use crate::{
    model::{
        Counts, FileId, FileResults, JobId, Lane, NewRun, Outcome, ProjectId, Report, RunId, SetId,
        TestName,
    },
    store::{
        Db, Result,
        ci::environments,
        failures::{sightings, streaks},
        hash64,
        results::{
            lanes,
            names::{self, TestIds},
            sets::{self, ResultSet, SetHash},
            settling, timed_tests,
            times::Kept,
        },
    },
    triage::retries::Attempt,
};

/// A report with few files is not worth waiting for another thread.
const FILES_PER_THREAD: usize = 64;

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
    times: Option<Kept<'a>>,
}

/// Must be called in a transaction, so that a run is never seen half stored.
pub async fn save(db: &mut Db, lane: &Lane, run: &NewRun, reports: &[NewReport]) -> Result<Saved> {
    let project = lanes::lock_project(db, &lane.project).await?;
    let lane_id = lanes::find_or_create(db, project, lane).await?;
    let settling::Found { id: run_id, has_moved } =
        settling::find_or_create(db, lane_id, run).await?;
    let added = insert_reports(db, run_id, reports).await?;
    if !added.is_empty() {
        insert_results(db, project, run_id, &added).await?;
        sightings::record(db, lane_id, run_id).await?;
        let outcomes = settling::settle(db, run_id).await?;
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
    let ran_with = Vec::from_iter(reports.iter().map(|new| &new.report.environment));
    let environment_ids = environments::save(db, &ran_with).await?;
    let rows = sqlx::query!(
        "INSERT INTO report (
             run_id, key, job_id, name, format, truncated, retry_group, position, tests, failed, unnamed,
             mismatch, nameless_size, environment_id)
         SELECT $1, key, job_id, name, format, truncated, retry_group, position, tests, failed,
                unnamed::integer[], mismatch, nameless_size, environment_id
         FROM unnest($2::text[], $3::bigint[], $4::text[], $5::text[], $6::boolean[],
                     $7::bigint[], $8::bigint[], $9::integer[], $10::integer[], $11::text[],
                     $12::text[], $13::integer[], $14::bigint[])
             new (key, job_id, name, format, truncated, retry_group, position, tests, failed, unnamed,
                  mismatch, nameless_size, environment_id)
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
        &environment_ids as &[Option<i64>],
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
        .into_par_iter()
        .with_min_len(FILES_PER_THREAD)
        .map(|(report_id, path, tests, quiet_size)| Part {
            report_id,
            file: file_ids[path],
            path,
            tests,
            hash: sets::hash(tests),
            quiet_size,
            times: Kept::of(tests),
        })
        .collect();

    let wanted: Vec<_> = parts.iter().map(|part| (part.file, part.hash)).collect();
    let mut set_ids = sets::find(db, &wanted).await?;
    let (known, novel): (Vec<&Part<'_>>, Vec<_>) =
        parts.iter().partition(|part| set_ids.contains_key(&(part.file, part.hash)));
    let Needs { tests, whole_files, reasons } = Needs::of(&known, &novel);
    let test_ids = intern(db, project, &parts, &whole_files, tests).await?;
    let reason_ids = names::reason_ids(db, reasons).await?;
    for part in novel {
        if let Entry::Vacant(slot) = set_ids.entry((part.file, part.hash)) {
            let set = ResultSet::of(part.file, part.tests, &test_ids, &reason_ids)?;
            slot.insert(sets::insert(db, part.file, part.hash, &set).await?);
        }
    }
    let set_ids = Vec::from_iter(wanted.iter().map(|set| set_ids[set]));
    insert_parts(db, run, &parts, &set_ids, &test_ids).await?;
    let files = parts.iter().map(|&Part { report_id, file, path, tests, .. }| FileInReport {
        report_id,
        file,
        path,
        tests,
    });
    failure_rows::insert(db, run, &Vec::from_iter(files), &test_ids).await
}

/// Gives ids to these tests, and to those whose times are kept.
async fn intern(
    db: &mut Db,
    project: ProjectId,
    parts: &[Part<'_>],
    whole_files: &HashSet<FileId>,
    tests: Vec<(FileId, &str)>,
) -> Result<TestIds> {
    let timed = || parts.iter().filter_map(|part| Some((part.file, part.times.as_ref()?)));
    let known = timed_tests::known(db, &Vec::from_iter(timed().map(|(file, _)| file))).await?;
    let slow =
        timed().flat_map(|(file, kept)| kept.tests.iter().map(move |&(name, _)| (file, name)));
    let unknown = Vec::from_iter(slow.filter(|&(file, name)| known.get(file, name).is_err()));
    let needed = tests.into_iter().chain(unknown.iter().copied());
    let mut ids = TestIds::intern(db, project, whole_files, needed).await?;
    timed_tests::add(db, &unknown, &ids).await?;
    ids.join(known);
    Ok(ids)
}

async fn insert_parts(
    db: &mut Db,
    run: RunId,
    parts: &[Part<'_>],
    sets: &[SetId],
    test_ids: &TestIds,
) -> Result<()> {
    let packed = |part: &Part<'_>| {
        part.times.as_ref().map(|kept| kept.packed(part.file, test_ids)).transpose()
    };
    let times = || parts.iter().map(|part| part.times.as_ref());
    sqlx::query!(
        "INSERT INTO report_file
             (run_id, report_id, file_id, set_id, quiet_size, total_millis, slow_tests, is_timed_whole)
         SELECT $1, * FROM unnest(
             $2::bigint[], $3::integer[], $4::bigint[], $5::integer[], $6::bigint[], $7::bytea[], $8::boolean[])",
        run.0,
        &Vec::from_iter(parts.iter().map(|part| part.report_id)),
        &Vec::from_iter(parts.iter().map(|part| part.file.0)),
        sets as &[SetId],
        &Vec::from_iter(parts.iter().map(|part| part.quiet_size)) as &[Option<i32>],
        &Vec::from_iter(times().map(|kept| Some(i64::from(kept?.total.millis())))) as &[Option<i64>],
        &parts.iter().map(packed).collect::<Result<Vec<_>>>()? as &[Option<Vec<u8>>],
        &Vec::from_iter(times().map(|kept| Some(kept?.is_whole))) as &[Option<bool>],
    )
    .execute(db)
    .await
    .map(drop)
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
