//! Several worker processes against a stand-in GitHub whose downloads are slow.

use std::{
    process::Stdio,
    time::{Duration, Instant},
};

use chrono::{TimeDelta, Utc};
use gfxtriage::internal::{
    standin::{Fault, StandIn, TOKEN},
    world::{self, Repo, Run},
};
use sqlx::ConnectOptions;

use crate::rig::Rig;

const RUNS: i64 = 128;
const LATENCY: Duration = Duration::from_secs(1);

pub async fn measure(rig: &Rig) {
    let run = |number: i64| {
        let mut run = Run::new(
            "ci",
            "main",
            &format!("{number:040}"),
            Utc::now() - TimeDelta::hours(number + 2),
        );
        let failure = if number % 3 == 0 { "<failure message='OSError: no'/>" } else { "" };
        run.add_job("test", "linux-mi300");
        let test = format!("a{}", number % 7);
        let case = format!("<testcase classname='t.T' name='{test}'>{failure}</testcase>");
        let report = format!("<testsuite>{case}</testsuite>");
        run.add_artifact("test-reports", world::zip([("r.xml", report)]).unwrap());
        run
    };
    let github = StandIn::start(vec![Repo {
        runs: (0..RUNS).map(run).collect(),
        ..Repo::new("acme/lib", "")
    }])
    .await
    .unwrap();
    github.world().faults.push(Fault {
        on: "/blobs/".into(),
        times: usize::MAX,
        delay: LATENCY,
        ..Fault::default()
    });
    let sync = async |processes: usize| {
        let started = Instant::now();
        let start = |_| {
            tokio::process::Command::from(rig.command("workers", "sync --repo acme/lib"))
                .env("GITHUB_API_URL", &github.url)
                .env("GITHUB_TOKEN", TOKEN)
                .stdout(Stdio::null())
                .status()
        };
        assert!(
            futures_util::future::join_all((0..processes).map(start))
                .await
                .iter()
                .all(|status| status.as_ref().unwrap().success())
        );
        started.elapsed().as_secs_f64()
    };
    let (mut times, mut data) = (Vec::new(), Vec::new());
    for processes in [1, 4] {
        rig.renew("workers").await;
        times.push(sync(processes).await);
        let rows = sqlx::query_scalar::<_, String>(
            "SELECT concat_ws(' ', commit_sha, test, outcome) FROM result
             UNION ALL SELECT concat_ws(' ', state, first_failed_at) FROM open_failure ORDER BY 1",
        );
        data.push(
            rows.fetch_all(&mut rig.database("workers").connect().await.unwrap()).await.unwrap(),
        );
    }
    println!(
        "{RUNS} downloads of {LATENCY:?}: one worker {:.1} s, four {:.1} s ({:.1} times); the same data: {}",
        times[0],
        times[1],
        times[0] / times[1],
        data[0] == data[1]
    );
    github.world().requests.clear();
    sync(1).await;
    let requests = github.world().requests.clone();
    println!(
        "a poll with nothing new: {} requests, of which {} answered 304",
        requests.len(),
        requests.iter().filter(|seen| seen.status == 304).count()
    );
}
