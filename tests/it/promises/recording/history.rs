//! Three weeks of made-up CI in one small repository, for the stand-in GitHub to serve.

use std::path::Path;

use gfxtriage::internal::{
    git_history::{self, NewCommit},
    world::{Check, Commit, JiraIssue, Pull, Repo, Run},
};

use crate::support::fixtures::{days_ago, gtest_log, rocminfo, zipped};

pub const REPO: &str = "acme/waves";
const SUBMODULE: &str = "acme/kernels";
const SKIP_LIST: &str = "ci/skips.ini";
const RELEASE: &str = "release/1.0";

/// One commit on `main`, and its run. The results are in the words of `fixtures::junit`.
struct Night {
    days_ago: i64,
    message: &'static str,
    on_mi300: &'static str,
    on_mi355: &'static str,
}

const NIGHTS: [Night; 5] = [
    Night {
        days_ago: 20,
        message: "Add the solvers",
        on_mi300: "test_fft test_scan test_sort test_norm! test_half-",
        on_mi355: "test_fft test_scan test_sort test_norm test_half-",
    },
    Night {
        days_ago: 15,
        message: "Tile the transform (#10)",
        on_mi300: "test_fft test_scan test_sort test_norm! test_half-",
        on_mi355: "test_fft test_scan test_sort! test_norm test_half-",
    },
    Night {
        days_ago: 7,
        message: "Mend test_norm on MI300 (#11)",
        on_mi300: "test_fft! test_scan test_sort test_norm test_half- test_pad!",
        on_mi355: "test_fft! test_scan! test_sort! test_norm test_half- test_pad!",
    },
    Night {
        days_ago: 4,
        message: "Speed up the build",
        on_mi300: "test_fft! test_scan test_sort test_norm test_half- test_pad!",
        on_mi355: "test_fft! test_scan! test_sort! test_norm test_half- test_pad!",
    },
    Night {
        days_ago: 1,
        message: "Vectorize the gather",
        on_mi300: "test_fft! test_scan test_sort test_norm test_half- test_pad! test_gather",
        on_mi355: "test_fft! test_scan! test_sort! test_norm! test_half- test_pad!",
    },
];

/// What CUDA ran. It has a test that the skip list keeps from ROCm.
pub const ON_CUDA: &str = "test_fft test_scan test_sort test_norm test_half test_pad test_graph";

/// Makes the git repository in `origin`.
pub fn repo(origin: &Path) -> Repo {
    let mut repo = Repo::new(REPO, &git_history::clone_url(origin));
    let shas = commit_all(origin, &mut repo);
    for (night, sha) in NIGHTS.iter().zip(&shas) {
        let mut run = Run::new("nightly", "main", sha, days_ago(night.days_ago));
        add_tests(&mut run, "mi300", night.on_mi300);
        add_tests(&mut run, "mi355", night.on_mi355);
        repo.runs.push(run);
    }
    add_mishaps(&mut repo.runs);
    let mut on_release = Run::new("nightly", RELEASE, &shas[NIGHTS.len()], days_ago(6));
    add_tests(&mut on_release, "mi300", "test_fft test_scan test_norm!");
    repo.runs.push(on_release);
    add_merged_pulls(&mut repo, &shas);
    add_open_pull(origin, &mut repo);
    repo
}

/// It is no source, so only the API has its commits.
pub fn submodule() -> Repo {
    let commit = |letter: &str| Commit {
        sha: letter.repeat(40),
        message: "Tune a kernel (#3)".into(),
        ..Commit::default()
    };
    Repo { commits: vec![commit("a"), commit("b")], ..Repo::new(SUBMODULE, "") }
}

pub fn tickets() -> Vec<JiraIssue> {
    let ticket = |key: &str, summary: &str, resolved_at| JiraIssue {
        key: key.into(),
        summary: summary.into(),
        resolved_at,
        ..JiraIssue::default()
    };
    vec![
        ticket("WAVE-101", "Graph capture hangs", None),
        ticket("WAVE-102", "The norm overflows", Some(days_ago(6))),
        ticket("WAVE-103", "The transform is off by a tile", None),
    ]
}

pub fn add_tests(run: &mut Run, chip: &str, tests: &str) {
    let job = run.add_job(&format!("test ({chip})"), &format!("linux-{chip}"));
    if tests.contains('!') {
        job.fail();
    }
    let artifact = format!("test-reports-{}", job.id);
    run.add_artifact(&artifact, zipped(tests));
}

fn skip_list(second_test: &str) -> Vec<(String, String)> {
    let text = format!(
        "[pytest]\naddopts =\n    # Hangs, see WAVE-101\n    --deselect tests/t.py::T::test_graph\n\n    \
         --deselect tests/t.py::T::{second_test}\n"
    );
    vec![(SKIP_LIST.to_owned(), text)]
}

