//! The presets beyond PyTorch, JAX and TheRock, with the names that their repositories really use.

use gfxtriage::internal::{
    standin::{StandIn, buildkite::Build},
    world::Run,
};
use serde_json::json;

use super::presets::{lanes, repo, run, start};
use crate::support::{
    Sandbox,
    fixtures::{days_ago, pytest_log},
    lines,
};

/// Each job is its name, its runner and its log. One whose log speaks of a failure has failed.
fn with_jobs(mut run: Run, jobs: &[(&str, &str, &str)]) -> Run {
    for (name, runner, log) in jobs {
        let job = run.add_job(name, runner).print(log);
        if ["FAILED tests/", "fail locally", "FAIL: TOY", "✗", "❌"]
            .iter()
            .any(|word| log.contains(word))
        {
            job.fail();
        }
    }
    run
}

fn scheduled(workflow: &str) -> Run {
    Run { event: "schedule".into(), ..run(workflow, "main") }
}

/// Syncs, and gives each lane without its project and repository.
async fn synced(sandbox: &Sandbox) -> Vec<String> {
    sandbox.ok("sync").await;
    assert!(!sandbox.run("doctor").await.stdout.contains("not shards of each other"));
    let lanes = lanes(sandbox).await;
    lanes.iter().map(|lane| lane.splitn(3, ' ').last().unwrap().to_owned()).collect()
}

async fn with_runs(preset: &str, repository: &str, runs: Vec<Run>) -> (Sandbox, StandIn) {
    start(preset, vec![repo(repository, runs)]).await
}

async fn failures(sandbox: &Sandbox, project: &str) -> Vec<String> {
    let found = sandbox.json(&format!("failures --project {project}")).await;
    let mut found = lines(&found, "test message");
    found.sort();
    found.iter().map(|failure| failure.lines().next().unwrap().to_owned()).collect()
}

#[tokio::test]
async fn vllm() {
    let (sandbox, standin) = with_runs("vllm", "vllm-project/vllm", Vec::new()).await;
    let mut amd = Build::nightly("vllm/amd-ci", 1, days_ago(1));
    let mut nightly = Build::nightly("vllm/ci", 2, days_ago(1));
    amd.add_job("AMD: :docker: build test image and artifacts", "amd-cpu", "passed");
    for (name, queue) in [
        ("mi300_1: V1 attention (H100-MI300) 1", "amd_mi300_1"),
        ("mi300_1: V1 attention (H100-MI300) 2", "amd_mi300_1"),
        ("mi355_2: Distributed Tests (2xH100-2xMI355)", "amd_mi355_2"),
    ] {
        amd.add_job(name, queue, "passed").print(&pytest_log("a"));
    }
    for (name, queue) in [
        ("AMD: V1 attention (H100-MI300) (mi300_1)", "amd_mi300_1"),
        ("V1 attention (H100-MI300)", "mithril-h100-pool"),
        ("Intel GPU Test", "intel-gpu"),
    ] {
        nightly.add_job(name, queue, "passed").print(&pytest_log("a"));
    }
    let mut pull = Build {
        source: "webhook",
        pull: Some((9, "main".into())),
        ..Build::nightly("vllm/ci", 3, days_ago(1))
    };
    pull.add_job("V1 attention (H100-MI300)", "mithril-h100-pool", "failed")
        .print(&pytest_log("a!"));
    standin.world().buildkite.builds = vec![amd, nightly, pull];
    assert_eq!(
        synced(&sandbox).await,
        [
            "main cuda V1 attention (H100) 1 0",
            "main gfx942 V1 attention (H100) 1 0",
            "main gfx942 V1 attention (H100) mirror 1 0",
            "main gfx950 Distributed Tests (2xH100) 1 0",
        ]
    );
}

/// One try at a file, as SGLang's runner prints it.
fn sglang_file(name: &str, output: &str, verdict: &str) -> String {
    let path = format!("/sglang-checkout/test/registered/{name}.py");
    let verdict = verdict.replace("FILE", &path);
    format!(
        ".\nBegin (0/3):\npython3 {path}\n.\n{output}\n.\nEnd (0/3):\nfilename='{path}', elapsed=9\n{verdict}\n"
    )
}

