//! What must hold of every recorded release.

use std::path::Path;

use serde_json::Value;
use sqlx::migrate::Migrator;

use super::{
    answers::{self, Program},
    api_document,
    facts::{self, Facts},
    flags,
    release::{Release, SETTINGS},
};
use crate::support::{Sandbox, fixtures::junit};

pub async fn dump_opens_whole(release: &Release) {
    let sandbox = release.load_dump().await;
    gives_the_facts(release, sandbox).await;
}

pub async fn backup_restores_whole(release: &Release) {
    let sandbox = release.restore_backup().await;
    gives_the_facts(release, sandbox).await;
}

async fn gives_the_facts(release: &Release, sandbox: Sandbox) {
    let program = Program::serve(sandbox).await;
    let questions = release.recorded.fields.keys().map(String::as_str).collect();
    let facts = Facts { program: &program, questions };
    let mut broken = Vec::new();
    for (name, recorded) in &release.recorded.facts {
        let mut unmatched: Vec<Value> = facts.rows(name).await;
        for row in recorded.iter().map(|row| facts::parse_row(row)) {
            match unmatched.iter().position(|found| *found == row) {
                Some(place) => drop(unmatched.swap_remove(place)),
                None => broken.push(format!("`{name}` has lost {row}")),
            }
        }
        broken.extend(unmatched.iter().map(|row| format!("`{name}` has gained {row}")));
    }
    assert_kept(release, &broken);
    // New rows must find ids that the old ones have not taken.
    program.sandbox.import("gfx942", 1, junit("a b!")).await;
}

/// A database keeps the checksum of each migration that made it.
pub async fn migrations_are_unchanged(release: &Release) {
    let sandbox = release.load_dump().await;
    let mut db = sandbox.connect().await;
    let released: Vec<(i64, Vec<u8>)> =
        sqlx::query_as("SELECT version, checksum FROM _sqlx_migrations")
            .fetch_all(&mut db)
            .await
            .unwrap();
    assert!(!released.is_empty());
    let files = Migrator::new(Path::new("migrations")).await.unwrap();
    let mut broken = Vec::new();
    for (version, checksum) in released {
        if !files.iter().any(|file| file.version == version && *file.checksum == *checksum) {
            broken.push(format!("migration {version} is changed or gone; add a new one instead"));
        }
    }
    assert_kept(release, &broken);
}

pub async fn flags_exist(release: &Release) {
    let mut broken = Vec::new();
    for (command, recorded) in &release.recorded.flags {
        let offered = flags::of_command(command).await;
        broken
            .extend(recorded.difference(&offered).map(|flag| format!("`{command}` lacks {flag}")));
    }
    assert_kept(release, &broken);
}

/// The program refuses a key or a value that it does not know.
pub async fn settings_are_accepted(release: &Release) {
    let sandbox = Sandbox::new().await;
    sandbox.write(SETTINGS, release.file(SETTINGS));
    let targets = sandbox.json(&format!("--config {SETTINGS} inspect target bench-rig")).await;
    assert_eq!(targets[0][0], "gfx1250", "the alias that {} sets", release.name);
}

pub async fn api_document_is_kept(release: &Release) {
    let program = Program::serve(Sandbox::new().await).await;
    let current = program.answer("/openapi.json").await;
    assert_kept(release, &api_document::breaks(&release.api_document(), &current));
}

pub async fn answers_keep_their_fields(release: &Release) {
    let program = Program::serve(release.load_dump().await).await;
    let mut broken = Vec::new();
    for (question, recorded) in &release.recorded.fields {
        let answer = program.answer(question).await;
        for field in recorded.difference(&answers::fields(&answer)) {
            if !answers::has_aged_out(&answer, field) {
                broken.push(format!("`{question}` lacks {field}"));
            }
        }
    }
    assert_kept(release, &broken);
}

pub async fn pages_answer(release: &Release) {
    assert!(!release.recorded.pages.is_empty());
    let program = Program::serve(release.load_dump().await).await;
    let mut broken = Vec::new();
    for (request, &recorded) in &release.recorded.pages {
        let status = program.status(request).await;
        // Whoever followed the redirect still ends on a page.
        let has_become_a_page = request.starts_with("GET ") && (recorded, status) == (303, 200);
        if status != recorded && !has_become_a_page {
            broken.push(format!("`{request}` answers {status}, not {recorded}"));
        }
    }
    assert_kept(release, &broken);
}

#[track_caller]
fn assert_kept(release: &Release, broken: &[String]) {
    assert!(broken.is_empty(), "promises of {} are broken:\n{}", release.name, broken.join("\n"));
}
