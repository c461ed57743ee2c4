//! Work whose cost could grow faster than its size.

use std::{fmt::Write, time::Instant};

use gfxtriage::internal::{KnownIssue, Store, issue_edits};

use crate::{
    rig::{Rig, percentile, seconds, seconds_and_mib},
    suite::{self, Reports},
};

const DATABASE: &str = "costs";
const SIZES: [usize; 2] = [500, 5000];

/// A file's name, its start, the link that is repeated with `N` for its number, and its end.
const CHAINS: [[&str; 4]; 4] = [
    ["and.sh", "", "pytest --deselect t.py::tN && \\\n", "true\n"],
    [
        "elif.sh",
        "if true; then :\n",
        "elif [ $G = gfxN ]; then\n pytest --deselect t.py::tN\n",
        "fi\n",
    ],
    [
        "run_tests.py",
        "if arch == 'gfx90a':\n    pass\n",
        "elif arch == 'gfx942' and x == N:\n    args += ['--deselect', 't.py::tN']\n",
        "",
    ],
    [
        "test_elif.py",
        "import pytest, torch\ndef test_a(x):\n    if x:\n        pass\n",
        "    elif x == N and torch.version.hip:\n        pytest.skip('ROCm N')\n",
        "",
    ],
];

fn print_growth(work: &str, mut time_of: impl FnMut(usize) -> f64) {
    let [small, large] = SIZES.map(|size| percentile((0..3).map(|_| time_of(size)).collect(), 0.5));
    println!(
        "{work}: {small:.2} s, and ten times as much {large:.2} s: {:.1} times",
        large / small
    );
}

fn chains(rig: &Rig) {
    for [name, start, link, end] in CHAINS {
        print_growth(name, |size| {
            let links = (0..size).map(|number| link.replace('N', &number.to_string()));
            let text = format!("{start}{}{end}", String::from_iter(links));
            std::fs::write(rig.folder.join(name), text).unwrap();
            seconds(&mut rig.command(DATABASE, &format!("skips scan {name}")))
        });
    }
}

fn same_test_in_many_files(rig: &Rig) {
    let report = "<testsuite name='pytest'><testcase classname='t.test_a.T' name='x'/></testsuite>";
    let mut projects = 0..;
    print_growth("files with the same test", |size| {
        let folder = tempfile::tempdir().unwrap();
        for number in 0..2 * size {
            std::fs::write(folder.path().join(format!("{number}.xml")), report).unwrap();
        }
        let line = format!("import --target gfx942 --project same{}", projects.next().unwrap());
        seconds(rig.command(DATABASE, &line).arg(folder.path()))
    });
}

fn write_failures(rig: &Rig, count: usize, trace_lines: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut xml = String::from("<testsuite>");
    for number in 0..count {
        let message = suite::message(number % 3001, &mut random);
        let trace = format!("  File \"t.py\", line {number:09}\n").repeat(trace_lines);
        let failure = format!("<failure message='{message}'>{trace}</failure>");
        writeln!(xml, "<testcase classname='t.T' name='a{number}'>{failure}</testcase>").unwrap();
    }
    std::fs::write(rig.folder.join("failures.xml"), xml + "</testsuite>").unwrap();
}

fn import_failures(rig: &Rig, project: &str, day: u8) -> std::process::Command {
    let lane = format!("--project {project} --target gfx942");
    rig.command(DATABASE, &format!("import failures.xml {lane} --at 2026-01-{day:02}"))
}

async fn one_new_failure(rig: &Rig, rules: usize) {
    let project = format!("rules{rules}");
    write_failures(rig, 3000, 5);
    seconds(&mut import_failures(rig, &project, 1));
    let store = Store::open(rig.database(DATABASE)).await.unwrap();
    let mut db = store.begin().await.unwrap();
    for number in 0..rules {
        let rule = KnownIssue {
            project: project.clone(),
            ticket: format!("ROCM-{}", 20_000 + number),
            message: (number % 2 == 0).then(|| format!("*hipError{number}*launch*")),
            tests: (number % 2 == 1).then(|| format!("*test_other_{number}*")),
            is_active: true,
            ..KnownIssue::default()
        };
        issue_edits::save(&mut db, Some("benchmark"), None, &rule).await.unwrap();
    }
    db.commit().await.unwrap();
    write_failures(rig, 3001, 5);
    let time = seconds(&mut import_failures(rig, &project, 2));
    println!("one new failure beside 3,000 old ones, with {rules} pattern rules: {time:.2} s");
}

fn broken_nightly(rig: &Rig) {
    write_failures(rig, 40_000, 1000);
    let (time, peak) = seconds_and_mib(&mut import_failures(rig, "broken", 1));
    std::fs::remove_file(rig.folder.join("failures.xml")).unwrap();
    println!("40,000 failures with traces of 30 kB: {time:.1} s, {peak} MiB");
}

/// The slowest of the small imports that fit into another project's large one.
fn two_projects(rig: &Rig) {
    Reports { broken: 50_000, ..Reports::nightly(300, 1) }.write(&rig.folder.join("large"));
    write_failures(rig, 10, 5);
    let alone = seconds(&mut import_failures(rig, "small", 1));
    let started = Instant::now();
    let mut import = rig.command(DATABASE, "import large --project large --target gfx942");
    let mut large = import.stdout(std::process::Stdio::null()).spawn().unwrap();
    let mut slowest = 0.0_f64;
    while large.try_wait().unwrap().is_none() {
        let mut small =
            rig.command(DATABASE, "import failures.xml --project small --target gfx942");
        slowest =
            slowest.max(seconds(small.args(["--commit", &format!("{:040x}", fastrand::u64(..))])));
    }
    println!(
        "a small import: {alone:.2} s alone, and at most {slowest:.2} s during another project's of {:.1} s",
        started.elapsed().as_secs_f64()
    );
}

pub async fn measure(rig: &Rig) {
    rig.renew(DATABASE).await;
    chains(rig);
    same_test_in_many_files(rig);
    for rules in [0, 2000] {
        one_new_failure(rig, rules).await;
    }
    two_projects(rig);
    broken_nightly(rig);
}
