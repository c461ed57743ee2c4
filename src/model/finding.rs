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

    /// As pages call it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Ineffective => "test still runs",
            Self::Unread => "list not in use",
            Self::Malformed => "written wrongly",
            Self::Dead => "matches no test",
            Self::Overdue => "revisit is due",
            Self::TicketClosed => "ticket closed",
            Self::Removable => "tests pass now",
            Self::Unported => "a branch lacks it",
            Self::Overbroad => "hides too much",
            Self::Redundant => "already covered",
            Self::Untracked => "no ticket",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Ineffective => "A test that it should skip has run anyway",
            Self::Unread => "No workflow reads the list that it stands in",
            Self::Malformed => "It is not what its author meant to write",
            Self::Dead => "It matches no test",
            Self::Overdue => "Its revisit date has passed",
            Self::TicketClosed => "Its ticket is done",
            Self::Removable => "Its tests pass on every target that it applies to",
            Self::Unported => "Another branch fails the same tests, and lacks this skip",
            Self::Overbroad => "It also hides tests that pass",
            Self::Redundant => "Another entry covers all that it does",
            Self::Untracked => "It has no ticket",
        }
    }

    pub fn remedy(self) -> Remedy {
        match self {
            Self::Removable | Self::Dead | Self::Redundant => Remedy::Remove,
            Self::Ineffective
            | Self::Unread
            | Self::Malformed
            | Self::Unported
            | Self::Overbroad => Remedy::Repair,
            Self::Untracked | Self::TicketClosed | Self::Overdue => Remedy::Ticket,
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

/// What a person should do about a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Remedy {
    Remove,
    Repair,
    Ticket,
}

impl Remedy {
    pub const ALL: [Self; 3] = [Self::Remove, Self::Repair, Self::Ticket];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Remove => "remove",
            Self::Repair => "repair",
            Self::Ticket => "ticket",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Remove => "Remove it",
            Self::Repair => "Repair it",
            Self::Ticket => "Give it a ticket",
        }
    }

    /// How to go about it on the list of skips.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Remove => "Tick these and choose “Try without these”, which gives you the patch.",
            Self::Repair => {
                "These do not skip what they should. Each skip's page has the evidence."
            }
            Self::Ticket => {
                "Tick these, and link an open ticket or set a new date to revisit them."
            }
        }
    }

    pub fn findings(self) -> impl Iterator<Item = Finding> {
        Finding::ALL.into_iter().filter(move |finding| finding.remedy() == self)
    }

    pub fn is_called_for(self, findings: &[Finding]) -> bool {
        findings.iter().any(|finding| finding.remedy() == self)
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
