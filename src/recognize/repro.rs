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
            Some(format!("ctest -R {}", quoted(&format!("^{}$", regex::escape(&test.name)))?))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
