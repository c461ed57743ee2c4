//! The command that runs one test again.

use schemars::JsonSchema;
use serde::Serialize;

use super::regex;
use crate::model::{Launch, TestName};

/// Stands for a gtest program that no report has named. The shell stops if it is not set.
const SOME_GTEST_PROGRAM: &str = r#""${GTEST_PROGRAM:?}""#;

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Repro {
    pub command: Option<String>,
    /// The failure's own text has it, so it is only as trustworthy as that test.
    pub is_command_from_log: bool,
}

impl Repro {
    /// The printed command if any of the texts has one for this test, else one made from its id.
    pub fn of<'a>(
        test: &TestName,
        launch: Option<&Launch>,
        texts: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let texts = Vec::from_iter(texts);
        let mut printed = texts.iter().flat_map(|text| all_printed(text));
        if let Some(command) = printed.find(|command| runs(command, test)) {
            return Self { command: Some(command.to_owned()), is_command_from_log: true };
        }
        // Results that were stored without their launch still have the path in their traces.
        let in_folder = format!("test/{}:", test.file);
        let has_path = |text: &&str| text.lines().any(|line| line.starts_with(&in_folder));
        let launch = launch.or(texts.iter().any(has_path).then_some(&Launch::InTestFolder));
        let command = made(test, launch).filter(|_| test.can_be_pasted());
        Self { command, is_command_from_log: false }
    }

    /// What a person has to know before pasting it.
    pub fn advice(&self) -> Option<&'static str> {
        let command = self.command.as_deref()?;
        if self.is_command_from_log {
            Some("This command comes from the log. Read it before you run it.")
        } else if command.starts_with(SOME_GTEST_PROGRAM) {
            Some("No report names this test's program. Set GTEST_PROGRAM to its path first.")
        } else {
            command.starts_with("./").then_some("Run it in the program's folder.")
        }
    }
}

/// The command that PyTorch prints with a failure.
pub fn printed(text: &str) -> Option<&str> {
    all_printed(text).next()
}

fn all_printed(text: &str) -> impl Iterator<Item = &str> {
    let line =
        regex!(r"(?m)^[ \tE]*? *((?:[A-Z_]+=[\w.,-]+ )*python3? [\w/.-]+\.py (?:-k )?[\w.]+)\s*$");
    line.captures_iter(text).filter_map(|parts| Some(parts.get(1)?.as_str()))
}

/// A test that starts another passes on that one's command, and any test can print what it likes.
fn runs(command: &str, test: &TestName) -> bool {
    let mut words = command.rsplit(' ').filter(|word| *word != "-k");
    let (Some(name), Some(file)) = (words.next(), words.next()) else { return false };
    let is_own_file = !file.contains("..") && TestName::canonical_file(file) == test.file;
    is_own_file && (name == test.leaf() || name == test.name.replace("::", "."))
}

fn made(test: &TestName, launch: Option<&Launch>) -> Option<String> {
    if let Some(Launch::Gtest(program)) = launch {
        let program =
            program.as_ref().map_or(SOME_GTEST_PROGRAM.to_owned(), |name| format!("./{name}"));
        let case = if test.name.is_empty() { "*" } else { &test.name };
        return Some(format!(
            "{program} --gtest_filter={}",
            quoted(&format!("{}.{case}", test.file))
        ));
    }
    if let Some(Launch::Script(path)) = launch {
        return (!path.starts_with('-')).then(|| format!("python3 {}", quoted(path)));
    }
    if test.file.starts_with("//") {
        return Some(format!("bazel test --test_output=errors {}", quoted(&test.file)));
    }
    if test.file == "ctest" {
        let name = regex!(r"[\\^$.|?*+()\[\]]").replace_all(&test.name, r"\$0");
        return Some(format!("ctest --output-on-failure -R {}", quoted(&format!("^{name}$"))));
    }
    if !test.file.ends_with(".py") || test.file.starts_with(['-', '@']) {
        return None;
    }
    let folder = if launch == Some(&Launch::InTestFolder) { "test/" } else { "" };
    // pytest cannot find a case by parameters that change with each run.
    let name = if test.name.contains("<id>") { test.without_parameters() } else { &test.name };
    Some(format!("pytest {}", quoted(&format!("{folder}{}", TestName::new(&test.file, name)))))
}

/// One word of a POSIX shell. shlex's quoting, made for more shells, breaks a word up at `^` and `\`.
fn quoted(word: &str) -> String {
    if regex!(r"^[\w./:-]+$").is_match(word) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The function that a generated test was made from. The suffixes of its name are ambiguous, so
/// its tracebacks tell that best.
pub fn function_of<'a>(
    test: &TestName,
    traces: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let frame = regex!(r"(?:in|def) (test\w+)");
    traces
        .into_iter()
        .flat_map(|trace| frame.captures_iter(trace))
        .filter_map(|parts| Some(parts.get(1)?.as_str()))
        .filter(|name| test.leaf().starts_with(name))
        .max_by_key(|name| name.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_test_is_of_the_longest_function_that_starts_its_name() {
        let test = TestName::from_node_id("a.py::C::test_add_out_cuda_float32");
        let traces =
            ["line 3, in test_add\nline 9, in test_wrapper_of_all", "def test_add_out(self):"];
        assert_eq!(function_of(&test, traces), Some("test_add_out"));
        assert_eq!(function_of(&test, ["in test_other"]), None);
    }

    fn command(node_id: &str, launch: Option<Launch>, text: &str) -> String {
        Repro::of(&TestName::from_node_id(node_id), launch.as_ref(), [text]).command.unwrap()
    }

    #[test]
    fn a_printed_command_is_offered_only_for_the_test_that_it_names() {
        let trace = "To run it:\n    PYTORCH_TEST_WITH_ROCM=1 python test/a.py C.test_b\n\nmore";
        let own = Repro::of(&TestName::from_node_id("a.py::C::test_b"), None, [trace]);
        assert_eq!(
            own.command.as_deref(),
            Some("PYTORCH_TEST_WITH_ROCM=1 python test/a.py C.test_b")
        );
        assert!(own.advice().unwrap().contains("comes from the log"));
        assert_eq!(command("a.py::C::test_c", None, trace), "pytest a.py::C::test_c");
        assert_eq!(command("b.py::C::test_b", None, trace), "pytest b.py::C::test_b");
    }

    #[test]
    fn a_name_stays_one_word_that_can_be_read() {
        let text = "python a.py t; rm -r x";
        assert_eq!(command("a.py::t[$(x) y]", None, text), "pytest 'a.py::t[$(x) y]'");
        assert_eq!(command("a.py::t[it's]", None, ""), r"pytest 'a.py::t[it'\''s]'");
        assert_eq!(
            command("ctest::blas.quick", None, ""),
            r"ctest --output-on-failure -R '^blas\.quick$'"
        );
    }

    #[test]
    fn it_has_what_the_id_leaves_out() {
        let in_folder = "pytest test/nn/a.py::t";
        assert_eq!(command("nn/a.py::t", Some(Launch::InTestFolder), ""), in_folder);
        assert_eq!(command("nn/a.py::t", None, "test/nn/a.py:3: KeyError"), in_folder);
        let of = |program: Option<&str>| Some(Launch::Gtest(program.map(str::to_owned)));
        assert_eq!(
            command("All/Gemm::F16/3", of(Some("blas")), ""),
            "./blas --gtest_filter=All/Gemm.F16/3"
        );
        assert_eq!(
            command("Gemm", of(None), ""),
            r#""${GTEST_PROGRAM:?}" --gtest_filter='Gemm.*'"#
        );
    }
}
