//! From what each format calls a test to the one id that it has in all of them.

use crate::{
    model::{Results, TestName},
    recognize::regex,
};

/// Where the cases with one `classname` and `file` belong.
#[derive(Default)]
pub struct Place {
    pub file: String,
    /// `Class::`, or nothing for a plain function.
    pub classes: String,
}

impl Place {
    pub fn test(&self, name: &str) -> TestName {
        TestName::new(&self.file, format!("{}{name}", self.classes))
    }
}

/// A test by its pytest node id.
pub fn of_node_id(node_id: &str) -> TestName {
    TestName::from_node_id(&super::text::printable(node_id))
}

pub fn place(classname: &str, file: &str, suite: &str) -> Place {
    let classname = classname.strip_prefix("__main__.").unwrap_or(classname);
    let python_file = file.ends_with(".py") && file != ".py";
    let parts: Vec<&str> = classname.split('.').filter(|part| !part.is_empty()).collect();
    let class_at = parts.iter().position(|part| is_class(part)).unwrap_or(parts.len());
    let (module, classes) = parts.split_at(class_at);
    let in_file = |file: &str, classes: &[&str]| Place {
        file: TestName::canonical_file(file),
        classes: classes.iter().map(|class| format!("{class}::")).collect(),
    };
    if python_file {
        let stem = file.trim_end_matches(".py").rsplit(['/', '\\']).next().unwrap_or_default();
        match parts.iter().rposition(|part| *part == stem) {
            Some(at) => return in_file(file, &parts[at + 1..]),
            // Otherwise `file` is where an inherited test was written, not where it ran.
            None if module.is_empty() || parts.len() == 1 => return in_file(file, &parts),
            None => {}
        }
    }
    // gtest names its suite in both places; its `file` is left out, since its log has none.
    if is_python_module(module, classes)
        && (classname != suite || module.len() > 1 || !classes.is_empty())
    {
        return in_file(&format!("{}.py", module.join("/")), classes);
    }
    let suite = if classname.is_empty() { without_timestamp(suite) } else { classname };
    Place { file: suite.to_owned(), classes: String::new() }
}

/// pytest reports a module that it could not import as a case named like `tests.test_x`.
pub fn uncollected_file(name: &str, file: &str) -> String {
    match name {
        _ if file.ends_with(".py") => TestName::canonical_file(file),
        _ if name.ends_with(".py") => TestName::canonical_file(name),
        _ => TestName::canonical_file(&format!("{}.py", name.replace('.', "/"))),
    }
}

/// Some names hold an address, a UUID or a temporary folder, which changes with every run. Cases
/// that differ only in that become one, with the worst of their outcomes.
pub fn fold_changing_names(results: &mut Results) {
    let changing = regex!(
        r"(?x) (?<address>\ at\ 0x[0-9a-fA-F]+)
        | [0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}
        | /tmp/(tmp[a-z0-9_]{8}|pytest-of-\w+/pytest-\d+)"
    );
    let stand_in = |found: &regex::Captures<'_>| found.name("address").map_or("<id>", |_| "");
    // This runs on every name, so a look for single bytes comes before the pattern.
    let changes = |name: &str| {
        memchr::memchr3(b' ', b'-', b'/', name.as_bytes()).is_some() && changing.is_match(name)
    };
    let mut taken_out = Vec::new();
    for (file, tests) in &mut results.files {
        let of_file = tests.extract_if(|name, _| changes(name));
        taken_out.extend(of_file.map(|(name, result)| (file.clone(), name, result)));
    }
    // Of two failures, the same one must stay each time that the file is read.
    taken_out.sort_unstable_by(|a, b| a.1.cmp(&b.1));
    for (file, name, result) in taken_out {
        results.record_beside(&file, &*changing.replace_all(&name, stand_in), result);
    }
}

fn is_class(part: &str) -> bool {
    // Classes such as `cuSparseTest` do not start with a capital; modules have none at all.
    part.starts_with(|c: char| c.is_uppercase())
        || (part.contains(|c: char| c.is_uppercase()) && !part.contains(['_', '-']))
}

fn is_python_module(module: &[&str], classes: &[&str]) -> bool {
    let Some(last) = module.last() else { return false };
    let is_java_package = ["org", "com", "io", "net"].contains(&module[0]);
    let is_name = |part: &&str| !part.contains(['/', ' ', ':']);
    module.iter().chain(classes).all(is_name)
        && !is_java_package
        && (last.contains("test") || module.len() + classes.len() > 1)
}

/// xmlrunner ends a suite's name in the time of the run.
fn without_timestamp(suite: &str) -> &str {
    match suite.rsplit_once('-') {
        Some((name, time)) if time.len() == 14 && time.bytes().all(|b| b.is_ascii_digit()) => name,
        _ => suite,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dialect_gives_the_id_of_the_console() {
        for (classname, file, suite, expected) in [
            ("tests.a_test.Outer.Inner", "", "pytest", "tests/a_test.py::Outer::Inner::"),
            (
                "tests.sparse_test.cuSparseTest",
                "",
                "pytest",
                "tests/sparse_test.py::cuSparseTest::",
            ),
            ("test_plain", "", "pytest", "test_plain.py::"),
            ("test.dynamo.test_misc.MiscTests", "", "pytest", "dynamo/test_misc.py::MiscTests::"),
            ("MiscTests", "dynamo/test_misc.py", "pytest", "dynamo/test_misc.py::MiscTests::"),
            (
                "tests.test_child.TestChild",
                "tests/base.py",
                "pytest",
                "tests/test_child.py::TestChild::",
            ),
            ("__main__.LaxTest", "", "LaxTest", "LaxTest::"),
            ("Sizes/Gemm", "gemm.cpp", "Sizes/Gemm", "Sizes/Gemm::"),
            ("blas_test", "", "blas_test", "blas_test::"),
            ("", "", "TestNN-20260101120000", "TestNN::"),
        ] {
            let Place { file, classes } = place(classname, file, suite);
            assert_eq!(format!("{file}::{classes}"), expected);
        }
    }
}
