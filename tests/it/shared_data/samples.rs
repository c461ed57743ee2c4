//! Real reports, job names and ticket texts, each with its right answer.

use serde_json::{Value, json};

use super::{data, json, json_lines, quoted, sorted};
use crate::support::Sandbox;

/// What `inspect KIND` makes of each text.
async fn inspect(kind: &str, texts: &[&str]) -> Vec<Value> {
    let line = format!("inspect {kind} -- {}", shlex::try_join(texts.iter().copied()).unwrap());
    Sandbox::without_database().json(&line).await.as_array().unwrap().clone()
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn reports() {
    let sandbox = Sandbox::without_database();
    let mut wrong = Vec::new();
    for (path, expected) in json("reports/expected.json").as_object().unwrap() {
        let line = format!("inspect report {}", quoted(&format!("reports/{path}")));
        if expected["refuse"] == true {
            sandbox.fails(&line, &["no test report"]).await;
            continue;
        }
        let found = sandbox.json(&line).await;
        let names: Value = found["failures"]
            .as_array()
            .unwrap()
            .iter()
            .map(|failure| failure["name"].clone())
            .collect();
        let outcomes = ["passed", "failed", "flaky", "skipped", "xfailed"];
        // A module that cannot be imported is named by its path here, whatever the report calls it.
        let as_path = |name: &&str| name.trim_end_matches(".py").replace('.', "/");
        let summary = |counts: &Value, truncated: &Value, names: &Value| {
            json!([
                outcomes.map(|outcome| &counts[outcome]),
                truncated,
                sorted(names).iter().map(as_path).collect::<Vec<_>>()
            ])
        };
        let (found, expected) = (
            summary(&found["counts"], &found["truncated"], &names),
            summary(expected, &expected["truncated"], &expected["failed_names"]),
        );
        if found != expected {
            wrong.push(format!("{path}: {found} is not {expected}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn job_names() {
    let table = std::fs::read_to_string(data("job-names.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|row| row.split('\t').collect()).collect();
    let found = inspect("target", &rows.iter().map(|row| row[2]).collect::<Vec<_>>()).await;
    for (row, found) in rows.iter().zip(&found) {
        assert_eq!(sorted(found).join(";"), row[3].trim_matches('-'), "{}", row[2]);
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn ticket_texts() {
    let mut rows = json_lines("ticket-texts.jsonl");
    rows.retain(|row| row["hard"] != true);
    let found = inspect(
        "tickets",
        &rows.iter().map(|row| row["text"].as_str().unwrap()).collect::<Vec<_>>(),
    )
    .await;
    for (row, found) in rows.iter().zip(&found) {
        assert_eq!(sorted(found), sorted(&row["tickets"]), "{}", row["text"]);
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn skip_lists() {
    let sandbox = Sandbox::without_database();
    let sources = std::fs::read_to_string(data("skip-files/SOURCES.tsv")).unwrap();
    for path in sources.lines().skip(1).filter_map(|row| row.split('\t').next()) {
        let found =
            sandbox.json(&format!("skips scan {}", quoted(&format!("skip-files/{path}")))).await;
        let has_none = path.contains("nvidia") || path.starts_with("ROCm+rocBLAS/");
        assert_eq!(found.as_array().unwrap().is_empty(), has_none, "{path}");
    }
}
