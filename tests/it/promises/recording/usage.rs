//! Fills a database the way that a team would: by syncing, importing and editing.

use aws_lc_rs::hmac;
use chrono::{Datelike, Utc};
use gfxtriage::internal::{
    standin::{Fault, StandIn, TOKEN},
    world::{Check, Pull, Run},
};
use serde_json::{Value, json};

use super::history::{self, REPO};
use crate::{
    ci::buildkite,
    promises::answers::Program,
    support::{
        Sandbox,
        fixtures::{days_ago, junit},
    },
};

const WEBHOOK_SECRET: &str = "made-up";

/// The week whose review is closed.
pub fn last_week() -> String {
    days_ago(7).format("%G-W%V").to_string()
}

pub async fn populate() -> Program {
    let mut sandbox = Sandbox::new().await;
    let repo = history::repo(&sandbox.path("origin"));
    let cuda_commit = repo.runs[3].sha.clone();
    let github = sandbox.github(vec![repo, history::submodule()]).await;
    github.world().tickets = history::tickets();
    github.world().buildkite.builds.push(buildkite::night(3));
    configure(&mut sandbox, &github.url);

    sandbox.write("cuda.xml", junit(history::ON_CUDA));
    let place = format!("--project waves --repo {REPO} --target cuda --variant nightly");
    let when = format!("--commit {cuda_commit} --at {}", days_ago(4).to_rfc3339());
    sandbox.ok(&format!("import cuda.xml {place} {when}")).await;
    let sync = format!("sync --since {}", days_ago(25).date_naive());
    sandbox.ok(&sync).await;

    let program = Program::serve(sandbox).await;
    triage(&program).await;
    annotate(&program).await;
    // This reads the tickets that have just been linked.
    program.sandbox.ok(&sync).await;
    hold_the_review(&program).await;
    for line in ["create jenkins --scope upload", "create dashboard", "revoke 2"] {
        program.sandbox.ok(&format!("tokens {line}")).await;
    }
    leave_work_undone(&program, &github).await;
    ask_for_a_trial(&program).await;
    program
}

fn configure(sandbox: &mut Sandbox, standin: &str) {
    let today = Utc::now().weekday();
    let settings = format!(
        "[[source]]\nrepo = '{REPO}'\nwrite = true\nbuildkite = ['acme/amd']\n\
         [[jira]]\nurl = '{standin}/jira-data-center'\nprefixes = ['WAVE']\n\
         project = 'WAVE'\nwrite = true\n\
         [chat]\nwebhook_url = '{standin}/chat'\n\
         [review]\npost = '{today} 00:00'\n"
    );
    sandbox.write("gfxtriage.toml", settings);
    sandbox.set("JIRA_TOKEN", TOKEN);
    sandbox.set("GITHUB_WEBHOOK_SECRET", WEBHOOK_SECRET);
}

async fn post(program: &Program, path: &str, body: Value) {
    let response = program.site.call(&format!("POST /api/v1{path}"), &[], body.to_string()).await;
    let status = response.status();
    assert!(status.is_success(), "{path}: {}", response.text().await.unwrap());
}

pub async fn cause_of(program: &Program, test: &str) -> String {
    let failures = program.list("/failures").await;
    let is_of_test = |failure: &&Value| failure["test"].as_str().unwrap().ends_with(test);
    failures.iter().find(is_of_test).unwrap()["cause"].as_str().unwrap().to_owned()
}

