//! Jenkins' builds: those that checks link to, and those of a job that is followed.

use std::time::Duration;

use gfxtriage::internal::{
    standin::{Fault, StandIn, jenkins::Build},
    world::{Check, Repo},
};
use serde_json::{Value, json};

use super::{
    checks::{ID, TEST, fork, jenkins_failure},
    presets::lanes,
    recovery::{kill_sync, state},
    sync_faults::fault,
};
use crate::support::{
    Sandbox,
    fixtures::{days_ago, gtest_log},
    lines,
    site::Site,
};

async fn sandbox_for(standin: &StandIn, more: &str) -> Sandbox {
    let mut sandbox = Sandbox::new().await;
    sandbox.aim_at(standin);
    let site = format!("[[jenkins]]\nurl = '{}'\nuser = 'qa'\n", standin.jenkins_url());
    sandbox.write("gfxtriage.toml", format!("{site}[[source]]\nrepo = 'ROCm/pytorch'\n{more}"));
    sandbox
}

/// As PyTorch's reports leave it: a class without its module, and the file only in a failure's command.
fn suite(gpu: &str, status: &str) -> Value {
    let (class, name) = TEST.split_once('.').unwrap();
    let details = (status != "PASSED").then(|| {
        format!("AssertionError: Tensor-likes are not close!\n\npython test/inductor/test_torchinductor.py {TEST}")
    });
    json!({
        "name": "pytest", "enclosingBlockNames": ["Run pytorch_inductor_1", "Test Inductor", gpu],
        "cases": [
            {"className": class, "name": name, "status": status, "duration": 12.5, "errorDetails": details},
            {"className": class, "name": "test_add_cuda", "status": "FIXED", "duration": 0.1, "errorDetails": null},
            {"className": class, "name": "test_fft_cuda", "status": "SKIPPED", "skippedMessage": "needs 2 GPUs"},
        ],
    })
}

/// Case 5: a failure on a pull request, whose base branch passes on one GPU and fails on the other.
async fn case_5() -> StandIn {
    let standin = StandIn::start(vec![fork()]).await.unwrap();
    let site = standin.jenkins_url();
    let mut world = standin.world();
    for (sha, job, days, on_mi300) in
        [("base", "release%2F2.12", 2, "PASSED"), ("head", "PR-3299", 1, "REGRESSION")]
    {
        let suites = vec![suite("MI300", on_mi300), suite("MI250", "FAILED")];
        let job = format!("job/pytorch/job/{job}");
        let link =
            Some(format!("{site}/{}/4/display/redirect?page=tests", job.replace('%', "%25")));
        world.repos[0]
            .checks
            .push(Check { link, ..jenkins_failure(sha, days, &format!("{TEST} failed")) });
        world.jenkins.push(Build {
            suites: Some(suites),
            ..Build::new(&job, 4, "UNSTABLE", days_ago(days))
        });
    }
    drop(world);
    standin
}

#[tokio::test]
async fn a_linked_build_gives_its_passes_its_gpus_and_a_verdict() {
    let standin = case_5().await;
    let sandbox = sandbox_for(&standin, "").await;
    standin.world().jenkins[1].result = None;
    sandbox.ok("sync").await;
    let verdicts = async || {
        lines(&sandbox.json("pr ROCm/pytorch#3299").await["failures"], "test target verdict")
    };
    assert_eq!(verdicts().await, [format!("{ID} unknown no-baseline")]);

    standin.world().jenkins[1].result = Some("UNSTABLE");
    sandbox.ok("sync").await;
    let expected = [
        "3299 gfx90a pytorch 1 1",
        "3299 gfx942 pytorch 1 1",
        "gfx90a pytorch 1 1",
        "gfx942 pytorch 2 0",
    ];
    assert_eq!(
        lanes(&sandbox).await,
        expected.map(|lane| format!("pytorch ROCm/pytorch release/2.12 {lane}"))
    );
    assert_eq!(verdicts().await, [format!("{ID} gfx942 new"), format!("{ID} gfx90a on-base")]);

    let site = Site::start(&sandbox, "serve --no-worker").await;
    site.page("/status").await.row(&[&standin.jenkins_url(), "ROCm/pytorch", "2"]);
    let failure = &sandbox.json("failures --project pytorch").await[0];
    assert!(site.page(&format!("/tests/{}", failure["test_id"])).await.says("12"));
    standin.world().requests.clear();
    sandbox.ok("sync").await;
    assert!(standin.world().requests.iter().all(|seen| !seen.uri.starts_with("/jenkins")));
}

