use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::RunId;

/// Something that is not right about a skip, most pressing first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    sqlx::Type,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[sqlx(type_name = "text", rename_all = "kebab-case")]
pub enum Finding {
    Ineffective,
    Unread,
    Malformed,
    Dead,
    Overdue,
    TicketClosed,
    Removable,
    Unported,
    Overbroad,
    Redundant,
    Untracked,
}

impl Finding {
    pub const ALL: [Self; 11] = [
        Self::Ineffective,
        Self::Unread,
        Self::Malformed,
        Self::Dead,
        Self::Overdue,
        Self::TicketClosed,
        Self::Removable,
        Self::Unported,
        Self::Overbroad,
        Self::Redundant,
        Self::Untracked,
    ];

    pub fn as_str(self) -> &'static str {
        self.words().0
    }

    pub fn meaning(self) -> &'static str {
        self.words().1
    }

    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Ineffective => ("ineffective", "A test in its scope ran anyway"),
            Self::Unread => ("unread", "No workflow reaches its list"),
            Self::Malformed => ("malformed", "It is not what its author meant to write"),
            Self::Dead => ("dead", "It matches no test"),
            Self::Overdue => ("overdue", "Its revisit date has passed"),
            Self::TicketClosed => ("ticket-closed", "Its ticket is done"),
            Self::Removable => ("removable", "Its tests pass on every target in scope"),
            Self::Unported => ("unported", "Another release branch fails its tests and lacks it"),
            Self::Overbroad => ("overbroad", "It also hides tests that pass"),
            Self::Redundant => ("redundant", "Another entry covers all that it does"),
            Self::Untracked => ("untracked", "It has no ticket"),
        }
    }

    /// The class of its status mark.
    pub fn mark(self) -> &'static str {
        match self {
            Self::Ineffective | Self::Unread | Self::Malformed | Self::Dead => "failing",
            Self::Removable => "passed",
            Self::Redundant | Self::Untracked => "not-run",
            _ => "warning",
        }
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A finding with its evidence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    pub finding: Finding,
    pub evidence: String,
    /// The runs that show it.
    pub runs: Vec<RunId>,
}

impl Judgement {
    pub fn new(finding: Finding, evidence: impl Into<String>) -> Self {
        Self { finding, evidence: evidence.into(), runs: Vec::new() }
    }
}
