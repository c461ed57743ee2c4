//! The two promises, checked against recordings of releases (see README.md): a program written for
//! a release keeps working, and what a release stored opens whole.

mod answers;
mod api_document;
mod checks;
mod facts;
mod flags;
mod postgres;
mod recording;
mod release;
mod shared_data;

use self::release::Release;

/// The recordings beside this file.
fn releases() -> Vec<Release> {
    Release::all_in("tests/it/promises".as_ref())
}

#[tokio::test]
async fn each_dump_opens_whole() {
    for release in releases() {
        checks::dump_opens_whole(&release).await;
    }
}

#[tokio::test]
async fn each_backup_restores_whole() {
    for release in releases() {
        checks::backup_restores_whole(&release).await;
    }
}

#[tokio::test]
async fn released_migrations_are_unchanged() {
    for release in releases() {
        checks::migrations_are_unchanged(&release).await;
    }
}

#[tokio::test]
async fn released_flags_exist() {
    for release in releases() {
        checks::flags_exist(&release).await;
    }
}

#[tokio::test]
async fn released_settings_are_accepted() {
    for release in releases() {
        checks::settings_are_accepted(&release).await;
    }
}

#[tokio::test]
async fn the_api_document_keeps_what_was_released() {
    for release in releases() {
        checks::api_document_is_kept(&release).await;
    }
}

#[tokio::test]
async fn answers_keep_their_released_fields() {
    for release in releases() {
        checks::answers_keep_their_fields(&release).await;
    }
}

#[tokio::test]
async fn released_pages_and_forms_answer() {
    for release in releases() {
        checks::pages_answer(&release).await;
    }
}
