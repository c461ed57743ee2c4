//! Where CI disagrees with a ticket's status.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Flag {
    ClosedButFailing,
    ClosedButSkipped,
    OpenButPassing,
}

/// What CI shows of one ticket.
#[derive(Clone, Copy, Default)]
pub struct TicketFacts {
    /// False while its status is unknown, as is the next.
    pub is_open: bool,
    pub is_done: bool,
    pub open_failures: i64,
    /// One of them still runs, in a lane that has run since the ticket was resolved.
    pub fails_since_resolved: bool,
    pub skips: i64,
    /// Whether the tests of its known issues have passed often enough. `None` if it has none.
    pub known_issues_pass: Option<bool>,
    /// Whether all of its skips can be removed. `None` if it has none.
    pub skipped_tests_pass: Option<bool>,
}

impl Flag {
    pub const ALL: [Self; 3] =
        [Self::ClosedButFailing, Self::ClosedButSkipped, Self::OpenButPassing];

    pub fn all_of(facts: &TicketFacts) -> Vec<Self> {
        Self::ALL.into_iter().filter(|flag| flag.holds(facts)).collect()
    }

    fn holds(self, facts: &TicketFacts) -> bool {
        match self {
            Self::ClosedButFailing => facts.is_done && facts.fails_since_resolved,
            Self::ClosedButSkipped => facts.is_done && facts.skips > 0,
            Self::OpenButPassing => {
                let evidence = [facts.known_issues_pass, facts.skipped_tests_pass];
                let all_pass = evidence.contains(&Some(true)) && !evidence.contains(&Some(false));
                facts.is_open && facts.open_failures == 0 && all_pass
            }
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::ClosedButFailing => "closed-but-failing",
            Self::ClosedButSkipped => "closed-but-skipped",
            Self::OpenButPassing => "open-but-passing",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::ClosedButFailing => "closed but still failing",
            Self::ClosedButSkipped => "closed but still skipped",
            Self::OpenButPassing => "open but passing everywhere",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_ticket_is_flagged_only_for_what_outlasts_it() {
        let closed = TicketFacts { is_done: true, open_failures: 2, ..TicketFacts::default() };
        assert_eq!(Flag::all_of(&closed), []);
        let outlasted = TicketFacts { fails_since_resolved: true, skips: 1, ..closed };
        assert_eq!(Flag::all_of(&outlasted), [Flag::ClosedButFailing, Flag::ClosedButSkipped]);
    }

    #[test]
    fn an_open_ticket_passes_only_with_evidence_and_none_against() {
        let flags = |known_issues_pass, skipped_tests_pass, open_failures| {
            let open = TicketFacts { is_open: true, ..TicketFacts::default() };
            Flag::all_of(&TicketFacts {
                known_issues_pass,
                skipped_tests_pass,
                open_failures,
                ..open
            })
        };
        assert_eq!(flags(Some(true), None, 0), [Flag::OpenButPassing]);
        assert_eq!(flags(None, Some(true), 0), [Flag::OpenButPassing]);
        assert_eq!(flags(None, None, 0), []);
        assert_eq!(flags(Some(true), Some(false), 0), []);
        assert_eq!(flags(Some(true), Some(true), 1), []);
        let unknown = TicketFacts { known_issues_pass: Some(true), ..TicketFacts::default() };
        assert_eq!(Flag::all_of(&unknown), []);
    }
}
