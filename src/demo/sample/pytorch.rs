//! PyTorch upstream, and the fork with its release branches.

use super::{
    logs,
    plot::{Branch, Effect::*, Event, Landing, Project, TODAY, generate},
    reports, rig, sources,
};

const DTYPES: &str = "_cuda_float16 _cuda_bfloat16 _cuda_float32 _cuda_float64";
const ROCM: &str = "gfx90a gfx942 gfx950 gfx1100 gfx1201";

const NOT_CLOSE: &str =
    "AssertionError: Tensor-likes are not close!\n\nMismatched elements: {n} / 4096";
const NO_KERNEL: &str =
    "RuntimeError: HIPBLAS_STATUS_NOT_SUPPORTED when calling hipblasLtMatmulAlgoGetHeuristic";
const GPU_FAULT: &str = "Memory access fault by GPU node-2 (Agent handle: 0x55e{n}f0) on address 0x7f{n}000. Reason: Page not present or supervisor privilege.";
pub const LDS: &str = "triton.runtime.errors.OutOfResources: out of resource: shared memory, Required: 98{n}, Hardware limit: 65536";
const ECC: &str = "RuntimeError: HIP error: uncorrectable ECC error encountered";
const WRONG_STATE: &str = "RuntimeError: the flight recorder says started, not scheduled";
const NO_LIBRARY: &str = "OSError: libamdhip64.so: cannot open shared object file";
const MIOPEN: &str = "RuntimeError: miopenStatusUnknownError: no solver found for this convolution";
const RCCL: &str =
    "torch.distributed.DistBackendError: NCCL error: hipIpcGetMemHandle failed: invalid argument";
const NO_EVENTS: &str = "AssertionError: the profiler recorded no device time for the region";

fn tests() -> Vec<String> {
    [
        generate("test_linalg.py::TestLinalgCUDA", "test_addmm test_baddbmm test_cholesky test_det test_eigh test_lstsq test_lu_solve test_matrix_exp test_norm test_qr test_svd", DTYPES),
        generate("test_matmul_cuda.py::TestFP8MatmulCUDA", "test_scaled_mm_rowwise test_scaled_mm_blockwise test_scaled_grouped_mm", DTYPES),
        generate("test_nn.py::TestNNDeviceTypeCUDA", "test_conv2d_backward test_conv3d_depthwise test_ctc_loss test_embedding_bag test_group_norm test_layer_norm test_max_pool2d test_softmax", DTYPES),
        generate("test_transformers.py::TestSDPACudaOnlyCUDA", "test_flash_attention_vs_math test_mem_efficient_attention_mask test_fused_sdp_choice", DTYPES),
        generate("inductor/test_torchinductor.py::GPUTests", "test_argmax test_cat_unbacked test_cumsum test_index_put test_scatter_add test_sort test_var_mean_tile_reduction_False test_var_mean_tile_reduction_True", "_cuda"),
        generate("inductor/test_flex_attention.py::TestFlexAttentionCUDA", "test_block_mask test_causal_head_dim_256 test_paged_attention", DTYPES),
        generate("distributed/test_c10d_nccl.py::ProcessGroupNCCLTest", "test_allgather test_allreduce test_barrier test_send_recv test_trace_while_active_timing_enabled_False test_trace_while_active_timing_enabled_True", ""),
        generate("profiler/test_profiler.py::TestProfiler", "test_kineto test_memory_timeline test_region_device_time", ""),
        generate("test_utils.py::TestStandaloneCPPJIT", "test_load_standalone", ""),
    ]
    .concat()
}

fn project(
    repo: &'static str,
    workflow: &'static str,
    first_pull: i32,
    branches: Vec<Branch>,
    mut events: Vec<Event>,
) -> Project {
    events.extend([
        Event::new("test_scaled_", "gfx90a gfx1100", 0..=TODAY, Skip("FP8 needs MI300 or newer")),
        Event::new(
            "test_ctc_loss",
            ROCM,
            0..=TODAY,
            Skip("skipIfRocm: test doesn't currently work on the ROCm stack"),
        ),
        Event::new("test_send_recv", "gfx942 gfx950", 0..=TODAY, Flake(5, RCCL)),
    ]);
    Project {
        repo,
        workflow,
        branches,
        tests: tests(),
        events,
        lost_shards: vec![("main", "gfx950", 22), ("main", "gfx950", TODAY)],
        stopped: vec![("release/2.14", "gfx950", 29)],
        first_pull,
        everyday_titles: &[
            "[dynamo] Trace through slots of frozen dataclasses",
            "Remove an unused include from the dispatcher",
            "[inductor] Cache the tiling of repeated reductions",
            "Document the dtype rules of scatter_reduce",
            "[export] Keep constants through a second export",
            "Speed up the meta kernel of index_select",
            "[ROCm] Bump the pinned Triton commit",
        ],
        names: |rig, shard| {
            let platform = if rig.target == "cuda" { "cuda13.2" } else { "rocm7.2" };
            (
                format!(
                    "linux-noble-{platform}-py3.12 / test (default, {shard}, {}, {})",
                    rig.shards, rig.label
                ),
                format!(
                    "test-reports-runattempt1-test-default-{shard}-{}-{}_{{job}}.zip",
                    rig.shards, rig.label
                ),
            )
        },
        report_files: reports::pytorch_xml,
        log: logs::pytorch,
    }
}

