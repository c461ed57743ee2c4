//! How the words about a pull request are shown.

use crate::{
    app::pulls::{Claim, Presence, Standing, Verdict, backports::Cell},
    model::PullState,
};

impl PullState {
    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::Open => "not-run",
            Self::Landed => "passed",
            Self::Reverted => "warning",
            Self::Closed => "skipped",
        }
    }
}

impl Verdict {
    pub(in crate::web) fn in_plain_words(self) -> &'static str {
        match self {
            Self::OnBase => "also on base",
            Self::Known => "known issue",
            Self::NoBaseline => "no baseline",
            Self::New | Self::Flaky | Self::Infrastructure => self.label(),
        }
    }

    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::NoBaseline | Self::Infrastructure => "warning",
            Self::Flaky => "flaky",
            Self::Known | Self::OnBase => "skipped",
        }
    }
}

impl Standing {
    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::NewFailures => "new",
            Self::Unexplained | Self::Untested | Self::RunAgain | Self::Incomplete => "warning",
            Self::Running | Self::NoResults => "not-run",
            Self::Clear => "passed",
        }
    }
}

impl Claim {
    pub(in crate::web) fn mark(self) -> &'static str {
        match self {
            Self::Confirmed => "passed",
            Self::StillFailing => "failing",
            Self::NotYetRun => "not-run",
        }
    }
}

impl Cell {
    pub(in crate::web) fn mark(&self) -> &'static str {
        match self.state {
            Presence::Landed => "passed",
            Presence::Conflicted | Presence::Partial => "warning",
            Presence::NotNeeded => "skipped",
            Presence::Missing if self.failing > 0 => "failing",
            Presence::Missing | Presence::Open => "not-run",
        }
    }
}
