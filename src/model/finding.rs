//! What can be wrong with a skip.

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
        match self {
            Self::Ineffective => "ineffective",
            Self::Unread => "unread",
            Self::Malformed => "malformed",
            Self::Dead => "dead",
            Self::Overdue => "overdue",
            Self::TicketClosed => "ticket-closed",
            Self::Removable => "removable",
            Self::Unported => "unported",
            Self::Overbroad => "overbroad",
            Self::Redundant => "redundant",
            Self::Untracked => "untracked",
        }
    }

    /// With a space between each two, as a cell of a table has them.
    pub fn names(findings: &[Self]) -> String {
        findings.iter().map(|finding| finding.as_str()).collect::<Vec<_>>().join(" ")
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Ineffective => "A test in its scope ran anyway",
            Self::Unread => "No workflow reaches its list",
            Self::Malformed => "It is not what its author meant to write",
            Self::Dead => "It matches no test",
            Self::Overdue => "Its revisit date has passed",
            Self::TicketClosed => "Its ticket is done",
            Self::Removable => "Its tests pass on every target in scope",
            Self::Unported => "Another release branch fails its tests and lacks it",
            Self::Overbroad => "It also hides tests that pass",
            Self::Redundant => "Another entry covers all that it does",
            Self::Untracked => "It has no ticket",
        }
    }

    /// Whether a skip with this finding fails to hide the tests that it was written for.
    pub fn disables_the_skip(self) -> bool {
        matches!(self, Self::Ineffective | Self::Unread | Self::Malformed | Self::Dead)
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
