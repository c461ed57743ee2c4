//! The lists and marks of XLA, SGLang, aiter and IREE, and what only looks like one.

use super::{assert_reads, covered, describe, entries};

#[test]
fn gtest_skips_under_a_condition_on_rocm() {
    let source = r#"
bool IsOldCard() { return rocm().gfx_version() == "gfx90a"; }

TEST_F(Gemm, Small) {
  if (IsRocm()) {
    GTEST_SKIP() << "wrong sums";
  }
}

TEST_P(Gemm, Large) {
  if (IsOldCard()) GTEST_SKIP() << "too slow";
}

TEST(Gemm, OnlyThere) {
  if (!IsRocm()) GTEST_SKIP() << "needs ROCm";
}

TEST(Fft, Built) {
#if TENSORFLOW_USE_ROCM
  GTEST_SKIP();
#endif
}
"#;
    assert_reads(
        "gemm_test.cc",
        source,
        &[
            "6 gtest-skip Gemm.Small | wrong sums",
            "11 gtest-skip Gemm.Large | gfx90a | too slow",
            "20 gtest-skip Fft.Built",
        ],
    );
    let large = &entries(&[("gemm_test.cc", source)])[1];
    let ids = ["All/Gemm::Large/3", "Gemm::Larger", "Fft::Large"];
    assert_eq!(covered(large, "gemm_test.cc", &ids), &ids[..1]);
}

#[test]
fn only_the_tags_that_rocm_s_ci_filters_out_count() {
    let build = r#"
cc_test(name = "fft_test", tags = ["cuda-only"])
cc_test(name = "slow_test", tags = ["manual", "no_nvidia_driver"])
cc_library(name = "fft", tags = ["cuda-only"])
"#;
    let script = "bazel test --test_tag_filters=gpu,-manual,-cuda-only //...\n";
    let found = |runner: &str| {
        Vec::from_iter(entries(&[("lib/BUILD", build), (runner, script)]).iter().map(describe))
    };
    assert_eq!(found("ci/rocm/run.sh"), ["2 bazel-tag //lib:fft_test | Tagged cuda-only"]);
    assert_eq!(found("ci/cpu/run.sh"), [""; 0]);
}

#[test]
fn a_registration_that_is_disabled_skips_its_file() {
    let text = "register_cuda_ci(disabled='slow')\nregister_amd_ci(suite='a')\nregister_amd_ci(suite='b', disabled='hangs')\n";
    assert_reads("test/test_x.py", text, &["3 ci-registration test_x.py | hangs"]);
}

#[test]
fn an_array_of_test_files_in_shell() {
    let script = "skip_tests=(\n  # Hangs\n  \"ops/test_a.py\"\n  ops/test_b.py\n)\nquick_tests=(ops/test_c.py)\n";
    assert_reads(
        "run.sh",
        script,
        &["3 shell-list ops/test_a.py | Hangs", "4 shell-list ops/test_b.py | Hangs"],
    );
}

#[test]
fn iree_s_list_for_one_target() {
    let list = r#"{
  "iree_compile_flags": ["--iree-hal-target-device=hip", "--iree-hip-target=gfx942"],
  "skip_compile_tests": [
    // Hangs
    "onnx/node/test_a"
  ],
  "expected_run_failures": ["onnx/node/test_b"]
}"#;
    assert_reads(
        "onnx_ops_gpu.json",
        list,
        &[
            "5 iree-skip onnx/node/test_a | gfx942 | Hangs",
            "7 iree-expected-failure onnx/node/test_b | gfx942",
        ],
    );
    assert_reads("onnx_ops_cpu.json", &list.replace("hip", "local"), &[]);
}

#[test]
fn an_option_that_only_shares_a_suite_out_is_no_skip() {
    let script = "pytest tests --ignore=tests/big --ignore=tests/broken -k 'not slow'\npytest tests/big\npytest tests -k slow\n";
    assert_reads("run.sh", script, &["1 pytest-ignore tests/broken"]);
}

#[test]
fn a_repeated_key_and_a_line_without_an_indent_are_malformed() {
    let dict =
        "skip_tests = {\n  'common': {'nn': ['test_a']},\n  'common': {'nn': ['test_b']},\n}\n";
    assert_reads(
        "generic.py",
        dict,
        &["2 therock-pytorch test_a | MALFORMED", "3 therock-pytorch test_b"],
    );
    let ini =
        "[pytest]\naddopts =\n  --deselect t.py::a\n--deselect t.py::b\n  --deselect t.py::c\n";
    assert_reads(
        "pytest.ini",
        ini,
        &[
            "3 pytest-deselect t.py::a",
            "4 pytest-deselect t.py::b | MALFORMED",
            "5 pytest-deselect t.py::c | MALFORMED",
        ],
    );
}

#[test]
fn the_last_pattern_of_a_list_in_yaml_leaves_an_empty_list() {
    let list = "exclude_gpu:\n  exclude_gpu_gfx950:\n    test_patterns:\n      # Hangs\n      - \"A.b\"\n    labels: [x]\n";
    let edit = entries(&[("test_categories.yaml", list)]).remove(0).removal_edit.unwrap();
    assert_eq!((edit.rows, edit.lines), (2..5, vec!["    test_patterns: []".to_owned()]));
}
