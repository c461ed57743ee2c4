//! After any fault, the database ends up as a clean sync would leave it.

use std::time::Duration;

use gfxtriage::internal::{
    ProviderName, TaskClass, git_history,
    standin::{Fault, StandIn},
    tasks,
    world::{self, Pull, Repo},
};
use nix::sys::signal::{Signal, kill};
use sqlx::Connection;

use crate::{
    ci::sync::SYNC,
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, run_with, zipped},
        site::Site,
        wait_until,
    },
};

const STATE: &str = include_str!("state.sql");

pub async fn state(db: &mut sqlx::PgConnection) -> Vec<String> {
    sqlx::query_scalar(STATE).fetch_all(db).await.unwrap()
}

struct Trial {
    github: StandIn,
    clean: Vec<String>,
    /// How many requests the clean sync made.
    requests: usize,
    _origin: Sandbox,
}

impl Trial {
    async fn new() -> Self {
        let mut origin = Sandbox::new().await;
        let folder = origin.path("origin");
        let sha = git_history::commit_all(
            &folder,
            &[commit(
                "main",
                9,
                "Skip b",
                "pytest.ini",
                "[pytest]\naddopts = --deselect tests/t.py::T::b",
            )],
        )
        .unwrap()
        .pop();
        let pull = |number, body: &str, merge_sha| Pull {
            number,
            body: Some(body.into()),
            base: "main".into(),
            updated_at: days_ago(1),
            merge_sha,
            ..Pull::default()
        };
        let mut runs: Vec<_> = (1..=8)
            .map(|day| run_with(day, ["a b! c-", "a! b!", "a b d!"][day as usize % 3]))
            .collect();
        runs[0].add_artifact("more-reports", world::zip([("inner.zip", zipped("e!"))]).unwrap());
        runs[1].add_artifact("old-reports", "").expired = true;
        let pulls = vec![pull(1, "ROCM-11111", sha), pull(2, "Backport of #1", None)];
        let github = origin
            .github(vec![Repo {
                runs,
                pulls,
                ..Repo::new("acme/lib", &git_history::clone_url(&folder))
            }])
            .await;
        // A hundred kills take more requests than an hour allows.
        github.world().quota.allowed = 1_000_000;
        origin.ok(SYNC).await;
        let requests = github.world().requests.len();
        Self { clean: state(&mut origin.connect().await).await, requests, github, _origin: origin }
    }

    fn aim(&self, mut sandbox: Sandbox) -> Sandbox {
        sandbox.aim_at(&self.github);
        sandbox
    }

    async fn assert_clean(&self, sandbox: &Sandbox) {
        assert_eq!(state(&mut sandbox.connect().await).await, self.clean);
    }
}

/// Starts a sync, and kills it soon after so many more requests. Returns whether it was still running.
pub async fn kill_sync(
    sandbox: &Sandbox,
    line: &str,
    standin: &StandIn,
    requests: usize,
    wait: Duration,
) -> bool {
    let at = standin.world().requests.len() + requests;
    let mut sync = sandbox.command(line).spawn().unwrap();
    while standin.world().requests.len() < at && sync.try_wait().unwrap().is_none() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    tokio::time::sleep(wait).await;
    let _ = sync.start_kill();
    sync.wait().await.unwrap().code().is_none()
}

/// `GFXTRIAGE_TEST_KILLS` sets how many.
#[tokio::test]
async fn seeded_kills_lose_and_double_nothing() {
    let trial = Trial::new().await;
    let (wanted, mut kills) =
        (std::env::var("GFXTRIAGE_TEST_KILLS").map_or(6, |count| count.parse().unwrap()), 0);
    let mut random = fastrand::Rng::with_seed(1);
    while kills < wanted {
        let sandbox = trial.aim(Sandbox::new().await);
        for _ in 0..2 {
            let requests = random.usize(1..=trial.requests);
            let wait = Duration::from_millis(random.u64(0..30));
            kills += usize::from(kill_sync(&sandbox, SYNC, &trial.github, requests, wait).await);
        }
        sandbox.ok(SYNC).await;
        trial.assert_clean(&sandbox).await;
    }
}

