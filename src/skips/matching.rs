//! Which tests a skip covers, by the rules of its own mechanism.

use std::collections::BTreeMap;

use regex::Regex;
use wildmatch::WildMatch;

use super::keywords::Expression;
use crate::{
    model::{Functions, Selector, TestName},
    recognize::{regex, test_query::TestQuery},
};

pub struct Matcher {
    rule: Rule,
    /// Text that the id of each covered test holds, whatever the case. It may be empty.
    pub needle: String,
    /// The one file that it can cover tests of, if there is one.
    pub file: Option<String>,
}

enum Rule {
    Nothing,
    IdPrefix(String),
    /// On the file's path.
    File(Regex),
    Keywords(Expression),
    Method(Regex),
    Gtest(WildMatch),
    Ctest(Regex),
    WholeName(WildMatch),
    Disabled {
        class: String,
        name: String,
    },
    Functions(String, Functions),
    Callers(BTreeMap<String, Functions>),
    GtestCases(Vec<String>),
    Folder(Regex),
    Named(String, Regex),
    Operator {
        class: Option<String>,
        name: Regex,
    },
}

impl Matcher {
    /// `path` is that of the file which the skip stands in. `prefix` is what its paths have in front
    /// of those in reports, such as `jax/`. The error says why the runner would refuse the pattern.
    pub fn new(
        selector: &Selector,
        pattern: &str,
        path: &str,
        prefix: &str,
    ) -> Result<Self, String> {
        let inside =
            |path: &str| TestName::canonical_file(path.strip_prefix(prefix).unwrap_or(path));
        let compile = |text: &str| compile(text, pattern);
        Ok(match selector {
            Selector::Unknown | Selector::Reason => Self::with(Rule::Nothing, pattern),
            // pytest takes the text as it is, so `./` matches nothing.
            Selector::IdPrefix if pattern.starts_with("./") => Self::with(Rule::Nothing, pattern),
            Selector::IdPrefix => {
                let (file, rest) = pattern.split_at(pattern.find("::").unwrap_or(pattern.len()));
                let start = inside(file) + rest;
                Self::with(Rule::IdPrefix(start.clone()), start)
            }
            Selector::Path => {
                let path = inside(pattern).trim_end_matches('/').to_owned();
                let files = compile(&format!("^{}(/|$)", regex::escape(&path)))?;
                Self::with(Rule::File(files), path)
            }
            Selector::PathGlob => {
                let glob = glob_as_regex(inside(pattern).trim_end_matches('/'));
                let files = compile(&format!("^{glob}(/|$)"))?;
                Self::with(Rule::File(files), "")
            }
            Selector::Module => {
                let file = format!("{}.py", inside(pattern).trim_end_matches(".py"));
                let files = compile(&format!("^{}$", regex::escape(&file)))?;
                Self::with(Rule::File(files), file)
            }
            Selector::BazelTarget => Self::of_bazel_target(pattern)?,
            Selector::Keywords { expression } => Self::of_keywords(expression)?,
            Selector::MethodRegex => {
                Self::with(Rule::Method(compile(pattern)?), sure_word(pattern))
            }
            Selector::CtestRegex => Self::with(Rule::Ctest(compile(pattern)?), "ctest::"),
            Selector::GtestGlob => {
                Self::with(Rule::Gtest(WildMatch::new(pattern)), longest_word(pattern))
            }
            Selector::WholeName => {
                Self::with(Rule::WholeName(WildMatch::new(pattern)), longest_word(pattern))
            }
            Selector::DisabledTest => Self::of_disabled_test(pattern)?,
            Selector::Functions(functions) => {
                Self::with(Rule::Functions(inside(path), functions.clone()), inside(path))
            }
            Selector::Callers { files } => {
                let in_file = |(file, names): (&String, &Vec<String>)| {
                    (inside(file), Functions { names: names.clone(), ..Functions::default() })
                };
                Self::with(Rule::Callers(files.iter().map(in_file).collect()), "")
            }
            Selector::GtestCases { cases } => {
                let needle =
                    if let [only] = &cases[..] { longest_word(only) } else { String::new() };
                Self::with(Rule::GtestCases(cases.clone()), needle)
            }
            Selector::TestFolder => {
                let folder = compile(&format!(r"(^|[/\[:]){}($|[/\]:])", regex::escape(pattern)))?;
                Self::with(Rule::Folder(folder), pattern)
            }
            Selector::Operator { operator, class, function, dtypes } => {
                let infix = format!("_{}_cuda", operator.replace('.', "_"));
                let name = compile(&operator_tests(function.as_deref(), &infix, dtypes))?;
                Self::with(Rule::Operator { class: class.clone(), name }, infix)
            }
        })
    }

