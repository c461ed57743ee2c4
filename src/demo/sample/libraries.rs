//! The math libraries, which are tested per family with gtest and report only in their logs.

use super::{
    logs,
    plot::{Branch, Effect::*, Event, Landing, Project, TODAY, generate},
    rig, sources,
};

const CATEGORIES: &str = "test/test_categories.yaml";
const SHAPES: &str = "/f16_small /f16_large /bf16_small /bf16_large /f32_small /f32_large";
const TOO_FAR: &str = "clients/include/norm.hpp:79: Failure\nExpected: (error) <= (tolerance), actual: 0.{n} vs 0.006";
const NO_CODE: &str = "clients/gtest/main.cpp:147: Failure\nrocBLAS error: Cannot read /opt/rocm/lib/rocblas/library/TensileLibrary.dat for GPU arch : gfx1103";

pub fn project() -> Project {
    let develop = Branch {
        name: "develop",
        every_days: 2,
        rigs: vec![rig("gfx950", "linux-gfx950-1gpu", 1), rig("gfx110X", "linux-gfx110X-gpu", 1)],
        landings: vec![
            Landing::new(7, 4118, "[rocblas] Leave out the upper trsm cases on gfx950").with_file(
                CATEGORIES,
                sources::test_categories(&["quick/trsm.upper/f16*", "quick/syrk.*"]),
            ),
            Landing::new(29, 4307, "[rocblas] Run syrk on gfx950 again")
                .with_file(CATEGORIES, sources::test_categories(&["quick/trsm.upper/f16*"])),
            Landing::new(36, 4391, "[hipblaslt] Rebuild the gfx942 code objects")
                .with_file("projects/hipblaslt/kernels/gfx942/tn.yaml", "version: 2\n"),
            Landing::new(36, 4396, "[miopen] Explain the tuning database")
                .with_file("projects/miopen/docs/tuning.rst", "Tuning\n"),
            Landing::new(37, 4410, "[rocblas] Load the kernel library lazily"),
        ],
        ..Branch::default()
    };
    Project {
        repo: "ROCm/rocm-libraries",
        workflow: "multi-arch-ci",
        branches: vec![develop],
        tests: [
            generate("quick/gemm", "batched strided_batched transposed", SHAPES),
            generate("quick/trsm", "lower upper", SHAPES),
            generate("quick/axpy", "contiguous negative_increment", SHAPES),
        ]
        .concat(),
        events: vec![
            Event::new("strided_batched/bf16", "gfx110X", 37..=TODAY, Fail(NO_CODE)),
            Event::new("upper/f16", "gfx950", 5..=19, Fail(TOO_FAR)),
        ],
        lost_shards: Vec::new(),
        first_pull: 4200,
        everyday_titles: &[
            "[rocblas] Tune small GEMM sizes",
            "[hipblas] Check the handle first",
            "[rocprim] Remove a dead branch",
        ],
        stopped: Vec::new(),
        names: |rig, _| {
            let expectation = if rig.target == "gfx110X" { " (xfail)" } else { "" };
            (
                format!("Linux::release / Test rocblas (shard 1/1) ({}){expectation}", rig.target),
                String::new(),
            )
        },
        report_files: |_| Vec::new(),
        log: logs::ctest,
    }
}
