//! Seeded properties of all readers, and of merging what they give.

use fastrand::Rng;

use crate::{
    model::Report,
    reports::read,
    triage::retries::{self, Attempt},
};

const SAMPLES: &[&str] = &[
    r#"<?xml version="1.0"?><testsuites><testsuite name="s" timestamp="2026-03-01T08:00:00"><testcase classname="t.a.C" name="é[1]"><failure message="a &lt; b"><![CDATA[E   x]]>&#27;</failure></testcase><testcase classname="t.a.C" name="y"><skipped message="a.py:1: {'b', 'a'}"/></testcase><testcase classname="t.a.C" name="z"/></testsuite></testsuites>"#,
    r#"{"created": 1772352000, "exitcode": 1, "tests": [{"nodeid": "t/a.py::C::y", "outcome": "failed", "call": {"outcome": "failed", "longrepr": "E   é"}}, {"nodeid": "t/a.py::C::z", "outcome": "rerun"}]}"#,
    r#"{"testsuites": [{"name": "S", "testsuite": [{"name": "x", "status": "RUN", "failures": [{"failure": "a.cpp:1\né"}]}]}]}"#,
    "{\"$report_type\": \"TestReport\", \"nodeid\": \"t/a.py::C::z\", \"when\": \"call\", \"outcome\": \"failed\", \"longrepr\": \"é\"}\n",
    "## `C.test_é[1.5]`\n\n```text\nboom\n  python test/t/a.py C.test_x\n```\n\n<details><summary>Stack trace</summary>\n\n```text\nx\n```\n</details>\n",
    "2026-03-01T08:00:00.1Z Running t/a 1/1 ... [x]\n=== test session starts ===\nt/a.py ..F [ 5%]\nt/a.py::C::é[a b] \x1b[31mFAILED\x1b[0m [0.1s] [ 50%]\n[gw0] [ 60%] SUBFAILED(i=1) t/a.py::C::y\n=== FAILURES ===\n___ C.é[a b] ___\nE   é\n=== short test summary info ===\nERROR t/b.py - é\n=== 1 failed, 2147483647 passed in 1s ===\nThe following tests failed consistently: ['test/t/a.py::C::z']\nt/a 1/1 failed!\n",
    "Test project /b\n Start 1: é\n1: [ RUN      ] S.x\n1: a.cpp:1: Failure\n1: é[  FAILED  ] S.x, where é (1 ms)\n1/1 Test #1: é ...***Failed 0.1 sec\n0% tests passed\n[ RUN      ] S.é\n[  SKIPPED ] S.é - why\n",
    r#"{"failCount": 1, "childReports": [{"child": {"url": "j/a=é/1/"}, "result": {"suites": [{"enclosingBlockNames": ["é"], "cases": [{"className": "C", "name": "test_x", "status": "REGRESSION", "duration": 1, "errorDetails": "é\n python t/a.py C.test_x"}]}]}}]}"#,
    "==================== Test output for //a:é:\n[  FAILED  ] S.é (1 ms)\n================================================================================\n//a:é   FAILED in 2 out of 2 in 0.1s\nExecuted 999999999 out of 1 test: 1 fails locally.\n",
    "-- Testing: 1 tests --\nFAIL: é :: a (1 of 1)\nTesting Time: 1s\n  Failed: 9999999\n[   RUN    ] é\n[  FAILED  ] é (1ms): x\n[==========] 1 tests ran\n1.000 s: é\ntest cases: 1 | 2147483647 failed\n",
    "test_é (m.C.test_é) ... FAIL\n======================================================================\nFAIL: test_é (m.C.test_é)\nRan 9 tests in 0.1s\n\nFAILED (skipped=2)\n",
];

fn mutated(random: &mut Rng) -> Vec<u8> {
    let mut bytes = SAMPLES[random.usize(..SAMPLES.len())].as_bytes().to_vec();
    for _ in 0..random.usize(..4) {
        let other = SAMPLES[random.usize(..SAMPLES.len())].as_bytes();
        let at = random.usize(..=bytes.len());
        let from = random.usize(..other.len());
        let end = (at + random.usize(..12)).min(bytes.len());
        match random.u8(..4) {
            0 => drop(bytes.drain(at..end)),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(bytes.splice(at..end, "é".bytes())),
            _ => drop(bytes.splice(at..at, other[from..].iter().copied().take(random.usize(..60)))),
        }
    }
    bytes
}

/// Postgres refuses a NUL, and that would lose the whole report.
fn assert_storable(report: &Report) {
    for (file, tests) in &report.results.files {
        for (name, result) in tests {
            let trace = result.trace();
            let texts = [file, &**name, result.message(), &*trace];
            assert!(texts.iter().all(|text| !text.contains('\0')), "{texts:?}");
        }
    }
}

#[test]
fn no_reader_panics_on_cut_or_mutated_input() {
    for sample in SAMPLES {
        assert!(read(sample.as_bytes()).unwrap().counts().failed > 0, "{sample}");
        (0..sample.len())
            .filter_map(|end| read(&sample.as_bytes()[..end]).ok())
            .for_each(|report| assert_storable(&report));
    }
    let mut random = Rng::with_seed(7);
    (0..20_000)
        .filter_map(|_| read(&*mutated(&mut random)).ok())
        .for_each(|report| assert_storable(&report));
}

#[test]
fn merging_does_not_depend_on_order() {
    let mut random = Rng::with_seed(8);
    for _ in 0..500 {
        let attempt = |random: &mut Rng| Attempt {
            group: random.i64(..2).rem_euclid(2),
            position: random.i64(0..3),
        };
        let mut reports: Vec<_> = (0..8)
            .filter_map(|_| Some((attempt(&mut random), read(&*mutated(&mut random)).ok()?)))
            .collect();
        let merged = retries::merge(reports.clone());
        random.shuffle(&mut reports);
        assert_eq!(retries::merge(reports), merged);
    }
}
