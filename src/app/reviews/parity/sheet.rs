//! Every test of both sides, in the columns of AMD's parity sheet.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::report::{ParityReport, UNCLASSIFIED};
use crate::{
    app::{App, Result},
    model::{Annotation, Outcome, RunId, TestId, TestName},
    reports::{parity_csv, table},
    store::{
        Db,
        results::{
            run_details, tests,
            times::{Times, TimesFilter},
        },
        reviews::{
            annotations,
            parity::{self, ComparedTest, SideResult},
        },
    },
    triage::{parity::status, parity_basis::Pairing},
};

/// Shards are not kept, so their columns are empty. So is the time of most quick tests.
const HEADER: [&str; 17] = [
    "test_file",
    "test_class",
    "test_name",
    "test_config",
    "skip_reason",
    "assignee",
    "comments",
    "status_rocm",
    "message_rocm",
    "running_time_rocm",
    "status_cuda",
    "message_cuda",
    "running_time_cuda",
    "abs_time_diff",
    "relative_time_diff",
    "shard_rocm",
    "shard_cuda",
];

type Row = [String; HEADER.len()];

pub async fn write(app: &App, report: &ParityReport) -> Result<Vec<u8>> {
    let mut db = app.store.db().await?;
    let left_out = &app.config.review.parity_leaves_out;
    let notes = annotations::of_project(&mut db, &report.basis.project).await?;
    let classified = report.tests.iter().filter(|gap| gap.category != UNCLASSIFIED);
    let categories: HashMap<_, _> =
        classified.map(|gap| ((gap.id, &gap.config), &gap.category)).collect();

    let mut rows = Vec::new();
    for pair in &report.basis.runs {
        let compared = parity::compared_tests(&mut db, pair, left_out).await?;
        let ids = Vec::from_iter(compared.iter().map(|test| test.key.test));
        let names = tests::names(&mut db, &ids).await?;
        let messages = Messages::load(&mut db, pair, &compared).await?;
        let runs = Vec::from_iter(pair.both_sides().map(|one| one.run));
        let times = Times::load(&mut db, &runs, TimesFilter::default()).await?;
        for test in &compared {
            let Some(name) = names.get(&test.key.test) else { continue };
            let mut note = notes.get(name).cloned().unwrap_or_default();
            if let Some(&category) = categories.get(&(test.key.test, &pair.config)) {
                note.reason.clone_from(category);
            } else if test.results.rocm.is_some_and(|result| result.outcome.ended_in_pass()) {
                // An annotation is of the test in all configurations, but here it is not skipped.
                note.reason.clear();
            }
            rows.push(row(name, &pair.config, note, test, &messages, &times));
        }
    }
    rows.sort_unstable();
    Ok(table::write(b',', HEADER, rows).map_err(anyhow::Error::from)?)
}

fn row(
    name: &TestName,
    config: &str,
    note: Annotation,
    test: &ComparedTest,
    messages: &Messages,
    times: &Times,
) -> Row {
    let [file, class, name] = parity_csv::cells_of(name);
    let status_of = |side: Option<SideResult>| status(side.map(|result| result.outcome)).to_owned();
    let message_of = |side: Option<SideResult>| {
        side.and_then(|result| messages.of(test.key.test, result)).cloned().unwrap_or_default()
    };
    let seconds_of = |side: Option<SideResult>| Some(times.exact(side?.run, test.key)?.seconds());
    let (rocm, cuda) = (seconds_of(test.results.rocm), seconds_of(test.results.cuda));
    let difference = rocm.zip(cuda).map(|(rocm, cuda)| rocm - cuda);
    let percent =
        difference.zip(cuda.filter(|cuda| *cuda > 0.0)).map(|(more, cuda)| 100.0 * more / cuda);
    let number = |value: Option<f64>| value.map(|value| format!("{value:.3}")).unwrap_or_default();
    [
        file,
        class,
        name,
        config.to_owned(),
        note.reason,
        note.assignee,
        note.comments,
        status_of(test.results.rocm),
        message_of(test.results.rocm),
        number(rocm),
        status_of(test.results.cuda),
        message_of(test.results.cuda),
        number(cuda),
        number(difference),
        number(percent),
        String::new(),
        String::new(),
    ]
}

/// Why the tests of one configuration were skipped or failed.
struct Messages {
    reasons: HashMap<i32, String>,
    errors: HashMap<RunId, HashMap<TestId, String>>,
}

impl Messages {
    async fn load(db: &mut Db, pair: &Pairing, compared: &[ComparedTest]) -> Result<Self> {
        let mut reason_ids = BTreeSet::new();
        let mut failed = Vec::new();
        for ComparedTest { key, results } in compared {
            for result in [results.rocm, results.cuda].into_iter().flatten() {
                reason_ids.extend(result.reason_id);
                if result.outcome == Outcome::Failed {
                    failed.push(key.test.0);
                }
            }
        }
        let reasons = tests::reasons(db, &Vec::from_iter(reason_ids)).await?;
        let mut errors = HashMap::default();
        for one in pair.both_sides() {
            let of_run = run_details::messages(db, one.run, &failed).await?;
            errors.insert(one.run, of_run);
        }
        Ok(Self { reasons, errors })
    }

    fn of(&self, test: TestId, result: SideResult) -> Option<&String> {
        match result.reason_id {
            Some(reason) => self.reasons.get(&reason),
            None => self.errors.get(&result.run)?.get(&test),
        }
    }
}
