//! A database of schema 9, where GitHub's ids were the keys, goes on syncing as if it had always
//! had ids of its own.

use gfxtriage::internal::{
    git_history,
    standin::{StandIn, TOKEN},
    world::{Check, Commit, Pull, Repo, Run},
};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::{
    ci::{
        checks::jenkins_failure,
        recovery::state,
        sync::{SYNC, runs},
    },
    skips::lists::commit,
    support::{
        Sandbox,
        fixtures::{days_ago, run_with, zipped},
        lines, old_schemas,
    },
};

const RELEASED_SCHEMA: i64 = 9;
/// Fetching a pull request works off the queue too, but polls nothing. No task names this one.
const WORK_OFF_THE_QUEUE: &str = "pr acme/lib#4 --repo acme/lib";

/// A repository with something for each kind of task, and a database that has synced it cleanly.
struct Upstream {
    github: StandIn,
    clean: Sandbox,
}

impl Upstream {
    async fn new() -> Self {
        let mut clean = Sandbox::new().await;
        let folder = clean.path("origin");
        let skip = "[pytest]\naddopts = --deselect tests/t.py::T::b";
        let history = [commit("main", 9, "Skip b", "pytest.ini", skip)];
        git_history::commit_all(&folder, &history).unwrap();
        let github = clean.github(vec![repository(&git_history::clone_url(&folder))]).await;
        clean.ok(SYNC).await;
        github.world().requests.clear();
        Self { github, clean }
    }

    /// An empty database as the release made it.
    async fn released_database(&self) -> (Sandbox, PgConnection) {
        let mut sandbox = Sandbox::new().await;
        sandbox.set("GITHUB_API_URL", &self.github.url);
        sandbox.set("GITHUB_TOKEN", TOKEN);
        let mut db = sandbox.connect().await;
        sqlx::migrate!().run_to(RELEASED_SCHEMA, &mut db).await.unwrap();
        (sandbox, db)
    }

    fn requests_with(&self, text: &str) -> usize {
        self.github.world().requests.iter().filter(|seen| seen.uri.contains(text)).count()
    }

    async fn assert_as_clean(&self, db: &mut PgConnection) {
        let mut clean = self.clean.connect().await;
        assert_eq!(state(db).await, state(&mut clean).await);
    }
}

fn repository(clone_url: &str) -> Repo {
    let mut without_job = Run::new("ci-mi300", "main", &format!("{:040}", 1), days_ago(1));
    without_job.add_artifact("test-reports", zipped("a b"));
    let mut lost = Run::new("lost", "main", &format!("{:040}", 4), days_ago(4));
    lost.add_job("test", "linux-mi300").fail_at("Start the container");

    let pull = |number, head: &str| Pull {
        number,
        base: "main".into(),
        head_sha: head.into(),
        updated_at: days_ago(1),
        ..Pull::default()
    };
    let landed = Pull { merge_sha: Some("landed".into()), ..pull(3, "third") };
    let base =
        Commit { branch: "main".into(), sha: "base".into(), at: days_ago(2), ..Commit::default() };
    let checks =
        vec![jenkins_failure("base", 2, "1 failed"), jenkins_failure("head", 1, "1 failed")];
    // Statuses are numbered apart, so one may have the id of a check.
    let status =
        Check { id: checks[1].id, ..Check::new("head", "Summary", "success", "", days_ago(1)) };
    Repo {
        runs: vec![run_with(3, "a b!"), run_with(2, "a! b!"), without_job, lost],
        pulls: vec![pull(1, "head"), pull(2, "second"), landed, pull(4, "fourth")],
        commits: vec![base],
        checks,
        statuses: vec![status],
        ..Repo::new("acme/lib", clone_url)
    }
}

