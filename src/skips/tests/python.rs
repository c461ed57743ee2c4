//! Skips that are written in Python.

use super::{assert_reads, covered, describe, entries};

#[test]
fn therock_dicts() {
    let pytorch = "skip_tests = {\n  'gfx94': {'nn': {'test_a'}},\n  'gfx94X': {'nn': ['test_b']},\n  'windows': {\n    # Hang\n    'nn': [\n      'test_c'\n      'test_d',\n      'test_ab',\n    ]},\n}\n";
    assert_reads(
        "skip_tests/pytorch_2.12.py",
        pytorch,
        &[
            "2 therock-pytorch test_a | gfx94X | version 2.12",
            "3 therock-pytorch test_b | version 2.12 | MALFORMED",
            "7 therock-pytorch test_ctest_d | windows, version 2.12 | Hang | MALFORMED",
            "9 therock-pytorch test_ab | windows, version 2.12 | Hang",
        ],
    );
    let jax = "skip_tests = {\n  'gfx94': {'keywords': [{'deny': 'fft', 'unless': ['rfft']}]},\n  'gfx942': {'keywords': [{'deny': 'x'}]},\n}\n";
    assert_reads("generic.py", jax, &["2 therock-jax fft | gfx94X", "3 therock-jax x | MALFORMED"]);
    assert_eq!(
        covered(
            &entries(&[("generic.py", jax)])[0],
            "",
            &["a.py::T::testFft", "a.py::T::testRfft"]
        ),
        ["a.py::T::testFft"]
    );
}

#[test]
fn python_runners() {
    let runner = r#"""" Try --deselect=t/doc.py """
# TODO(#7)
TEST_TO_IGNORE = {"gfx110X-all": {"windows": ["*spmm*"]}, "gfx94": {"linux": ["A.b"]}}
ASAN_EXCLUDED = ["lib.sort"]
SKIP_PATHS = ["docs"]
ROCM_BLOCKLIST = ["nn/test_pool"]
names = TEST_TO_IGNORE[family][os]
gtest_filter = "--gtest_filter=" + "-" + ":".join(names)
run(["ctest", "--exclude-regex", "|".join(ASAN_EXCLUDED)], ["git", "diff", "--exclude", SKIP_PATHS])
if tier == "quick":
    run(["pytest", "-k", "not big and "
         f"not {other}", "--deselect=t/a.py::x"])
jobs = {"blas": {"exclude_family": {"linux": ["gfx1151"]}}}
"#;
    assert_reads(
        "run.py",
        runner,
        &[
            "3 gtest-filter *spmm* | gfx110X | windows | TODO(#7)",
            "3 gtest-filter A.b | gfx94X | linux | TODO(#7) | MALFORMED",
            "4 ctest-exclude-regex lib.sort | asan",
            "6 module-blocklist nn/test_pool",
            "11 pytest-k big | quick",
            "12 pytest-deselect t/a.py::x | quick",
            "13 job-exclude-family blas | gfx1151 | linux, blas",
        ],
    );
}

