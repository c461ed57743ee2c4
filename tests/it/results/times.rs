//! Tests' times: on their pages, in `slow` and the review, and against CUDA.

use crate::support::{
    Sandbox,
    fixtures::{days_ago, junit},
    lines,
    site::Site,
};

/// Each word is a test of [`junit`] and its time, as in `a=1.5` or `b!=3`.
fn timed(tests: &str) -> String {
    let pairs = Vec::from_iter(tests.split(' ').filter_map(|word| word.split_once('=')));
    let mut report = junit(&Vec::from_iter(pairs.iter().map(|(test, _)| *test)).join(" "));
    for (test, time) in pairs {
        let name = format!(r#" name="{}""#, test.trim_end_matches(['!', '-']));
        report = report.replace(&name, &format!(r#"{name} time="{time}""#));
    }
    report
}

#[tokio::test]
async fn only_a_test_that_stays_slower_in_its_own_lane_is_listed() {
    let sandbox = Sandbox::new().await;
    for days in (0..7).rev() {
        let tests = match days {
            3.. => "slower=2 once=2 broken=2 absurd=2",
            1 | 2 => "slower=7 once=2 broken!=90 absurd=1e99 fresh=30",
            _ => "slower=7.2 once=40 broken!=90 absurd=-3 fresh=30",
        };
        sandbox.import("gfx942", days, timed(tests)).await;
        sandbox.import("gfx950", days, timed("slower=7")).await;
    }
    let slow = sandbox.json("slow --project p").await;
    assert_eq!(
        lines(&slow, "kind name target seconds usual_seconds"),
        ["test tests/t.py::T::slower gfx942 7.0 2.0"]
    );
    assert!(slow[0]["since"].as_str().unwrap().starts_with(&days_ago(2).date_naive().to_string()));
    assert!(
        sandbox
            .ok("slow --project p --target gfx950")
            .await
            .stdout
            .starts_with("Nothing has become slower")
    );
    sandbox.fails("slow --project q", &["q"]).await;

    let site = Site::start(&sandbox, "serve").await;
    let test = site.page(&site.page("/slow").await.links("a.test")[0]).await;
    test.row(&["gfx942", "slower 7.2 s usually 2.0 s"]);
    let review =
        sandbox.ok(&format!("review --week {}", days_ago(0).format("%G-W%V"))).await.stdout;
    assert!(review.contains("this test has taken 7.0 s, usually 2.0 s"), "{review}");
}

#[tokio::test]
async fn failures_and_skips_hide_no_slowdown() {
    let sandbox = Sandbox::new().await;
    let history = ["a=2", "a!=6", "a=2", "a!=6", "a=2", "a=2", "a=6", "a=6", "a=6", "a-=0 b=1"];
    for (days, tests) in (0..10).rev().zip(history) {
        sandbox.import("gfx942", days, timed(tests)).await;
    }
    assert_eq!(
        lines(&sandbox.json("slow --project p").await, "seconds usual_seconds"),
        ["6.0 2.0"]
    );
}

#[tokio::test]
async fn a_test_that_was_deleted_with_its_run_gets_its_time_again() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 3, timed("a=1")).await;
    sandbox.import("gfx942", 2, timed("a=1 b=2")).await;
    sandbox.ok(&format!("runs delete {}", sandbox.json("runs list").await[0]["id"])).await;
    sandbox.import("gfx942", 1, timed("a=1 b!=3")).await;
    let site = Site::start(&sandbox, "serve").await;
    let test = &site.api("/failures").await["items"][0]["test_id"];
    let runs = &site.api(&format!("/tests/{test}")).await["history"][0]["runs"];
    assert_eq!(lines(runs, "time.seconds"), ["null", "3.0"]);
}

#[tokio::test]
async fn results_without_times_say_so() {
    let sandbox = Sandbox::new().await;
    sandbox.import("gfx942", 1, junit("a!")).await;
    let site = Site::start(&sandbox, "serve").await;
    let test = &site.api("/failures").await["items"][0]["test_id"];
    for path in ["/slow", &format!("/tests/{test}")] {
        assert!(site.page(path).await.says("No times are stored for these results."), "{path}");
    }
    assert!(sandbox.ok("slow --project p").await.stdout.starts_with("No times are stored"));
}

#[tokio::test]
async fn parity_lists_what_is_much_slower_and_fills_the_sheet() {
    let sandbox = Sandbox::new().await;
    for (target, tests) in [
        ("gfx942", "slow=8 quick=0.3 quicker=1 broken!=60"),
        ("cuda", "slow=2 quick=0.01 quicker=2 broken=2"),
    ] {
        sandbox.write("r.xml", timed(tests));
        sandbox.ok(&format!("import r.xml --project p --target {target} --commit abc")).await;
    }
    let parity = "parity --project p --target gfx942";
    let slower = &sandbox.json(parity).await["slower"]["tests"];
    assert_eq!(lines(slower, "test seconds cuda.seconds"), ["tests/t.py::T::slow 8.0 2.0"]);
    let sheet = sandbox.ok(&format!("{parity} --format csv")).await.stdout;
    assert!(sheet.contains("PASSED,,8.000,PASSED,,2.000,6.000,300.000,,"), "{sheet}");
    assert!(sheet.contains("PASSED,,1.000,PASSED,,2.000,-1.000,-50.000,,"), "{sheet}");
}
