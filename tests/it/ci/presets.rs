//! Each preset against the stand-in, with the names that its repositories really use.

use gfxtriage::internal::{
    standin::StandIn,
    world::{self, Pull, Repo, Run},
};

use crate::{
    ci::{checks, sync::requests_with},
    results::job_logs::log_requests,
    support::{
        Sandbox,
        fixtures::{days_ago, gtest_log, junit, pytest_log, rocminfo, zipped},
        lines,
        site::Site,
    },
};

pub fn repo(name: &str, runs: Vec<Run>) -> Repo {
    Repo { runs, ..Repo::new(name, "") }
}

pub fn run(workflow: &str, branch: &str) -> Run {
    Run::new(workflow, branch, "c0ffee", days_ago(1))
}

fn dispatched(workflow: &str, title: &str) -> Run {
    Run { event: "workflow_dispatch".into(), title: Some(title.into()), ..run(workflow, "main") }
}

pub async fn lanes(sandbox: &Sandbox) -> Vec<String> {
    let fields =
        "project repository branch pull_number target variant counts.passed counts.failed purpose";
    let lanes = lines(&sandbox.json("runs list").await, fields);
    let mut lanes: Vec<_> =
        lanes.iter().map(|lane| lane.replace(" null", "").replace(" health", "")).collect();
    lanes.sort();
    lanes
}

pub async fn start(preset: &str, repos: Vec<Repo>) -> (Sandbox, StandIn) {
    let mut sandbox = Sandbox::new().await;
    let github = sandbox.github(repos).await;
    let bucket = github.bucket_url();
    let mirrors = ["gha-artifacts", "ossci-raw-job-status"]
        .map(|name| format!("'https://{name}.s3.amazonaws.com/' = '{bucket}'\n"));
    sandbox.write(
        "gfxtriage.toml",
        format!("presets = ['{preset}']\n[mirrors]\n{}", mirrors.concat()),
    );
    (sandbox, github)
}

/// Adds a shard, and gives the end of its reports' name.
fn pytorch_job(
    run: &mut Run,
    prefix: &str,
    (config, shard, shards): (&str, u32, u32),
    runner: &str,
    extra: &str,
) -> String {
    let id = run
        .add_job(&format!("{prefix} / test ({config}, {shard}, {shards}, {runner}{extra})"), runner)
        .id;
    format!("test-{config}-{shard}-{shards}-{runner}_{id}.zip")
}

fn upload(run: &mut Run, suffix: &str, tests: &str) {
    let files = [
        ("test-reports/python-pytest/t/t-1.xml", junit(tests)),
        ("junit_xml_testdata/expected/pytest.xml", junit("fake!")),
    ];
    run.add_artifact(&format!("test-reports-runattempt1-{suffix}"), world::zip(files).unwrap());
}

#[tokio::test]
async fn pytorch() {
    const MI300: &str = "linux-noble-rocm-py3.12-mi300";
    let mut periodic = run("rocm-mi300", "main");
    for (extra, tests) in
        [("", "a b"), (", mem_leak_check", "a b!"), (", rerun_disabled_tests", "c!")]
    {
        let suffix =
            pytorch_job(&mut periodic, MI300, ("default", 1, 1), "linux.rocm.gpu.gfx942.1", extra);
        upload(&mut periodic, &suffix, tests);
    }
    let mut tagged = run("rocm-mi300", "ciflow/rocm-mi300/77");
    let suffix = pytorch_job(&mut tagged, MI300, ("default", 1, 1), "linux.rocm.gpu.gfx942.1", "");
    upload(&mut tagged, &suffix, "a!");
    // Its artifact has expired on GitHub, and its log is gone from there too.
    let mut preview = run("rocm-preview", "main");
    let mirrored = pytorch_job(
        &mut preview,
        "linux-noble-rocm-preview-py3.12-mi350",
        ("inductor", 1, 1),
        "linux.rocm.gpu.mi350.dpx.1",
        ", unstable",
    );
    preview.add_artifact(&format!("test-reports-runattempt1-{mirrored}"), "").expired = true;
    let bucket = [
        (format!("pytorch/pytorch/{}/1/artifact/test-reports-{mirrored}", preview.id), zipped("a")),
        (format!("log/{}", preview.jobs[0].fail().id), pytest_log("d!").into_bytes()),
    ];
    let mut lint = run("lint", "main");
    lint.add_job("test", "linux.rocm.gpu.gfx942.1").print(&pytest_log("x!"));
    let mut upstream = repo("pytorch/pytorch", vec![periodic, tagged, preview, lint]);
    upstream.pulls.push(Pull {
        number: 77,
        base: "main".into(),
        updated_at: days_ago(1),
        ..Pull::default()
    });
    let mut fork = repo("ROCm/pytorch", Vec::new());
    fork.pulls.push(Pull {
        number: 3299,
        base: "release/2.12".into(),
        head_sha: "head".into(),
        updated_at: days_ago(1),
        ..Pull::default()
    });
    fork.checks.push(checks::jenkins_failure("head", 1, &format!("{} failed", checks::TEST)));

    let (sandbox, github) = start("pytorch", vec![upstream, fork]).await;
    github.world().bucket.extend(bucket);
    sandbox.ok("sync").await;
    assert_eq!(
        lanes(&sandbox).await,
        [
            "pytorch ROCm/pytorch release/2.12 3299 unknown checks 0 1",
            "pytorch pytorch/pytorch main 77 gfx942 default 0 1",
            "pytorch pytorch/pytorch main gfx942 default 2 0",
            "pytorch pytorch/pytorch main gfx942 default mem_leak_check 1 1",
            "pytorch pytorch/pytorch main gfx942 default rerun_disabled_tests 0 1 evidence",
            "pytorch pytorch/pytorch main gfx950 inductor preview 1 1",
        ]
    );
    assert_eq!(
        lines(&sandbox.json("failures --project pytorch").await, "test"),
        ["tests/t.py::T::b", "tests/t.py::T::d"]
    );
    assert!(
        github
            .world()
            .requests
            .iter()
            .all(|seen| !(seen.had_token && seen.uri.starts_with("/bucket")))
    );
}