async fn triage(program: &Program) {
    let sort = cause_of(program, "test_sort").await;
    let draft = program.answer(&format!("/causes/{sort}/ticket")).await;
    post(program, &format!("/causes/{sort}/ticket"), draft).await;

    let mut rule = json!({"project": "waves", "ticket": "WAVE-102", "tests": "test_norm"});
    post(program, "/known-issues/new", rule.clone()).await;
    rule["revision"] = json!(1);
    rule["targets"] = json!(["mi300"]);
    rule["note"] = json!("Only where the accumulator is 16 bits wide");
    post(program, "/known-issues/2", rule).await;

    let fft = cause_of(program, "test_fft").await;
    let pad = cause_of(program, "test_pad").await;
    post(program, &format!("/causes/{pad}/merge"), json!({"into": fft})).await;
    let note = "A tab\there, a \\, <b>markup</b>,\na second line and 波形";
    post(program, "/causes", json!({"ids": [fft], "ticket": "WAVE-103", "note": note})).await;

    let scan = cause_of(program, "test_scan").await;
    post(program, "/causes", json!({"ids": [scan], "assignee": "Zoë"})).await;
    let fill = cause_of(program, "fill").await;
    post(program, "/causes", json!({"ids": [fill], "snooze": "2999-03-01"})).await;

    let skip =
        json!({"ids": [2], "ticket": "WAVE-103", "owner": "kernels", "revisit": "2999-06-01"});
    post(program, "/skips", skip).await;
    let not_needed = json!({"action": "not-needed", "branch": "release/1.0"});
    post(program, &format!("/pulls/{REPO}/11"), not_needed).await;
}

async fn ask_for_a_trial(program: &Program) {
    let trial = program.answer("/skips/trial?id=1").await;
    post(program, "/skips/trial?id=1", json!({"key": trial["batches"][0]["key"]})).await;
}

async fn annotate(program: &Program) {
    let annotation = json!({
        "test": "tests/t.py::T::test_half",
        "reason": "Precision",
        "assignee": "numerics",
        "comments": "Needs \"round to even\"",
    });
    post(program, "/annotations/waves", json!([annotation])).await;
    let rules = "Graphs | test: graph\nTracked | message: see swdev";
    post(program, "/categories/waves", json!({"rules": rules, "revision": 0})).await;
}

async fn hold_the_review(program: &Program) {
    let review = format!("/reviews/{}", last_week());
    let decision = json!({
        "subject": format!("cause {}", cause_of(program, "test_scan").await),
        "decision": "Try the older compiler",
        "owner": "Zoë",
        "due": "2999-02-01",
    });
    post(program, &review, decision).await;
    post(program, &review, json!({"decision": "Order a second MI355 runner"})).await;
    post(program, &review, json!({"action": "close"})).await;
    post(program, &review, json!({"note": "The lab lost power for an hour"})).await;
}

/// Leaves tasks of several kinds in the queue, and a webhook that no worker has heard of.
async fn leave_work_undone(program: &Program, github: &StandIn) {
    add_unreadable_news(github);
    let sync = program.sandbox.run("sync").await;
    assert_eq!(sync.code, Some(1), "{}", sync.stderr);

    let event = json!({"action": "completed", "repository": {"full_name": REPO}}).to_string();
    let key = hmac::Key::new(hmac::HMAC_SHA256, WEBHOOK_SECRET.as_bytes());
    let signature = format!("sha256={}", hex::encode(hmac::sign(&key, event.as_bytes())));
    program.site.call("POST /webhooks/github", &[("x-hub-signature-256", &signature)], event).await;
}

fn add_unreadable_news(github: &StandIn) {
    let mut world = github.world();
    let repo = &mut world.repos[0];
    let now = days_ago(0);
    let head = format!("{:040}", 14);
    let unlisted = Run::new("weekly", "main", &repo.runs[4].sha, now);
    let mut listed = Run::new("wheels", "main", &repo.runs[4].sha, now);
    history::add_tests(&mut listed, "mi300", "test_fft");
    listed.add_job("test kernels", "linux-gfx1100").print("never read");
    let refused = [
        format!("/runs/{}/jobs", unlisted.id),
        format!("/artifacts/{}/", listed.artifacts[0].id),
        format!("/jobs/{}/logs", listed.jobs[1].id),
        format!("/commits/{head}/"),
        "/pulls/14/".to_owned(),
    ];
    repo.runs.extend([unlisted, listed]);
    repo.checks.push(Check::new(&head, "Jenkins", "success", "Stable", now));
    repo.pulls.push(Pull {
        number: 14,
        title: "Document the tiles".into(),
        base: "main".into(),
        head_sha: head,
        updated_at: now,
        ..Pull::default()
    });
    let fault = |on| Fault { on, times: usize::MAX, status: Some(502), ..Fault::default() };
    world.faults.extend(refused.map(fault));
}