#[tokio::test]
async fn a_sync_after_the_upgrade_downloads_and_doubles_nothing() {
    let upstream = Upstream::new().await;
    let (sandbox, mut db) = upstream.released_database().await;
    let mut clean = upstream.clean.connect().await;
    old_schemas::copy_rows(&mut clean, &mut db).await;

    // Without ETags, every run and commit is listed and stored again.
    sqlx::raw_sql("DELETE FROM http_page").execute(&mut db).await.unwrap();
    sandbox.ok(SYNC).await;
    upstream.assert_as_clean(&mut db).await;
    for download in ["/jobs", "/artifacts", "/blobs", "/logs"] {
        assert_eq!(upstream.requests_with(download), 0, "{download}");
    }

    // Later attempts join the runs that were stored before the upgrade.
    {
        let repo = &mut upstream.github.world().repos[0];
        repo.runs[0].jobs[0].fail();
        repo.runs[0].rerun_failed_jobs(days_ago(0));
        repo.runs[0].add_job("test", "linux-mi300");
        repo.runs[0].add_artifact("test-reports", zipped("a b"));
        repo.checks.push(jenkins_failure("head", 0, "1 failed"));
    }
    let runs_before = runs(&sandbox).await.len();
    sandbox.ok(SYNC).await;
    assert_eq!(upstream.requests_with("/blobs"), 1);
    assert_eq!(runs(&sandbox).await.len(), runs_before);
    upstream.clean.ok(SYNC).await;
    upstream.assert_as_clean(&mut db).await;
}

#[tokio::test]
async fn a_released_poll_is_done() {
    let upstream = Upstream::new().await;
    let (sandbox, mut db) = upstream.released_database().await;
    queue(&mut db, "poll", json!({"kind": "poll", "since": days_ago(14)})).await;
    sandbox.ok(WORK_OFF_THE_QUEUE).await;
    upstream.assert_as_clean(&mut db).await;
}

#[tokio::test]
async fn released_tasks_of_all_other_kinds_are_done() {
    let upstream = Upstream::new().await;
    let (sandbox, mut db) = upstream.released_database().await;
    let repo = upstream.github.world().repos[0].clone();
    store_as_polled(&mut db, &repo).await;
    for (key, payload) in released_tasks(&repo) {
        queue(&mut db, &key, payload).await;
    }

    sandbox.ok(WORK_OFF_THE_QUEUE).await;
    assert_eq!(upstream.requests_with("/actions/runs?"), 0, "nothing was polled");
    assert_eq!(texts(&mut db, "SELECT concat(key, last_error) FROM task").await, [""; 0]);
    assert_eq!(
        lines(&sandbox.json("runs list").await, "variant pull_number counts.failed"),
        ["checks 1 1", "ci-mi300 null 0", "ci null 2", "ci null 1"]
    );
    assert_eq!(texts(&mut db, "SELECT pattern FROM skip").await, ["tests/t.py::T::b"]);
    assert_eq!(
        texts(&mut db, "SELECT number::text FROM pull ORDER BY 1").await,
        ["1", "2", "3", "4"]
    );
    assert_eq!(upstream.requests_with("/issues/1/comments"), 1);

    sandbox.ok(SYNC).await;
    upstream.assert_as_clean(&mut db).await;
    assert_eq!(upstream.requests_with("/blobs"), 3, "each artifact is downloaded once");
}

/// The id under which the release kept the checks on the head of pull request 1.
const CHECKS_ID: i64 = -5_756_159_785_375_683_472;