#[tokio::test]
async fn sglang() {
    let rule = "-".repeat(70);
    let passing = format!(
        "[CI Test Method] TestModel.test_a\n.[CI Test Method] TestModel.test_b\n.\n{rule}\nRan 2 tests in 1.0s\n\nOK"
    );
    let failing = format!(
        "[CI Test Method] TestModel.test_a\nF\n{}\nFAIL: test_a (__main__.TestModel.test_a)\n{rule}\n\
         Traceback (most recent call last):\n  File \"t.py\", line 3, in test_a\n    check()\n\
         AssertionError: 0.7 not greater than 0.8\n\n{rule}\nRan 1 test in 1.0s\n\nFAILED (failures=1)",
        "=".repeat(70)
    );
    let red = [
        sglang_file("test_mla", &failing, "[CI Retry] FILE failed with an accuracy assertion"),
        sglang_file("test_mla", &passing, ""),
        sglang_file("test_moe", &failing, "✗ FAILED: FILE returned exit code 1"),
        sglang_file("test_hang", "loading weights", "✗ TIMEOUT: FILE after 1200 seconds"),
        "Test Summary: 1/4 passed\n✗ FAILED:\n".into(),
    ];
    let green = sglang_file("test_eval", &passing, "");
    let jobs = [
        (
            "stage-b-test-1-gpu-small-amd (linux-mi300-1gpu-sglang, 12)",
            "linux-mi300-1gpu-sglang",
            &*red.concat(),
        ),
        (
            "stage-b-test-1-gpu-small-amd (linux-mi300-1gpu-sglang, 13)",
            "linux-mi300-1gpu-sglang",
            &green,
        ),
        ("stage-c-test-large-8-gpu-amd-mi35x (linux-mi35x-gpu-8, 0)", "linux-mi35x-gpu-8", &green),
        ("pr-test-amd-finish", "ubuntu-latest", "✗"),
    ];
    let runs = vec![
        with_jobs(scheduled("pr-test-amd"), &jobs),
        with_jobs(
            scheduled("pr-test-amd-rocm720"),
            &[(
                "stage-a-test-1-gpu-small-amd-rocm720 (linux-mi300-1gpu-sglang)",
                jobs[0].1,
                &green,
            )],
        ),
        with_jobs(
            scheduled("nightly-test-amd"),
            &[("nightly-8-gpu-mi35x-grok2", "linux-mi35x-gpu-8", &green)],
        ),
        with_jobs(
            scheduled("pr-test"),
            &[("base-b-test-1-gpu-small / base-b-test-1-gpu-small (0)", "1-gpu-5090", &green)],
        ),
    ];
    let (sandbox, _standin) = with_runs("sglang", "sgl-project/sglang", runs).await;
    assert_eq!(
        synced(&sandbox).await,
        [
            "main cuda base-b-test-1-gpu-small 2 0",
            "main gfx942 stage-a-test-1-gpu-small rocm720 2 0",
            "main gfx942 stage-b-test-1-gpu-small 3 2",
            "main gfx950 nightly-8-gpu-grok2 2 0",
            "main gfx950 stage-c-test-large-8-gpu 2 0",
        ]
    );
    assert_eq!(
        failures(&sandbox, "sglang").await,
        [
            "registered/test_hang.py The file ran out of time",
            "registered/test_moe.py::TestModel::test_a AssertionError: 0.7 not greater than 0.8",
        ]
    );
    sandbox.write("job.log", red.concat());
    let report = json!([sandbox.json("inspect report job.log").await]);
    assert_eq!(
        lines(&report, "counts.flaky mismatch"),
        ["1 The runner stopped after 3 of its 4 files."]
    );
}

#[tokio::test]
async fn aiter() {
    let file = |name: &str, output: &str, verdict: &str| {
        format!(
            "Running test: op_tests/{name}.py (shard: 0/8)\n{output}\n{verdict}: op_tests/{name}.py\n"
        )
    };
    let trace = "Traceback (most recent call last):\n  File \"t.py\", line 3, in <module>\n    run()\nRuntimeError: no kernel";
    let red = file("test_gemm", trace, "❌ Test failed") + &file("test_moe", "", "Skipping test");
    let green = file("test_gemm", "all close", "✅ Test passed");
    let other = file("test_pa", "", "✅ Test passed");
    let standard = |days, log: &str| {
        let jobs = [
            (
                "Standard Tests (1 GPU) (linux-aiter-mi35x-1, MI35X, 8, 0)",
                "linux-aiter-mi35x-1",
                log,
            ),
            (
                "Standard Tests (1 GPU) (linux-aiter-mi35x-1, MI35X, 8, 1)",
                "linux-aiter-mi35x-1",
                &other,
            ),
            ("Standard Test Results", "ubuntu-latest", "❌"),
        ];
        with_jobs(Run::new("aiter-test", "main", &format!("{days}"), days_ago(days)), &jobs)
    };
    let triton =
        [("Triton Tests (MI300X) / Shard 3", "linux-aiter-oci-mi300x-1", &*pytest_log("a"))];
    let runs = vec![standard(2, &red), with_jobs(run("triton-test", "main"), &triton)];
    let (sandbox, standin) = with_runs("aiter", "ROCm/aiter", runs).await;
    assert_eq!(synced(&sandbox).await, ["main gfx942 triton 1 0", "main gfx950 standard 1 1"]);
    assert_eq!(
        failures(&sandbox, "aiter").await,
        ["op_tests/test_gemm.py RuntimeError: no kernel"]
    );

    standin.world().repos[0].runs.push(standard(1, &green));
    sandbox.ok("sync").await;
    assert_eq!(failures(&sandbox, "aiter").await, [""; 0]);
}

