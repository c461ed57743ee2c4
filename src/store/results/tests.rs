//! Tests by id, and one test's history.

use std::collections::BTreeSet;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::{
    lanes::LiveLane,
    names::name_hash,
    outcomes::{Outcomes, TestKey},
    times::{Times, TimesFilter},
};
use crate::{
    model::{
        CauseId, JobId, LaneId, Launch, Outcome, ProjectId, RunId, TestId, TestName, Time, Timing,
    },
    store::{Db, Result, Window},
};

pub struct Test {
    pub key: TestKey,
    pub project_id: ProjectId,
    pub project: String,
    pub name: TestName,
}

pub async fn get(db: &mut Db, id: TestId) -> Result<Option<Test>> {
    let row = sqlx::query!(
        "SELECT test.file_id, test.name, file.path, file.project_id, project.name AS project
         FROM test JOIN test_file file ON file.id = test.file_id
         JOIN project ON project.id = file.project_id
         WHERE test.id = $1",
        id.0
    );
    Ok(row.fetch_optional(db).await?.map(|row| Test {
        key: TestKey::new(row.file_id, id.0),
        project_id: row.project_id.into(),
        project: row.project,
        name: TestName::new(row.path, row.name),
    }))
}

/// Those of these names that are of tests of the project.
pub async fn known(db: &mut Db, project: &str, names: &[&TestName]) -> Result<BTreeSet<TestName>> {
    let places = sqlx::query_scalar!(
        r#"SELECT place AS "place!"
        FROM unnest($2::text[], $3::bigint[]) WITH ORDINALITY wanted (path, name_hash, place)
        JOIN test_file file ON md5(file.path) = md5(wanted.path)
            AND project_id = (SELECT id FROM project WHERE name = $1)
        JOIN test ON (test.file_id, test.name_hash) = (file.id, wanted.name_hash)"#,
        project,
        &Vec::from_iter(names.iter().map(|test| test.file.as_str())) as &[&str],
        &Vec::from_iter(names.iter().map(|test| name_hash(&test.name))),
    );
    Ok(places
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|place| names[place as usize - 1].clone())
        .collect())
}

/// Of those whose files have one.
pub async fn launches(db: &mut Db, tests: &[TestId]) -> Result<HashMap<TestId, Launch>> {
    let rows = sqlx::query!(
        r#"SELECT test.id, launch AS "launch!: Json<Launch>"
        FROM test JOIN test_file file ON file.id = file_id
        WHERE test.id = ANY ($1) AND launch IS NOT NULL"#,
        tests as &[TestId]
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id.into(), row.launch.0)).collect())
}

/// A slice of these tests in the order of their names. Only the files in the slice are read.
pub async fn named(
    db: &mut Db,
    keys: &[TestKey],
    window: Window,
) -> Result<Vec<(TestKey, TestName)>> {
    let mut by_file: HashMap<i32, Vec<i32>> = HashMap::default();
    for key in keys {
        by_file.entry(key.file.0).or_default().push(key.test.0);
    }
    let files = sqlx::query_scalar!(
        r#"SELECT id FROM test_file WHERE id = ANY ($1) ORDER BY path COLLATE "C""#,
        &by_file.keys().copied().collect::<Vec<_>>()
    );
    // Files that lie wholly before the slice only shorten the offset.
    let mut offset = window.offset;
    let mut ids = Vec::new();
    for file in files.fetch_all(&mut *db).await? {
        let tests = &by_file[&file];
        if ids.is_empty() && offset >= tests.len() as i64 {
            offset -= tests.len() as i64;
        } else if (ids.len() as i64) < offset.saturating_add(window.limit) {
            ids.extend(tests);
        }
    }
    let rows = sqlx::query!(
        r#"SELECT test.id, test.file_id, test.name, file.path
           FROM test JOIN test_file file ON file.id = test.file_id WHERE test.id = ANY ($1)
           ORDER BY file.path COLLATE "C", test.name COLLATE "C" OFFSET $2 LIMIT $3"#,
        &ids,
        offset,
        window.limit,
    );
    let rows = rows.fetch_all(db).await?.into_iter();
    Ok(rows
        .map(|row| (TestKey::new(row.file_id, row.id), TestName::new(row.path, row.name)))
        .collect())
}

pub async fn reasons(db: &mut Db, ids: &[i32]) -> Result<HashMap<i32, String>> {
    let rows = sqlx::query!("SELECT id, text FROM reason WHERE id = ANY ($1)", ids);
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.text)).collect())
}

#[derive(Serialize, JsonSchema)]
pub struct HistoryPoint {
    pub run: RunId,
    pub ran_at: Time,
    pub commit: Option<String>,
    pub outcome: Option<Outcome>,
    /// Null if it did not run, or if no time is stored for it.
    pub time: Option<Timing>,
    #[serde(skip)]
    pub reason_id: Option<i32>,
}

