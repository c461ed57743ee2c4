//! The stand-in against GitHub's API description, and the client against recorded answers.

use gfxtriage::internal::{
    Page, checks,
    standin::{TOKEN, workflow_id},
    wire::{self, Row},
    world::{Check, Commit, Pull},
};
use serde_json::{Value, json};

use super::{data, json};
use crate::support::{
    Sandbox,
    fixtures::{days_ago, repo_with, run_with},
};

/// OpenAPI 3.0's `nullable`, in JSON Schema's terms.
fn with_nulls(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(with_nulls).collect(),
        Value::Object(fields) => {
            let inner =
                fields.iter().map(|(key, value)| (key.clone(), with_nulls(value))).collect();
            if fields.get("nullable") == Some(&json!(true)) {
                json!({"anyOf": [{"type": "null"}, Value::Object(inner)]})
            } else {
                Value::Object(inner)
            }
        }
        other => other.clone(),
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn the_stand_in_answers_as_github_s_description_says() {
    let mut repo = repo_with(vec![run_with(1, "a")]);
    let run = repo.runs[0].id;
    let texts = vec!["text".to_owned()];
    repo.pulls.push(Pull {
        number: 1,
        merge_sha: Some("abc".into()),
        updated_at: days_ago(1),
        commit_messages: texts.clone(),
        comments: texts,
        ..Pull::default()
    });
    repo.commits.push(Commit { branch: "main".into(), ..Commit::default() });
    repo.checks.push(Check::new("1", "Tests", "success", "passed: 1", days_ago(1)));
    repo.statuses.clone_from(&repo.checks);
    let github = Sandbox::without_database().github(vec![repo]).await;
    let description = json("github/openapi-subset.json");
    let parameter = regex::Regex::new(r"\{\w+\}").unwrap();
    for path in [
        "",
        "/actions/runs",
        "/actions/runs/{run_id}/jobs",
        "/actions/runs/{run_id}/artifacts",
        "/pulls",
        "/pulls/{pull_number}",
        "/pulls/{pull_number}/commits",
        "/issues/{issue_number}/comments",
        "/commits/{commit_sha}/pulls",
        "/commits/{ref}/check-runs",
        "/commits/{ref}/statuses",
        "/actions/workflows/{workflow_id}/runs",
        "/actions/workflows",
        "/commits",
    ] {
        let filled = path
            .replace("{run_id}", &run.to_string())
            .replace("{commit_sha}", "abc")
            .replace("{workflow_id}", &workflow_id("ci").to_string());
        let url = format!("{}/repos/acme/lib{}", github.url, parameter.replace(&filled, "1"));
        let answer: Value = reqwest::Client::new()
            .get(url)
            .bearer_auth(TOKEN)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap();
        assert_ne!(answer, json!([]), "{path}");
        let described = &description["paths"][format!("/repos/{{owner}}/{{repo}}{path}")]["get"]["responses"]
            ["200"];
        let schema = &described["content"]["application/json"]["schema"];
        assert!(schema.is_object(), "{path} is not described");
        let schema =
            with_nulls(&json!({"allOf": [schema], "components": description["components"]}));
        let validator =
            jsonschema::draft4::options().should_validate_formats(false).build(&schema).unwrap();
        let errors: Vec<String> = validator
            .iter_errors(&answer)
            .map(|error| format!("{}: {error}", error.instance_path()))
            .collect();
        assert_eq!(errors, [""; 0], "{path}");
    }
}

fn assert_decodes<T: Row>(name: &str, body: Value) {
    let rows = body.get(T::LIST_KEY).unwrap_or(&body).as_array().unwrap().len();
    assert_eq!(
        Page { body, etag: None, next_url: None }.rows::<T>().unwrap().len(),
        rows,
        "{name}"
    );
}

#[test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
fn recorded_answers_decode() {
    let mut decoded = 0;
    for file in std::fs::read_dir(data("github/payloads")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let Some(kind) = name.strip_prefix("api-") else { continue };
        let body = json(&format!("github/payloads/{name}"));
        let is = |start| kind.starts_with(start);
        match () {
            () if is("run-artifacts") => assert_decodes::<wire::Artifact>(&name, body),
            () if is("runs-") => assert_decodes::<wire::Run>(&name, body),
            () if is("run-") => assert_decodes::<wire::Run>(&name, json!([body])),
            () if is("jobs-") => assert_decodes::<wire::Job>(&name, body),
            () if is("pulls-") || is("commit-pulls") => assert_decodes::<wire::Pull>(&name, body),
            () if is("pull-commits") => assert_decodes::<wire::PullCommit>(&name, body),
            () if is("check-runs") => assert_decodes::<checks::CheckRun>(&name, body),
            () if is("check-run-") => assert_decodes::<checks::CheckRun>(&name, json!([body])),
            () if is("statuses") || is("commit-status") => {
                assert_decodes::<checks::Status>(&name, body)
            }
            () => continue,
        }
        decoded += 1;
    }
    assert!(decoded >= 16, "{decoded}");
}
