//! Real reports, job names and ticket texts, each with its right answer.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Value, json};

use super::{data, json, json_lines, quoted, sorted};
use crate::support::{Sandbox, lines};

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
    let tables = ["job-names.tsv", "wider-job-names.tsv"]
        .map(|name| std::fs::read_to_string(data(name)).unwrap());
    let rows = tables.iter().flat_map(|table| table.lines().skip(1));
    let rows: Vec<Vec<&str>> = rows.map(|row| row.split('\t').collect()).collect();
    let found = inspect("target", &rows.iter().map(|row| row[2]).collect::<Vec<_>>()).await;
    for (row, found) in rows.iter().zip(&found) {
        assert_eq!(sorted(found).join(";"), row[3].trim_matches('-'), "{}", row[2]);
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn product_names() {
    let table = std::fs::read_to_string(data("gfx-targets.tsv")).unwrap();
    let rows = table
        .lines()
        .filter(|row| row.starts_with("gfx1"))
        .map(|row| Vec::from_iter(row.split('\t')));
    let of_row = |row: Vec<&str>| {
        Vec::from_iter(row[4].split(';').map(|name| (name.to_owned(), row[0].to_owned())))
    };
    let products = Vec::from_iter(rows.flat_map(of_row).filter(|(name, _)| name != "-"));
    let found =
        inspect("target", &Vec::from_iter(products.iter().map(|product| &*product.0))).await;
    let wrong = products.iter().zip(&found).filter(|((_, chip), found)| sorted(found) != [chip]);
    assert_eq!(Vec::from_iter(wrong.map(|((name, _), _)| name.as_str())), [""; 0]);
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

/// The numbers of the lines that hold a list's entries, found without the scanner.
fn entry_lines(path: &str, text: &str) -> Vec<u64> {
    let pattern = match path.rsplit('/').next().unwrap() {
        name if name.contains("nvidia") => return Vec::new(),
        name if name.ends_with(".ini") => r"(?m)^[^#\n]*--(deselect|ignore)",
        name if name.starts_with("config_amd") => r#"(?m)^[ \t]+"(\w+_|hip[A-Z])"#,
        "ci_test_targets.txt" => r"(?m)^-//",
        "known_bugs.yaml" => r"(?m)^- \{",
        "printf.yaml" => r"(?m)^ +disabled:",
        "test_categories.yaml" => r#"(?m)^ +- ".*[A-Z][a-z]"#,
        // With no platform, or with one that ROCm's CI is.
        "disabled-tests-condensed.json" => r#"(?m)^  ".*\n.*\n.*\n +\[(\]|[^\]]*"(rocm|linux)")"#,
        name => panic!("no entries are known for {name}"),
    };
    let line_of = |at: usize| text[..at].matches('\n').count() as u64 + 1;
    let mut starts =
        Vec::from_iter(Regex::new(pattern).unwrap().find_iter(text).map(|one| one.start()));
    if path.ends_with("test_categories.yaml") {
        // The other lists of this file select tests.
        let is_excluded = |&at: &usize| {
            let key = text[..at].lines().rev().find(|line| line.ends_with(':'));
            key.unwrap().trim() == "exclude:" || text[..at].contains("\nexclude_gpu:")
        };
        starts.retain(is_excluded);
    }
    starts.into_iter().map(line_of).collect()
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn skip_lists() {
    let sandbox = Sandbox::without_database();
    let sources = std::fs::read_to_string(data("skip-files/SOURCES.tsv")).unwrap();
    for name in sources.lines().skip(1).filter_map(|row| row.split('\t').next()) {
        let path = format!("skip-files/{name}");
        let found = sandbox.json(&format!("skips scan {}", quoted(&path))).await;
        let found = found.as_array().unwrap().iter().map(|skip| skip["line"].as_u64().unwrap());
        let mut found = Vec::from_iter(found);
        found.sort_unstable();
        assert_eq!(
            found,
            entry_lines(name, &std::fs::read_to_string(data(&path)).unwrap()),
            "{name}"
        );
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn failure_messages() {
    let mut rows = json_lines("failure-messages.jsonl");
    rows.retain(|row| row["reworded"] != true);
    let found = inspect(
        "cause",
        &rows.iter().map(|row| row["message"].as_str().unwrap()).collect::<Vec<_>>(),
    )
    .await;
    let (mut joined, mut alike, mut both) = (0.0, 0.0, 0.0);
    for (a, b) in
        (0..rows.len()).flat_map(|a| (0..rows.len()).map(move |b| (a, b))).filter(|(a, b)| a != b)
    {
        let (is_joined, is_alike) =
            (found[a]["id"] == found[b]["id"], rows[a]["cluster"] == rows[b]["cluster"]);
        let must_be_apart = rows[a]["apart_from"]
            .as_array()
            .is_some_and(|clusters| clusters.contains(&rows[b]["cluster"]));
        assert!(!(is_joined && must_be_apart), "{}", found[a]);
        (joined, alike, both) = (
            joined + f64::from(is_joined),
            alike + f64::from(is_alike),
            both + f64::from(is_joined && is_alike),
        );
    }
    assert!(
        both / joined >= 0.98 && both / alike >= 0.95,
        "{both} of {joined} joined and {alike} alike"
    );
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn job_logs() {
    let sandbox = Sandbox::without_database();
    let mut wrong = Vec::new();
    for (name, expected) in json("job-logs/expected.json").as_object().unwrap() {
        let found =
            sandbox.json(&format!("inspect log {}", quoted(&format!("job-logs/{name}")))).await;
        let line = found["line"].as_str().unwrap_or_default();
        if !sorted(expected).iter().any(|text| line.contains(text)) {
            wrong.push(format!("{name}: {line}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn misreads() {
    let sandbox = Sandbox::without_database();
    for (name, expected) in json("misreads/expected.json").as_object().unwrap() {
        let path = quoted(&format!("misreads/{name}"));
        let found = sandbox.json(&format!("inspect report {path}")).await;
        assert_eq!(found["truncated"], expected["truncated"], "{name}");
        for (outcome, count) in expected["counts"].as_object().unwrap() {
            assert_eq!(&found["counts"][outcome], count, "{name}: {outcome}");
        }
        let failures = found["failures"].as_array().unwrap();
        for wanted in expected["failures"].as_array().unwrap() {
            let has = |failure: &Value, field: &str| {
                let part = wanted[format!("{field}_contains")].as_str().unwrap();
                failure[field].as_str().unwrap().contains(part)
            };
            assert!(failures.iter().any(|one| has(one, "test") && has(one, "message")), "{name}");
        }
        if let Some(causes) = expected["causes"].as_u64() {
            let distinct = BTreeSet::from_iter(lines(&found["failures"], "cause"));
            assert_eq!(distinct.len() as u64, causes, "{name}");
        }
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn misread_causes() {
    let rows = json_lines("misreads/causes.jsonl");
    let messages = Vec::from_iter(rows.iter().map(|row| row["message"].as_str().unwrap()));
    let found = inspect("cause", &messages).await;
    for (a, b) in (0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let are_alike = rows[a]["cluster"] == rows[b]["cluster"];
        assert_eq!(found[a]["id"] == found[b]["id"], are_alike, "{} and {}", found[a], found[b]);
    }
}
