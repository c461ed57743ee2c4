//! The logs of the sample's nightly jobs.

use super::night_plot::{Fate, Machine, Pool};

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

pub fn test(
    origin: &Origin<'_>,
    pool: &Pool,
    machine: &Machine,
    component: &str,
    fate: Fate,
) -> String {
    let release = origin.release_run;
    let mut lines = vec![
        origin.checkout(),
        format!("##[group]Run ./run_tests.sh\nenv:\n  ARTIFACT_RUN_ID: {release}\n##[endgroup]"),
    ];
    match fate {
        Fate::Stops { error, .. } => lines.extend([error.to_owned(), FAILED_STEP.to_owned()]),
        _ if component == "sanity" => {}
        _ => {
            lines.push(hardware(pool, machine));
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

/// As `hipInfo` prints it, or `amd-smi`, `rocminfo` and `uname`.
fn hardware(pool: &Pool, Machine { chip, driver, .. }: &Machine) -> String {
    if pool.os == "Windows" {
        return format!("gcnArchName:                      {chip}");
    }
    format!(
        "    DRIVER:\n        NAME: amdgpu\n        VERSION: {driver}\n\
         Agent 2\n  Name:                    {chip}\n+ uname -r\n6.8.0-79-generic"
    )
}

fn gtest(component: &str, fate: Fate) -> Vec<String> {
    let count = CASES.len();
    let finished = if matches!(fate, Fate::IsTooSlow) { count - 2 } else { count };
    let total_millis = (fate.minutes() - 2) * 60_000;
    let mut lines = vec![format!("[==========] Running {count} tests from 1 test suite.")];
    for (index, case) in CASES.iter().enumerate() {
        let name = format!("{}.precision/{case}", component.replace('-', "_"));
        lines.push(format!("[ RUN      ] {name}"));
        let millis = total_millis / finished as i64 + 4000 * (index as i64 - 3);
        match fate {
            Fate::IsTooSlow if index == finished => {
                lines.push("##[error]The action 'Test' has timed out after 40 minutes.".to_owned());
                return lines;
            }
            Fate::Fails { tests, error } if index < tests => {
                lines.push(format!(
                    "checks.hpp:58: Failure\nFailed\n{error}\n[  FAILED  ] {name} (9 ms)"
                ));
            }
            _ => lines.push(format!("[       OK ] {name} ({millis} ms)")),
        }
    }
    lines.push(format!(
        "[==========] {count} tests from 1 test suite ran. ({total_millis} ms total)"
    ));
    lines
}
