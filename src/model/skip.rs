//! A skip: which tests it picks, where it holds, and whether CI reads it.

use std::{collections::BTreeMap, ops::Range};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;

/// The mechanisms whose tests still run, and are expected to fail.
const EXPECTING_FAILURE: [&str; 2] = ["xfail", "iree-expected-failure"];

/// A skip as it stands in its source.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SkipEntry {
    /// Zero where it stands in no file.
    pub line: i32,
    pub mechanism: String,
    /// As written, with any path prefix. For a skip in a test's source, its function or class.
    pub pattern: String,
    pub selector: Selector,
    pub scope: Scope,
    /// Its message, and the comment beside or above it.
    pub reason: String,
    /// Why it cannot do what its author meant.
    pub defect: Option<String>,
    /// Why it names no test of the source that it was read beside.
    pub missing: Option<String>,
    /// The place of another entry that covers all that it does.
    pub covered_by: Option<String>,
    pub excerpt: Excerpt,
    /// The hunk of a unified diff that takes it out.
    pub removal: Option<String>,
    /// The same as a change of lines, which can be made together with others.
    pub removal_edit: Option<LineEdit>,
    /// For an entry that has a page of its own, such as an issue.
    pub url: Option<String>,
}

impl SkipEntry {
    pub fn lets_tests_run(mechanism: &str) -> bool {
        EXPECTING_FAILURE.contains(&mechanism)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    pub first_line: i32,
    pub lines: Vec<String>,
}

/// Rows of a file, counted from zero, and the lines that take their place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineEdit {
    pub rows: Range<usize>,
    pub lines: Vec<String>,
}

/// The chips on which each of these names is true, as the settings have it.
#[derive(Clone, Debug, Default)]
pub struct Predicates(pub BTreeMap<String, Vec<Target>>);

impl Predicates {
    pub fn chips(&self, name: &str) -> Option<&[Target]> {
        self.0.get(name).map(Vec::as_slice)
    }
}

/// How a pattern is matched. It is stored as JSON, so a released variant keeps its name and fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "kebab-case")]
pub enum Selector {
    /// It picks by something that reports do not tell, such as a label.
    #[default]
    Unknown,
    IdPrefix,
    Path,
    PathGlob,
    /// The tests that a `-k` expression is true for.
    Keywords {
        expression: String,
    },
    BazelTarget,
    /// A regular expression that is searched in `Class.method`.
    MethodRegex,
    /// A test file without its `.py`.
    Module,
    GtestGlob,
    CtestRegex,
    /// A whole name, in which `*` is any text.
    WholeName,
    /// `name (__main__.Class)`, as PyTorch's issues have it.
    DisabledTest,
    /// Tests of the file that the skip stands in. An empty list leaves its part open.
    Functions(Functions),
    /// The tests that call a helper or use a fixture, by their files. With no names, all tests of
    /// the file, or of the folder if its path ends in a slash.
    Callers {
        files: BTreeMap<String, Vec<String>>,
    },
    /// gtest cases as `Suite.Case` or `Suite.*`, with any prefix, type and parameter.
    GtestCases {
        cases: Vec<String>,
    },
    /// A folder that is a test, as IREE has them.
    TestFolder,
    /// The tests that PyTorch generates for one operator.
    Operator {
        operator: String,
        class: Option<String>,
        function: Option<String>,
        dtypes: Vec<String>,
    },
    /// The tests of one file that reports show as skipped for this reason.
    Reason,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Functions {
    pub classes: Vec<String>,
    pub names: Vec<String>,
    /// Longer function names, whose generated tests would pass for those of `names`.
    pub rivals: Vec<String>,
    /// Its cases may be named with no separator, as absl does.
    pub runs_on: bool,
    /// The variant for the CPU still runs.
    pub gpu_only: bool,
}

impl Selector {
    /// Whether its tests are reported as skipped. Those of a list vanish without a trace, and only
    /// where a runner reads the list.
    pub fn is_in_tests(&self) -> bool {
        matches!(
            self,
            Self::Functions(_)
                | Self::Callers { .. }
                | Self::GtestCases { .. }
                | Self::Operator { .. }
                | Self::DisabledTest
                | Self::Reason
        )
    }
}

/// Where a skip holds. Whatever is left out is no limit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    pub targets: Vec<Target>,
    pub except_targets: Vec<Target>,
    /// `linux`, `windows` or `wsl`.
    pub os: Option<String>,
    pub rocm_from: Option<String>,
    pub rocm_below: Option<String>,
    /// Of the framework under test, such as `2.12`.
    pub version: Option<String>,
    /// A tier or a kind of build, such as `quick` or `asan`.
    pub configuration: Option<String>,
    /// The library whose job it is for.
    pub component: Option<String>,
    /// What else it depends on, as written. Such a skip may hide only some of its tests.
    pub condition: Option<String>,
    /// Predicates that could not be followed. The targets are then a guess by their names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unsettled: Vec<String>,
}

impl Scope {
    pub fn describe_targets(&self) -> String {
        let list =
            |targets: &[Target]| targets.iter().map(Target::as_str).collect::<Vec<_>>().join(", ");
        match (self.targets.is_empty(), self.except_targets.is_empty()) {
            (false, _) => list(&self.targets),
            (true, false) => format!("all except {}", list(&self.except_targets)),
            (true, true) => "all".to_owned(),
        }
    }

    /// All but the targets and the condition.
    pub fn describe_limits(&self) -> String {
        let limits = [
            ("", &self.os),
            ("ROCm from ", &self.rocm_from),
            ("ROCm below ", &self.rocm_below),
            ("version ", &self.version),
            ("", &self.configuration),
            ("", &self.component),
        ];
        let told =
            limits.iter().filter_map(|(label, value)| Some(format!("{label}{}", value.as_ref()?)));
        told.collect::<Vec<_>>().join(", ")
    }
}

/// Whether CI reads a list.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", content = "why", rename_all = "lowercase")]
pub enum Reading {
    Read(String),
    Unread(String),
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, sqlx::Type, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum SkipState {
    Active,
    /// An open pull request adds it.
    Pending,
    Removed,
    /// Its pull request was closed, or no longer adds it.
    Withdrawn,
}

impl SkipState {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Pending => "pending",
            Self::Removed => "removed",
            Self::Withdrawn => "withdrawn",
        }
    }
}
