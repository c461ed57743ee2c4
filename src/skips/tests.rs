use super::{Matcher, Tree, *};
use crate::{
    model::{Reading, SkipEntry, TestName},
    recognize::Targets,
};

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree { is_whole: true, ..Tree::default() };
    files.iter().for_each(|(path, text)| tree.insert((*path).into(), Ok((*text).into())));
    tree
}

/// Those of the first file.
fn entries(files: &[(&str, &str)]) -> Vec<SkipEntry> {
    let mut lists = scan(&tree(files), &Targets::default(), |path| path == files[0].0).lists;
    lists.pop().map_or(Vec::new(), |list| list.entries.unwrap())
}

fn describe(entry: &SkipEntry) -> String {
    let scope = &entry.scope;
    let parts = [
        format!("{} {} {}", entry.line, entry.mechanism, entry.pattern),
        Some(scope.describe_targets()).filter(|targets| targets != "all").unwrap_or_default(),
        scope.describe_limits(),
        scope.condition.as_ref().map(|text| format!("if {text}")).unwrap_or_default(),
        entry.reason.clone(),
        entry.defect.as_ref().map_or("", |_| "MALFORMED").into(),
        entry.missing.as_ref().map_or("", |_| "DEAD").into(),
        entry.covered_by.as_ref().map_or("", |_| "REDUNDANT").into(),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" | ")
}

#[track_caller]
fn assert_reads(path: &str, text: &str, expected: &[&str]) {
    assert_eq!(entries(&[(path, text)]).iter().map(describe).collect::<Vec<_>>(), expected);
    // However it is cut, it is read or refused.
    for end in (0..text.len()).step_by(7).filter(|&end| text.is_char_boundary(end)) {
        scan(&tree(&[(path, &text[..end])]), &Targets::default(), |_| true);
    }
}

fn covered<'a>(entry: &SkipEntry, path: &str, ids: &[&'a str]) -> Vec<&'a str> {
    let matcher = Matcher::new(&entry.selector, &entry.pattern, path, "").unwrap();
    let hits: Vec<&str> =
        ids.iter().copied().filter(|id| matcher.covers(&TestName::from_node_id(id))).collect();
    assert!(
        hits.iter().all(|id| id.to_lowercase().contains(&matcher.needle.to_lowercase())),
        "{}",
        matcher.needle
    );
    hits
}

#[test]
fn ini_and_toml() {
    let ini = "[flake8]\naddopts = --ignore=E501\n[pytest]\naddopts =\n# Hangs\n  --deselect t/a.py::C::x\n#  --deselect t/old.py\n# Slow\n  \
        --ignore-glob=*_big.py\n  --deselect 't/a.py::y[a b]'\n\n  -k 'not fft and (not conv or convert)'  # Own\n  --deselect t/a.py::C::xy\nmarkers =\n  --ignore=no\n";
    assert_reads(
        "a.ini",
        ini,
        &[
            "6 pytest-deselect t/a.py::C::x | Hangs",
            "9 pytest-ignore-glob *_big.py | Slow",
            "10 pytest-deselect t/a.py::y[a b] | Slow",
            "12 pytest-k fft | Own",
            "12 pytest-k conv and not convert | Own",
            "13 pytest-deselect t/a.py::C::xy | REDUNDANT",
        ],
    );
    let toml = "[tool.ruff]\nx = '--ignore=E1'\n[tool.pytest.ini_options]\naddopts = [\n  # Hangs\n  \"--deselect\", \"t/a.py::x\",\n  \"--ignore=t/b.py\",\n]\n";
    assert_reads(
        "pyproject.toml",
        toml,
        &["6 pytest-deselect t/a.py::x | Hangs", "7 pytest-ignore t/b.py | Hangs"],
    );
}