/// The figure in docs/sync.md.
#[tokio::test]
async fn a_trunk_run_of_pytorch_costs_few_requests() {
    let mut trunk = run("trunk", "main");
    let mut bucket = Vec::new();
    let shards = |configs: [(&'static str, u32); 3]| {
        configs.into_iter().flat_map(|(name, all)| (1..=all).map(move |shard| (name, shard, all)))
    };
    for shard in shards([("default", 8), ("distributed", 3), ("inductor", 2)]) {
        let suffix = pytorch_job(
            &mut trunk,
            "linux-noble-rocm-py3.11-mi350",
            shard,
            "linux.rocm.gpu.gfx950.1",
            "",
        );
        upload(&mut trunk, &suffix, &format!("t{}", shard.1));
        bucket.push((suffix.clone(), zipped("copy!")));
        trunk.add_artifact(&format!("test-jsons-{suffix}"), "");
        trunk.add_artifact(&format!("logs-{suffix}"), "");
    }
    trunk.jobs[0].fail().print(&pytest_log("crashed!"));
    for shard in shards([("default", 14), ("distributed", 10), ("inductor", 2)]) {
        let suffix = pytorch_job(
            &mut trunk,
            "linux-jammy-cuda13.2-py3.11-gcc11",
            shard,
            "mt-l-x86aavx2-11-41-l4",
            "",
        );
        bucket.push((suffix, zipped(&format!("t{}", shard.1))));
    }
    for shard in 1..=80 {
        pytorch_job(
            &mut trunk,
            "win-vs2022-cpu-py3",
            ("default", shard, 80),
            "windows.4xlarge",
            "",
        );
    }
    let folder = format!("pytorch/pytorch/{}/1/artifact", trunk.id);
    let (sandbox, github) = start("pytorch", vec![repo("pytorch/pytorch", vec![trunk])]).await;
    github.world().bucket.extend(
        bucket.into_iter().map(|(suffix, body)| (format!("{folder}/test-reports-{suffix}"), body)),
    );

    // The fork is not to be had, which stops nothing.
    assert!(sandbox.ok("sync").await.stderr.contains("no repository ROCm/pytorch"));
    let found = lanes(&sandbox).await;
    assert_eq!(found.len(), 6);
    assert!(
        found.contains(&"pytorch pytorch/pytorch main cuda default trunk 14 0".to_owned()),
        "{found:?}"
    );
    assert!(
        found.contains(&"pytorch pytorch/pytorch main gfx950 default trunk 8 1".to_owned()),
        "{found:?}"
    );
    let of_run = ["/jobs", "/artifacts"];
    let requests = github
        .world()
        .requests
        .iter()
        .filter(|seen| seen.had_token && of_run.iter().any(|part| seen.uri.contains(part)))
        .count();
    assert_eq!((requests, log_requests(&github)), (17, 1));
}

#[tokio::test]
async fn jax() {
    let mut continuous = run("wheel_tests_continuous", "main");
    for (name, runner, tests) in [
        (
            "Pytest ROCm (JAX artifacts version = head) / gfx950 4-GPU, ROCm 7.2.0, py3.12",
            "amd-do-linux.jax.gpu.gfx950.4",
            "a b!",
        ),
        (
            "Pytest ROCm (JAX artifacts version = head) / gfx950 1-GPU, ROCm therock-latest, py3.12",
            "amd-do-linux.jax.gpu.gfx950.1",
            "a",
        ),
        (
            "Pytest CUDA (JAX artifacts version = head) / h100, py 3.12",
            "linux-x86-a3-8g-h100-8gpu",
            "x!",
        ),
        (
            "linux x86, jaxlib=head, ROCM=7, Python=3.12, x64=0, build_jax=false, build_jaxlib=false",
            "linux-x86-64-1gpu-amd",
            "x!",
        ),
    ] {
        continuous.add_job(name, runner).print(&pytest_log(tests));
    }
    let mut older = run("rocm-ci", "rocm-jaxlib-v0.6.0");
    older.add_job("build-jax-in-docker (3.12, 6.3.3)", "mi-250").print(&pytest_log("a"));
    let mut nightly = run("nightly", "master");
    nightly
        .add_job("call-test-and-upload (single, 24, 7.2.0) / run-tests", "linux-x86-64-1gpu-amd")
        .print(&rocminfo("gfx942"));
    let json = |name| {
        format!(
            r#"{{"exitcode": 0, "summary": {{}}, "tests": [{{"nodeid": "tests/t.py::{name}", "outcome": "passed"}}]}}"#
        )
    };
    nightly.add_artifact(
        "logs-single_24_7.2.0",
        world::zip([("t_log.json", json("a")), ("final_compiled_report.json", json("renamed"))])
            .unwrap(),
    );
    let mut unit = run("ci-ut", "master");
    unit.add_job("build-and-test (asan)", "linux-x86-64-1gpu-amd");
    unit.add_artifact("logs-rbe-pyasan", zipped("a"));
    let mut plugin = repo("ROCm/rocm-jax", vec![nightly, unit]);
    plugin.default_branch = "master".into();

    let (sandbox, github) = start(
        "jax",
        vec![repo("jax-ml/jax", vec![continuous]), repo("ROCm/jax", vec![older]), plugin],
    )
    .await;
    sandbox.ok("sync --preset jax").await;
    assert_eq!(
        lanes(&sandbox).await,
        [
            "jax ROCm/jax rocm-jaxlib-v0.6.0 gfx90a py3.12 1 0",
            "jax ROCm/rocm-jax master gfx942 nightly 1-gpu rocm7.2.0 1 0",
            "jax ROCm/rocm-jax master unknown ci-ut asan 1 0",
            "jax jax-ml/jax main gfx950 py3.12 1-gpu therock-latest head 1 0",
            "jax jax-ml/jax main gfx950 py3.12 4-gpu head 1 1",
        ]
    );
    assert_eq!(log_requests(&github), 5);
}

#[tokio::test]
async fn therock() {
    let mut ci = run("multi_arch_ci", "main");
    for (name, runner) in [
        (
            "Linux::release / Test gfx94X-dcgpu / Test hip-tests (ROCR) / Test hip-tests (ROCR) (shard 1/1) (gfx94X-dcgpu)",
            "linux-gfx942-1gpu-ossci-rocm",
        ),
        ("Linux::asan / Test gfx90a / Test rocfft / Test rocfft (gfx90a)", "linux-gfx90a-gpu-rocm"),
        (
            "Windows::release / Test gfx110X-all / Test rocblas / Test rocblas (shard 1/1) (gfx110X-all) (xfail)",
            "windows-gfx110X-gpu-rocm",
        ),
        (
            "Linux::release / Test gfx90a / Test Sanity Check / Test sanity (shard 1/1) (gfx90a)",
            "linux-gfx90a-gpu-rocm",
        ),
        ("Linux::release / Build Multi-Arch Stages / gfx94X-dcgpu", "azure-linux-scale-rocm-cpu"),
    ] {
        ci.add_job(name, runner).print(&gtest_log("a b!"));
    }

    let mut libraries = dispatched(
        "test_artifacts",
        "Test Artifacts (gfx120X-all, nightly, comprehensive, release, linux-gfx120X-gpu-rocm)",
    );
    libraries
        .add_job("Test miopen / Test miopen (shard 1/1) (gfx120X-all)", "linux-gfx120X-gpu-rocm")
        .print(&(rocminfo("gfx1201") + &gtest_log("a")));
    let mut wheels = dispatched(
        "multi_arch_release_linux_pytorch_wheels",
        "Release Linux PyTorch Wheels (nightly, 7.14.0a20260801, gfx103X-all)",
    );
    for (torch, tests) in [("release/2.13", "a"), ("nightly", "a!")] {
        wheels.started_at += chrono::TimeDelta::hours(1);
        let name = format!(
            "Build | py 3.12 | torch {torch} / Test | gfx103X-all | linux-gfx1030-gpu-rocm / Test PyTorch | gfx103X-all"
        );
        wheels.add_job(&name, "linux-gfx1030-gpu-rocm");
        wheels.add_artifact("test-reports-gfx103X-all", zipped(tests));
    }
    let mut full = dispatched(
        "test_pytorch_wheels_full",
        "Test PyTorch Full (gfx94X-dcgpu, 2.12.0+rocm7.14.0a20260801, linux-gfx942-1gpu)",
    );
    for shard in 1..=2 {
        full.add_job(
            &format!("Test PyTorch Full | gfx94X-dcgpu / inductor (shard {shard}/2)"),
            "linux-gfx942-1gpu",
        );
        full.add_artifact(
            &format!("test-reports-inductor-{shard}-2"),
            zipped(&format!("t{shard}")),
        );
    }
    let mut jax = dispatched(
        "multi_arch_release_linux_jax_wheels",
        "Release Linux JAX Wheels (nightly, 7.14.0, Multiarch)",
    );
    jax.add_job("Release | py 3.12 | JAX 0.10.2 / Test | gfx94X-dcgpu | medium | all / Test JAX | medium | all | gfx94X-dcgpu", "linux-gfx942-1gpu");
    let files =
        [("logs/results.xml", junit("a")), ("test-artifacts/junit-single.xml", junit("again"))];
    jax.add_artifact(
        "jax-test-logs-rocm-jaxlib-v0.10.2-py3.12-gfx94X-dcgpu-all",
        world::zip(files).unwrap(),
    );

    let mut repos = vec![
        repo("ROCm/TheRock", vec![ci]),
        repo("ROCm/rockrel", vec![libraries, wheels, full, jax]),
    ];
    for (name, workflow, job) in [
        (
            "ROCm/rocm-libraries",
            "therock-multi-arch-ci",
            "Linux::release / Test gfx950-dcgpu / Test miopen / Test miopen (shard 1/1) (gfx950-dcgpu)",
        ),
        (
            "ROCm/rocm-systems",
            "therock-ci",
            "Linux (rocr | gfx950-dcgpu) / Test (gfx950-dcgpu) / Test rocrtst (shard 1 of 1)",
        ),
    ] {
        let mut develop = run(workflow, "develop");
        develop.add_job(job, "linux-mi355-1gpu").print(&gtest_log("a"));
        repos.push(repo(name, vec![develop]));
    }

    let (sandbox, github) = start("therock", repos).await;
    assert_eq!(sandbox.ok("sync").await.stderr, "");
    assert_eq!(requests_with(&github, "commits?sha=main"), 0, "the libraries have no such branch");
    assert_eq!(
        lanes(&sandbox).await,
        [
            "jax ROCm/jax rocm-jaxlib-v0.10.2 gfx942 therock medium all py3.12 1 0",
            "pytorch ROCm/pytorch release/2.12 gfx942 therock inductor 2 0",
            "pytorch ROCm/pytorch release/2.13 gfx1030 therock smoke py3.12 1 0",
            "pytorch pytorch/pytorch nightly gfx1030 therock smoke py3.12 0 1",
            "rocm ROCm/TheRock main gfx110X rocblas windows 1 1",
            "rocm ROCm/TheRock main gfx1201 miopen comprehensive 1 0",
            "rocm ROCm/TheRock main gfx90a rocfft asan 1 1",
            "rocm ROCm/TheRock main gfx942 hip-tests (ROCR) 1 1",
            "rocm ROCm/rocm-libraries develop gfx950 miopen 1 0",
            "rocm ROCm/rocm-systems develop gfx950 rocrtst 1 0",
        ]
    );
    // The nightlies' own commit is not the one that was tested.
    assert_eq!(lines(&sandbox.json("runs list --project pytorch").await, "commit"), ["null"; 3]);
    assert!(
        !Site::start(&sandbox, "serve --no-worker")
            .await
            .page("/status")
            .await
            .says("no rule placed")
    );
}
