//! Pulling as a GitHub App.

use std::time::Duration;

use aws_lc_rs::{
    encoding::AsDer,
    rsa,
    signature::{self, KeyPair},
};
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use gfxtriage::internal::{
    standin::{Fault, StandIn, TOKEN},
    world::Repo,
};

use crate::{
    ci::sync::{SYNC, runs},
    support::{
        Sandbox,
        fixtures::{repo_with, run_with},
        wait_until,
    },
};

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
async fn a_repository_without_the_app_costs_its_owner_s_others_nothing() {
    let (mut sandbox, github) = with_an_installed_app().await;
    github.world().installed = vec!["acme/lib".into()];
    github.world().repos[0].runs.extend((2..12).map(|days| run_with(days, "a")));
    github
        .world()
        .repos
        .push(Repo { runs: vec![run_with(1, "a")], ..Repo::new("acme/closed", "") });
    let sync = "sync --repo acme/closed --repo acme/lib";
    sandbox.fails(sync, &["the App is not installed on acme/closed"]).await;
    assert_eq!(runs(&sandbox).await.len(), 11);
    sandbox.set("GITHUB_TOKEN", TOKEN);
    sandbox.ok(sync).await;
    assert_eq!(runs(&sandbox).await.len(), 12);
}

#[tokio::test]
async fn what_the_app_can_no_longer_see_is_not_taken_for_deleted() {
    for path in ["/jobs?", "/zip"] {
        let (sandbox, github) = with_an_installed_app().await;
        let delay = Duration::from_secs(1);
        github.world().faults =
            vec![Fault { on: path.into(), times: 1, delay, ..Fault::default() }];
        let take_it_away = async {
            wait_until("it asks", async || github.world().faults[0].times == 0).await;
            github.world().installed.clear();
        };
        let (finished, ()) = tokio::join!(sandbox.run(SYNC), take_it_away);
        assert!(finished.stderr.contains("not installed on acme/lib"), "{}", finished.stderr);

        github.world().installed.push("acme".into());
        sandbox.ok(SYNC).await;
        assert_eq!(runs(&sandbox).await, ["gfx942 1 0 0 true"]);
    }
}

#[tokio::test]
async fn a_token_that_github_does_not_know_yet_is_waited_for() {
    let (sandbox, github) = with_an_installed_app().await;
    github.world().token_delay = Duration::from_secs(3);
    assert_eq!(sandbox.ok(SYNC).await.stderr, "");
    assert_eq!(runs(&sandbox).await.len(), 1);
    assert_eq!(requests_ending(&github, "/access_tokens"), 1);
}
