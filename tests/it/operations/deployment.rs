//! Running for a team: Compose's commands, a proxy, webhooks and settings.

use aws_lc_rs::hmac;
use gfxtriage::internal::world::{Check, Commit};

use crate::{
    ci::sync::{SYNC, requests_with, runs},
    support::{
        Sandbox,
        fixtures::{days_ago, repo_with, run_with},
        site::Site,
        wait_until,
    },
};

#[tokio::test]
async fn the_commands_of_the_compose_file_work_together_and_a_webhook_prompts_them() {
    let compose = include_str!("../../../docker-compose.yml");
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a")])]).await;
    for name in ["GITHUB_APP_ID", "GITHUB_APP_KEY_FILE", "GFXTRIAGE_CLIENT_ID"] {
        assert!(compose.contains(&format!("    {name}:\n")), "{name} is not passed on");
    }
    for setting in regex::Regex::new(r"(GFXTRIAGE_\w+): (?:\$\{\w+:-)?([^\s}]+)")
        .unwrap()
        .captures_iter(compose)
    {
        sandbox.set(&setting[1], &setting[2]);
    }
    sandbox.set("GFXTRIAGE_SOURCES", "acme/lib");
    sandbox.set("GITHUB_WEBHOOK_SECRET", "It's a Secret to Everybody");
    let commands = compose.lines().filter_map(|line| {
        serde_json::from_str::<Vec<String>>(line.trim().strip_prefix("command:")?).ok()
    });
    let commands: Vec<String> =
        commands.skip(1).map(|words| words.join(" ").replace("8080", "0")).collect();
    let (web, worker) = tokio::join!(
        Site::of_command(&sandbox, &commands[0]),
        Site::of_command(&sandbox, &commands[1])
    );
    assert_eq!([web.text("/readyz").await, worker.text("/readyz").await], ["ready\n"; 2]);
    assert_eq!(web.call("GET /", &[("host", "example.invalid")], "").await.status(), 403);
    wait_until("the worker has synced", async || runs(&sandbox).await.len() == 1).await;

    let deliver = async |body: &str, signature: &str| {
        web.call(
            "POST /webhooks/github",
            &[("x-hub-signature-256", &format!("sha256={signature}"))],
            body.to_owned(),
        )
        .await
        .status()
    };
    let published = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(
        [deliver("Hello, World!", published).await, deliver("Hello, World?", published).await],
        [202, 403]
    );
    github.world().repos[0].runs.push(run_with(1, "a"));
    let event = r#"{"action": "completed", "repository": {"full_name": "acme/lib"}}"#;
    deliver(
        event,
        &hex::encode(hmac::sign(
            &hmac::Key::new(hmac::HMAC_SHA256, b"It's a Secret to Everybody"),
            event.as_bytes(),
        )),
    )
    .await;
    // The next poll is not due for five minutes.
    wait_until("the webhook has prompted a poll", async || runs(&sandbox).await.len() == 2).await;

    let metrics = web.text("/metrics").await;
    for name in [
        "data_age_seconds{project=\"lib\",target=\"gfx942\"}",
        "tasks{state=\"waiting\"}",
        "github_quota{state=\"remaining\"}",
        "request_duration_seconds_count{route=\"/webhooks/github\",status=\"202\"} 2",
    ] {
        assert!(metrics.contains(&format!("gfxtriage_{name}")), "{name} is not in {metrics}");
    }
    tokio::join!(web.stop(), worker.stop());
    let error: serde_json::Value =
        serde_json::from_str(&sandbox.run("failures --project none").await.stderr).unwrap();
    assert_eq!(error["level"], "ERROR");
}

#[tokio::test]
async fn a_webhook_has_checks_read_again_that_had_ended() {
    let mut sandbox = Sandbox::new().await;
    let mut repo = repo_with(Vec::new());
    let at = days_ago(1);
    repo.commits.push(Commit { branch: "main".into(), sha: "abc".into(), at, ..Commit::default() });
    repo.checks.push(Check::new("abc", "Jenkins", "failure", "", at));
    let github = sandbox.github(vec![repo]).await;
    sandbox.ok(SYNC).await;
    sandbox.set("GITHUB_WEBHOOK_SECRET", "secret");
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (app, looks) in [("github-actions", 1), ("jenkins", 2)] {
        let check = serde_json::json!({"head_sha": "abc", "app": {"slug": app}});
        let event =
            serde_json::json!({"check_run": check, "repository": {"full_name": "acme/lib"}});
        let event = event.to_string();
        let key = hmac::Key::new(hmac::HMAC_SHA256, b"secret");
        let signature = format!("sha256={}", hex::encode(hmac::sign(&key, event.as_bytes())));
        site.call("POST /webhooks/github", &[("x-hub-signature-256", &signature)], event).await;
        sandbox.ok(SYNC).await;
        assert_eq!(requests_with(&github, "/check-runs"), looks);
    }
}

#[tokio::test]
async fn an_enterprise_server_is_reached_through_an_http_proxy() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    // Only the proxy, which is the stand-in too, can answer for this port.
    sandbox.set("GITHUB_API_URL", "http://localhost:1/api/v3");
    sandbox.set("HTTP_PROXY", &github.url);
    sandbox.set("NO_PROXY", "127.0.0.1");
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);
}

#[tokio::test]
async fn a_mistake_in_the_settings_is_placed_and_shows_no_secret() {
    let sandbox = Sandbox::without_database();
    for (text, phrase) in [
        (
            "\n[github]\npol_seconds = 5",
            "line 3, key `pol_seconds`: unknown field `pol_seconds`; did you mean `poll_seconds`?",
        ),
        ("[retention]\ndays = 'hunter2'", "line 2, key `days`"),
        ("[access]\nmode = 'gihub'", "did you mean `github`?"),
        ("[[source]]\nrepo = 'a/b'\ntarget = 'gfx9x9'", "line 3, key `target`"),
        ("database_url = \"postgres://u:hunter2@h", "line 1, key `database_url`"),
    ] {
        sandbox.write("gfxtriage.toml", text);
        let error = sandbox.run("inspect target x").await.stderr;
        assert!(
            error.contains("gfxtriage.toml")
                && error.contains(phrase)
                && !error.contains("hunter2"),
            "{error}"
        );
    }
}