#[tokio::test]
async fn passes_that_were_stored_without_their_file_join_the_failure_that_names_it() {
    let standin = case_5().await;
    let sandbox = sandbox_for(&standin, "").await;
    let of_pull = {
        let mut world = standin.world();
        world.jenkins[0].suites = Some(vec![suite("MI300", "PASSED")]);
        let checks = &mut world.repos[0].checks;
        (checks[0].title, checks[0].text) = ("passed: 2".into(), String::new());
        checks.pop().unwrap()
    };
    sandbox.ok("sync").await;
    standin.world().repos[0].checks.push(of_pull);
    sandbox.ok("sync").await;
    let report = sandbox.json("pr ROCm/pytorch#3299").await;
    assert_eq!(lines(&report["failures"], "target verdict"), ["gfx942 new", "gfx90a no-baseline"]);
}

#[tokio::test]
async fn faults_and_kills_lose_and_double_nothing() {
    let standin = case_5().await;
    let sandbox = sandbox_for(&standin, "").await;
    sandbox.ok("sync").await;
    let clean = state(&mut sandbox.connect().await).await;

    let sandbox = sandbox_for(&standin, "").await;
    standin.world().faults = vec![
        fault("/4/api/json", 1, 503),
        Fault { headers: vec![("retry-after", "1".into())], ..fault("/4/api/json", 1, 429) },
        Fault { breaks_after: Some(Duration::ZERO), status: None, ..fault("/testReport/", 1, 0) },
        Fault {
            body: r#"{"failCount": 1, "suites": [{"na"#.into(),
            ..fault("/testReport/", 1, 200)
        },
    ];
    sandbox.ok("sync").await;
    assert!(standin.world().faults.iter().all(|fault| fault.times == 0));
    assert_eq!(state(&mut sandbox.connect().await).await, clean);

    let sandbox = sandbox_for(&standin, "").await;
    for _ in 0..3 {
        let asked = |standin: &StandIn| {
            standin.world().requests.iter().filter(|seen| seen.uri.contains("/testReport/")).count()
        };
        let before = asked(&standin);
        let mut sync = sandbox.command("sync").spawn().unwrap();
        while asked(&standin) == before && sync.try_wait().unwrap().is_none() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        let _ = sync.kill().await;
    }
    kill_sync(&sandbox, "sync", &standin, 4, Duration::from_millis(40)).await;
    sandbox.ok("sync").await;
    assert_eq!(state(&mut sandbox.connect().await).await, clean);
}

#[tokio::test]
async fn a_refused_token_or_a_discarded_build_leaves_the_check_s_own_text() {
    let standin = case_5().await;
    let mut sandbox = sandbox_for(&standin, "").await;
    sandbox.ok("doctor").await;
    sandbox.set("JENKINS_TOKEN", "expired");
    assert!(
        sandbox
            .run("doctor")
            .await
            .stdout
            .contains("Jenkins refused the token (401). Set JENKINS_TOKEN")
    );
    sandbox.fails("sync", &["Jenkins refused the token"]).await;
    sandbox.aim_at(&standin);
    standin.world().jenkins.clear();
    sandbox.ok("sync").await;
    assert_eq!(
        lines(&sandbox.json("failures --project pytorch").await, "test target"),
        [format!("{ID} unknown")]
    );
}

#[tokio::test]
async fn a_status_gets_its_console_and_names_its_gpu() {
    let standin = StandIn::start(vec![fork()]).await.unwrap();
    let link = Some(format!("{}/job/lib/9/", standin.jenkins_url()));
    let status = Check::new("base", "Jenkins - Release Navi32", "failure", "Failed", days_ago(2));
    standin.world().repos[0].statuses.push(Check { link, ..status });
    let console = gtest_log("a b!") + "ERROR: script returned exit code 2\nFinished: FAILURE\n";
    standin
        .world()
        .jenkins
        .push(Build { console, ..Build::new("job/lib", 9, "FAILURE", days_ago(2)) });

    // The site comes into the settings only after the status has been stored.
    let sandbox = sandbox_for(&standin, "").await;
    sandbox.write("plain.toml", "");
    sandbox.ok("--config plain.toml sync --repo ROCm/pytorch").await;
    sandbox.ok("sync").await;
    assert_eq!(lanes(&sandbox).await, ["pytorch ROCm/pytorch release/2.12 gfx1101 lib 1 1"]);
}