#[test]
fn only_what_is_skipped_for_rocm_counts() {
    let read = |code: &str| {
        let text = if code.starts_with('@') {
            format!("{code}\ndef test_a(): pass\n")
        } else {
            format!("def test_a(self):\n  {code}\n")
        };
        let constants = "MI300_ARCH = ('gfx942',)\nNAVI4_ARCH = ('gfx1200', 'gfx1201')\nMI200_ARCH = ('gfx90a')\nany(x in name for x in arch)\n";
        let found = entries(&[("test_x.py", &text), ("common_utils.py", constants)]);
        found.first().map(|entry| {
            describe(entry).split_once("test_a").unwrap().1.trim_start_matches(" | ").to_owned()
        })
    };
    for (code, expected) in [
        ("@skipIfRocm", ""),
        ("@skipCUDAIfRocm(msg='slow')", "slow"),
        ("@skipIfRocmArch(MI300_ARCH + NAVI4_ARCH)", "gfx942, gfx120X"),
        ("@skipIfRocmArch(MI200_ARCH)", ""),
        ("@skip_if_rocm_arch_multiprocess(MI200_ARCH)", "gfx90a"),
        ("@runOnRocmArch(MI300_ARCH)", "all except gfx942"),
        ("@skipIfRocmVersionLessThan((7, 1))", "ROCm below 7.1"),
        ("@skipIfRocmVersionInRange([7, 0], [7, 2])", "ROCm from 7.0, ROCm below 7.2"),
        ("@unittest.skipIf(TEST_WITH_ROCM or IS_WINDOWS, 'why')", "why"),
        ("@unittest.skipIf(TEST_WITH_ROCM and IS_WINDOWS, 'why')", "windows | why"),
        ("@unittest.skipIf(torch.version.hip is not None and big, 'why')", "if big | why"),
        ("@pytest.mark.skipif(get_gfx() != 'gfx950', reason='why')", "all except gfx950 | why"),
        ("@jtu.skip_on_devices('cuda', 'rocm')", ""),
        (
            "if jtu.is_device_rocm() and rocm_version() < (6, 4): self.skipTest('why')",
            "ROCm below 6.4 | why",
        ),
        ("if not TEST_WITH_ROCM: pass\n  else: raise unittest.SkipTest('why')", "why"),
        ("self.skipTest('ROCm: for now')", "ROCm: for now"),
    ] {
        assert_eq!(read(code).as_deref(), Some(expected), "{code}");
    }
    for code in [
        "@runOnRocm",
        "@skipCUDAIfNotRocm",
        "@expectedFailureIfRocm",
        "@unittest.skipIf(not TEST_WITH_ROCM, 'x')",
        "@unittest.skipUnless(TEST_WITH_ROCM, 'x')",
        "@jtu.run_on_devices('rocm')",
        "@jtu.skip_on_devices('tpu')  # rocm",
        "if not jtu.is_device_rocm() and big: self.skipTest('x')",
        "if jtu.is_device_rocm(): tol = 1\n  else: self.skipTest('x')",
        "if big: self.skipTest('only on ROCm')",
        "if jtu.test_device_matches(['cuda']): self.skipTest('works on ROCm')",
        "@unittest.skipIf(torch.version.hip is None, 'x')",
    ] {
        assert_eq!(read(code), None, "{code}");
    }
}

#[test]
fn a_function_covers_the_tests_generated_from_it_and_no_others() {
    let source = "class CommonTemplate:\n  @skipIfRocm\n  def test_var_mean(self): pass\n  def test_var_mean_div(self): pass\n\
        copy_tests(CommonTemplate, GPUTests, 'cuda')\nclass TestFoo(TestCase):\n  @skipCUDAIfRocm\n  def testA(self): pass\n  \
        def setUp(self):\n    if TEST_WITH_ROCM: self.skipTest('x')\n";
    let ids = [
        "a.py::GPUTests::test_var_mean_tile_reduction_True_cuda",
        "a.py::GPUTests::test_var_mean_div_cuda",
        "b.py::GPUTests::test_var_mean_cuda",
        "a.py::TestFooCUDA::testA_cuda_float32",
        "a.py::TestFoo::testA12",
        "a.py::TestFooCPU::testA_cpu",
        "a.py::TestFoo::testAb",
        "a.py::TestFooBar::testA",
    ];
    let found: Vec<_> = entries(&[("test/a.py", source)])
        .iter()
        .map(|entry| covered(entry, "test/a.py", &ids))
        .collect();
    assert_eq!(found, [&ids[..1], &ids[3..5], &ids[3..7]]);
}

#[test]
fn operator_tables() {
    let table = "OpInfo('special.erf', skips=(\n  DecorateInfo(unittest.skip('NaN'), 'TestCommon', 'test_a', dtypes=[torch.half], active_if=TEST_WITH_ROCM),\n  \
        DecorateInfo(unittest.expectedFailure, active_if=TEST_WITH_ROCM),\n  DecorateInfo(unittest.skip('x'), active_if=not TEST_WITH_ROCM),\n  DecorateInfo(skipCUDAIfRocm, 'TestB'),\n))\n";
    assert_reads(
        "ops.py",
        table,
        &["2 op-info special.erf TestCommon test_a | NaN", "5 op-info special.erf TestB"],
    );
    let ids = [
        "t.py::TestCommonCUDA::test_a_special_erf_cuda_float16",
        "t.py::TestCommonCUDA::test_a_special_erf_cuda_float32",
        "t.py::TestCommonCUDA::test_a_special_erfc_cuda_float16",
    ];
    assert_eq!(covered(&entries(&[("ops.py", table)])[0], "", &ids), &ids[..1]);
}
