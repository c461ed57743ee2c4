//! A first, busy day on a stand-in GitHub: a backfill, 300 open pull requests, a quota and 502s.

use std::{
    collections::BTreeMap,
    process::Stdio,
    time::{Duration, Instant, SystemTime},
};

use gfxtriage::internal::standin::{Fault, Quota, StandIn, TOKEN};
use sqlx::{ConnectOptions, PgConnection};

use crate::{
    busy_world::{self, NIGHTLY_COMMIT, NIGHTLY_RESULTS, Traffic},
    rig::{Rig, percentile},
};

/// GitHub's side runs so much faster than life. The product's own work is not sped up.
const SPEEDUP: u32 = 20;
const LATENCY: Duration = Duration::from_millis(300 / SPEEDUP as u64);
const POLL: Duration = Duration::from_secs(300 / SPEEDUP as u64);
const HOUR: Duration = Duration::from_secs(3600 / SPEEDUP as u64);
const HOURLY_QUOTA: usize = 5000;
/// A day's pushes and new pull requests come within two such hours, one at each tick.
const TICKS: u32 = 180;
const NIGHTLY_ENDS_AT_TICK: u32 = 10;
const REQUESTS_PER_FAULT: usize = 20;
const SOURCES: &str = "--repo acme/lib --repo acme/quiet";

fn command(rig: &Rig, github: &StandIn, database: &str, line: &str) -> tokio::process::Command {
    let mut command = tokio::process::Command::from(rig.command(database, line));
    command.env("GITHUB_API_URL", &github.url).env("GITHUB_TOKEN", TOKEN);
    command.stdout(Stdio::null()).kill_on_drop(true);
    command
}

/// Returns each run that it adds, with its kind and the time.
async fn replay(github: &StandIn) -> Vec<(&'static str, i64, SystemTime)> {
    let mut ticks = tokio::time::interval(2 * HOUR / TICKS);
    let mut added = Vec::new();
    let mut last_fault = 0;
    for tick in 0..TICKS {
        ticks.tick().await;
        let mut world = github.world();
        let repo = &mut world.repos[0];
        let (kind, run) = match tick % 3 {
            0 => ("a push", repo.push(chrono::Utc::now())),
            _ => ("a new pull request", repo.open_pull(chrono::Utc::now())),
        };
        added.push((kind, run, SystemTime::now()));
        if tick % 20 == 19 {
            repo.end_checks();
        }
        // One at a time, since those of a quiet spell would all hit the next poll.
        if world.requests.len() >= last_fault + REQUESTS_PER_FAULT {
            last_fault = world.requests.len();
            let once = Fault { on: "/repos/".into(), times: 1, ..Fault::default() };
            world.faults.push(Fault { status: Some(502), ..once });
        }
    }
    added
}

/// From its end on GitHub until all its results are stored.
async fn wait_of_nightly(github: &StandIn, db: &mut PgConnection) -> Duration {
    tokio::time::sleep(2 * HOUR / TICKS * NIGHTLY_ENDS_AT_TICK).await;
    github.world().repos[0].end_nightly();
    let ended = Instant::now();
    let stored = "SELECT coalesce(sum(passed + failed), 0) FROM run WHERE commit_sha = $1";
    loop {
        let query = sqlx::query_scalar::<_, i64>(stored).bind(NIGHTLY_COMMIT);
        if query.fetch_one(&mut *db).await.unwrap() == NIGHTLY_RESULTS {
            return ended.elapsed();
        }
        assert!(ended.elapsed() < HOUR, "the nightly does not show");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// What is stored, as soon as no task is left.
async fn settled_state(db: &mut PgConnection) -> Vec<String> {
    let is_idle = async |db: &mut PgConnection| {
        let query = sqlx::query_scalar::<_, bool>("SELECT NOT EXISTS (SELECT FROM task)");
        query.fetch_one(db).await.unwrap()
    };
    loop {
        if is_idle(db).await {
            let state = sqlx::query_scalar(include_str!("../../tests/it/ci/state.sql"));
            let state = state.fetch_all(&mut *db).await.unwrap();
            if is_idle(db).await {
                return state;
            }
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

/// How long each kind of run waited until its jobs were asked for, in polls.
fn print_waits(github: &StandIn, runs: &[(&'static str, i64, SystemTime)]) {
    let world = github.world();
    let mut waits: BTreeMap<&str, Vec<f64>> = BTreeMap::new();
    for (kind, id, since) in runs {
        let jobs = format!("/runs/{id}/jobs");
        let asked = world.requests.iter().find(|seen| seen.uri.contains(&jobs));
        let wait = asked.expect("a run was never read").at.duration_since(*since).unwrap();
        waits.entry(kind).or_default().push(wait.as_secs_f64() / POLL.as_secs_f64());
    }
    for (kind, waits) in waits {
        let [first, median, last] = [0.0, 0.5, 1.0].map(|share| percentile(waits.clone(), share));
        println!(
            "{kind} ({}): the shortest wait {first:.1} polls, the median {median:.1}, the longest {last:.1}",
            waits.len()
        );
    }
}

pub async fn measure(rig: &Rig) {
    let repos = busy_world::repositories();
    let github = StandIn::start(repos.clone()).await.unwrap();
    github.world().quota = Quota::new(HOURLY_QUOTA, HOUR);
    github.world().latency = LATENCY;
    github.world().most_jobs_per_page = Some(30);
    let settings = format!("[github]\npoll_seconds = {}", POLL.as_secs());
    std::fs::write(rig.folder.join("busy.toml"), settings).unwrap();
    rig.renew("busy").await;
    let mut db = rig.database("busy").connect().await.unwrap();

    let (started, start) = (Instant::now(), SystemTime::now());
    let serve = format!("serve --config busy.toml --listen 127.0.0.1:0 {SOURCES}");
    let log = std::fs::File::create(rig.folder.join("busy.log")).unwrap();
    let server = command(rig, &github, "busy", &serve).stderr(log).spawn().unwrap();
    let (mut runs, nightly) = tokio::join!(replay(&github), wait_of_nightly(&github, &mut db));
    tokio::time::sleep(2 * POLL).await;
    let state = settled_state(&mut db).await;
    drop(server);

    let hours = started.elapsed().as_secs_f64() / HOUR.as_secs_f64();
    let (requests, lowest) = {
        let world = github.world();
        (world.requests.clone(), world.quota.lowest)
    };
    let with_status = |status| requests.iter().filter(|seen| seen.status == status).count();
    println!("all was read after {hours:.1} hours, at {SPEEDUP} times the speed of life");
    println!(
        "{} requests, {} answered 304 and {} 502",
        requests.len(),
        with_status(304),
        with_status(502)
    );
    println!("at least {lowest} of {HOURLY_QUOTA} requests were always left");
    println!(
        "the nightly showed {:.2} polls after its end",
        nightly.as_secs_f64() / POLL.as_secs_f64()
    );
    runs.extend(busy_world::backlog(&repos).map(|(kind, id)| (kind, id, start)));
    print_waits(&github, &runs);

    let at_end_of_day = github.world().repos.clone();
    let calm = StandIn::start(at_end_of_day).await.unwrap();
    rig.renew("calm").await;
    assert!(
        command(rig, &calm, "calm", &format!("sync {SOURCES}")).status().await.unwrap().success()
    );
    let clean = settled_state(&mut rig.database("calm").connect().await.unwrap()).await;
    println!("the same {} facts as after a clean sync: {}", clean.len(), state == clean);
}
