//! Lanes by rule, and applying a changed rule to what is stored.

use gfxtriage::internal::world::Run;

use crate::{
    ci::sync::downloads,
    support::{
        Sandbox,
        fixtures::{days_ago, pytest_log, repo_with, run_with},
        lines,
        site::Site,
    },
};

fn settings(sandbox: &Sandbox, rest: &str) {
    sandbox.write("gfxtriage.toml", format!("[[source]]\nrepo = 'acme/lib'\n{rest}"));
}

fn on_vague_runner(days: i64, tests: &str) -> Run {
    let mut run = run_with(days, tests);
    run.jobs[0].label = "linux-4gpu-amd".into();
    run.jobs[0].runner = "pool-1".into();
    run
}

#[tokio::test]
async fn a_changed_rule_moves_stored_jobs_without_another_download() {
    let mut sandbox = Sandbox::new().await;
    let runs = [(4, "a b"), (3, "a b!"), (2, "a! b c-"), (1, "a! b c-")]
        .map(|(days, tests)| on_vague_runner(days, tests));
    let github = sandbox.github(vec![repo_with(runs.into())]).await;
    settings(&sandbox, "");
    sandbox.ok("sync").await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    site.page("/status").await.row(&["linux-4gpu-amd", "target unknown", "4"]);

    let rules = format!(
        "[[source.rule]]\nrunner = '-(?<n>\\d)gpu-'\nsince = {}\ntarget = 'mi350'\nproject = 'maths'\nvariant = '{{n}} GPUs'\n\
         [[source.rule]]\nrunner = 'amd$'\ntarget = 'gfx90a'",
        days_ago(2).date_naive()
    );
    settings(&sandbox, &rules);
    let before = sandbox.json("runs list").await;
    assert_eq!(
        lines(&sandbox.json("rules apply --dry-run").await["moves"], "jobs to"),
        ["2 lib main gfx90a ci 4-gpu", "2 maths main gfx950 4 GPUs"]
    );
    assert_eq!(sandbox.json("runs list").await, before);

    sandbox.ok("rules apply").await;
    assert_eq!(
        lines(
            &sandbox.json("runs list").await,
            "project target counts.passed counts.failed counts.skipped"
        ),
        ["maths gfx950 1 1 1", "maths gfx950 1 1 1", "lib gfx90a 1 1 0", "lib gfx90a 2 0 0"]
    );
    let fields = "test target state message";
    assert_eq!(
        lines(&sandbox.json("failures --project lib").await, fields),
        ["tests/t.py::T::b gfx90a new RuntimeError: b broke"]
    );
    assert_eq!(
        lines(&sandbox.json("failures --project maths").await, fields),
        ["tests/t.py::T::a gfx950 failing RuntimeError: a broke"]
    );
    assert!(!site.page("/status").await.says("no rule placed"));
    assert_eq!(lines(&sandbox.json("rules apply").await["moves"], "jobs"), [""; 0]);

    // Ignoring loses nothing, so it can be taken back.
    settings(&sandbox, "[[source.rule]]\nignore = true");
    sandbox.ok("rules apply").await;
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "test"), [""; 0]);
    settings(&sandbox, "");
    sandbox.ok("rules apply").await;
    let summary = "target variant counts.passed counts.failed at";
    assert_eq!(lines(&sandbox.json("runs list").await, summary), lines(&before, summary));
    assert_eq!(downloads(&github), 4);
}

#[tokio::test]
async fn an_unplaced_job_is_listed_and_read_once_a_rule_places_it() {
    let mut sandbox = Sandbox::new().await;
    let mut run = Run::new("ci", "main", "sha", days_ago(20));
    run.add_job("soak", "linux-gfx950-gpu").print(&pytest_log("a!"));
    run.add_job("lint", "ubuntu-latest");
    let _github = sandbox.github(vec![repo_with(vec![run])]).await;
    settings(&sandbox, "only_rules = true");
    sandbox.ok(&format!("sync --since {}", days_ago(21).date_naive())).await;
    let status = Site::start(&sandbox, "serve --no-worker").await.page("/status").await;
    status.row(&["soak", "linux-gfx950-gpu", "not read"]);
    assert!(!status.says("lint"));

    settings(&sandbox, "only_rules = true\n[[source.rule]]\njob = '^soak$'");
    assert_eq!(sandbox.json("rules apply").await["newly_wanted"], 1);
    sandbox.ok("sync").await;
    assert_eq!(lines(&sandbox.json("failures --project lib").await, "target"), ["gfx950"]);
}

#[tokio::test]
async fn a_wrong_rule_is_named() {
    let sandbox = Sandbox::without_database();
    for (rule, phrase) in [
        ("job = '(a'", "line 4, key `job`: `(a` is no regular expression"),
        ("branch = '{ref}'", "rule 1: nothing captures {ref}"),
        ("target = 'gfx9999x'", "gfx9999x"),
        ("since = 'soon'", "write a date"),
        ("job = '(?<h>.*)'\nlog_url = 'https://{h}/log'", "no capture in the host"),
        ("jobs = 'a'", "unknown field `jobs`"),
    ] {
        settings(&sandbox, &format!("[[source.rule]]\n{rule}"));
        sandbox.fails("sync", &[phrase]).await;
    }
}
