//! Tests as the rows of a list: how each ended in a run, and in another to compare it with.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{Result, Window},
    model::{Outcome, RunId, TestId, TestName},
    store::{
        Db,
        results::{
            outcomes::{Outcomes, TestKey},
            run_details, tests,
        },
    },
};

#[derive(Serialize, JsonSchema)]
pub struct TestRow {
    pub id: TestId,
    pub name: TestName,
    pub outcome: Option<Outcome>,
    pub before: Option<Outcome>,
    /// The error, or the skip's reason.
    pub note: String,
}

/// The tests in the window, in the order of their names. `outcomes` holds both runs.
pub async fn load(
    db: &mut Db,
    outcomes: &Outcomes,
    before: Option<RunId>,
    run: RunId,
    keys: &[TestKey],
    window: Window,
) -> Result<Vec<TestRow>> {
    let named = tests::named(db, keys, window).await?;
    let test_ids: Vec<i32> = named.iter().map(|(key, _)| key.test.0).collect();
    let mut messages = run_details::messages(db, run, &test_ids).await?;

    let reason_id = |key| outcomes.get(run, key)?.reason_id;
    let reason_ids: Vec<i32> = named.iter().filter_map(|(key, _)| reason_id(*key)).collect();
    let reasons = tests::reasons(db, &reason_ids).await?;
    let reason = |key| reasons.get(&reason_id(key)?).cloned();

    let rows = named.into_iter().map(|(key, name)| {
        let [earlier, now] = match before {
            Some(before) => outcomes.in_both([before, run], key),
            None => [None, outcomes.get(run, key)],
        };
        TestRow {
            id: key.test,
            name,
            outcome: now.map(|found| found.outcome),
            before: earlier.map(|found| found.outcome),
            note: messages.remove(&key.test).or_else(|| reason(key)).unwrap_or_default(),
        }
    });
    Ok(rows.collect())
}
