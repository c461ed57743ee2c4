mod conditions;
mod nesting;
mod other_projects;
mod python;

use super::{Matcher, Tree, *};
use crate::{
    model::{Reading, SkipEntry, TestName},
    recognize::Targets,
};

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    tree.is_whole = true;
    files.iter().for_each(|(path, text)| tree.insert((*path).into(), Ok((*text).into())));
    tree
}

/// Those of the first file.
fn entries(files: &[(&str, &str)]) -> Vec<SkipEntry> {
    let mut lists =
        scan(&tree(files), &Targets::default(), &Predicates::default(), |path| path == files[0].0)
            .lists;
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
        scan(&tree(&[(path, &text[..end])]), &Targets::default(), &Predicates::default(), |_| true);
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
        scan(&tree(files), &Targets::default(), &Predicates::default(), |_| true)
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