pub fn upstream() -> Project {
    let main = Branch {
        name: "main",
        every_days: 1,
        rigs: vec![
            rig("gfx90a", "linux.rocm.gpu.mi210.2", 1),
            rig("gfx942", "linux.rocm.gpu.gfx942.1", 2),
            rig("gfx950", "linux.rocm.gpu.gfx950.1", 2),
            rig("gfx1100", "linux.rocm.gpu.rx7900.1", 1),
            rig("cuda", "linux.g6.4xlarge.nvidia.gpu", 1),
        ],
        landings: vec![
            Landing::new(-400, 171_204, "Port the loss tests to device types")
                .with_file("test/test_nn.py", sources::test_nn(false))
                .with_file("torch/testing/_internal/common_utils.py", sources::ARCH_CONSTANTS),
            Landing::new(33, 201_702, "[ROCm] Skip depthwise 3D convolutions on MI200 and MI300")
                .with_file("test/test_nn.py", sources::test_nn(true)),
            Landing {
                trailer: Some(
                    "Pull Request resolved: https://github.com/pytorch/pytorch/pull/26300\n\nDifferential Revision: D17425573",
                ),
                body: "Differential Revision: D17425573",
                ..Landing::new(-2600, 26_300, "Let the build choose its compression library")
            },
            Landing {
                trailer: Some(
                    "Pull Request resolved: https://github.com/pytorch/pytorch/pull/153545",
                ),
                tested_as: Some("pull-153545"),
                ..Landing::new(
                    24,
                    153_545,
                    "[ROCm] Accept one more state in test_trace_while_active*",
                )
            },
            Landing {
                trailer: Some(
                    "Pull Request resolved: https://github.com/pytorch/pytorch/pull/201771",
                ),
                ..Landing::new(30, 201_771, "[ROCm] Mend the profiler and JIT tests on ROCm wheels")
            },
            Landing::new(17, 201_412, "[inductor] Widen the default tiles of flex attention"),
            Landing::new(27, 201_583, "Use channels-last for depthwise 3D convolutions"),
            Landing::new(37, 201_840, "Send grouped scaled_mm through the heuristic picker"),
            Landing::new(40, 201_902, "Vectorize the embedding bag's backward pass"),
        ],
        ..Branch::default()
    };
    let events = vec![
        Event::new(
            "test_causal_head_dim_256_cuda_float",
            "gfx90a gfx942 gfx1100",
            17..=TODAY,
            Fail(LDS),
        ),
        Event::new("test_conv3d_depthwise_cuda_b", "gfx90a gfx942", 27..=TODAY, Fail(MIOPEN)),
        Event::new(
            "test_conv3d_depthwise",
            "gfx90a gfx942",
            33..=TODAY,
            Skip("skipIfRocm: test skipped on ('gfx90a', 'gfx942')"),
        ),
        Event::new("test_scaled_grouped_mm", "gfx942 gfx950", 37..=TODAY, Fail(NO_KERNEL)),
        Event::new("test_embedding_bag_cuda_float16", "gfx1100", 40..=TODAY, Crash(GPU_FAULT)),
        Event::new("test_eigh_cuda_float32", "gfx90a", 0..=TODAY, Fail(NOT_CLOSE)),
        Event::new("test_allreduce", "gfx90a", 10..=TODAY, OnBadRunner(ECC)),
        Event::new("test_trace_while_active", ROCM, 8..=23, Fail(WRONG_STATE)).on("main"),
        Event::new("test_barrier", "gfx942", 0..=TODAY, Fail(RCCL)).on("pull-153545"),
        Event::new("test_matrix_exp_cuda_float64", "gfx942", 38..=TODAY, Slow(4.0)),
        Event::new("test_paged_attention", "gfx1100", 0..=TODAY, Slow(9.0)),
        Event::new("test_svd", "gfx950", 9..=20, Fail(NOT_CLOSE)),
        Event::new("test_flash_attention_vs_math", "gfx1100", 24..=35, Fail(NOT_CLOSE)),
    ];
    project("pytorch/pytorch", "trunk", 201_000, vec![main], events)
}

