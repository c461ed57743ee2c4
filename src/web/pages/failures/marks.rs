//! The class of each status mark.

use crate::app::failures::{inbox::Behaviour, tickets::Flag};

pub fn of_behaviour(behaviour: &Behaviour) -> &'static str {
    match behaviour {
        Behaviour::BackAfterFix | Behaviour::New => "new",
        Behaviour::Flaky { .. } => "flaky",
        Behaviour::Failing | Behaviour::NeverPassed => "failing",
        Behaviour::NotRun => "not-run",
        Behaviour::Fixed | Behaviour::Passing => "passed",
    }
}

pub fn of_flag(flag: &Flag) -> &'static str {
    match flag {
        Flag::ClosedButFailing => "failing",
        Flag::ClosedButSkipped => "warning",
        Flag::OpenButPassing => "passed",
    }
}
