//! Running for a team: Compose's commands, an App, a proxy, webhooks and settings.

use aws_lc_rs::{
    encoding::AsDer,
    hmac, rsa,
    signature::{self, KeyPair},
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};

use gfxtriage::internal::standin::{Fault, StandIn, TOKEN};

use crate::{
    ci::sync::{SYNC, runs},
    support::{
        Sandbox,
        fixtures::{repo_with, run_with},
        site::Site,
        wait_until,
    },
};

#[tokio::test]
async fn the_commands_of_the_compose_file_work_together_and_a_webhook_prompts_them() {
    let compose = include_str!("../../../docker-compose.yml");
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(2, "a")])]).await;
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

fn give_an_app(sandbox: &mut Sandbox) -> rsa::KeyPair {
    let key = rsa::KeyPair::generate(rsa::KeySize::Rsa2048).unwrap();
    let encoded = BASE64_STANDARD.encode(key.as_der().unwrap().as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{encoded}\n-----END PRIVATE KEY-----\n");
    sandbox.write("app.pem", pem);
    sandbox.set("GITHUB_APP_ID", 7);
    sandbox.set("GITHUB_APP_KEY_FILE", "app.pem");
    key
}

/// With no personal token, and one run to sync.
async fn with_an_installed_app() -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    github.world().installed.push("acme".into());
    give_an_app(&mut sandbox);
    sandbox.set("GITHUB_TOKEN", "");
    (sandbox, github)
}

fn requests_ending(github: &StandIn, end: &str) -> usize {
    github.world().requests.iter().filter(|seen| seen.uri.ends_with(end)).count()
}

fn once(on: &str, status: u16, body: &str) -> Fault {
    Fault { on: on.into(), times: 1, status: Some(status), body: body.into(), ..Fault::default() }
}

#[tokio::test]
async fn an_app_keeps_its_token_on_an_enterprise_server_and_sends_it_to_no_storage() {
    let (mut sandbox, github) = with_an_installed_app().await;
    sandbox.set("GITHUB_API_URL", format!("{}/api/v3", github.url));
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);
    assert_eq!(requests_ending(&github, "/access_tokens"), 1);
    let requests = github.world().requests.clone();
    let download = requests.iter().find(|seen| seen.uri.starts_with("/blobs/")).unwrap();
    assert!(!download.had_token);
}

#[tokio::test]
async fn an_app_renews_a_token_that_expires_soon_or_is_revoked() {
    let (sandbox, github) = with_an_installed_app().await;
    let soon = chrono::Utc::now() + chrono::TimeDelta::minutes(5);
    let short_lived = serde_json::json!({"token": TOKEN, "expires_at": soon, "permissions": {}});
    github.world().faults = vec![
        once("/access_tokens", 201, &short_lived.to_string()),
        once("/artifacts?", 401, r#"{"message": "Bad credentials"}"#),
    ];
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);
    assert_eq!(requests_ending(&github, "/access_tokens"), 3);
    assert_eq!(requests_ending(&github, "/installation"), 1);
}

#[tokio::test]
async fn an_app_gets_past_a_failure_to_mint_and_names_a_refused_key() {
    let (mut sandbox, github) = with_an_installed_app().await;
    github.world().faults = vec![
        once("/access_tokens", 404, "{}"),
        once("/access_tokens", 502, "<html>"),
        once("/access_tokens", 201, "{}"),
    ];
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 1);
    assert_eq!(requests_ending(&github, "/installation"), 4, "it may have been installed anew");

    github.world().faults = vec![once("/access_tokens", 401, r#"{"message": "Bad signature"}"#)];
    sandbox.fails(SYNC, &["refused the App's key (Bad signature)"]).await;
    sandbox.set("GITHUB_APP_ID", "Iv1.0123");
    sandbox.fails(SYNC, &["GITHUB_APP_ID is no number"]).await;
}

#[tokio::test]
async fn an_app_signs_for_its_token_and_a_personal_one_serves_where_it_is_not_installed() {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(vec![repo_with(vec![run_with(1, "a")])]).await;
    let key = give_an_app(&mut sandbox);
    sandbox.ok(SYNC).await;
    sandbox.set("GITHUB_TOKEN", "");
    sandbox.fails(SYNC, &["acme/lib"]).await;
    github.world().installed.push("acme".into());
    github.world().repos[0].runs.push(run_with(2, "a"));
    sandbox.ok(SYNC).await;
    assert_eq!(runs(&sandbox).await.len(), 2);

    let proofs = github.world().proofs.clone();
    let (signed, signature) = proofs[0].rsplit_once('.').unwrap();
    let public = signature::UnparsedPublicKey::new(
        &signature::RSA_PKCS1_2048_8192_SHA256,
        key.public_key().as_ref(),
    );
    public.verify(signed.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    assert_eq!(proofs.len(), 3, "one for each sync");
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
