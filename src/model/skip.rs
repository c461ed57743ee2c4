use std::fmt;

use serde::Serialize;

/// How a skip keeps tests from running. Each matches names in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, sqlx::Type)]
#[serde(rename_all = "kebab-case")]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Mechanism {
    PytestDeselect,
    PytestIgnore,
}

impl Mechanism {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PytestDeselect => "pytest-deselect",
            Self::PytestIgnore => "pytest-ignore",
        }
    }
}

impl fmt::Display for Mechanism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A skip as it stands in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkipEntry {
    pub line: i32,
    pub mechanism: Mechanism,
    /// As written, with any path prefix.
    pub pattern: String,
    /// The comment beside or above it.
    pub reason: String,
}
