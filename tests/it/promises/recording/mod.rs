//! Records the program of this checkout as a release; see ../README.md.

mod history;
mod usage;

use std::path::{Path, PathBuf};

use serde_json::Value;
use sqlx::AssertSqlSafe;

use super::{
    answers::{self, Program},
    checks,
    facts::{self, Facts},
    flags, postgres,
    release::{ANSWERS, API_DOCUMENT, BACKUP, DUMP, Recorded, Release, SETTINGS},
};
use crate::support::Sandbox;

/// Addresses under `/api/v1`, and command lines. [`Placeholders`] fills in the braces.
const QUESTIONS: &str = include_str!("questions.txt");
/// Requests to everything outside the API.
const PAGES: &str = include_str!("pages.txt");

/// Without `GFXTRIAGE_RECORD_TO`, this only shows that a recording can be made and is of use.
#[tokio::test]
#[ignore = "slow; makes the recording of a release"]
async fn a_new_recording_passes_its_own_checks() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = std::env::var_os("GFXTRIAGE_RECORD_TO")
        .map_or_else(|| scratch.path().to_owned(), PathBuf::from);
    assert!(!folder.join(DUMP).exists(), "a release's recording is never replaced");
    record(&folder).await;

    let release = Release::read(&folder);
    checks::dump_opens_whole(&release).await;
    checks::backup_restores_whole(&release).await;
    checks::settings_are_accepted(&release).await;
    checks::answers_keep_their_fields(&release).await;
    checks::pages_answer(&release).await;
}

async fn record(folder: &Path) {
    let program = usage::populate().await;
    let empty = empty_tables(&program.sandbox).await;
    assert!(empty.is_empty(), "add to the history or the usage, so that {empty:?} have rows");
    let dump = postgres::dump(&program.sandbox).await;
    program.sandbox.ok(&format!("backup {BACKUP}")).await;
    let backup = std::fs::read(program.sandbox.path(BACKUP)).unwrap();

    // The checks ask a program without settings, so the answers come from one too.
    let sandbox = Sandbox::new().await;
    postgres::load(&sandbox, &dump).await;
    let program = Program::serve(sandbox).await;
    let recorded = ask(&program).await;
    let document = program.answer("/openapi.json").await;

    std::fs::create_dir_all(folder).unwrap();
    for (name, content) in [
        (DUMP, dump),
        (BACKUP, backup),
        (ANSWERS, serde_json::to_vec_pretty(&recorded).unwrap()),
        (API_DOCUMENT, document.to_string().into()),
        (SETTINGS, include_bytes!("settings.toml").into()),
    ] {
        std::fs::write(folder.join(name), content).unwrap();
    }
}

async fn empty_tables(sandbox: &Sandbox) -> Vec<String> {
    let mut db = sandbox.connect().await;
    let tables: Vec<String> = sqlx::query_scalar(
        "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()",
    )
    .fetch_all(&mut db)
    .await
    .unwrap();
    let mut empty = Vec::new();
    // Only an upgrade fills that one, and the older recordings go through it.
    for table in tables.into_iter().filter(|table| table != "cause_heir") {
        let any_row = sqlx::query(AssertSqlSafe(format!("SELECT FROM {table} LIMIT 1")));
        if any_row.fetch_optional(&mut db).await.unwrap().is_none() {
            empty.push(table);
        }
    }
    empty
}

async fn ask(program: &Program) -> Recorded {
    let mut recorded = Recorded { flags: flags::of_every_command().await, ..Recorded::default() };
    let placeholders = Placeholders::of(program).await;
    let questions = placeholders.fill(QUESTIONS);
    for question in questions.lines() {
        let answer = program.answer(question).await;
        recorded.fields.insert(question.to_owned(), answers::fields(&answer));
    }

    let facts = Facts { program, questions: questions.lines().collect() };
    for name in facts::NAMES {
        let mut rows: Vec<String> = facts.rows(name).await.iter().map(Value::to_string).collect();
        assert!(!rows.is_empty(), "the fact `{name}` has no rows");
        rows.sort();
        recorded.facts.insert(name.to_owned(), rows);
    }

    for request in placeholders.fill(PAGES).lines() {
        let status = program.status(request).await;
        // A route that has been removed would answer the same.
        assert!(![404, 405].contains(&status) && status < 500, "`{request}` answers {status}");
        recorded.pages.insert(request.to_owned(), status);
    }
    recorded
}

/// The ids that differ from one recording to the next.
struct Placeholders {
    cause: String,
    test: String,
    run: String,
    earlier_run: String,
}

impl Placeholders {
    /// All are of one failure.
    async fn of(program: &Program) -> Self {
        let cause = usage::cause_of(program, "test_fft").await;
        let failures = program.answer(&format!("/failures?cause={cause}&target=gfx942")).await;
        let failure = answers::items(&failures["items"])
            .iter()
            .find(|failure| failure["last_pass"].is_object())
            .unwrap();
        Self {
            cause,
            test: failure["test_id"].to_string(),
            run: failure["last_failure"]["run"].to_string(),
            earlier_run: failure["last_pass"]["run"].to_string(),
        }
    }

    fn fill(&self, text: &str) -> String {
        text.replace("{cause}", &self.cause)
            .replace("{test}", &self.test)
            .replace("{run}", &self.run)
            .replace("{earlier_run}", &self.earlier_run)
            .replace("{week}", &usage::last_week())
    }
}
