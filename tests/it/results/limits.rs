//! What users bring fits within the limits; what is past one is refused by name.

use gfxtriage::internal::world;

use crate::{
    ci::sync::SYNC,
    results::reports::inspect,
    support::{
        Sandbox,
        fixtures::{gtest_log, junit, repo_with, run_with, tar_gz},
    },
};

#[tokio::test]
async fn five_thousand_files_and_two_hundred_thousand_cases() {
    let files = (0..5000).map(|n| (format!("{n}/r.xml"), junit(&format!("t{n}"))));
    assert_eq!(inspect(world::zip(files).unwrap()).await, ["5000 0 0 0 0 false"]);
    let names: String = (0..200_000).map(|n| format!("case/{n} ")).collect();
    assert_eq!(inspect(gtest_log(&names)).await, ["200000 0 0 0 0 false"]);
}

#[tokio::test]
async fn each_limit_is_named() {
    let sandbox = Sandbox::without_database();
    let nested =
        (0..8).fold(junit("a").into_bytes(), |inner, _| world::zip([("inner", inner)]).unwrap());
    let crowded = tar_gz(&vec![("empty", &b""[..]); 100_001]);
    for (content, phrase) in [
        (nested, "nested deeper than the limit of 6"),
        (crowded, "limit of 100000 files"),
        (vec![b'x'; 65 << 20], "a line longer than the limit of 64 MiB"),
    ] {
        sandbox.write("input", content);
        sandbox.fails("inspect report input", &[phrase]).await;
    }
}

#[tokio::test]
async fn an_artifact_past_the_download_limit_is_not_fetched() {
    let mut sandbox = Sandbox::new().await;
    let mut run = run_with(1, "a");
    run.artifacts[0].claimed_bytes = Some(3 << 30);
    let github = sandbox.github(vec![repo_with(vec![run])]).await;
    assert!(sandbox.ok(SYNC).await.stderr.contains("limit of 2048 MiB for a download"));
    assert_eq!(crate::ci::sync::downloads(&github), 0);
}