#[tokio::test]
async fn three_workers_get_past_every_fault_of_github() {
    let trial = Trial::new().await;
    let sandbox = trial.aim(Sandbox::new().await);
    sandbox.write("gfxtriage.toml", "[github]\nstall_seconds = 3");
    let on = |path: &str| Fault { on: path.into(), times: 1, ..Fault::default() };
    let (runs, reset) =
        (trial.github.world().repos[0].runs.clone(), chrono::Utc::now().timestamp() + 3);
    let blob = |index: usize| on(&format!("/blobs/{}", runs[index].artifacts[0].id));
    trial.github.world().faults = vec![
        Fault { status: Some(502), ..on("/pulls?") },
        Fault {
            status: Some(200),
            body: "<html>Sign in</html>".into(),
            ..on(&format!("{}/jobs", runs[0].id))
        },
        Fault {
            status: Some(403),
            headers: vec![("retry-after", "1".into())],
            ..on("/artifacts?")
        },
        Fault {
            status: Some(403),
            headers: vec![
                ("x-ratelimit-remaining", "0".into()),
                ("x-ratelimit-reset", reset.to_string()),
            ],
            ..on("/zip")
        },
        Fault { breaks_after: Some(Duration::from_millis(50)), ..blob(2) },
        Fault { breaks_after: Some(Duration::from_secs(3600)), ..blob(3) },
    ];
    tokio::join!(sandbox.ok(SYNC), sandbox.ok(SYNC), sandbox.ok(SYNC));
    trial.assert_clean(&sandbox).await;
    let status = Site::start(&sandbox, "serve --no-worker").await.page("/status").await;
    for text in ["502", "is no JSON", "rate limit", "broke off", "expired"] {
        assert!(status.says(text), "{text}");
    }
}

#[tokio::test]
async fn a_task_that_always_fails_or_a_bad_temporary_folder_holds_up_nothing_for_good() {
    let trial = Trial::new().await;
    let mut sandbox = trial.aim(Sandbox::new().await);
    sandbox.write("no-folder", "");
    sandbox.set("TMPDIR", sandbox.path("no-folder").display());
    assert!(sandbox.ok(SYNC).await.stderr.contains("set TMPDIR"));
    sandbox.set("TMPDIR", "/tmp");
    // As on a full disk, each write fails.
    let command = sandbox.command(SYNC);
    let mut full = tokio::process::Command::new("sh");
    full.args([
        "-c",
        &format!("trap '' XFSZ; ulimit -f 0; exec {} {SYNC}", crate::support::PROGRAM),
    ])
    .current_dir(&sandbox.folder)
    .env_clear();
    let output = full
        .envs(command.as_std().get_envs().filter_map(|(name, value)| Some((name, value?))))
        .output()
        .await
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the download to disk"));

    let stuck = format!("/blobs/{}", trial.github.world().repos[0].runs[4].artifacts[0].id);
    trial.github.world().faults.push(Fault {
        on: stuck,
        times: usize::MAX,
        status: Some(500),
        ..Fault::default()
    });
    sandbox.ok(SYNC).await;
    assert_eq!(crate::ci::sync::runs(&sandbox).await.len(), 7);
    Site::start(&sandbox, "serve --no-worker")
        .await
        .page("/status")
        .await
        .row(&["job test of run", "answered 500"]);
    trial.github.world().faults.clear();
    sandbox.ok(SYNC).await;
    trial.assert_clean(&sandbox).await;
}

