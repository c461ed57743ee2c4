//! The pytest matchers against pytest itself, on generated cases.

use std::{collections::BTreeSet, process::Command};

use sqlx::Row;

use crate::support::Sandbox;

const FILES: [&str; 4] = [
    "tests/test_fit.py",
    "tests/test_fitting.py",
    "tests/sub/test_conv.py",
    "tests/subtle/test_Big.py",
];
const MODULE: &str = "import pytest\n\
    @pytest.mark.parametrize('p', [1, 10, 'a-b', 'x::y'])\ndef test_p(p): pass\n\
    def test_convert(): pass\n\
    class TestFit:\n  def testFit(self): pass\n  def testFitLarge(self): pass\
    \n  class TestInner:\n    def test_conv(self): pass\n";
const WORDS: [&str; 12] = [
    "fit",
    "FIT",
    "conv",
    "convert",
    "sub",
    "big.py",
    "p[1]",
    "a-b",
    "Inner",
    "TestFit::testFit",
    "x::y",
    "tests/sub",
];

fn pytest(sandbox: &Sandbox, arguments: &[String]) -> String {
    let mut command = Command::new("python3");
    command
        .args(["-m", "pytest", "-q", "-p", "no:cacheprovider"])
        .args(arguments)
        .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    let output = command.current_dir(sandbox.path("zz")).output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 5)), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn option(random: &mut fastrand::Rng, ids: &[&String]) -> [String; 2] {
    let id = random.choice(ids).unwrap();
    let file = id.split("::").next().unwrap();
    let mut word = || *random.choice(&WORDS).unwrap();
    let keywords = [
        format!("not {}", word()),
        format!("not {} and not {}", word(), word()),
        format!("not ({} or {})", word(), word()),
        format!("not ({} and {})", word(), word()),
        format!("(not {}) or {}", word(), word()),
    ];
    let globs = [
        "*_fit*.py",
        "tests/sub*",
        "*/test_?ig.py",
        "tests/test_[a-f]it.py",
        "*conv",
        "tests/*/test_*.py",
    ];
    let (name, value) = match random.u8(..7) {
        0 | 1 => ("--deselect", id[..random.usize(7..=id.len())].to_owned()),
        2 => (
            "--deselect",
            [format!("./{id}"), id.replace("TestFit::", ""), format!("{file}::*")]
                [random.usize(..3)]
            .clone(),
        ),
        3 => (
            "--ignore",
            [file, &file[..file.len() - 4], "tests/sub", "./tests/sub/"][random.usize(..4)]
                .to_owned(),
        ),
        4 => ("--ignore-glob", random.choice(globs).unwrap().to_owned()),
        _ => ("-k", random.choice(keywords).unwrap()),
    };
    [name.to_owned(), value]
}

#[tokio::test]
#[ignore = "needs pytest 8 or newer"]
async fn the_matchers_hide_what_pytest_hides() {
    let sandbox = Sandbox::new().await;
    FILES.iter().for_each(|file| sandbox.write(&format!("zz/{file}"), MODULE));
    sandbox.write("zz/pytest.ini", "[pytest]\n");
    let collected = |options: &[String]| -> BTreeSet<String> {
        pytest(&sandbox, &[options, &["--collect-only".into()]].concat())
            .lines()
            .filter(|line| line.contains("::"))
            .map(str::to_owned)
            .collect()
    };
    let all = collected(&[]);
    pytest(&sandbox, &["--junitxml=../r.xml".into()]);
    sandbox.ok("import r.xml --project p --target gfx942").await;
    let mut random = fastrand::Rng::with_seed(4);
    let cases: Vec<_> = (0..70).map(|_| option(&mut random, &Vec::from_iter(&all))).collect();
    for (number, [name, value]) in cases.iter().enumerate() {
        sandbox.write(
            &format!("lists/{number}.ini"),
            format!("[pytest]\naddopts = {name} '{value}'\n"),
        );
    }
    sandbox.ok("skips import lists --project p --prefix ''").await;
    let mut db = sandbox.connect().await;
    for (number, case) in cases.iter().enumerate() {
        let covered = sqlx::query(
            "SELECT file.path || '::' || test.name
            FROM current_skip s JOIN skip_test ON skip_id = s.id
            JOIN test ON test.id = test_id JOIN test_file file ON file.id = test.file_id
            WHERE s.path = $1",
        );
        let covered: BTreeSet<String> = covered
            .bind(format!("{number}.ini"))
            .fetch_all(&mut db)
            .await
            .unwrap()
            .iter()
            .map(|row| row.get(0))
            .collect();
        assert_eq!(covered, &all - &collected(case), "{case:?}");
    }
}
