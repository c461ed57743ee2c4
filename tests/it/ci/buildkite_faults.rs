//! `sync` when Buildkite or the process itself goes wrong.

use std::time::Duration;

use gfxtriage::internal::standin::{Fault, StandIn};

use super::{
    buildkite::{SETTINGS, night, start},
    recovery::{kill_sync, state},
    sync_faults::fault,
};
use crate::support::{Sandbox, lines, site::Site};

/// A stand-in with four nights, and what a clean sync of it leaves.
async fn clean() -> (StandIn, Vec<String>) {
    let (sandbox, standin) = start(Vec::from_iter((2..=5).map(night))).await;
    standin.world().buildkite.most_per_page = Some(2);
    sandbox.ok("sync").await;
    (standin, state(&mut sandbox.connect().await).await)
}

async fn another(standin: &StandIn) -> Sandbox {
    let mut sandbox = Sandbox::new().await;
    sandbox.aim_at(standin);
    sandbox.write("gfxtriage.toml", SETTINGS);
    standin.world().requests.clear();
    sandbox
}

#[tokio::test]
async fn passing_faults_and_kills_lose_and_double_nothing() {
    let (standin, clean) = clean().await;
    let sandbox = another(&standin).await;
    let cut = |on: &str| Fault {
        on: on.into(),
        times: 1,
        breaks_after: Some(Duration::ZERO),
        ..Fault::default()
    };
    standin.world().faults = vec![
        fault("/builds?", 1, 502),
        Fault { body: "<html>Sign in</html>".into(), ..fault("/builds/98?", 1, 200) },
        Fault { headers: vec![("retry-after", "1".into())], ..fault("/artifacts?", 1, 429) },
        fault("/log.txt", 1, 500),
        cut("/log.txt"),
        cut("/buildkite-artifacts/"),
    ];
    sandbox.ok("sync").await;
    assert!(standin.world().faults.iter().all(|fault| fault.times == 0));
    assert_eq!(state(&mut sandbox.connect().await).await, clean);
    let in_storage = |uri: &str| uri.starts_with("/buildkite-artifacts/");
    assert!(standin.world().requests.iter().all(|seen| !(in_storage(&seen.uri) && seen.had_token)));

    let sandbox = another(&standin).await;
    for requests in [3, 7, 5, 6] {
        kill_sync(&sandbox, "sync", &standin, requests, Duration::from_millis(10)).await;
    }
    sandbox.ok("sync").await;
    assert_eq!(state(&mut sandbox.connect().await).await, clean);
}

#[tokio::test]
async fn two_workers_keep_within_the_limit_and_read_red_jobs_first() {
    let (standin, clean) = clean().await;
    let sandbox = another(&standin).await;
    standin.world().buildkite.limit = Some((10, Duration::from_secs(2)));
    tokio::join!(sandbox.ok("sync"), sandbox.ok("sync"));
    assert_eq!(state(&mut sandbox.connect().await).await, clean);
    assert!(standin.world().requests.iter().all(|seen| seen.status != 429));

    let sandbox = another(&standin).await;
    let mut large = night(1);
    for number in 0..30 {
        large.add_job(
            &format!("Step {number}"),
            "amd_mi300_1",
            if number < 25 { "passed" } else { "failed" },
        );
    }
    let red = Vec::from_iter(
        large.jobs.iter().filter(|job| job.state == "failed").map(|job| job.id.clone()),
    );
    standin.world().buildkite = Default::default();
    standin.world().buildkite.builds.push(large);
    sandbox.ok("sync").await;
    let world = standin.world();
    let logs = Vec::from_iter(world.requests.iter().filter(|seen| seen.uri.ends_with("/log.txt")));
    let last_red =
        logs.iter().rposition(|seen| red.iter().any(|id| seen.uri.contains(&format!("/{id}/"))));
    // A worker runs four tasks at once.
    assert!(last_red.unwrap() < red.len() + 4, "{last_red:?}");
}

#[tokio::test]
async fn a_missing_or_refused_token_and_a_wrong_name_are_named() {
    let (mut sandbox, standin) = start(vec![night(1)]).await;
    let checks = lines(&sandbox.json("doctor").await, "name ok");
    assert!(
        checks.ends_with(&["Buildkite true".into(), "Buildkite acme/amd true".into()]),
        "{checks:?}"
    );

    standin.world().buildkite.lacking_scopes = vec!["read_build_logs", "read_artifacts"];
    assert!(
        sandbox.run("doctor").await.stdout.contains("the scope read_build_logs and read_artifacts")
    );
    assert!(sandbox.ok("sync").await.stderr.contains("Buildkite forbids"));
    assert_eq!(lines(&sandbox.json("jobs --project lib").await, "job"), ["Kernels"]);
    standin.world().buildkite.lacking_scopes.clear();
    sandbox.ok("sync").await;
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "test"), ["tests/t.py::T::d"]);
    assert_eq!(lines(&sandbox.json("jobs --project lib").await, "job"), [""; 0]);

    sandbox.write("typo.toml", SETTINGS.replace("acme/amd", "acme/amx"));
    sandbox.fails("--config typo.toml sync", &["Buildkite has no pipeline acme/amx"]).await;
    sandbox.set("BUILDKITE_API_TOKEN", "expired-secret");
    sandbox.fails("sync", &["Buildkite refused the token", "BUILDKITE_API_TOKEN"]).await;
    let doctor = sandbox.run("doctor").await.stdout;
    assert!(
        doctor.contains("FAILED Buildkite: Buildkite refused")
            && !doctor.contains("expired-secret")
    );
    Site::start(&sandbox, "serve")
        .await
        .page("/status")
        .await
        .row(&["builds of acme/amd", "refused the token"]);
    sandbox.set("BUILDKITE_API_TOKEN", "");
    sandbox.fails("sync", &["cannot be read without a token"]).await;
}