#[tokio::test]
async fn a_team_describes_its_own_runner() {
    let sandbox = Sandbox::without_database();
    let runner = "[[runner]]\nname = 'ours'\nstart = '^>> (?<file>\\S+)'\npassed = '^good'\nfailed = '^bad'\n";
    sandbox.write("gfxtriage.toml", runner);
    sandbox.write(
        "job.log",
        ">> a.sh\ngood\n>> b.sh\nerror: no device\nbad\n>> c.sh\nSegmentation fault\n",
    );
    let report = sandbox.json("inspect report job.log").await;
    assert_eq!(
        lines(&report["failures"], "test message"),
        ["b.sh error: no device", "c.sh Segmentation fault"]
    );
    assert_eq!((&report["counts"]["passed"], &report["truncated"]), (&json!(1), &json!(true)));
    sandbox.write("gfxtriage.toml", runner.replace("?<file>", ""));
    sandbox
        .fails("inspect report job.log", &["runner ours", "`start` needs the group (?<file>...)"])
        .await;
}

fn recorded(name: &str) -> String {
    std::fs::read_to_string(format!("tests/runners/output/{name}")).unwrap()
}

#[tokio::test]
async fn xla() {
    let night = |days, log: &str| {
        let job = ("XLA Linux x86 AMD Instinct GPU", "amd-do-linux-xla-gpu-gfx950-1", log);
        with_jobs(Run::new("rocm_ci", "main", &format!("{days}"), days_ago(days)), &[job])
    };
    let green = recorded("bazel-flaky.log");
    let ci = [
        ("XLA Linux x86 GPU L4", "linux-x86-g2-16-l4-1gpu", &*green),
        ("XLA Linux x86 CPU", "linux-x86-n2-16", "✗"),
    ];
    let upstream = repo(
        "openxla/xla",
        vec![night(3, &recorded("bazel.log")), with_jobs(run("ci", "main"), &ci)],
    );
    let job =
        ("execute-xla-ut (default, --config=rocm_ci, --config=rocm_rbe)", "linux-mi250-4", &*green);
    let fork = repo("ROCm/xla", vec![with_jobs(run("rocm_xla_ci", "rocm-jaxlib-v0.9.1"), &[job])]);
    let (sandbox, standin) = start("xla", vec![upstream, fork]).await;
    assert_eq!(
        synced(&sandbox).await,
        ["rocm-jaxlib-v0.9.1 gfx90a XLA default 1 0", "main cuda XLA 1 0", "main gfx950 XLA 2 3"]
    );

    let summary = "//ops:dot_test  PASSED in 1.0s\n//ops:hang_test  (cached) PASSED in 1.0s\n\
                   Executed 1 out of 2 tests: 2 tests pass.";
    standin.world().repos[0].runs.push(night(2, summary));
    sandbox.ok("sync").await;
    let open = lines(&sandbox.json("failures --project xla").await, "test state");
    assert_eq!(open, ["//ops:hang_test not-run", "//ops:sharded_test not-run"]);
}

#[tokio::test]
async fn bazel_s_earlier_tries_make_a_target_flaky() {
    let sandbox = Sandbox::without_database();
    sandbox.write("logs/ops/dot_test/test_attempts/attempt_1.xml", recorded("bazel-dot.xml"));
    sandbox.write("logs/ops/dot_test/test.xml", recorded("bazel-copy.xml").replace("copy", "dot"));
    let counts = &sandbox.json("inspect report logs").await["counts"];
    assert_eq!((&counts["flaky"], &counts["failed"]), (&json!(1), &json!(0)));
}

#[tokio::test]
async fn triton() {
    let red = recorded("lit.log");
    let green = recorded("pytest-quiet-none.log");
    let jobs = [
        ("integration-tests-amd / integration-tests-amd (self-hosted, gfx90a)", "gfx90a", &*red),
        ("integration-tests-amd / integration-tests-amd (amd-gfx950)", "amd-gfx950", &green),
        ("integration-tests-amd / proton-tests-amd (gfx950-rocm712)", "amd-gfx950", &green),
        ("integration-tests-nvidia / integration-tests (nvidia-h100)", "nvidia-h100", &green),
        ("build-macos / build-macos (macos-latest)", "macos-latest", "✗"),
    ];
    let (sandbox, _standin) =
        with_runs("triton", "triton-lang/triton", vec![with_jobs(run("ci", "main"), &jobs)]).await;
    assert_eq!(
        synced(&sandbox).await,
        [
            "main cuda integration-tests h100 4 0",
            "main gfx90a integration-tests 1 1",
            "main gfx950 integration-tests 4 0",
            "main gfx950 proton-tests rocm712 4 0",
        ]
    );
}

