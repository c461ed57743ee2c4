//! A billion results: the disk, imports into them, and the pages.

use std::{
    process::Command,
    time::{Duration, Instant},
};

use chrono::{DateTime, TimeDelta, Utc};
use gfxtriage::internal::{Config, KnownIssue, Store, catch_up, issue_edits};
use sqlx::ConnectOptions;

use crate::{
    files,
    history::{CASES_PER_FILE, CONFIGS, History, REPOSITORY},
    pages::Server,
    rig::{Rig, percentile, seconds},
    suite::{self, FILES, Reports},
};

const DATABASE: &str = "history";

fn write_next_run(rig: &Rig, seed: u64, broken: usize) {
    Reports {
        cases_per_file: CASES_PER_FILE,
        broken,
        cites_tickets: false,
        ..Reports::nightly(FILES, seed)
    }
    .write(&rig.folder.join("next"));
}

fn import_next_run(rig: &Rig, target: &str, at: DateTime<Utc>) -> Command {
    let lane = format!("--project torch --repo {REPOSITORY} --target {target} --variant default");
    rig.command(DATABASE, &format!("import next {lane} --at {}", at.to_rfc3339()))
}

/// The seconds until the run shows, and until the skips have been judged too.
async fn timed(rig: &Rig, mut import: Command) -> [f64; 2] {
    let mut db = rig.database(DATABASE).connect().await.unwrap();
    let mut newest = async || {
        sqlx::query_scalar::<_, i64>("SELECT max(id) FROM run").fetch_one(&mut db).await.unwrap()
    };
    let (before, started) = (newest().await, Instant::now());
    let ended = tokio::task::spawn_blocking(move || seconds(&mut import));
    while newest().await == before && !ended.is_finished() {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    [started.elapsed().as_secs_f64(), ended.await.unwrap()]
}

/// The first of them also undoes the lane's drift, so the median is of the usual case.
async fn next_runs(rig: &Rig, at: DateTime<Utc>) -> [f64; 2] {
    rig.execute(DATABASE, "VACUUM ANALYZE".into()).await;
    let mut times = Vec::new();
    for step in 1..=5 {
        write_next_run(rig, step as u64, 0);
        let import = import_next_run(rig, "gfx90a", at - TimeDelta::minutes(10 - step));
        times.push(timed(rig, import).await);
    }
    [0, 1].map(|index| percentile(times.iter().map(|pair| pair[index]).collect(), 0.5))
}

async fn add_decisions(rig: &Rig, store: &Store) {
    let mut random = fastrand::Rng::with_seed(2);
    let entries = (0..5000).map(|number| {
        let (file, ticket) = (
            random.usize(..FILES),
            if number % 4 == 0 {
                format!("# ROCM-{}\n", 30_000 + number / 20)
            } else {
                String::new()
            },
        );
        format!(
            "{ticket}  --deselect {}::{}\n\n",
            suite::file(CONFIGS[number % 3], file),
            suite::name(file, random.usize(..CASES_PER_FILE))
        )
    });
    std::fs::write(
        rig.folder.join("skips.ini"),
        format!("[pytest]\naddopts =\n{}", entries.collect::<String>()),
    )
    .unwrap();
    seconds(&mut rig.command(DATABASE, "skips import skips.ini --project torch"));
    let mut db = store.begin().await.unwrap();
    let causes: Vec<i64> = sqlx::query_scalar("SELECT id FROM cause ORDER BY id LIMIT 500")
        .fetch_all(&mut *db)
        .await
        .unwrap();
    for (number, cause) in causes.into_iter().enumerate() {
        let rule = KnownIssue {
            project: "torch".into(),
            ticket: format!("ROCM-{}", 20_000 + number),
            causes: vec![cause.into()],
            is_active: true,
            ..KnownIssue::default()
        };
        issue_edits::save(&mut db, Some("benchmark"), None, &rule).await.unwrap();
    }
    db.commit().await.unwrap();
}

pub async fn build(rig: &Rig, results: u64) {
    rig.renew(DATABASE).await;
    let (store, config) =
        (Store::open(rig.database(DATABASE)).await.unwrap(), Config::parse("", |_| None).unwrap());
    let (mut history, mut times) = (History::new(results), Vec::new());
    for size in [results / 10, results] {
        history.extend_to(&store, size).await;
        if size < results {
            rig.execute(DATABASE, "ANALYZE".into()).await;
            add_decisions(rig, &store).await;
        }
        rig.execute(DATABASE, "ANALYZE".into()).await;
        catch_up(&store, &config).await.unwrap();
        times.push(next_runs(rig, history.at.min(Utc::now())).await);
    }
    let xmllint = files::floor(rig, "next");
    for (index, until) in ["it shows", "5,000 skips are judged"].iter().enumerate() {
        let (small, large) = (times[0][index], times[1][index]);
        println!(
            "import of the next run until {until}: {small:.2} s at a tenth of the history, {large:.2} s at all of it ({:.2} times; {:.1} times xmllint)",
            large / small,
            large / xmllint
        );
    }
    let (bytes, stored, names): (i64, i64, i64) = sqlx::query_as("SELECT pg_database_size(current_database()), sum(passed + failed + flaky + skipped + xfailed), (SELECT count(*) FROM test) FROM run")
        .fetch_one(&mut rig.database(DATABASE).connect().await.unwrap()).await.unwrap();
    println!(
        "{stored} results of {names} tests: {} MB, {:.2} bytes a result",
        bytes / 1_000_000,
        bytes as f64 / stored as f64
    );
}

/// A worker does this as runs arrive.
fn prepare_reviews(rig: &Rig) {
    let times = [7, 0].map(|days| {
        let week = (Utc::now() - TimeDelta::days(days)).format("%G-W%V");
        seconds(&mut rig.command(DATABASE, &format!("review --week {week}")))
    });
    println!(
        "working out the figures of last week's review: {:.1} s; of this week's: {:.1} s",
        times[0], times[1]
    );
}

pub async fn browse(rig: &Rig) {
    prepare_reviews(rig);
    let server = Server::start(rig, DATABASE).await;
    let addresses = server.addresses(rig, DATABASE, false).await;
    server.each_page(rig, DATABASE, &addresses).await;
    let mut times = Vec::new();
    for _ in 0..100 {
        times.push(server.time(&Utc::now().format("/reviews/%G-W%V").to_string()).await.0);
    }
    println!("the open review while nothing is written: p95 {:.0} ms", percentile(times, 0.95));

    for pause in [1000, 0] {
        let is_over = std::sync::atomic::AtomicBool::new(false);
        write_next_run(rig, pause, 0);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(std::sync::atomic::Ordering::Relaxed) {
                    seconds(&mut import_next_run(rig, "gfx90a", Utc::now()));
                }
            });
            tokio::task::block_in_place(|| {
                tokio::runtime::Handle::current().block_on(server.crowd(&addresses, pause))
            });
            is_over.store(true, std::sync::atomic::Ordering::Relaxed);
        });
    }
    println!("the server has had {} MiB", server.peak_mib());
}

pub async fn break_a_driver(rig: &Rig) {
    write_next_run(rig, 9, 100_000);
    let [shown, ended] = timed(rig, import_next_run(rig, "gfx950", Utc::now())).await;
    println!(
        "import of 100,000 failures alike: it shows after {shown:.1} s, and ends after {ended:.1} s"
    );
    // As autovacuum does within a minute.
    rig.execute(DATABASE, "VACUUM ANALYZE".into()).await;
    prepare_reviews(rig);
    let server = Server::start(rig, DATABASE).await;
    println!(
        "rows that it has in the inbox: {}",
        server
            .text("/inbox?target=gfx950")
            .await
            .matches("<b>RuntimeError: HIP error: invalid device function")
            .count()
    );
    server.each_page(rig, DATABASE, &server.addresses(rig, DATABASE, true).await).await;
}
