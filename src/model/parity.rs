use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Results, TestName};

/// What people have written beside a test in the parity sheet.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Annotation {
    pub reason: String,
    pub assignee: String,
    pub comments: String,
}

impl std::fmt::Display for Annotation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let parts = [&self.reason, &self.assignee, &self.comments];
        f.write_str(
            &parts
                .into_iter()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join(" · "),
        )
    }
}

pub type Annotations = BTreeMap<TestName, Annotation>;

/// One of AMD's parity sheets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    /// Of its file, which may name the target.
    pub name: String,
    /// By configuration.
    pub rocm: Side,
    pub cuda: Side,
    pub annotations: Annotations,
}

pub type Side = BTreeMap<String, Results>;
