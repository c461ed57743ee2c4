//! The classes of the status marks of skips.

use crate::{app::skips::verdicts::TrialResult, model::Finding};

pub fn of_finding(finding: &Finding) -> &'static str {
    match finding {
        Finding::Ineffective | Finding::Unread | Finding::Malformed | Finding::Dead => "failing",
        Finding::Overdue | Finding::TicketClosed | Finding::Unported | Finding::Overbroad => {
            "warning"
        }
        Finding::Removable => "passed",
        Finding::Redundant | Finding::Untracked => "not-run",
    }
}

pub fn of_trial(result: &TrialResult) -> &'static str {
    match result {
        TrialResult::CanGo => "passed",
        TrialResult::StillFails => "failed",
        TrialResult::NotRun => "not-run",
    }
}