/// Gives the hash of each night's commit, and then that of the release branch's.
fn commit_all(origin: &Path, repo: &mut Repo) -> Vec<String> {
    let commit = |branch: &str, message: &str, days| NewCommit {
        branch: branch.into(),
        message: message.into(),
        at: days_ago(days),
        files: skip_list("test_sparse"),
    };
    let mut commits: Vec<NewCommit> =
        NIGHTS.iter().map(|night| commit("main", night.message, night.days_ago)).collect();
    commits.push(commit(RELEASE, "Tile the transform (#12)", 6));
    for (commit, inner) in commits.iter_mut().zip(submodule().commits) {
        let link = ("kernels".to_owned(), git_history::submodule_at(&inner.sha));
        commit.files.extend([git_history::gitmodules(&[SUBMODULE]), link]);
    }
    let shas = git_history::commit_all(origin, &commits).unwrap();
    for (NewCommit { branch, message, at, .. }, sha) in commits.into_iter().zip(&shas) {
        repo.commits.push(Commit { branch, sha: sha.clone(), message, at });
    }
    shas
}

/// Jobs and artifacts of the kinds that do not simply give a report.
fn add_mishaps(nightlies: &mut [Run]) {
    let [first, retried, with_log, damaged, last] = nightlies else { unreachable!() };
    first.add_job("lint", "ubuntu-latest");

    retried.rerun_failed_jobs(retried.started_at + chrono::TimeDelta::hours(1));
    add_tests(retried, "mi355", "test_fft test_scan test_sort test_norm test_half-");

    with_log
        .add_job("test kernels", "linux-gfx1100")
        .fail()
        .print(&(rocminfo("gfx1100") + &gtest_log("copy fill!")));

    damaged.add_job("test (mi250)", "linux-mi250");
    damaged.add_artifact("test-reports-mi250", "this is no zip file");

    last.add_job("test kernels", "linux-gfx1100").fail_at("Pull the image").print("no space left");
    add_unplaced(last);
}

/// A GPU job whose target nothing tells.
fn add_unplaced(run: &mut Run) {
    run.add_job("test on rocm", "lab-gpu").print(&gtest_log("probe"));
}

fn add_merged_pulls(repo: &mut Repo, shas: &[String]) {
    let merged = |number, title: &str, sha: &String, days| Pull {
        number,
        title: title.into(),
        base: "main".into(),
        head_branch: format!("change-{number}"),
        head_sha: format!("{number:040}"),
        merge_sha: Some(sha.clone()),
        updated_at: days_ago(days),
        commit_messages: vec![title.into()],
        ..Pull::default()
    };
    let fix = Pull {
        body: Some("Fixes WAVE-102. `tests/t.py::T::test_norm` passes again.".into()),
        ..merged(11, "Mend test_norm on MI300", &shas[2], 7)
    };
    let port = Pull {
        base: RELEASE.into(),
        body: Some("Cherry-pick of #10".into()),
        ..merged(12, "[release/1.0] Tile the transform", &shas[NIGHTS.len()], 6)
    };
    repo.pulls.extend([merged(10, "Tile the transform", &shas[1], 15), fix, port]);
}

/// It swaps one skip for another, and has a run, check runs and a commit status.
fn add_open_pull(origin: &Path, repo: &mut Repo) {
    let title = "Run the sparse test, and leave out the scan";
    let at = days_ago(1);
    let change = NewCommit {
        branch: "main".into(),
        message: title.into(),
        at,
        files: skip_list("test_scan"),
    };
    let head = git_history::commit_pull(origin, 13, change).unwrap();

    let mut run = Run::new("nightly", "change-13", &head, at);
    run.event = "pull_request".into();
    add_tests(&mut run, "mi300", "test_fft! test_sort! test_norm test_sparse");
    repo.runs.push(run);

    let failure = "## `T.test_sort`\n\n```text\nAssertionError: the keys are out of order\n```\n";
    let with_tests = Check {
        text: failure.into(),
        ..Check::new(&head, "Tests / Test mi250", "failure", "failed: 1, passed: 3", at)
    };
    repo.checks = vec![with_tests, Check::new(&head, "Jenkins", "failure", "Unstable", at)];
    repo.statuses = vec![Check::new(&head, "Licence scan", "success", "Nothing found", at)];
    repo.pulls.push(Pull {
        number: 13,
        title: title.into(),
        base: "main".into(),
        head_branch: "change-13".into(),
        head_sha: head,
        updated_at: at,
        ..Pull::default()
    });
}
