//! The patches that add and remove skips, applied by git.

use std::process::Command;

use serde_json::Value;

use crate::support::{
    Sandbox,
    fixtures::{gtest_log, junit},
    lines,
    site::Site,
};

const TESTS: &str = "import pytest\nimport unittest\nimport torch\n\n\nclass T:\n    def test_old(self):\n        pass\n\n    \
    def test_fit(self):\n        pass\n\n    def test_fine(self):\n        pass\n";
const CTEST_LOG: &str = "Test project /build\n    Start 1: lib.sort\n1/1 Test #1: lib.sort ....***Failed    0.10 sec\n\n\
    0% tests passed, 1 tests failed out of 1\n";

/// Each mechanism with a file that has it. These can skip a test of pytest.
const FOR_PYTEST: [(&str, &str, &str); 9] = [
    (
        "pytest-deselect",
        "pytest.ini",
        "[pytest]\naddopts =\n    --deselect tests/t.py::T::test_old\n    -ra\nxfail_strict = true\n",
    ),
    (
        "pytest-deselect",
        "pyproject.toml",
        "[tool.pytest.ini_options]\naddopts = [\n  \"--deselect\", \"tests/t.py::T::test_old\"\n]\n",
    ),
    ("pytest-deselect", "run.sh", "pytest \"$@\" tests \\\n  --deselect=tests/t.py::T::test_old\n"),
    ("pytest-k", "run.sh", "pytest \"$@\" tests -k \"not test_old\"\n"),
    ("shell-list", "run.sh", "skip_tests=(\n  \"tests/old.py\"\n)\n"),
    ("jax-exclude-test-targets", "run.sh", "export JAX_EXCLUDE_TEST_TARGETS='T.test_old'\n"),
    (
        "therock-pytorch",
        "generic.py",
        "skip_tests = {\n    \"gfx942\": {\n        \"t\": [\"test_old\"],\n    },\n}\n",
    ),
    (
        "therock-jax",
        "generic.py",
        "skip_tests = {\n    \"common\": {\"keywords\": [{\"deny\": \"test_old\"}]},\n}\n",
    ),
    (
        "decorator",
        "tests/t.py",
        "import unittest\nimport torch\n\n\nclass T:\n    @skipIfRocm\n    def test_old(self):\n        pass\n\n    def test_fit(self):\n        pass\n",
    ),
];

const FOR_GTEST: [(&str, &str, &str); 3] = [
    ("gtest-filter", "run.sh", "./tests --gtest_filter=-S.old:S.older\n"),
    (
        "gtest-filter",
        "run.py",
        "TEST_TO_IGNORE = {\n    \"gfx94X-dcgpu\": {\"windows\": [\"S.old\"]},\n}\n\
         run([\"./tests\", \"--gtest_filter=-\" + \":\".join(TEST_TO_IGNORE[family][os])])\n",
    ),
    (
        "test-categories",
        "test_categories.yaml",
        "test_categories:\n  quick:\n    test_patterns: ['*']\nexclude_gpu:\n  exclude_gpu_gfx950:\n    test_patterns:\n      - \"S.old\"\n",
    ),
];

const FOR_CTEST: [(&str, &str, &str); 4] = [
    ("ctest-exclude-regex", "run.sh", "ctest -E \"lib.old\"\n"),
    (
        "ctest-exclude-regex",
        "run.py",
        "TEST_TO_IGNORE = {\n    \"gfx94X-dcgpu\": {\"linux\": [\"lib.old\"]},\n}\n\
         run([\"ctest\", \"--exclude-regex\", \"|\".join(TEST_TO_IGNORE[family][os])])\n",
    ),
    (
        "hip-tests-disabled",
        "config_amd_linux",
        "{\"DisabledTests\": [\n  \"Unit_old\",\n  \"Unit_older\"\n]}\n",
    ),
    (
        "hip-tests-config",
        "config/sort.yaml",
        "sort:\n  Unit_old:\n    <<: *level_2\n    disabled: [amd_windows]\n  lib.sort: *level_2\n",
    ),
];