#[tokio::test]
async fn torchao() {
    let runner = "linux.rocm.gpu.ecosystem.gfx950.1";
    let name =
        format!("test-nightly (ROCM Nightly, {runner}, --pre torch --index-url h... / linux-job");
    let cuda =
        "test-nightly (CUDA Nightly, linux.g5.12xlarge.nvidia.gpu, --pre torch --in... / linux-job";
    let runs = vec![
        with_jobs(run("regression_test_rocm", "main"), &[(&name, runner, &pytest_log("a"))]),
        with_jobs(
            run("regression_test_rocm", "ciflow/rocm/77"),
            &[(&name, runner, &pytest_log("a!"))],
        ),
        with_jobs(
            run("regression_test", "main"),
            &[(cuda, "linux.g5.12xlarge.nvidia.gpu", &pytest_log("a"))],
        ),
    ];
    let (sandbox, _standin) = with_runs("torchao", "pytorch/ao", runs).await;
    assert_eq!(
        synced(&sandbox).await,
        [
            "main 77 gfx950 regression Nightly 0 1",
            "main cuda regression Nightly 1 0",
            "main gfx950 regression Nightly 1 0"
        ]
    );
}

#[tokio::test]
async fn fbgemm() {
    let runner = "linux.rocm.gpu.gfx942.1";
    let name = |rest: &str| format!("test_and_publish_artifact (x86, {runner}, {rest})");
    let retried = pytest_log("a b!") + &pytest_log("b");
    let jobs = [
        (&*name("default, 3.14, 7.1, gcc"), runner, &*retried),
        (&name("default, 3.14, 7.1, clang"), runner, &pytest_log("a b")),
        (&name("genai, 3.14, 7.1, gcc"), runner, &pytest_log("c")),
        (
            "build_artifact (x86, linux.24xlarge, ubuntu:22.04, default, 3.14, 7.1, gcc)",
            "linux.24xlarge",
            "",
        ),
    ];
    let cuda = "test_and_publish_artifact (x86, linux.g5.4xlarge.nvidia.gpu, default, 3.14, 12.8.1, 12.8.1, gcc)";
    let runs = vec![
        with_jobs(run("fbgemm_gpu_ci_rocm", "main"), &jobs),
        with_jobs(
            run("fbgemm_gpu_ci_cuda", "main"),
            &[(cuda, "linux.g5.4xlarge.nvidia.gpu", &pytest_log("a"))],
        ),
    ];
    let (sandbox, _standin) = with_runs("fbgemm", "pytorch/FBGEMM", runs).await;
    assert_eq!(
        synced(&sandbox).await,
        [
            "main cuda default py3.14 gcc cuda12.8.1 1 0",
            "main gfx942 default py3.14 clang rocm7.1 2 0",
            "main gfx942 default py3.14 gcc rocm7.1 1 0",
            "main gfx942 genai py3.14 gcc rocm7.1 1 0",
        ]
    );
}

#[tokio::test]
async fn today_s_names_of_jax_and_pytorch() {
    let mut continuous = run("wheel_tests_continuous", "main");
    for (rocm, gpus) in [("latest", 1), ("latest", 4), ("7.14.0", 4)] {
        let name = format!("Pytest ROCm (TheRock {rocm}) / gfx950.{gpus}, ROCm 10, py3.12");
        continuous.add_job(&name, "amd-do-linux.jax.gpu").print(&pytest_log("a"));
    }
    let (sandbox, _standin) = with_runs("jax", "jax-ml/jax", vec![continuous]).await;
    let expected = ["1-gpu therock-latest", "4-gpu therock-7.14.0", "4-gpu therock-latest"];
    assert_eq!(
        synced(&sandbox).await,
        expected.map(|variant| format!("main gfx950 py3.12 {variant} 1 0"))
    );

    let runner = "linux.rocm.gpu.mi350.dpx.1";
    let with_config = |workflow, config: &str| {
        let name = format!("linux-noble-rocm-py3.11-mi350 / test ({config}, 1, 1, {runner})");
        with_jobs(run(workflow, "main"), &[(&name, runner, &pytest_log("a"))])
    };
    let runs = vec![with_config("trunk", "inductor-flydsl"), with_config("slow", "slow")];
    let (sandbox, _standin) = with_runs("pytorch", "pytorch/pytorch", runs).await;
    assert_eq!(
        synced(&sandbox).await,
        ["main gfx950 inductor-flydsl trunk 1 0", "main gfx950 slow 1 0"]
    );
}
