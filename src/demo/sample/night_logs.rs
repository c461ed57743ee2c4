//! The logs of the sample's nightly jobs.

use super::night_plot::{Fate, Pool};

const CASES: [&str; 6] = ["half", "bfloat16", "float", "double", "complex", "int8"];
const FAILED_STEP: &str = "##[error]Process completed with exit code 1.";

/// What a job checks out, and which run built it.
pub struct Origin<'a> {
    pub repository: &'a str,
    pub commit: &'a str,
    pub release_run: i64,
}

impl Origin<'_> {
    fn checkout(&self) -> String {
        let Self { repository, commit, .. } = self;
        format!(
            "Syncing repository: {repository}\n[command]/usr/bin/git log -1 --format=%H\n{commit}"
        )
    }
}

pub fn build(origin: &Origin<'_>, error: &str) -> String {
    let lines = [
        &origin.checkout(),
        "##[group]Run cmake --build build\n##[endgroup]",
        "[811/2406] Building the kernel library",
        error,
        "1 error generated.",
        "ninja: build stopped: subcommand failed.",
        FAILED_STEP,
    ];
    lines.join("\n")
}

pub fn test(origin: &Origin<'_>, pool: &Pool, chip: &str, component: &str, fate: Fate) -> String {
    let release = origin.release_run;
    let mut lines = vec![
        origin.checkout(),
        format!("##[group]Run ./run_tests.sh\nenv:\n  ARTIFACT_RUN_ID: {release}\n##[endgroup]"),
    ];
    match fate {
        Fate::Stops { error, .. } => lines.extend([error.to_owned(), FAILED_STEP.to_owned()]),
        _ if component == "sanity" => {}
        _ => {
            lines.push(format!("Agent 2\n  Name:                    {chip}"));
            lines.extend(gtest(component, fate));
        }
    }
    if matches!(fate, Fate::Fails { .. }) {
        lines.push(format!(
            "{FAILED_STEP}\nTo reproduce this failure, run:\n  python reproduce_test_failure.py \
             --run-id {release} --amdgpu-family {} --component {component}",
            pool.family
        ));
    }
    lines.join("\n")
}

fn gtest(component: &str, fate: Fate) -> Vec<String> {
    let count = CASES.len();
    let mut lines = vec![format!("[==========] Running {count} tests from 1 test suite.")];
    for (index, case) in CASES.iter().enumerate() {
        let name = format!("{}.precision/{case}", component.replace('-', "_"));
        lines.push(format!("[ RUN      ] {name}"));
        match fate {
            Fate::IsTooSlow if index == count - 2 => {
                lines.push("##[error]The action 'Test' has timed out after 40 minutes.".to_owned());
                return lines;
            }
            Fate::Fails { tests, error } if index < tests => {
                lines.push(format!(
                    "checks.hpp:58: Failure\nFailed\n{error}\n[  FAILED  ] {name} (9 ms)"
                ));
            }
            _ => lines.push(format!("[       OK ] {name} (840 ms)")),
        }
    }
    lines.push(format!("[==========] {count} tests from 1 test suite ran. (5040 ms total)"));
    lines
}
