//! JAX, whose profiler tests never passed and get deselected on one release branch.

use super::{
    logs,
    plot::{Branch, Effect::*, Event, Landing, Project, TODAY, generate},
    reports, rig, sources,
};

const PGLE_SKIPPED_ON: i32 = 33;
const EMPTY_TRACE: &str = "RuntimeWarning: PGLE collected an empty trace";
const NO_PROFILER: &str = "jax.errors.JaxRuntimeError: FAILED_PRECONDITION: the ROCm profiler does not support this device";
pub const SHARED_MEMORY: &str = "jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Shared memory size limit exceeded: requested 81{n}, available: 65536";
const NO_SOLVER: &str =
    "jax.errors.JaxRuntimeError: NOT_FOUND: No FFI handler registered for hipsolver_syevj_ffi";
const NOT_CLOSE: &str = "AssertionError: \nNot equal to tolerance rtol=0.001, atol=0.001\n\nMismatched elements: {n} / 1024";

const OLD_LIST: &str = "[pytest]
addopts =
# Too slow on shared runners
    --deselect jax/tests/linalg_test.py::ScipyLinalgTest::testExpm
    --deselect jax/tests/linalg_test.py::testPolar
# Wrong results on RDNA, SWDEV-548316
    --deselect jax/tests/fft_test.py::FftTest::testRfftn
# The profiler gives no trace
  --deselect jax/tests/pgle_test.py::PgleTest::testAutoPgle
  --deselect jax/tests/pgle_test.py::PgleTest::testPGLEProfilerGetFDOProfile
# Needs NVIDIA's compiler
    --ignore jax/tests/mosaic
";

fn runner_script(deselects: &[&str]) -> String {
    let options: String =
        deselects.iter().map(|test| format!(" \\\n  --deselect=tests/{test}")).collect();
    format!("#!/bin/bash\nset -eu\n\npython -m pytest -n 8 tests{options}\n")
}

fn branch(name: &'static str, every_days: i32, script_pull: i32) -> Branch {
    let script = Landing::new(-120, script_pull, "ci: run the tests on ROCm")
        .with_file(
            "ci/run_pytest_rocm.sh",
            runner_script(&["api_test.py::ApiTest::test_donation_leak"]),
        )
        .with_file(
            ".github/workflows/nightly.yml",
            sources::workflow("bash ci/run_pytest_rocm.sh"),
        );
    Branch {
        name,
        every_days,
        rigs: vec![
            rig("gfx942", "linux-mi325-1gpu", 1),
            rig("gfx950", "linux-mi355-1gpu", 1),
            rig("gfx1201", "linux-rx9070-gpu", 1),
        ],
        landings: vec![script],
        ..Branch::default()
    }
}

pub fn project() -> Project {
    let mut main = branch("main", 2, 512);
    main.landings.push(Landing::new(39, 801, "Move the symmetric eigensolver to the typed FFI"));
    let deselect_pgle = |day, number, title, body| Landing {
        subject: Some("ci: deselect the PGLE tests on ROCm"),
        body,
        ..Landing::new(day, number, title).with_file(
            "ci/run_pytest_rocm.sh",
            runner_script(&[
                "api_test.py::ApiTest::test_donation_leak",
                "pgle_test.py::PgleTest::testAutoPgle",
                "pgle_test.py::PgleTest::testPGLEProfilerGetFDOProfile",
            ]),
        )
    };
    let mut older = branch("rocm-jaxlib-v0.9.1", 2, 513);
    older.landings.push(deselect_pgle(
        PGLE_SKIPPED_ON,
        788,
        "ci: deselect the PGLE tests on ROCm (ROCM-25581) [v0.9.1]",
        "They have never passed here. This is temporary, until the profiler gives a trace.",
    ));
    let mut newer = branch("rocm-jaxlib-v0.9.2", 2, 514);
    newer.open_pulls.push(deselect_pgle(
        38,
        790,
        "ci: deselect the PGLE tests on ROCm (ROCM-25581) [v0.9.2]",
        "Backport of #788 to rocm-jaxlib-v0.9.2.",
    ));
    Project {
        repo: "ROCm/jax",
        workflow: "nightly",
        branches: vec![main, older, newer],
        tests: [
            generate("tests/api_test.py::ApiTest", "test_grad test_jit_cache test_vmap_axes test_remat test_device_put", ""),
            generate("tests/fft_test.py::FftTest", "testFftn testRfftn testFftshift", "0 1 2 3"),
            generate("tests/lax_test.py::LaxTest", "testConv testDot testGather testReduce testScatter testSort", "0 1 2 3 4 5"),
            generate("tests/linalg_test.py::ScipyLinalgTest", "testEigh testExpm testExpmGrad testLu testPolar testSolve", "0 1 2"),
            generate("tests/pallas/gpu_attention_test.py::FusedAttentionTest", "test_backward test_forward test_paged", "0 1 2"),
            generate("tests/pgle_test.py::PgleTest", "testAutoPgle testAutoPgleWithPersistentCache testPGLEProfilerGetFDOProfile testPassingFDOProfile", ""),
        ]
        .concat(),
        events: vec![
            Event::new("testAutoPgle", "gfx942 gfx950", 0..=TODAY, Fail(EMPTY_TRACE)),
            Event::new("testPGLEProfiler", "gfx942 gfx950", 0..=TODAY, Fail(EMPTY_TRACE)),
            Event::new("testAutoPgle", "gfx1201", 0..=TODAY, Fail(NO_PROFILER)),
            Event::new("testPGLEProfiler", "gfx1201", 0..=TODAY, Fail(NO_PROFILER)),
            Event::new("PgleTest::testAutoPgle", "", PGLE_SKIPPED_ON..=TODAY, Deselect).on("rocm-jaxlib-v0.9.1"),
            Event::new("testPGLEProfiler", "", PGLE_SKIPPED_ON..=TODAY, Deselect).on("rocm-jaxlib-v0.9.1"),
            Event::new("FusedAttentionTest::test_backward", "gfx942", 11..=TODAY, Fail(SHARED_MEMORY)).on("main"),
            Event::new("testEigh", "", 39..=TODAY, Fail(NO_SOLVER)).on("main"),
            Event::new("testRfftn2", "gfx1201", 0..=TODAY, Fail(NOT_CLOSE)).on("main"),
            Event::new("testSort4", "gfx950", 0..=TODAY, Flake(4, NOT_CLOSE)),
            Event::new("test_paged", "gfx1201", 0..=TODAY, Skip("Pallas needs a CDNA GPU")),
        ],
        lost_shards: Vec::new(),
        first_pull: 640,
        everyday_titles: &[
            "Update the pinned XLA commit",
            "Give the plugin's wheel its licence files",
            "Check shapes before lowering a scatter",
            "ci: keep the compilation cache between jobs",
            "Drop a workaround for an old hipFFT",
        ],
        names: |rig, _| (format!("Pytest ROCm / {} 1-GPU, ROCm 7.2.0, py3.12", rig.target), format!("test-results-{}", rig.target)),
        report_files: reports::pytest_json,
 log: logs::none,
 stopped: Vec::new(),
    }
}

/// The plugin's repository, with a list that no runner reads.
pub fn plugin() -> Project {
    let list = Landing::new(-260, 371, "ci: list the tests to leave out")
        .with_file("ci/pytest_skips.ini", OLD_LIST)
        .with_file(".github/workflows/wheels.yml", sources::workflow("make wheels"));
    Project {
        repo: "ROCm/rocm-jax",
        branches: vec![Branch { name: "master", landings: vec![list], ..Branch::default() }],
        ..project()
    }
}