/// The key and the payload of one task of each kind but the poll, as the release wrote them.
fn released_tasks(repo: &Repo) -> Vec<(String, Value)> {
    let [unlisted, with_job, without_job, _] = &repo.runs[..] else { panic!("four runs") };
    let artifact = |run: &Run| {
        let artifact = &run.artifacts[0];
        json!({"id": artifact.id, "name": artifact.name, "size_in_bytes": artifact.body.len(),
               "expired": false, "created_at": artifact.created_at})
    };
    let job = &with_job.jobs[0];
    let at = days_ago(1);
    vec![
        (
            format!("run {}", unlisted.id),
            json!({"kind": "workflow-run", "repository": 1, "id": unlisted.id, "attempt": 1,
                   "created_at": at}),
        ),
        (
            format!("job {}", job.id),
            json!({"kind": "job", "repository": 1, "workflow_run": with_job.id, "created_at": at,
                   "job": {"id": job.id, "name": job.name, "artifacts": [artifact(with_job)],
                           "shares_artifact": false}}),
        ),
        (
            format!("artifact {}", without_job.artifacts[0].id),
            json!({"kind": "artifact", "repository": 1, "workflow_run": without_job.id,
                   "created_at": at, "artifact": artifact(without_job)}),
        ),
        (
            format!("checks {CHECKS_ID}"),
            json!({"kind": "checks", "repository": 1, "id": CHECKS_ID, "sha": "head", "created_at": at}),
        ),
        ("skips".into(), json!({"kind": "skip-lists", "repository": 1})),
        (
            "commit landed".into(),
            json!({"kind": "pulls-of-commit", "repository": 1, "sha": "landed"}),
        ),
        ("pull acme/lib#2".into(), json!({"kind": "pull", "repo": "acme/lib", "number": 2})),
        (
            "pull 1".into(),
            json!({"kind": "pull-details", "repository": 1, "number": 1, "updated_at": at}),
        ),
    ]
}

/// The rows that the release had stored when it queued [`released_tasks`].
async fn store_as_polled(db: &mut PgConnection, repo: &Repo) {
    let pull_at = repo.pulls[0].updated_at;
    let mut sql = format!(
        "INSERT INTO project (name) VALUES ('lib');
         INSERT INTO repository (name, github_id, default_branch, clone_url)
         VALUES ('acme/lib', {}, 'main', '{}');
         INSERT INTO pull (project, repository_id, number, title, body, open, labels, base_branch,
                           head_branch, head_sha, created_at, updated_at)
         VALUES ('lib', 1, 1, '', '', true, '{{}}', 'main', '', 'head', '{pull_at}', '{pull_at}');",
        repo.id, repo.clone_url,
    );
    let checks = Run {
        id: CHECKS_ID,
        event: "pull_request".into(),
        ..Run::new("checks", "", "head", pull_at)
    };
    for run in repo.runs.iter().chain([&checks]) {
        let Run { id, workflow, event, branch, sha, created_at: at, .. } = run;
        sql += &format!(
            "INSERT INTO workflow_run (id, repository_id, workflow_name, workflow_path, title, event,
                 head_branch, head_sha, from_fork, attempt, finished, committed_at, created_at,
                 started_at, updated_at)
             VALUES ({id}, 1, '{workflow}', '{workflow}', '', '{event}', '{branch}', '{sha}', false,
                     1, true, '{at}', '{at}', '{at}', '{at}');"
        );
    }
    let run = &repo.runs[1];
    sql += &format!(
        "UPDATE workflow_run SET pull_number = 1 WHERE id = {CHECKS_ID};
         INSERT INTO job (id, workflow_run_id, name, series, attempt, conclusion, labels,
                          has_test_step, uploaded_at, state)
         VALUES ({}, {}, 'test', 'test', 1, 'success', '{{linux-mi300}}', true, '{{}}', 'wanted');",
        run.jobs[0].id, run.id,
    );
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(db).await.unwrap();
}

async fn queue(db: &mut PgConnection, key: &str, payload: Value) {
    let insert = sqlx::query(
        "INSERT INTO task (key, source, payload, description, priority)
         VALUES ('acme/lib ' || $1, 'acme/lib', $2, $1, 0)",
    );
    insert.bind(key).bind(payload).execute(db).await.unwrap();
}

async fn texts(db: &mut PgConnection, query: &'static str) -> Vec<String> {
    sqlx::query_scalar(query).fetch_all(db).await.unwrap()
}