#[tokio::test]
async fn a_task_that_is_changed_just_as_it_ends_is_run_again() {
    let mut sandbox = Sandbox::new().await;
    let repo = Repo { runs: vec![run_with(1, "a")], ..Repo::new("acme/lib", "") };
    let github = sandbox.github(vec![repo]).await;
    let delay = Duration::from_secs(3);
    github.world().faults.push(Fault { on: "/blobs/".into(), times: 1, delay, ..Fault::default() });
    let change_it = async {
        wait_until("the download begins", async || github.world().faults[0].times == 0).await;
        let mut db = sandbox.connect().await;
        let change = "BEGIN; UPDATE task SET revision = 9 WHERE description LIKE 'job %'";
        assert_eq!(sqlx::raw_sql(change).execute(&mut db).await.unwrap().rows_affected(), 1);
        let blocks = "SELECT EXISTS (SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid)))";
        while !sqlx::query_scalar::<_, bool>(blocks).fetch_one(&mut db).await.unwrap() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        sqlx::raw_sql("COMMIT").execute(&mut db).await.unwrap();
    };
    tokio::join!(sandbox.ok(SYNC), change_it);
    assert_eq!(crate::ci::sync::runs(&sandbox).await.len(), 1);
}

#[tokio::test]
async fn a_claim_takes_one_task_even_if_the_statistics_know_of_only_one() {
    let sandbox = Sandbox::new().await;
    let store = sandbox.store().await;
    let mut db = store.db().await.unwrap();
    for number in 0..6 {
        let task = tasks::NewTask {
            key: number.to_string(),
            provider: ProviderName::GitHub,
            source: "acme/lib".into(),
            payload: serde_json::json!({}),
            description: String::new(),
            class: TaskClass::Poll,
            priority: 0,
            part_of: String::new(),
        };
        tasks::enqueue(&mut db, &task).await.unwrap();
        if number == 0 {
            sqlx::raw_sql("ANALYZE task").execute(&mut db).await.unwrap();
        }
    }
    let mut owner =
        tasks::Owner::register(&store, vec!["acme/lib".into()], vec![ProviderName::GitHub])
            .await
            .unwrap();
    owner.claim(None, &[]).await.unwrap().unwrap();
    let claimed = sqlx::query_scalar::<_, i64>("SELECT count(owner) FROM task");
    assert_eq!(claimed.fetch_one(&mut db).await.unwrap(), 1);
}

#[tokio::test]
async fn postgres_may_go_away_during_an_ingest_and_under_page_load() {
    let trial = Trial::new().await;
    // The keeper's private server is this test's own; it starts it again unless it is stopped.
    let keeper = Sandbox::without_database();
    let keeping = Site::start(&keeper, "serve --no-worker").await;
    let url = format!(
        "postgres://gfxtriage@localhost/postgres?host={}",
        keeper.path("data/postgres/socket").display()
    );
    let mut sandbox = trial.aim(Sandbox::without_database());
    sandbox.set("DATABASE_URL", &url);
    trial.github.world().faults.push(Fault {
        on: "/blobs/".into(),
        times: 4,
        delay: Duration::from_secs(2),
        ..Fault::default()
    });
    let site = Site::start(&sandbox, "serve --repo acme/lib").await;
    wait_until("downloads are under way", async || trial.github.world().faults[0].times == 0).await;

    let pid = |number: i32| nix::unistd::Pid::from_raw(number);
    let server = std::fs::read_to_string(keeper.path("data/postgres/data/postmaster.pid"))
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let keeper_pid = pid(keeping.process.id().unwrap().cast_signed());
    kill(keeper_pid, Signal::SIGSTOP).unwrap();
    let is = async |status| {
        let pages = futures_util::future::join_all(
            ["/", "/inbox", "/skips", "/api/v1/runs", "/readyz"].map(|path| site.get(path)),
        )
        .await;
        assert!(pages.iter().all(|page| [200, 503].contains(&page.status)));
        pages.iter().all(|page| page.status == status)
    };
    tokio::join!(wait_until("pages answer 503", async || is(503).await), async {
        kill(pid(server), Signal::SIGQUIT).unwrap()
    });
    assert_eq!(site.get("/healthz").await.status, 200);
    kill(keeper_pid, Signal::SIGCONT).unwrap();
    wait_until("pages are back", async || is(200).await).await;
    let mut db = sqlx::PgConnection::connect(&url).await.unwrap();
    wait_until("the worker has caught up", async || state(&mut db).await == trial.clean).await;
    assert!(site.page("/status").await.says("The worker lost it, and went on"));
}
