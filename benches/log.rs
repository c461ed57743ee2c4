//! Reads generated 500 MB job logs with the real program, and prints its time and peak memory.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    process::Command,
    time::Instant,
};

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};

const BYTES: usize = 500_000_000;
const CASES: usize = 200_000;
const STAMP: &str = "2026-01-01T00:00:00.0000000Z";
const NOISE: &str = "\u{1b}[0;33mMIOpen(HIP): Info [FindSolutionImpl] ConvHipImplicitGemmGroupFwdXdlops: n=64 c=256 h=56\u{1b}[0m";

struct Runner {
    name: &'static str,
    start: &'static str,
    /// What stands before and after a case's own output.
    case: fn(number: usize, fails: bool) -> (String, String),
    end: &'static str,
}

const RUNNERS: [Runner; 2] = [
    Runner {
        name: "gtest in ctest -V",
        start: "Test project /opt/rocm\n    Start 1: suite\n1: [==========] Running 200000 tests from 100 test suites.",
        case: |number, fails| {
            let name = format!("Full/Conv{}.Forward/shape_{number}", number / 2000);
            let verdict = if fails {
                "1: conv.cpp:9: Failure\n1: too far\n1: [  FAILED  ]"
            } else {
                "1: [       OK ]"
            };
            (format!("1: [ RUN      ] {name}"), format!("{verdict} {name} (3 ms)"))
        },
        end: "1: [==========] 200000 tests from 100 test suites ran. (1 ms total)\n\
              1/1 Test #1: suite ......***Failed    9.00 sec\n0% tests passed, 1 tests failed out of 1",
    },
    Runner {
        name: "pytest -v -s",
        start: "==== test session starts ====\ncollected 200000 items",
        case: |number, fails| {
            let verdict = if fails { "FAILED" } else { "PASSED" };
            (
                format!(
                    "test_ops{}.py::TestOpsCUDA::test_op_{number}_cuda starting",
                    number / 2000
                ),
                verdict.to_owned(),
            )
        },
        end: "==== 200 failed, 199800 passed in 9.00s ====",
    },
];

fn write_log(path: &Path, runner: &Runner) -> Result<()> {
    let mut log = BufWriter::new(File::create(path)?);
    let mut written = 0;
    let mut print = |text: &str| -> Result<usize> {
        for line in text.lines() {
            writeln!(log, "{STAMP} {line}")?;
            written += STAMP.len() + line.len() + 2;
        }
        Ok(written)
    };
    let noise =
        if runner.start.contains("Start 1") { format!("1: {NOISE}") } else { NOISE.to_owned() };
    print(runner.start)?;
    for number in 0..CASES {
        let (before, after) = (runner.case)(number, number % 1000 == 0);
        print(&before)?;
        while print(&noise)? < (number + 1) * (BYTES / CASES) {}
        print(&after)?;
    }
    print(runner.end)?;
    Ok(log.flush()?)
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("job.log");
    for runner in &RUNNERS {
        write_log(&path, runner)?;
        let started = Instant::now();
        let output = Command::new(env!("CARGO_BIN_EXE_gfxtriage"))
            .args(["--json", "inspect", "report"])
            .arg(&path)
            .output()?;
        let seconds = started.elapsed().as_secs_f64();
        let counts = &serde_json::from_slice::<serde_json::Value>(&output.stdout)?["counts"];
        ensure!(
            counts["passed"] == CASES - CASES / 1000 && counts["failed"] == CASES / 1000,
            "wrong counts: {counts}"
        );
        println!("{}: {} MB in {seconds:.2} s", runner.name, path.metadata()?.len() / 1_000_000);
    }
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    println!(
        "peak memory of either: {} MiB",
        getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() / unit
    );
    Ok(())
}
