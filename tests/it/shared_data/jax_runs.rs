//! Two whole JAX runs on AMD GPUs, against answers that another program computed.

use gfxtriage::internal::world::{self, Repo, Run};
use serde_json::Value;

use super::{data, json, quoted, sorted};
use crate::support::{Sandbox, fixtures::days_ago, lines, site::Site};

const DAYS: [&str; 2] = ["2025-11-19", "2025-12-12"];

pub async fn import_runs(sandbox: &Sandbox) {
    for day in DAYS {
        sandbox
            .ok(&format!(
                "import {} --project jax --target gfx942",
                quoted(&format!("jax-runs/{day}.tar.gz"))
            ))
            .await;
    }
}

async fn assert_figures(sandbox: &Sandbox, expected: &Value) {
    let runs = sandbox.json("runs list").await;
    assert_eq!([&runs[1]["counts"], &runs[0]["counts"]], DAYS.map(|day| &expected["counts"][day]));
    let diff = sandbox.json("diff --project jax --target gfx942").await;
    for (change, count) in expected["diff"].as_object().unwrap() {
        assert_eq!(
            diff[change].as_array().unwrap().len(),
            count.as_u64().unwrap() as usize,
            "{change}"
        );
    }
    assert_eq!(sorted(&diff["fixed"]), sorted(&expected["fixed"]));
    let failures = sandbox.json("failures --project jax").await;
    let causes_of = |is_one: &dyn Fn(&Value) -> bool| {
        let causes: Vec<_> = failures
            .as_array()
            .unwrap()
            .iter()
            .filter(|failure| is_one(failure))
            .map(|failure| failure["cause"].as_str())
            .collect();
        (causes.len(), std::collections::BTreeSet::from_iter(causes).len())
    };
    assert_eq!(causes_of(&|failure| failure["state"] == "new"), (11, 2));
    for (text, count) in [("Shared memory size limit", 25), ("gpusparseSpMV", 18)] {
        assert_eq!(
            causes_of(&|failure| failure["state"] == "failing"
                && failure["message"].as_str().unwrap().contains(text)),
            (count, 1)
        );
    }
    for (state, tests) in expected["open_failures"].as_object().unwrap() {
        let in_state =
            failures.as_array().unwrap().iter().filter(|failure| failure["state"] == *state);
        assert_eq!(
            sorted(&in_state.map(|failure| failure["test"].clone()).collect()),
            sorted(tests),
            "{state}"
        );
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn imported_with_each_skip_list() {
    let expected = json("jax-runs/expected.json");
    for (list, entries) in expected["skip_lists"].as_object().unwrap() {
        let sandbox = Sandbox::new().await;
        import_runs(&sandbox).await;
        sandbox
            .ok(&format!("skips import {} --project jax", quoted(&format!("skip-files/{list}"))))
            .await;
        assert_figures(&sandbox, &expected).await;
        let mut skips = sandbox.json("skips list --project jax").await;
        skips.as_array_mut().unwrap().retain(|skip| skip["mechanism"] == "pytest-deselect");
        assert_eq!(
            lines(&skips, "line pattern tests failing"),
            lines(entries, "line pattern tests failing")
        );

        let site = Site::start(&sandbox, "serve").await;
        let tiles = site.page("/skips?mechanism=pytest-deselect").await.texts(".tiles a, .todo a");
        let wanted: &[&str] = if list.contains('@') {
            &["test still runs: 246", "59 name a failing test"]
        } else {
            &["test still runs: 15", "matches no test: 3", "6 name a failing test"]
        };
        assert!(wanted.iter().all(|tile| tiles.iter().any(|shown| shown == tile)), "{tiles:?}");
        let page = site.page("/targets/gfx942").await;
        assert_eq!(
            page.texts(".tiles a"),
            ["95 open failures", "11 new", "70 still failing", "14 not retested"]
        );
        if !list.contains('@') {
            site.page("/skips?finding=overbroad").await.row(&["pytest_skips.ini:25"]);
            page.row(&[
                "not retested",
                "testAutoPgleWithPersistentCache",
                "pytest_skips.ini:25",
                "pytest_skips.ini:26",
            ]);
        }
    }
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn synced_as_artifacts() {
    let runs = DAYS.into_iter().zip([24, 1]).map(|(day, age)| {
        let mut run = Run::new("nightly", "main", day, days_ago(age));
        run.add_job("run-tests", "linux-mi300-8gpu");
        run.add_artifact(
            "logs",
            world::zip([(
                "logs.tar.gz",
                std::fs::read(data(&format!("jax-runs/{day}.tar.gz"))).unwrap(),
            )])
            .unwrap(),
        );
        run
    });
    let mut sandbox = Sandbox::new().await;
    let github =
        sandbox.github(vec![Repo { runs: runs.collect(), ..Repo::new("ROCm/jax", "") }]).await;
    let sync = format!("sync --repo ROCm/jax --since {}", days_ago(25).date_naive());
    sandbox.ok(&sync).await;
    assert_figures(&sandbox, &json("jax-runs/expected.json")).await;
    sandbox.ok(&sync).await;
    assert_eq!(crate::ci::sync::downloads(&github), 2);
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn the_review_of_the_second_run_s_week_has_its_figures() {
    let sandbox = Sandbox::new().await;
    import_runs(&sandbox).await;
    let review = sandbox.json("review --project jax --week 2025-W50").await;
    assert_eq!(
        lines(
            &review["targets"],
            "new_failures new_causes still_failing fixed newly_skipped not_run"
        ),
        ["11 2 70 2 320 10621"]
    );
    assert_eq!(
        review["summary"][1],
        "Coverage lost: 320 tests newly skipped for 1 reason, and 10,621 tests no longer run."
    );
}

#[tokio::test]
#[ignore = "needs GFXTRIAGE_TEST_DATA"]
async fn the_files_that_the_second_run_lacks_lose_no_skip_and_have_no_dead_one() {
    let list = quoted("skip-files/ROCm+rocm-jax/ci/pytest_skips.ini");
    let sandbox = Sandbox::new().await;
    import_runs(&sandbox).await;
    sandbox
        .ok(&format!(
            "import {} --project second --target gfx942",
            quoted("jax-runs/2025-12-12.tar.gz")
        ))
        .await;
    sandbox.ok(&format!("skips import {list} --project second")).await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    assert_eq!(site.page("/skips?project=second&finding=dead").await.texts("a.test").len(), 3);
    assert_eq!(site.page("/skips?project=jax&state=removed").await.texts("a.test"), [""; 0]);
}
