//! Reading and importing 300,000 cases, beside the peers.

use std::process::Command;

use crate::{
    rig::{Rig, percentile, seconds, seconds_and_mib},
    suite::Reports,
};

const REPEATS: usize = 5;
const JUNITPARSER: &str = "import sys, junitparser\nprint(sum(not case.result for path in sys.argv[1:] for suite in junitparser.JUnitXml.fromfile(path) for case in suite))";

/// The time of xmllint on the folder's files.
pub fn floor(rig: &Rig, folder: &str) -> f64 {
    peer(rig, folder, &["xmllint", "--stream", "--noout"])
}

fn peer(rig: &Rig, folder: &str, line: &[&str]) -> f64 {
    let files: Vec<_> =
        rig.folder.join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    percentile(
        (0..REPEATS)
            .map(|_| seconds(Command::new(line[0]).args(&line[1..]).args(&files)))
            .collect(),
        0.5,
    )
}

async fn first_import(rig: &Rig, folder: &str) -> f64 {
    let mut times = Vec::new();
    for _ in 0..REPEATS {
        rig.renew("files").await;
        times.push(seconds(&mut rig.command(
            "files",
            &format!("import {folder} --project torch --target gfx942 --at 2026-01-01"),
        )));
    }
    percentile(times, 0.5)
}

pub async fn measure(rig: &Rig, with_allure: bool) {
    Reports::nightly(30, 1).write(&rig.folder.join("small"));
    Reports::nightly(300, 1).write(&rig.folder.join("large"));
    let (xmllint, junitparser) =
        (floor(rig, "large"), peer(rig, "large", &["python3", "-c", JUNITPARSER]));
    let inspect = percentile(
        (0..REPEATS)
            .map(|_| seconds(&mut rig.command("postgres", "inspect report large")))
            .collect(),
        0.5,
    );
    println!("xmllint {xmllint:.2} s; junitparser {junitparser:.2} s");
    println!(
        "inspect report: {inspect:.2} s, {:.2} of xmllint's time, {:.1} times as fast as junitparser",
        inspect / xmllint,
        junitparser / inspect
    );

    let (small, large) = (first_import(rig, "small").await, first_import(rig, "large").await);
    rig.renew("files").await;
    let line = "import large --project torch --target gfx942 --at 2026-01-01";
    let (_, peak) = seconds_and_mib(&mut rig.command("files", line));
    println!(
        "import, all names new: {large:.2} s, {:.1} times xmllint, {peak} MiB; {:.1} times that of a tenth of the cases",
        large / xmllint,
        large / small
    );

    let next = (2..2 + REPEATS as u64).map(|day| {
        Reports::nightly(300, day).write(&rig.folder.join("next"));
        seconds(&mut rig.command(
            "files",
            &format!("import next --project torch --target gfx942 --at 2026-01-{day:02}"),
        ))
    });
    let next = percentile(next.collect(), 0.5);
    println!("import of the next run: {next:.2} s, {:.1} times xmllint", next / xmllint);
    if with_allure {
        let output = tempfile::tempdir().unwrap();
        let allure = seconds(
            Command::new("allure")
                .args(["generate", "large", "--output"])
                .arg(output.path().join("report"))
                .current_dir(&rig.folder)
                .env("ALLURE_NO_ANALYTICS", "1"),
        );
        println!("Allure: {allure:.0} s, {:.0} times the import", allure / large);
    }
}
