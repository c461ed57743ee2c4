//! A test as people paste it: a node id, `Class.name`, a command that runs it, a runner's line
//! about it, or a part of its name.

use std::collections::BTreeSet;

use super::{pasted, regex};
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
        let text = pasted::line(text).trim_matches(['`', '"', '\'']);
        Self::of_runner_line(text).or_else(|| Self::with_file(text)).unwrap_or_else(|| {
            let filter = text.rsplit_once("--gtest_filter=");
            Self::dotted(filter.map_or(text, |(_, filter)| filter.trim_matches(['"', '\''])))
        })
    }

    fn named(name: impl Into<String>) -> Self {
        Self { file: String::new(), name: name.into() }
    }

    fn of_runner_line(text: &str) -> Option<Self> {
        let of_gtest = regex!(
            r"(?:\[ +(?:FAILED|OK|RUN|SKIPPED|DISABLED) +\] +|^)([\w/]+)\.([\w/]+)(?:, where | \(\d+ ms\)|$)"
        );
        if let Some(parts) = of_gtest.captures(text).filter(|_| text.contains(' ')) {
            return Some(Self::named(format!("{}::{}", &parts[1], &parts[2])));
        }
        let of_ctest = regex!(r"Test +#\d+: (.+?) ?\.{3,}|^\d+ - (.+) \([\w ]+\)");
        if let Some(parts) = of_ctest.captures(text) {
            return Some(Self::named(parts.get(1).or(parts.get(2))?.as_str()));
        }
        let heading_of_pytest = regex!(r"^_+ (?:ERROR at \w+ of |ERROR collecting )?(.+?) _+$");
        if let Some(parts) = heading_of_pytest.captures(text) {
            return Some(Self::with_file(&parts[1]).unwrap_or_else(|| Self::dotted(&parts[1])));
        }
        let of_unittest = regex!(r"(\w+) \((?:[\w.]*\.)?([A-Z]\w*)(?:\.test\w*)?\)");
        of_unittest.captures(text).map(|parts| Self::named(format!("{}::{}", &parts[2], &parts[1])))
    }

    /// A node id, or a command that runs a Python file.
    fn with_file(text: &str) -> Option<Self> {
        let form = regex!(
            r#"([\w./\\-]+\.py)\b(?:::((?:[^\s'"\[]|\[[^\]]*\])+)|(?: +-\w)* +['"]?([A-Za-z_][\w.*]*))?"#
        );
        let parts = form.captures(text)?;
        let in_node_id = parts.get(2).map(|name| name.as_str().to_owned());
        let in_command = parts.get(3).map(|name| name.as_str().replace('.', "::"));
        let name = in_node_id.or(in_command).unwrap_or_default();
        Some(Self { file: TestName::canonical_file(&parts[1]), name })
    }

    /// Such as `Suite.Case`, or `tests.rnn_test.RnnTest.test_lstm1`. Any other text is a name as it is.
    fn dotted(text: &str) -> Self {
        let (path, parameters) = text.split_at(text.find('[').unwrap_or(text.len()));
        if !regex!(r"^[\w/*]+(\.[\w/*]+)+$").is_match(path) {
            return Self::named(text);
        }
        let parts = Vec::from_iter(path.split('.'));
        let last = parts.len() - 1;
        let is_class = |part: &&str| part.contains(|c: char| c.is_uppercase() || c == '/');
        let (module, name) = match parts[..last].iter().position(is_class) {
            Some(class) => parts.split_at(class),
            None if last > 1 && parts[last].starts_with("test") => parts.split_at(last),
            None => return Self::named(text),
        };
        let file = match module {
            [] | ["__main__"] => String::new(),
            _ => TestName::canonical_file(&format!("{}.py", module.join("/"))),
        };
        Self { file, name: name.join("::") + parameters }
    }

    /// The patterns of a known issue that it may stand for, the narrowest first. Reports may name
    /// the file from another folder, and add a device or parameters to a name.
    pub fn patterns(&self) -> Vec<String> {
        let mut files = vec![self.file.clone()];
        if !self.file.is_empty() {
            let inner = self.file.match_indices('/').map(|(at, _)| self.file[at + 1..].to_owned());
            files.extend(inner.filter(|path| path.contains('/')));
            files.push(format!("*/{}", self.file));
        }
        let mut names = vec![self.name.clone()];
        if !self.name.is_empty() && !self.name.ends_with(['*', ']']) {
            names.push(format!("{}[*", self.name));
            let in_cuda_class = self.name.replacen("::", "CUDA::", 1);
            names.extend([
                format!("{}_cuda*", self.name),
                format!("{in_cuda_class}_cuda*"),
                in_cuda_class,
            ]);
        }
        let with_file = |file| names.iter().map(move |name| TestName::new(file, name).to_string());
        let mut patterns = Vec::from_iter(files.iter().flat_map(with_file));
        patterns.dedup();
        patterns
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
            ("[  FAILED  ] HipMemcpy.Async (12 ms)", "", "HipMemcpy::Async"),
            (
                "7: [  FAILED  ] all/gemm.f16/3, where GetParam() = { a.py (B) } (1 ms)",
                "",
                "all/gemm::f16/3",
            ),
            ("[ RUN      ] blas_test.gemm", "", "blas_test::gemm"),
            ("____ RnnTest.test_lstm1 ____", "", "RnnTest::test_lstm1"),
            ("_ ERROR at setup of T.test_a[1.5] _", "", "T::test_a[1.5]"),
            ("tests.rnn_test.RnnTest.test_lstm1", "tests/rnn_test.py", "RnnTest::test_lstm1"),
            ("tests.pytree_test.test_a", "tests/pytree_test.py", "test_a"),
            ("FAILED test/a.py::T::b - KeyError: 1", "a.py", "T::b"),
            (" 3/9 Test  #3: blas.quick .......***Failed  0.1 sec", "", "blas.quick"),
            ("\t  3 - blas_crash (SEGFAULT)", "", "blas_crash"),
        ] {
            assert_eq!(TestQuery::parse(text), TestQuery { file: file.into(), name: name.into() });
        }
    }
}
