//! `doctor` and `/status` say when the rules no longer fit.

use gfxtriage::internal::world::Run;

use crate::support::{
    Sandbox,
    fixtures::{days_ago, pytest_log, repo_with},
    site::Site,
};

#[tokio::test]
async fn a_renamed_job_shows_its_rule_as_stopped_and_its_lane_as_shared() {
    let run = |days: i64, names: &[&str]| {
        let mut run = Run::new("ci", "main", &days.to_string(), days_ago(days));
        for name in names {
            run.add_job(name, "linux-mi300").print(&pytest_log("a"));
        }
        run
    };
    let shards = ["unit test (shard 1/2)", "unit test (shard 2/2)"];
    let before = run(12, &[shards[0], shards[1], "test 1-GPU", "test 4-GPU"]);
    let after = run(1, &[shards[0], shards[1], "test gfx942.1", "test gfx942.4"]);
    let mut sandbox = Sandbox::new().await;
    let _github = sandbox.github(vec![repo_with(vec![before, after])]).await;
    let rules = [
        "job = '^unit'\nvariant = 'unit'",
        "job = '(?<gpus>\\d)-GPU'\nvariant = '{gpus}-gpu'",
        "job = 'typo'\nvariant = 'never'",
        "job = 'rare'\noptional = true",
        "job = 'lint'\nignore = true",
    ];
    let rules = rules.map(|rule| format!("[[source.rule]]\n{rule}\n")).concat();
    sandbox.write("gfxtriage.toml", format!("[[source]]\nrepo = 'acme/lib'\n{rules}"));
    sandbox.ok("sync").await;

    let doctor = sandbox.ok("doctor").await.stdout;
    let warnings = Vec::from_iter(doctor.lines().filter_map(|line| line.strip_prefix("warn   ")));
    let since = days_ago(12).date_naive();
    assert_eq!(warnings.len(), 3, "{doctor}");
    assert_eq!(
        warnings[0],
        format!(
            "rule 2 of acme/lib: it has matched no job since {since}: job = '(?<gpus>\\d)-GPU'"
        )
    );
    assert!(warnings[1].starts_with("rule 3 of acme/lib: it matches none"));
    assert!(
        warnings[2].contains("gfx942 ci")
            && warnings[2].contains("test gfx942.1 and test gfx942.4")
    );

    let status = Site::start(&sandbox, "serve --no-worker").await.page("/status").await;
    status.row(&["acme/lib", "-GPU'", "stopped"]);
    status.row(&["gfx942 ci", "test gfx942.4"]);
}
