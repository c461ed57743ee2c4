//! `import`, and what `failures`, `diff` and `runs` make of it.

use serde_json::json;

use crate::support::{
    Sandbox,
    fixtures::{junit, junit_at, tar_gz, zipped},
    lines,
};

const LANE: &str = "--project p --target gfx942";

async fn import(sandbox: &Sandbox, day: &str, tests: &str, options: &str) -> serde_json::Value {
    sandbox.write("report.xml", junit(tests));
    sandbox.json(&format!("import report.xml {LANE} --at 2026-{day} {options}")).await
}

async fn failures(sandbox: &Sandbox) -> Vec<String> {
    let found = lines(
        &sandbox.json("failures --project p").await,
        "test state first_failure.at last_pass.at",
    );
    found
        .iter()
        .map(|line| {
            line.replace("tests/t.py::T::", "").replace("T00:00:00Z", "").replace("2026-", "")
        })
        .collect()
}

const HISTORY: [(&str, &str); 4] = [
    ("03-01", "always! old late mended! lost! muted! back! quiet"),
    ("03-02", "always! old! late mended! lost! muted! back quiet"),
    ("03-10", "always! old! late mended! lost! muted! back! quiet"),
    ("03-11", "always! old! late! mended muted- back! quiet-"),
];

#[tokio::test]
async fn any_order_of_imports_gives_the_same_failures_and_diff() {
    for order in [[0, 1, 2, 3, 3], [3, 2, 1, 0, 2], [2, 0, 3, 1, 0]] {
        let sandbox = Sandbox::new().await;
        for index in order {
            import(&sandbox, HISTORY[index].0, HISTORY[index].1, "").await;
        }
        assert_eq!(
            failures(&sandbox).await,
            [
                "back new 03-10 03-02",
                "late new 03-11 03-10",
                "always failing 03-01 null",
                "old failing 03-02 03-01",
                "lost not-run 03-01 null",
                "muted not-run 03-01 null",
            ],
            "{order:?}"
        );
        let diff = json!([sandbox.json(&format!("diff {LANE}")).await]);
        assert_eq!(
            lines(&diff, "new_failures still_failing fixed newly_skipped not_run")[0]
                .replace("tests/t.py::T::", ""),
            "[late] [always,back,old] [mended] [muted,quiet] [lost]"
        );
        assert_eq!(sandbox.json("runs list").await.as_array().unwrap().len(), 4);
        assert_eq!(
            lines(&sandbox.json("failures --project p").await, "tickets")[5],
            "[SWDEV-500001]"
        );
    }
}

#[tokio::test]
async fn a_first_run_has_nothing_new_and_an_absent_test_is_gone_after_30_days() {
    let sandbox = Sandbox::new().await;
    import(&sandbox, "01-01", "a! b", "").await;
    assert_eq!(failures(&sandbox).await, ["a failing 01-01 null"]);
    assert_eq!(sandbox.json(&format!("diff {LANE}")).await["new_failures"], json!([]));
    import(&sandbox, "01-02", "b", "").await;
    import(&sandbox, "01-31", "b", "").await;
    assert_eq!(failures(&sandbox).await, ["a not-run 01-01 null"]);
    import(&sandbox, "02-01", "b", "").await;
    assert_eq!(failures(&sandbox).await, [""; 0]);
}

#[tokio::test]
async fn a_retry_in_another_file_is_flaky_however_the_files_arrive() {
    for batches in
        [vec!["r"], vec!["r/1.xml", "r/2.xml", "r/dist/3.xml"], vec!["r/dist r/2.xml", "r"]]
    {
        let sandbox = Sandbox::new().await;
        sandbox.write("r/1.xml", junit_at("2026-03-01T10:00:00", "a! b c!"));
        sandbox.write("r/2.xml", junit_at("2026-03-01T10:05:00", "a b!"));
        sandbox.write("r/dist/3.xml", junit_at("2026-03-01T10:09:00", "c"));
        for paths in batches {
            sandbox.ok(&format!("import {paths} {LANE} --at 2026-03-01")).await;
        }
        assert_eq!(
            lines(&sandbox.json("runs list").await, "counts.passed counts.failed counts.flaky"),
            ["0 2 1"]
        );
        assert_eq!(failures(&sandbox).await, ["b failing 03-01 null", "c failing 03-01 null"]);
    }
}

#[tokio::test]
async fn archives_are_known_by_content_and_a_repeat_changes_nothing() {
    let sandbox = Sandbox::new().await;
    let (inner, second) = (zipped("a b!"), junit("c"));
    sandbox.write(
        "results.bin",
        tar_gz(&[
            ("x/inner.dat", &inner),
            ("x/notes.xml", b"hello"),
            ("y/second.txt", second.as_bytes()),
        ]),
    );
    for _ in 0..2 {
        let run = sandbox.json("import results.bin --project p --target MI300X").await;
        assert_eq!(
            lines(&json!([run]), "id target branch counts.passed counts.failed"),
            ["1 gfx942 main 2 1"]
        );
    }
}

