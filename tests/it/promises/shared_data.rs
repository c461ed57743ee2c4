//! The same checks on the recordings under `released/` of `GFXTRIAGE_TEST_DATA`. Those hold no
//! settings and no addresses of pages.

use std::path::Path;

use super::{checks, release::Release};

fn releases() -> Vec<Release> {
    let data = std::env::var_os("GFXTRIAGE_TEST_DATA")
        .expect("GFXTRIAGE_TEST_DATA names the folder of real data");
    Release::all_in(&Path::new(&data).join("released"))
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn each_dump_opens_whole() {
    for release in releases() {
        checks::dump_opens_whole(&release).await;
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn each_backup_restores_whole() {
    for release in releases() {
        checks::backup_restores_whole(&release).await;
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn released_migrations_are_unchanged() {
    for release in releases() {
        checks::migrations_are_unchanged(&release).await;
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn released_flags_exist() {
    for release in releases() {
        checks::flags_exist(&release).await;
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn the_api_document_keeps_what_was_released() {
    for release in releases() {
        checks::api_document_is_kept(&release).await;
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn answers_keep_their_released_fields() {
    for release in releases() {
        checks::answers_keep_their_fields(&release).await;
    }
}