/// At the top of the folder `repo`.
pub fn git_apply(sandbox: &Sandbox, patch: &Value) {
    sandbox.write("p.diff", patch.as_str().expect("there is a patch"));
    let output = Command::new("git")
        .args(["apply", "../p.diff"])
        .current_dir(sandbox.path("repo"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{patch}\n{output:?}");
}

/// As they are, with Windows' line ends, and with none at the end.
fn as_people_save(text: &str) -> [String; 3] {
    [text.to_owned(), text.replace('\n', "\r\n"), text.trim_end().to_owned()]
}

/// A project of its own with one failing test, whose checkout is the folder `repo`.
struct Project<'a> {
    sandbox: &'a Sandbox,
    site: &'a Site,
    name: String,
    test: Value,
}

impl<'a> Project<'a> {
    async fn new(
        sandbox: &'a Sandbox,
        site: &'a Site,
        report: &str,
        files: &[(&str, &str)],
    ) -> Self {
        let name = format!("p{}", fastrand::u64(..));
        std::fs::remove_dir_all(sandbox.path("repo")).ok();
        files.iter().for_each(|(path, text)| sandbox.write(&format!("repo/{path}"), text));
        sandbox.write("report", report);
        sandbox.ok(&format!("import report --project {name} --target gfx942")).await;
        let test = sandbox.json(&format!("failures --project {name}")).await[0]["test_id"].clone();
        Self { sandbox, site, name, test }
    }

    async fn skips(&self) -> Value {
        self.sandbox.ok(&format!("skips import repo --project {}", self.name)).await;
        self.sandbox.json(&format!("skips list --project {}", self.name)).await
    }

    async fn add_skip(&self, mechanism: &str) {
        let offers = self.site.api(&format!("/tests/{}/skip?ticket=ROCM-12345", self.test)).await;
        let offer = offers["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|offer| offer["mechanism"] == mechanism);
        git_apply(
            self.sandbox,
            &offer.unwrap_or_else(|| panic!("no {mechanism} in {offers}"))["patch"],
        );
    }

    async fn remove_skip(&self, skip: &Value) {
        let trial = self.site.api(&format!("/skips/trial?id={}", skip["id"])).await;
        git_apply(self.sandbox, &trial["batches"][0]["patch"]);
    }
}

fn covering_the_failure(skips: &Value) -> Vec<&Value> {
    skips.as_array().unwrap().iter().filter(|skip| skip["failing"] == 1).collect()
}

async fn add_and_remove(report: &str, cases: &[(&str, &str, &str)]) {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    for (mechanism, path, text) in cases {
        for text in as_people_save(text) {
            let project = Project::new(&sandbox, &site, report, &[(path, &text)]).await;
            let before = lines(&project.skips().await, "id pattern targets");
            project.add_skip(mechanism).await;

            let after = project.skips().await;
            let [new] = covering_the_failure(&after)[..] else { panic!("{text}: {after}") };
            assert_eq!(after.as_array().unwrap().len(), before.len() + 1, "{text}: {after}");
            let findings = lines(&after, "findings").concat();
            assert!(
                !findings.contains("malformed") && !findings.contains("redundant"),
                "{text}: {after}"
            );

            project.remove_skip(new).await;
            assert_eq!(lines(&project.skips().await, "id pattern targets"), before, "{text}");
        }
    }
}

#[tokio::test]
async fn a_python_test_is_skipped_and_unskipped_in_each_mechanism() {
    add_and_remove(&junit("test_fit! test_fine"), &FOR_PYTEST).await;
}

#[tokio::test]
async fn a_file_that_cannot_be_imported_is_skipped_and_unskipped_whole() {
    let report = r#"<testsuites><testsuite name="pytest"><testcase classname="" name="tests.t">
        <error message="collection failure">E   ImportError: no hip</error>
        </testcase></testsuite></testsuites>"#;
    let lists = [
        ("pytest-ignore", "pytest.ini", "[pytest]\naddopts =\n    --ignore tests/old.py\n"),
        ("module-blocklist", "run_test.py", "ROCM_BLOCKLIST = [\n    \"tests/old\",\n]\n"),
    ];
    add_and_remove(report, &lists).await;
}

#[tokio::test]
async fn a_compiled_test_is_skipped_and_unskipped_in_each_mechanism() {
    add_and_remove(&gtest_log("fit! fine"), &FOR_GTEST).await;
    add_and_remove(CTEST_LOG, &FOR_CTEST).await;
}

/// The tests that pass, where pytest is started as the checkout's script does or else bare.
fn run_by_pytest(sandbox: &Sandbox) -> Vec<String> {
    let start = "pytest() { python3 -m pytest -v -p no:cacheprovider -o python_files=t.py -o python_classes=T \"$@\"; }
        if [ -f run.sh ]; then . ./run.sh; else pytest tests; fi";
    let mut command = Command::new("bash");
    command.args(["-c", start]).current_dir(sandbox.path("repo"));
    command.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1").env("PYTHONDONTWRITEBYTECODE", "1");
    let output = command.env("PYTHONPATH", sandbox.path("modules")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let passed = regex::Regex::new(r"::test_(\w+) PASSED").unwrap();
    passed
        .captures_iter(&String::from_utf8_lossy(&output.stdout))
        .map(|parts| parts[1].to_owned())
        .collect()
}

#[tokio::test]
#[ignore = "needs pytest 8 or newer"]
async fn pytest_agrees_with_both_patches() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    sandbox.write(
        "modules/torch.py",
        "from types import SimpleNamespace as Of\nversion = Of(hip='7.1')\n\
         cuda = Of(get_device_properties=lambda _: Of(gcnArchName='gfx942:xnack-'))\n",
    );
    let decorated = TESTS.replace(
        "    def test_old",
        "    @unittest.skipIf(torch.version.hip, 'slow')\n    def test_old",
    );
    let in_lists =
        FOR_PYTEST.into_iter().filter(|(mechanism, ..)| mechanism.starts_with("pytest-"));
    for (mechanism, path, text) in in_lists.chain([("decorator", "tests/t.py", decorated.as_str())])
    {
        let files = [("tests/t.py", TESTS), (path, text)];
        let project = Project::new(&sandbox, &site, &junit("test_fit! test_fine"), &files).await;
        let old = project.skips().await[0].clone();
        assert_eq!(run_by_pytest(&sandbox), ["fit", "fine"], "{text}");

        project.add_skip(mechanism).await;
        assert_eq!(run_by_pytest(&sandbox), ["fine"], "{text}");
        project.remove_skip(covering_the_failure(&project.skips().await)[0]).await;
        assert_eq!(run_by_pytest(&sandbox), ["fit", "fine"], "{text}");
        project.skips().await;
        project.remove_skip(&old).await;
        assert_eq!(run_by_pytest(&sandbox), ["old", "fit", "fine"], "{text}");
    }
}

#[tokio::test]
async fn a_list_of_another_library_or_one_that_nothing_reads_is_not_offered() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let runner = "TEST_TO_IGNORE = [\"old\"]\nrun([\"ctest\", \"--exclude-regex\", \"|\".join(TEST_TO_IGNORE)])\n";
    let files = [
        (
            ".github/workflows/ci.yml",
            "jobs:\n  amd:\n    steps:\n      - run: python scripts/test_hiptests.py; python scripts/test_rocprim.py\n",
        ),
        ("scripts/test_hiptests.py", runner),
        ("scripts/test_rocprim.py", runner),
        ("scripts/forgotten.sh", "ctest -E rocprim.old\n"),
    ];
    let project =
        Project::new(&sandbox, &site, &CTEST_LOG.replace("lib.", "rocprim."), &files).await;
    project.skips().await;
    let offers = site.api(&format!("/tests/{}/skip", project.test)).await;
    assert_eq!(lines(&offers["items"], "path"), ["scripts/test_rocprim.py"]);
}

#[tokio::test]
async fn jax_and_pytorch_each_get_their_own_list() {
    let sandbox = Sandbox::new().await;
    let site = Site::start(&sandbox, "serve --no-worker").await;
    let files = [("pytorch/generic.py", FOR_PYTEST[6].2), ("jax/generic.py", FOR_PYTEST[7].2)];
    for (module, list) in [("fft_test", "jax/generic.py"), ("test_nn", "pytorch/generic.py")] {
        let report = junit("test_fit!").replace("tests.t.", &format!("{module}."));
        let project = Project::new(&sandbox, &site, &report, &files).await;
        project.skips().await;
        let offers = site.api(&format!("/tests/{}/skip", project.test)).await;
        assert_eq!(lines(&offers["items"], "path"), [list]);
    }
}

#[tokio::test]
async fn each_removal_patch_applies_and_removes_just_its_skip() {
    let sandbox = Sandbox::without_database();
    let files = [
        (
            "a.sh",
            "pytest -k \"not a and not b\" \\\n  --deselect=t.py::x \\\n  --ignore 'u.py' \\\n  --ignore-glob='*_big.py'\n\
             run --gtest_filter=-A.a:B.b\nctest -LE perf\nbazel test --test_tag_filters=-cuda-only //... -//t:a_test # ROCm\n",
        ),
        ("rocm.bazelrc", "test --test_tag_filters=-cuda-only\n"),
        (
            "BUILD",
            "cc_test(\n  name = \"b_test\",\n  tags = [\n    \"cuda-only\",\n    \"gpu\",\n  ],\n)\n",
        ),
        (
            "generic.py",
            "skip_tests = {'common': {'nn': [\n  # Why\n  'test_a',\
             \n  # Why\n  'test_b', 'test_c',\n]}}\n",
        ),
        ("run_test.py", "ROCM_BLOCKLIST = [\n  'nn/test_pool',\n]\n"),
        (
            "test_x.py",
            "register_amd_ci(suite='a', disabled='hangs')\nclass T:\n  @skipIfRocm\n  def test_a(self):\n    if TEST_WITH_ROCM:\
             \n      self.skipTest('x')\n    run()\n  @pytest.mark.xfail(TEST_WITH_ROCM, reason='x')\n  def test_b(self): pass\n",
        ),
        ("jobs.py", "jobs = {'blas': {'exclude_family': {\n  'linux': ['gfx1151'],\n}}}\n"),
        ("quick.sh", "run --gtest_filter=*quick*:-C.c\nrun --gtest_filter=-D.d\n"),
        ("ops.py", "OpInfo('erf', skips=(\n  DecorateInfo(skipCUDAIfRocm, 'TestB'),\n))\n"),
        ("x_test.cc", "TEST(A, b) {\n  if (IsRocm()) GTEST_SKIP();\n}\n"),
        ("known_bugs.yaml", "Known bugs:\n- { function: gemm, M: 5 }\n- { function: gemv }\n"),
        (
            "ops_gfx942.json",
            "{\"flags\": [\"--iree-hip-target=gfx942\"],\n\"skip_run_tests\": [\n\"a/x\",\n\"a/y\"\n]}\n",
        ),
        ("config_amd_linux", "{\"DisabledTests\": [\n\"Unit_a\",\n\"Unit_b\"\n]}\n"),
    ];
    let scan = async || sandbox.json("skips scan repo").await;
    for form in 0..3 {
        let restore = || {
            for (name, text) in files {
                sandbox.write(&format!("repo/{name}"), &as_people_save(text)[form]);
            }
        };
        restore();
        let all = scan().await;
        assert_eq!(all.as_array().unwrap().len(), 29, "{:#?}", lines(&all, "mechanism pattern"));
        for (index, skip) in all.as_array().unwrap().iter().enumerate() {
            assert!(skip["patch"].is_string(), "{skip}");
            git_apply(&sandbox, &skip["patch"]);
            let mut expected = lines(&all, "mechanism pattern");
            expected.remove(index);
            assert_eq!(lines(&scan().await, "mechanism pattern"), expected, "{skip}");
            restore();
        }
    }
}
