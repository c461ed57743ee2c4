//! A test as people paste it: a node id, `Class.name`, a command that runs it, or a part of its name.

use std::collections::BTreeSet;

use super::regex;
use crate::model::TestName;

/// `*` in either part is any text.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TestQuery {
    pub file: String,
    /// `Class::name`, or a part of that.
    pub name: String,
}

impl TestQuery {
    pub fn parse(text: &str) -> Self {
        let text = text.trim().trim_matches(['`', '"', '\'']);
        if let Some(parts) =
            regex!(r"(\w+) \((?:[\w.]*\.)?([A-Z]\w*)(?:\.test\w*)?\)").captures(text)
        {
            return Self { file: String::new(), name: format!("{}::{}", &parts[2], &parts[1]) };
        }
        let command = regex!(r#"([\w./\\-]+\.py)(?:::((?:[^\s'"\[]|\[[^\]]*\])+)|(?: +-\w)* +['"]?([A-Za-z_][\w.*]*))?"#).captures(text);
        match command {
            Some(parts) => {
                let name = parts
                    .get(2)
                    .map(|name| name.as_str().to_owned())
                    .or(parts.get(3).map(|name| name.as_str().replace('.', "::")));
                Self { file: TestName::canonical_file(&parts[1]), name: name.unwrap_or_default() }
            }
            None => {
                let text = text
                    .rsplit_once("--gtest_filter=")
                    .map_or(text, |(_, filter)| filter.trim_matches(['"', '\'']));
                let qualified = regex!(r"^(?:__main__\.)?([\w/*]*[A-Z/][\w/*]*)\.([\w*].*)$");
                Self { file: String::new(), name: qualified.replace(text, "$1::$2").into_owned() }
            }
        }
    }
}

/// The tests that a pull request's title or description speaks of.
pub fn named_in(text: &str) -> Vec<TestQuery> {
    let forms = regex!(
        r"[\w./-]+\.py(?:::[\w:.*\[\]-]+|(?: +-\w)* +(?:[A-Z]\w*\.)?test[\w*]*)?|\b(?:[A-Z]\w*(?:\.|::))?test(?:_|[A-Z])\w{3,}(?:\\?\*\w*)*"
    );
    let text = text.replace("**", " ").replace(r"\_", "_");
    let found = forms
        .find_iter(&text)
        .map(|name| TestQuery::parse(name.as_str().replace('\\', "").trim_end_matches(['.', ':'])));
    BTreeSet::from_iter(found.filter(|query| !query.name.is_empty()))
        .into_iter()
        .take(200)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_spellings_of_a_test_lead_to_it() {
        for (text, file, name) in [
            ("TestProfiler.test_a", "", "TestProfiler::test_a"),
            ("test_a (__main__.TestProfiler)", "", "TestProfiler::test_a"),
            ("pytest 'tests/a.py::T::b[x y]' -v", "tests/a.py", "T::b[x y]"),
            (
                "PYTORCH_TEST_WITH_ROCM=1 python test/profiler/test_p.py TestProfiler.test_a",
                "profiler/test_p.py",
                "TestProfiler::test_a",
            ),
            ("python test/test_nn.py -v -k test_conv*", "test_nn.py", "test_conv*"),
            ("./rocblas-test --gtest_filter=quick/gemm.batched/f16", "", "quick/gemm::batched/f16"),
        ] {
            assert_eq!(TestQuery::parse(text), TestQuery { file: file.into(), name: name.into() });
        }
    }
}