#[tokio::test]
async fn a_followed_job_gives_its_nightlies_however_many_there_are() {
    let standin = StandIn::start(vec![Repo::new("ROCm/pytorch", "")]).await.unwrap();
    let nightly = |number: i64, result| Build {
        is_scheduled: true,
        checkout: Some(["ROCm/pytorch".into(), "develop".into(), format!("{number:040}")]),
        ..Build::new(
            "job/qa/job/nightly",
            number,
            result,
            days_ago(1) - chrono::TimeDelta::minutes(200 - number),
        )
    };
    let stage = |name: &str, text: &str| format!("[Pipeline] {{ ({name})\n{text}\n[Pipeline] }}\n");
    let broken = stage("Build gfx950", "k.cpp:3:1: error: unknown type name 'tile_t'");
    let mut builds = Vec::from_iter((2..=102).map(|number| nightly(number, "NOT_BUILT")));
    builds.push(Build { suites: Some(vec![suite("gfx950", "PASSED")]), ..nightly(1, "SUCCESS") });
    builds.push(Build {
        console: broken + "ERROR: script returned exit code 1\n",
        ..nightly(103, "FAILURE")
    });
    standin.world().jenkins = builds;
    let follow = format!("jenkins = ['{}/job/qa/job/nightly']\n", standin.jenkins_url());
    let rule = "[[source.rule]]\nworkflow = '^qa/nightly$'\njob = 'Test (?<part>\\w+)'\nvariant = '{part}'";
    let sandbox = sandbox_for(&standin, &format!("{follow}{rule}")).await;
    sandbox.ok("sync").await;

    assert_eq!(lanes(&sandbox).await, ["pytorch ROCm/pytorch develop gfx950 Inductor 2 0"]);
    let jobs = lines(&sandbox.json("jobs --project pytorch").await, "job kind line");
    assert_eq!(jobs, ["Build gfx950 build k.cpp:3:1: error: unknown type name 'tile_t'"]);
    let grid = sandbox.json("pipeline --project pytorch").await;
    assert_eq!(lines(&grid["cells"], "target state"), ["gfx950 blocked"]);
}

#[tokio::test]
async fn a_saved_test_report_can_be_inspected_and_imported() {
    let sandbox = Sandbox::new().await;
    let child = json!({"child": {"url": "https://j.test/job/a/gpu=mi300/4/"}, "result": {"suites": [suite("x", "FAILED")]}});
    sandbox.write("report.json", json!({"failCount": 1, "childReports": [child]}).to_string());
    let report = sandbox.json("inspect report report.json").await;
    assert_eq!(
        lines(&json!([report]), "format counts.passed counts.skipped truncated"),
        ["jenkins-json 1 1 false"]
    );
    sandbox.ok("import report.json --project p --target gfx942 --at 2026-01-01").await;
    assert_eq!(lines(&sandbox.json("failures --project p").await, "test"), [ID]);

    sandbox.write(
        "report.json",
        json!({"failCount": 0, "suites": [suite("x", "PASSED")]}).to_string(),
    );
    sandbox.ok("import report.json --project p --target gfx942 --at 2026-01-02").await;
    assert_eq!(sandbox.json("failures --project p").await, json!([]));
}

#[tokio::test]
async fn an_unstable_build_whose_report_has_only_passes_is_not_green() {
    let standin = StandIn::start(vec![Repo::new("ROCm/pytorch", "")]).await.unwrap();
    let stage = format!("[Pipeline] {{ (Smoke gfx950)\n{}\n[Pipeline] }}\n", gtest_log("a b!"));
    for (job, console) in [("job/told", stage), ("job/silent", String::new())] {
        standin.world().jenkins.push(Build {
            is_scheduled: true,
            checkout: Some(["ROCm/pytorch".into(), "develop".into(), format!("{:040}", 1)]),
            suites: Some(vec![suite("gfx950", "PASSED")]),
            console,
            ..Build::new(job, 1, "UNSTABLE", days_ago(1))
        });
    }
    let follow = format!("jenkins = ['{0}/job/told', '{0}/job/silent']\n", standin.jenkins_url());
    let sandbox = sandbox_for(&standin, &follow).await;
    sandbox.ok("sync").await;
    let failures = lines(&sandbox.json("failures --project pytorch").await, "test");
    assert!(failures.len() == 1 && failures[0].ends_with("::b"), "{failures:?}");
    assert_eq!(lines(&sandbox.json("jobs --project pytorch").await, "job"), ["silent"]);
}