#[test]
fn shell_and_workflows() {
    let script = r#"rsync --ignore=build a b; grep -E x; echo "use --deselect=x"
# Profiler
"$PYTHON" -m pytest \
  --deselect=t/a.py::x \
  --deselect "t/a.py::y[a b]" --deselect=$one
SLOW="Big.*:*/9"
if [[ $GPU == gfx1201 ]]; then
  ./test --gtest_filter=*quick*-Gemm.bf16:$SLOW
elif [[ $KIND == cuda ]]; then
  pytest -k "not nccl"
fi
ctest -E "lib.sort|lib.scan" -LE perf
bazel test --test_env=JAX_EXCLUDE_TEST_TARGETS='A.b|.*Slow.*' //tests:all -//tests:fft_test_gpu
"#;
    assert_reads(
        "run.sh",
        script,
        &[
            "4 pytest-deselect t/a.py::x | Profiler",
            "5 pytest-deselect t/a.py::y[a b] | Profiler",
            "6 gtest-filter Big.* | gfx1201",
            "6 gtest-filter */9 | gfx1201",
            "8 gtest-filter Gemm.bf16 | gfx1201",
            "12 ctest-exclude-regex lib.sort",
            "12 ctest-exclude-regex lib.scan",
            "12 ctest-label-exclude perf",
            "13 jax-exclude-test-targets A.b",
            "13 jax-exclude-test-targets .*Slow.*",
            "13 bazel-negative-target //tests:fft_test_gpu",
        ],
    );
    let workflow = "jobs:\n  amd:\n    runs-on: linux-mi300\n    env:\n      GTEST_FILTER: -A.b\n    steps:\n      # Hangs\n      - name: Test\n        run: |\n          \
        pytest ${{ inputs.more }} \\\n            -k \"not (a or b)\"\n  tpu:\n    steps:\n      - run: pytest --deselect t.py::x\n";
    assert_reads(
        ".github/workflows/ci.yml",
        workflow,
        &[
            "5 gtest-filter A.b | gfx942",
            "11 pytest-k a | gfx942 | Hangs",
            "11 pytest-k b | gfx942 | Hangs",
        ],
    );
}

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

#[test]
fn lists_of_the_libraries() {
    let categories = "test_categories:\n  quick:\n    test_patterns: ['*']\n    exclude: &slow\n      # Slow\n      - 'A.b'\n  standard:\n    exclude: *slow\n\
        exclude_gpu:\n  exclude_gpu_gfx110X_windows:\n    test_patterns: ['B.*']\n  exclude_gpu_gfx77:\n    test_patterns: ['C.*']\n";
    assert_reads(
        "projects/rocprim/test_categories.yaml",
        categories,
        &[
            "6 test-categories A.b | quick standard, rocprim | Slow",
            "11 test-categories B.* | gfx110X | windows, rocprim",
            "13 test-categories C.* | rocprim | MALFORMED",
        ],
    );
    assert_reads(
        "known_bugs.yaml",
        "Known bugs:\n- { function: gemm, M: 5, known_bug_platforms: \"gfx1100, gfx942\" }\n",
        &["2 known-bugs function: gemm, M: 5 | gfx1100, gfx942"],
    );
    assert_reads(
        "printf.yaml",
        "printf:\n  Unit_a:\n    <<: *level_2\n    # Hangs\n    disabled: [amd_windows, nvidia_linux, gfx1100]\n  Unit_b:\n    disabled: [nvidia_linux]\n",
        &[
            "5 hip-tests-config Unit_a | windows | Hangs",
            "5 hip-tests-config Unit_a | gfx1100 | Hangs",
        ],
    );
    let old = "#define COMMON\n{\"DisabledTests\": [\n#if defined COMMON\n\"Below test fails, SWDEV-400001\",\n\"Unit_a - unsigned int\",\n\"Unit_b\",\n#endif\n#if defined gfx90a || defined gfx942\n\"Unit_c*\",\n#endif\n\"End of json\"]}";
    assert_reads(
        "config_amd_linux",
        old,
        &[
            "5 hip-tests-disabled Unit_a - unsigned int | linux | Below test fails, SWDEV-400001",
            "6 hip-tests-disabled Unit_b | linux",
            "9 hip-tests-disabled Unit_c* | gfx90a, gfx942 | linux",
        ],
    );
}

