//! The command that runs one test again.

use super::regex;
use crate::model::TestName;

/// The command that PyTorch prints with a failure.
pub fn printed(text: &str) -> Option<&str> {
    let line =
        regex!(r"(?m)^[ \tE]*? *((?:[A-Z_]+=[\w.,-]+ )*python3? [\w/.-]+\.py (?:-k )?[\w.]+)\s*$");
    Some(line.captures(text)?.get(1)?.as_str())
}

/// The printed command if any of the texts has one, else one made from the test's id.
pub fn command<'a>(test: &TestName, texts: impl IntoIterator<Item = &'a str>) -> Option<String> {
    if let Some(command) = texts.into_iter().find_map(printed) {
        return Some(command.to_owned());
    }
    let quoted = |word: &str| shlex::try_quote(word).ok().map(|word| word.into_owned());
    match test.file.as_str() {
        file if file.ends_with(".py") && !file.starts_with('-') => {
            Some(format!("pytest {}", quoted(&test.to_string())?))
        }
        "ctest" => {
            let name = regex!(r"[\\^$.|?*+()\[\]]").replace_all(&test.name, r"\$0");
            Some(format!("ctest -R {}", quoted(&format!("^{name}$"))?))
        }
        _ => None,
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

    #[test]
    fn a_printed_command_is_preferred_and_a_name_stays_one_word() {
        let test = TestName::from_node_id("a.py::t[$(x) y]");
        let trace = "To run it:\n    PYTORCH_TEST_WITH_ROCM=1 python test/a.py C.test_b\n\nmore";
        assert_eq!(
            command(&test, [trace]).unwrap(),
            "PYTORCH_TEST_WITH_ROCM=1 python test/a.py C.test_b"
        );
        assert_eq!(command(&test, ["python a.py t; rm -r x"]).unwrap(), "pytest 'a.py::t[$(x) y]'");
    }
}
