use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A chip (`gfx942`), a family (`gfx110X`), `cuda`, `any` or `unknown`, in its canonical spelling.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct Target(String);

impl Target {
    pub fn cuda() -> Self {
        Self("cuda".to_owned())
    }

    pub fn unknown() -> Self {
        Self("unknown".to_owned())
    }

    /// That of a job which serves every target, such as the compiler's build.
    pub fn any() -> Self {
        Self("any".to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_family(&self) -> bool {
        self.0.ends_with('X')
    }

    /// What the names of its chips start with: `gfx110` for `gfx110X`, and a chip's whole name.
    pub fn stem(&self) -> &str {
        self.0.trim_end_matches('X')
    }
}

impl From<String> for Target {
    fn from(name: String) -> Self {
        Self(name)
    }
}

impl From<&str> for Target {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