pub fn fork() -> Project {
    let release = |name, landings| Branch {
        name,
        every_days: 3,
        rigs: vec![
            rig("gfx942", "linux.rocm.gpu.gfx942.1", 1),
            rig("gfx950", "linux.rocm.gpu.gfx950.1", 1),
            rig("gfx1201", "linux.rocm.gpu.gfx1201.1", 1),
        ],
        landings,
        ..Branch::default()
    };
    let fix = Landing {
        body: "Test plan:\n```\npython test/profiler/test_profiler.py TestProfiler.test_region_device_time\n\
        python test/test_utils.py TestStandaloneCPPJIT.test_load_standalone\n```\n\
        Pull Request resolved: https://github.com/pytorch/pytorch/pull/201771\n(cherry picked from commit 95f55ae)",
        ..Landing::new(
            32,
            3869,
            "[release/2.15][ROCm] Mend the profiler and JIT tests on ROCm wheels (#201771)",
        )
    };
    let with_body = |day, number, title, body| Landing { body, ..Landing::new(day, number, title) };
    let first = with_body(
        12,
        2110,
        "[release/2.15] Accept one more state in test_trace_while_active*",
        "Upstream PR: pytorch#153545\nhttps://proxy.invalid/https://jira.invalid/browse/SWDEV-525883",
    );
    let pick = |number, title| {
        with_body(
            25,
            number,
            title,
            "Cherry-pick of https://github.com/ROCm/pytorch/pull/2110\n\nFixes #ISSUE_NUMBER",
        )
    };
    let older = release(
        "release/2.14",
        vec![pick(2201, "[AUTOGENERATED] [release/2.14] Accept one more state")],
    );
    let oldest = Branch {
        name: "release/2.13",
        landings: vec![pick(2202, "[AUTOGENERATED] [release/2.13] Accept one more state")],
        ..Branch::default()
    };
    let events = vec![
        Event::new("test_max_pool2d_cuda_float64", "", 0..=TODAY, Deselect).on("release/2.15"),
        Event::new("test_lstsq", "gfx1201", 0..=TODAY, Deselect).on("release/2.15"),
        Event::new("test_load_standalone", "", 0..=31, Fail(NO_LIBRARY)),
        Event::new("test_load_standalone", "", 0..=TODAY, Fail(NO_LIBRARY)).on("release/2.14"),
        Event::new("test_region_device_time", "", 0..=31, Fail(NO_EVENTS)),
        Event::new("test_region_device_time", "", 0..=TODAY, Fail(NO_EVENTS)).on("release/2.14"),
        Event::new(
            "test_mem_efficient_attention_mask_cuda_float",
            "gfx1201",
            14..=TODAY,
            Fail(NOT_CLOSE),
        ),
        Event::new("test_group_norm_cuda_bfloat16", "gfx1201", 38..=TODAY, Crash(GPU_FAULT))
            .on("release/2.15"),
    ];
    let skips = Landing::new(-75, 3512, "[release/2.15] List the tests that the wheels leave out")
        .with_file("skip_tests/generic.py", sources::RELEASE_SKIPS)
        .with_file("run_wheel_tests.py", sources::RELEASE_RUNNER)
        .with_file(".github/workflows/nightly.yml", sources::workflow("python run_wheel_tests.py"));
    let mut newest = release("release/2.15", vec![skips, first, fix]);
    newest.open_pulls.push(unrelated_failure());
    project("ROCm/pytorch", "nightly", 3700, vec![newest, older, oldest], events)
}

/// A pull request on which Jenkins fails a test that has nothing to do with it.
fn unrelated_failure() -> Landing {
    const TITLE: &str = "GPUTests.test_var_mean_tile_reduction_True_cuda failed";
    let message = NOT_CLOSE.replace("{n}", "3");
    let text = logs::jenkins(
        "inductor/test_torchinductor.py",
        TITLE.trim_end_matches(" failed"),
        "test_var_mean",
        &message,
    );
    Landing {
        checks: vec![
            ("Tests / Tests / Test Inductor / Run pytorch_inductor_1", TITLE, text),
            (
                "Tests / Tests / Test PyTorch / Run pytorch_core",
                "skipped: 12, passed: 188",
                String::new(),
            ),
            ("Jenkins", "Unstable", String::new()),
        ],
        ..Landing::new(40, 3299, "Start the system management library on first use")
    }
}