    fn with(rule: Rule, needle: impl Into<String>) -> Self {
        let file = match &rule {
            Rule::IdPrefix(start) => start.split_once("::").map(|(file, _)| file.to_owned()),
            Rule::Functions(file, _) => Some(file.clone()),
            Rule::Nothing => Some(String::new()),
            _ => None,
        };
        Self { rule, needle: needle.into(), file }
    }

    /// A target is taken to be named for its file, with the backend added, as JAX's are. In Bazel's
    /// own log, it is a test itself.
    fn of_bazel_target(label: &str) -> Result<Self, String> {
        let inside = label.split_once("//").map_or(label, |(_, rest)| rest);
        let (package, name) = inside.split_once(':').unwrap_or((inside, "all"));
        let (start, rest) = match (package.strip_suffix("..."), name) {
            (Some(folder), _) => (folder.to_owned(), ""),
            (None, "all" | "*") => (format!("{package}/"), "[^/]+$"),
            (None, name) => {
                let module = regex!(r"_(gpu|rocm)\w*$").replace(name, "");
                (format!("{package}/{module}.py"), "$")
            }
        };
        let start = TestName::canonical_file(&start);
        let targets = match (package.strip_suffix("..."), name) {
            (Some(folder), _) => format!("{}[:/]", regex::escape(folder.trim_end_matches('/'))),
            (None, "all" | "*") => format!("{}:", regex::escape(package)),
            (None, _) => format!(r"{}(_(amd)?gpu\w*)?$", regex::escape(inside)),
        };
        let files = compile(&format!("^{}{rest}|^//{targets}", regex::escape(&start)), label)?;
        let folder = start.rsplit_once('/').map_or("", |(folder, _)| folder);
        Ok(Self::with(Rule::File(files), folder))
    }

    fn of_keywords(expression: &str) -> Result<Self, String> {
        let expression = Expression::parse(expression)?;
        let needle = expression.required_word().map(|(word, _)| word.to_owned());
        Ok(Self::with(Rule::Keywords(expression), needle.unwrap_or_default()))
    }

    fn of_disabled_test(pattern: &str) -> Result<Self, String> {
        let Some(parts) = regex!(r"^(\S+) \((?:[\w.]*\.)?(\w+)\)").captures(pattern) else {
            return Err(format!("`{pattern}` is not written as `test_name (__main__.Class)`"));
        };
        let (_, [name, class]) = parts.extract();
        Ok(Self::with(Rule::Disabled { class: class.to_owned(), name: name.to_owned() }, name))
    }

    /// The test that a person names, and those that are generated from it.
    pub fn of_name(query: &TestQuery) -> Option<Self> {
        let parts: Vec<String> =
            query.name.split("::").map(|part| regex::escape(part).replace(r"\*", ".*")).collect();
        let name = Regex::new(&format!(
            r"(^|::){}(\d*|\[.*|::.*|(_\w+)?_(cuda|gpu)(_\w+)?)$",
            parts.join("(CUDA)?::")
        ))
        .ok()?;
        Some(Self {
            rule: Rule::Named(query.file.clone(), name),
            needle: longest_word(query.name.rsplit("::").next()?),
            file: None,
        })
    }