#[tokio::test]
async fn variants_fold_together_and_targets_stay_apart() {
    let sandbox = Sandbox::new().await;
    import(&sandbox, "03-01", "a! b", "--variant py3.11").await;
    import(&sandbox, "03-01", "a b", "--variant py3.12").await;
    import(&sandbox, "03-02", "a! b!", "--variant py3.12").await;
    sandbox.ok("import report.xml --project p --target gfx110X").await;
    let list = async |options| {
        lines(&sandbox.json(&format!("failures --project p {options}")).await, "target state")
    };
    assert_eq!(list("--target gfx942").await, ["gfx942 new", "gfx942 failing"]);
    assert_eq!(list("--target gfx942 --variant py3.12").await, ["gfx942 new", "gfx942 new"]);
    assert_eq!(list("--target navi31").await, ["gfx110X failing", "gfx110X failing"]);
    assert_eq!(list("--target gfx950").await, [""; 0]);
}

#[tokio::test]
async fn a_module_that_imports_again_is_fixed() {
    let sandbox = Sandbox::new().await;
    let broken = r#"<testsuite><testcase classname="" name="tests.t">
        <error message="collection failure">E   ImportError: no x</error>
    </testcase></testsuite>"#;
    sandbox.write("broken.xml", broken);
    sandbox.ok(&format!("import broken.xml {LANE} --at 2026-03-01")).await;
    assert_eq!(
        lines(&sandbox.json("failures --project p").await, "test message"),
        ["tests/t.py ImportError: no x"]
    );
    import(&sandbox, "03-02", "a", "").await;
    assert_eq!(failures(&sandbox).await, [""; 0]);
    assert_eq!(sandbox.json(&format!("diff {LANE}")).await["fixed"], json!(["tests/t.py"]));
    sandbox.ok(&format!("import broken.xml {LANE} --at 2026-03-03")).await;
    assert_eq!(failures(&sandbox).await, ["tests/t.py new 03-03 03-02"]);
}

#[tokio::test]
async fn deleting_a_run_takes_all_of_it_back() {
    let sandbox = Sandbox::new().await;
    import(&sandbox, "03-01", "a!", "").await;
    let wrong = import(&sandbox, "03-02", "a stray!", "").await;
    sandbox.ok(&format!("runs delete {}", wrong["id"])).await;
    assert_eq!(failures(&sandbox).await, ["a failing 03-01 null"]);
    let stored: Vec<(String, String)> = sqlx::query_as(
        "SELECT test.name, result.outcome FROM test LEFT JOIN result ON result.test = test.name",
    )
    .fetch_all(&mut sandbox.connect().await)
    .await
    .unwrap();
    assert_eq!(stored, [("T::a".to_owned(), "failed".to_owned())]);
    sandbox.fails("runs delete 99", &["no run 99", "runs list"]).await;
}

#[tokio::test]
async fn a_cut_report_keeps_its_whole_cases_and_marks_the_run_incomplete() {
    let sandbox = Sandbox::new().await;
    let whole = junit("a b! c");
    sandbox.write("cut.xml", &whole[..whole.find(r#"name="c""#).unwrap()]);
    let finished = sandbox.ok(&format!("import cut.xml {LANE}")).await;
    assert!(finished.stderr.contains("cut.xml is cut off"));
    assert_eq!(
        lines(&sandbox.json("runs list").await, "counts.passed counts.failed complete"),
        ["1 1 false"]
    );
}

#[tokio::test]
async fn bad_input_names_its_cause_and_stores_nothing() {
    let mut sandbox = Sandbox::new().await;
    sandbox.write("good.xml", junit("a"));
    sandbox.write("page.xml", "<html><body>Not Found</body></html>");
    sandbox.write("empty/readme.txt", "");
    sandbox.write("empty/more.txt", "");
    sandbox.write("cut.zip", &zipped("a")[..60]);
    sandbox
        .fails(&format!("import good.xml page.xml {LANE}"), &["page.xml", "no test report"])
        .await;
    sandbox.fails(&format!("import empty {LANE}"), &["none of its 2 files", "JUnit XML"]).await;
    sandbox.fails(&format!("import cut.zip {LANE}"), &["cut.zip is damaged"]).await;
    sandbox.fails(&format!("import nowhere.xml {LANE}"), &["nowhere.xml", "No such file"]).await;
    sandbox.fails("import good.xml --project p --target gfx9999", &["gfx9999", "[[target]]"]).await;
    sandbox.fails("failures --project p", &["no project `p`"]).await;
    assert_eq!(sandbox.run("import good.xml --project p").await.code, Some(2));
    assert_eq!(sandbox.json("runs list").await, json!([]));

    sandbox.set("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:1/db");
    sandbox.fails(&format!("import good.xml {LANE}"), &["127.0.0.1:1", "DATABASE_URL"]).await;
    assert!(!sandbox.run("runs list").await.stderr.contains("hunter2"));
}