/// The test in the newest `length` runs of each lane, oldest first.
pub async fn history(
    db: &mut Db,
    key: TestKey,
    lanes: &[LiveLane],
    length: i64,
) -> Result<HashMap<LaneId, Vec<HistoryPoint>>> {
    let runs = sqlx::query!(
        "SELECT run.id, run.lane_id, run.ran_at, run.commit_sha
         FROM unnest($1::integer[]) lane (id)
         CROSS JOIN LATERAL (SELECT * FROM run WHERE lane_id = lane.id
                             ORDER BY ordered_at DESC, ran_at DESC, key DESC LIMIT $2) run
         ORDER BY run.ordered_at, run.ran_at, run.key",
        &lanes.iter().map(|lane| lane.id.0).collect::<Vec<_>>(),
        length,
    );
    let runs = runs.fetch_all(&mut *db).await?;
    let ids: Vec<RunId> = runs.iter().map(|run| run.id.into()).collect();
    let outcomes = Outcomes::load(db, &ids, Some(&[key])).await?;
    let ran_in =
        ids.into_iter().filter(|run| outcomes.outcome(*run, key).is_some_and(Outcome::ran));
    let of_file = TimesFilter { file: Some(key.file), job: None };
    let times = Times::load(db, &Vec::from_iter(ran_in), of_file).await?;
    let mut history: HashMap<LaneId, Vec<HistoryPoint>> = HashMap::default();
    for run in runs {
        let found = outcomes.get(run.id.into(), key);
        history.entry(run.lane_id.into()).or_default().push(HistoryPoint {
            run: run.id.into(),
            ran_at: run.ran_at,
            commit: run.commit_sha,
            outcome: found.map(|found| found.outcome),
            time: times.of_result(&outcomes, run.id.into(), key),
            reason_id: found.and_then(|found| found.reason_id),
        });
    }
    Ok(history)
}

/// The newest failure of one cause.
#[derive(Serialize, JsonSchema)]
pub struct SeenError {
    pub message: String,
    pub trace: String,
    pub times: i64,
    pub targets: Vec<String>,
    pub run: RunId,
    pub ran_at: Time,
    pub job_id: Option<JobId>,
    pub job_url: Option<String>,
}

/// The ways in which the test has failed in these runs, newest first.
pub async fn errors(db: &mut Db, test: TestId, runs: &[i64]) -> Result<Vec<SeenError>> {
    sqlx::query_as!(
        SeenError,
        r#"SELECT message.text AS message, message.trace, seen.times AS "times!",
                  seen.targets AS "targets!", run.id AS run, run.ran_at, job.url AS job_url,
                  job.id AS "job_id?: JobId"
           FROM (
               SELECT count(*) AS times, array_agg(DISTINCT lane.target) AS targets,
                      (array_agg(f.report_id ORDER BY run.ran_at DESC, f.report_id))[1]
                          AS report_id,
                      (array_agg(f.message_id ORDER BY run.ran_at DESC, f.report_id))[1]
                          AS message_id
               FROM failure f JOIN run ON run.id = f.run_id JOIN lane ON lane.id = run.lane_id
               WHERE f.test_id = $1 AND f.run_id = ANY ($2) AND f.verdict IS NOT NULL
               GROUP BY f.cause_id
           ) seen
           JOIN message ON message.id = seen.message_id
           JOIN report ON report.id = seen.report_id
           JOIN run ON run.id = report.run_id
           LEFT JOIN job ON job.id = report.job_id
           ORDER BY run.ran_at DESC, report.id, message.id LIMIT 4"#,
        test.0,
        runs,
    )
    .fetch_all(db)
    .await
}

/// The test's newest failure with this cause. Without a test, any that has had the cause is taken.
pub async fn latest_error(
    db: &mut Db,
    cause: CauseId,
    test: Option<TestId>,
) -> Result<Option<(TestId, TestName, SeenError)>> {
    let row = sqlx::query!(
        // One row is found first, since planning a join of all these tables takes longer than running it.
        r#"WITH members AS (
             SELECT id FROM cause WHERE id = $1 OR merged_into = $1
         ), f AS (
             SELECT f.*, run.ran_at, run.lane_id FROM failure f JOIN run ON run.id = f.run_id
             WHERE f.test_id = coalesce($2, (
                     SELECT test_id FROM sighting WHERE cause_id IN (SELECT id FROM members)
                     ORDER BY cause_id, lane_id, test_id LIMIT 1))
               AND f.cause_id IN (SELECT id FROM members)
             ORDER BY run.ran_at DESC, run.id, f.report_id LIMIT 1
         )
         SELECT message.text, message.trace, f.run_id AS id, f.ran_at, f.test_id, report.job_id,
                (SELECT path FROM test_file WHERE id = f.file_id) AS "path!",
                (SELECT name FROM test WHERE id = f.test_id) AS "name!",
                (SELECT target FROM lane WHERE id = f.lane_id) AS "target!",
                (SELECT url FROM job WHERE id = report.job_id) AS url
         FROM f JOIN message ON message.id = f.message_id JOIN report ON report.id = f.report_id"#,
        cause.0,
        test.map(|test| test.0)
    );
    Ok(row.fetch_optional(db).await?.map(|row| {
        let error = SeenError {
            message: row.text,
            trace: row.trace,
            times: 1,
            targets: vec![row.target],
            run: row.id.into(),
            ran_at: row.ran_at,
            job_id: row.job_id.map(JobId),
            job_url: row.url,
        };
        (row.test_id.into(), TestName::new(row.path, row.name), error)
    }))
}

pub async fn names(db: &mut Db, ids: &[TestId]) -> Result<HashMap<TestId, TestName>> {
    if ids.is_empty() {
        return Ok(HashMap::default());
    }
    let rows = sqlx::query!(
        "SELECT test.id, name, path FROM test JOIN test_file file ON file.id = file_id
         WHERE test.id IN (SELECT unnest($1::integer[]))",
        ids as &[TestId]
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.id.into(), TestName::new(row.path, row.name))).collect())
}