#[test]
fn disabled_issues_apply_unless_they_name_only_other_platforms() {
    let count = |body| of_issue("DISABLED test_a (__main__.TestFoo)", body, "url").len();
    assert_eq!(
        [
            "Platforms: ROCm, mac",
            "platforms: linux",
            "none named",
            "Platforms: toaster",
            "Platforms: mac, win"
        ]
        .map(count),
        [1, 1, 1, 1, 0]
    );
    let several = of_issue(
        "DISABLED MULTIPLE x",
        "```\ntest_a (__main__.TestFoo): rocm\ntest_b (__main__.TestFoo): mac\n```",
        "url",
    );
    let ids = [
        "t.py::TestFooCUDA::test_a_cuda_float32",
        "t.py::TestFoo::test_a",
        "t.py::TestFoo::test_ab",
        "t.py::Other::test_a",
    ];
    assert_eq!((several.len(), covered(&several[0], "", &ids)), (1, ids[..2].to_vec()));
}

#[test]
fn gtest_takes_whole_names_and_ctest_parts_of_them() {
    let found = entries(&[(
        "a.sh",
        "t --gtest_filter=-q/G.a/?:G.b; ctest -E lib.reduce; bazel test -- -//tests:fft_test_gpu\n",
    )]);
    let ids = [
        "q/G::a/1",
        "q/G::a/10",
        "q/G::b",
        "ctest::lib.reduce_by_key",
        "tests/fft_test.py::T::a",
        "tests/rfft_test.py::T::a",
    ];
    let of = |pattern: &str| {
        covered(found.iter().find(|entry| entry.pattern.starts_with(pattern)).unwrap(), "", &ids)
    };
    assert_eq!(
        [of("q/G"), of("G.b"), of("lib"), of("//")],
        [&ids[..1], &[], &ids[3..4], &ids[4..5]]
    );
}

#[test]
fn a_list_is_read_only_if_a_workflow_leads_to_it() {
    let list = "--deselect t.py::x\n";
    let runner = "\"\"\"Once read old.ini\"\"\"\nimport helper  # or older.ini\nopen(f'skips_{version}.ini')\n";
    let flagged = "parser.add_argument('-s', '--ignore_skipfile')\nopen('off_skips.ini')\n";
    let files = [
        (".github/workflows/ci.yml", "run: python ci/run.py && python ci/flagged.py -c -s"),
        ("ci/run.py", runner),
        ("ci/flagged.py", flagged),
        ("ci/helper.py", "open('ci/used.ini')"),
        ("ci/used.ini", list),
        ("ci/old.ini", list),
        ("ci/older.ini", list),
        ("ci/skips_2.ini", list),
        ("ci/off_skips.ini", list),
    ];
    let readings = |files| {
        let state = |reading| match reading {
            Reading::Read(chain) => chain,
            Reading::Unread(_) => "unread".into(),
            Reading::Unknown => "unknown".into(),
        };
        scan(&tree(files), &Targets::default(), |_| true)
            .lists
            .into_iter()
            .map(|list| state(list.reading))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        readings(&files),
        ["unread", "unread", "unread", "unknown", "ci.yml → run.py → helper.py → used.ini"]
    );
    assert_eq!(readings(&files[1..]), ["unknown"; 5]);
}

#[test]
fn the_source_shows_an_entry_to_be_dead_only_where_the_tests_are_there() {
    let list = "--deselect tests/a.py::T::testFit3\n--deselect tests/a.py::T::gone\n--deselect tests/a.py::testFit\n--deselect tests/b.py::T::x\n";
    let dead = |files: &[(&str, &str)]| {
        entries(files).iter().map(|entry| entry.missing.is_some()).collect::<Vec<_>>()
    };
    assert_eq!(
        dead(&[
            ("s.ini", list),
            ("tests/a.py", "class T(jtu.JaxTestCase):\n  def testFit(self): pass\n")
        ]),
        [false, true, true, true]
    );
    assert_eq!(dead(&[("s.ini", list)]), [false; 4]);
}