    pub fn covers(&self, test: &TestName) -> bool {
        let is_python = test.file.ends_with(".py");
        match &self.rule {
            Rule::Nothing => false,
            Rule::File(path) => path.is_match(&test.file),
            // The rest happens after the import, so it cannot hide an import error.
            _ if test.name.is_empty() => false,
            Rule::IdPrefix(start) => test.to_string().starts_with(start),
            Rule::Keywords(expression) => {
                let parent = test.parent().to_lowercase();
                let leaf = test.leaf().to_lowercase();
                let names: Vec<&str> =
                    parent.split("::").flat_map(|part| part.split('/')).chain([&*leaf]).collect();
                is_python && expression.is_true_for(&names)
            }
            Rule::Named(file, name) => {
                (test.file.ends_with(file) || file.ends_with(&test.file))
                    && name.is_match(&test.name)
            }
            Rule::Method(pattern) => {
                is_python && pattern.is_match(&format!("{}.{}", test.class(), test.leaf()))
            }
            Rule::Gtest(glob) => {
                !is_python
                    && test.file != "ctest"
                    && glob.matches(&format!("{}.{}", test.file, test.name))
            }
            Rule::Ctest(pattern) => test.file == "ctest" && pattern.is_match(&test.name),
            Rule::WholeName(glob) => !is_python && glob.matches(&test.name),
            Rule::Disabled { class, name } => {
                let suffix =
                    regex!(r"^((_(cuda|cpu))?_(b?float\d+\w*|u?int\d+|complex\d+|bool))?$");
                test.class().starts_with(class)
                    && test.leaf().strip_prefix(name).is_some_and(|rest| suffix.is_match(rest))
            }
            Rule::Functions(file, functions) => {
                test.file == *file && is_generated_from(functions, test)
            }
            Rule::Callers(files) => files.iter().any(|(path, functions)| {
                let is_folder = path.is_empty() || path.ends_with('/');
                let is_there =
                    if is_folder { test.file.starts_with(path) } else { test.file == *path };
                is_python && is_there && is_generated_from(functions, test)
            }),
            Rule::GtestCases(cases) => !is_python && cases.iter().any(|case| is_case(case, test)),
            Rule::Folder(folder) => folder.is_match(&test.to_string()),
            Rule::Operator { class, name } => {
                class.as_ref().is_none_or(|class| is_class(class, test.class()))
                    && name.is_match(test.leaf())
            }
        }
    }
}

/// PyTorch adds the device to a class's name.
fn is_class(source: &str, reported: &str) -> bool {
    reported.strip_prefix(source).is_some_and(|device| matches!(device, "" | "CUDA" | "CPU"))
}

/// gtest puts a prefix or a type beside the suite's name, and a parameter after the case's.
fn is_case(written: &str, test: &TestName) -> bool {
    let (suite, case) = written.split_once('.').unwrap_or_default();
    test.file.split('/').any(|part| part == suite)
        && (case == "*" || test.name.split('/').next() == Some(case))
}

fn is_generated_from(functions: &Functions, test: &TestName) -> bool {
    let class = test.class();
    let leaf = test.leaf();
    let generates = |function: &String| {
        leaf.strip_prefix(function)
            .is_some_and(|rest| functions.runs_on || regex!(r"^($|[_\[]|\d+$)").is_match(rest))
    };
    let is_for_cpu = class.ends_with("CPU") || leaf.ends_with("_cpu") || leaf.contains("_cpu_");
    (functions.classes.is_empty() || functions.classes.iter().any(|source| is_class(source, class)))
        && (functions.names.is_empty() || functions.names.iter().any(generates))
        && !functions.rivals.iter().any(generates)
        && !(functions.gpu_only && is_for_cpu)
}

/// `written` is what the skip's author wrote, of which the expression was made.
fn compile(expression: &str, written: &str) -> Result<Regex, String> {
    Regex::new(expression).map_err(|_| format!("`{written}` is no regular expression"))
}

/// An expression for PyTorch's names: the function, then the operator and device, then the dtype.
fn operator_tests(function: Option<&str>, infix: &str, dtypes: &[String]) -> String {
    let function = function.map_or(r"\w+".to_owned(), regex::escape);
    let dtype =
        if dtypes.is_empty() { "(_|$)".to_owned() } else { format!("_({})$", dtypes.join("|")) };
    format!("^{function}{}{dtype}", regex::escape(infix))
}

/// A word that each match of a simple regular expression holds. Empty for any other expression.
fn sure_word(expression: &str) -> String {
    if expression.contains(['\\', '[', '(', '|', '?', '{']) {
        return String::new();
    }
    longest_word(&expression.replace(".*", ".").replace('*', "\0"))
}

/// As Python's `fnmatch` reads it: a `*` takes slashes too.
fn glob_as_regex(glob: &str) -> String {
    let parts = regex!(r"\[!?[\w.-]+\]|(?s:.)").find_iter(glob).map(|part| match part.as_str() {
        "*" => ".*".to_owned(),
        "?" => ".".to_owned(),
        set if set.len() > 2 && set.starts_with('[') => set.replacen("[!", "[^", 1),
        other => regex::escape(other),
    });
    parts.collect()
}

/// A NUL marks a repeat, whose last character may be absent.
fn longest_word(pattern: &str) -> String {
    let words = regex!(r"[A-Za-z0-9_]+\x00?")
        .find_iter(pattern)
        .map(|word| word.as_str())
        .filter(|word| !word.ends_with('\0'));
    words.max_by_key(|word| word.len()).unwrap_or_default().to_owned()
}
