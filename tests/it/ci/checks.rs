//! Jenkins' check runs, and commit statuses.

use gfxtriage::internal::world::{Check, Commit, Pull, Repo};

use crate::support::{Sandbox, fixtures::days_ago, lines, site::Site};

pub const TEST: &str = "GPUTests.test_var_mean_tile_reduction_True_cuda";
pub const ID: &str =
    "inductor/test_torchinductor.py::GPUTests::test_var_mean_tile_reduction_True_cuda";
const SYNC: &str = "sync --repo ROCm/pytorch";

pub fn jenkins_failure(sha: &str, days: i64, title: &str) -> Check {
    let text = format!(
        "## `{TEST}`\n\n```text\nAssertionError: Tensor-likes are not close!\n\nMismatched elements: {days} / 64\n\n\
         To run it:\n    PYTORCH_TEST_WITH_ROCM=1 python test/inductor/test_torchinductor.py {TEST}\n```\n\n\
         <details><summary>Stack trace</summary>\n\n```text\nTraceback (most recent call last):\n  \
         File \"test_torchinductor.py\", line 9, in test_var_mean\nAssertionError: Tensor-likes are not close!\n```\n</details>\n"
    );
    Check {
        text,
        ..Check::new(
            sha,
            "Tests / Tests / Test Inductor / Run pytorch_inductor_1",
            "failure",
            title,
            days_ago(days),
        )
    }
}

pub fn fork() -> Repo {
    let pull = Pull {
        number: 3299,
        base: "release/2.12".into(),
        head_sha: "head".into(),
        updated_at: days_ago(1),
        ..Pull::default()
    };
    let commit = Commit {
        branch: "release/2.12".into(),
        sha: "base".into(),
        message: "Earlier".into(),
        at: days_ago(2),
    };
    Repo { pulls: vec![pull], commits: vec![commit], ..Repo::new("ROCm/pytorch", "") }
}

#[tokio::test]
async fn a_jenkins_failure_on_a_pull_request_is_the_same_test_as_in_xml() {
    let mut sandbox = Sandbox::new().await;
    let mut repo = fork();
    let title = format!("{TEST} failed");
    repo.checks = vec![
        jenkins_failure("base", 2, &title),
        jenkins_failure("head", 1, &title),
        Check::new("head", "Jenkins", "failure", "Unstable", days_ago(1)),
    ];
    repo.statuses = ["pending", "success"]
        .map(|state| Check::new("head", "Math CI Summary", state, "All done", days_ago(1)))
        .into();
    let github = sandbox.github(vec![repo]).await;
    sandbox.ok(SYNC).await;
    sandbox.write("r.xml", format!(
        r#"<testsuite><testcase classname="GPUTests" file="inductor/test_torchinductor.py" name="{}"/></testsuite>"#,
        TEST.trim_start_matches("GPUTests.")
    ));
    sandbox.ok("import r.xml --project pytorch --target gfx942").await;

    let runs = sandbox.json("runs list --target unknown").await;
    assert_eq!(
        lines(&runs, "branch pull_number counts.failed complete"),
        ["release/2.12 3299 1 true", "release/2.12 null 1 true"]
    );
    let failures = sandbox.json("failures --project pytorch").await;
    assert_eq!(lines(&failures, "test target branch"), [format!("{ID} unknown release/2.12")]);

    let site = Site::start(&sandbox, "serve").await;
    let run = site.page(&format!("/runs/{}", runs[0]["id"])).await;
    run.row(&["Math CI Summary", "success", "All done"]);
    run.row(&["Jenkins", "Unstable"]);
    let test = site.page(&run.links("a.test")[0]).await;
    assert_eq!(
        test.texts(".command code"),
        [format!("PYTORCH_TEST_WITH_ROCM=1 python test/inductor/test_torchinductor.py {TEST}")]
    );
    test.row(&["gfx942", "passing"]);
    test.row(&["unknown checks", "never passed"]);

    github.world().requests.clear();
    sandbox.ok(SYNC).await;
    assert!(github.world().requests.iter().all(|seen| seen.status == 304));
}

#[tokio::test]
async fn a_cut_list_says_what_it_hides_and_absence_proves_no_pass() {
    let mut sandbox = Sandbox::new().await;
    let mut repo = fork();
    repo.checks.push(jenkins_failure("base", 2, "failed: 40, passed: 900"));
    let github = sandbox.github(vec![repo]).await;
    sandbox.write("gfxtriage.toml", "[[source]]\nrepo = 'ROCm/pytorch'\ntarget = 'mi250'");
    sandbox.ok("sync").await;
    let runs = sandbox.json("runs list").await;
    assert_eq!(
        lines(&runs, "target counts.failed counts.passed complete"),
        ["gfx90a 40 900 false"]
    );
    let page = Site::start(&sandbox, "serve").await.page(&format!("/runs/{}", runs[0]["id"])).await;
    assert!(page.says("39 more failures not shown"));

    // The checks of a commit arrive after the commit itself has been seen.
    github.world().repos[0].commits.push(Commit {
        branch: "release/2.12".into(),
        sha: "next".into(),
        at: days_ago(1),
        ..Commit::default()
    });
    sandbox.ok("sync").await;
    let green = Check {
        text: String::new(),
        conclusion: "success".into(),
        ..jenkins_failure("next", 1, "passed: 940")
    };
    github.world().repos[0].checks.push(green);
    sandbox.ok("sync").await;
    assert_eq!(lines(&sandbox.json("failures --project pytorch").await, "state"), ["not-run"]);
}
