//! Stores the failures of a run's reports, with their causes, messages and traces.

use std::{borrow::Cow, collections::BTreeMap};

use foldhash::HashMap;

use crate::{
    model::{Cause, FileId, FileResults, RunId, TestName, TestResult, Trace},
    recognize::causes,
    store::{Db, Result, hash64, results::names::TestIds},
};

const MESSAGE_BYTES_AT_ONCE: usize = 8 << 20;

pub struct FileInReport<'a> {
    pub report_id: i64,
    pub file: FileId,
    pub path: &'a str,
    pub tests: &'a FileResults,
}

struct FailureRow {
    report_id: i64,
    file_id: i32,
    test_id: i32,
    outcome: &'static str,
    cause_id: i64,
    message_id: i64,
}

pub async fn insert(
    db: &mut Db,
    run: RunId,
    parts: &[FileInReport<'_>],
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
            let of_message =
                message_causes.entry(message).or_insert_with(|| causes::of_message(message));
            let cause = causes::of_failure(of_message, &TestName::new(part.path, &**name));
            let row = FailureRow {
                report_id: part.report_id,
                file_id: part.file.0,
                test_id: test_ids.get(part.file, name)?.0,
                outcome: result.outcome.as_str(),
                cause_id: cause.id.0,
                message_id: hash64(&[message, &trace_of(result)?]),
            };
            messages.insert(row.message_id, result);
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

fn trace_of(result: &TestResult) -> Result<Cow<'_, str>> {
    let trace = result.trace.as_ref().map(Trace::read).transpose();
    Ok(trace.map_err(|error| sqlx::Error::Encode(error.into()))?.unwrap_or_default())
}

/// The results are by the ids of their messages. Few of their traces are in memory at a time.
async fn insert_messages(db: &mut Db, results: BTreeMap<i64, &TestResult>) -> Result<()> {
    let mut left = results.into_iter().peekable();
    while left.peek().is_some() {
        let (mut ids, mut texts, mut traces) = (Vec::new(), Vec::new(), Vec::new());
        let mut bytes = 0;
        while let Some((id, result)) = left.next_if(|_| bytes < MESSAGE_BYTES_AT_ONCE) {
            let trace = trace_of(result)?;
            bytes += result.message().len() + trace.len();
            ids.push(id);
            texts.push(result.message());
            traces.push(trace);
        }
        sqlx::query!(
            "INSERT INTO message (id, text, trace)
             SELECT unnest($1::bigint[]), unnest($2::text[]), unnest($3::text[]) ON CONFLICT DO NOTHING",
            &ids,
            &texts as &[&str],
            &traces as &[Cow<'_, str>],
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
