//! A pull request's true state. GitHub calls one that a bot has landed closed, and one that was
//! reverted merged.

use chrono::TimeDelta;

use crate::{
    model::{PullState, StateLabels, Time},
    recognize::glob,
};

/// GitHub stamps a merge a moment after its commit.
const STAMP_DELAY: TimeDelta = TimeDelta::seconds(5);

pub struct Facts<'a> {
    /// As GitHub has it.
    pub is_open: bool,
    /// Of the newest commit that lands it.
    pub landed_at: Option<Time>,
    /// Of the newest commit that takes it back.
    pub reverted_at: Option<Time>,
    pub labels: &'a [String],
}

/// The newest landing or revert decides. A bot sets its labels for good, so they count only where
/// neither is known.
pub fn of(facts: &Facts<'_>, meanings: &StateLabels) -> PullState {
    match (facts.landed_at, facts.reverted_at) {
        (None, Some(_)) => PullState::Reverted,
        (Some(landed), Some(reverted)) if reverted >= landed => PullState::Reverted,
        (Some(_), _) if facts.is_open => PullState::Open,
        (Some(_), _) => PullState::Landed,
        (None, None) if has_label(facts.labels, &meanings.reverted) => PullState::Reverted,
        (None, None) if facts.is_open => PullState::Open,
        (None, None) if has_label(facts.labels, &meanings.landed) => PullState::Landed,
        (None, None) => PullState::Closed,
    }
}

/// Case does not count, as on GitHub.
fn has_label(labels: &[String], patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| {
        let pattern = pattern.to_lowercase();
        labels.iter().any(|label| glob::matches(&pattern, &label.to_lowercase()))
    })
}

/// The time from which the runs of its branch have a pull request in them.
pub fn in_branch_from(landed_at: Time) -> Time {
    landed_at - STAMP_DELAY
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::triage::pulls::examples::day;

    const CLOSED: Facts<'_> =
        Facts { is_open: false, landed_at: None, reverted_at: None, labels: &[] };
    const OPEN: Facts<'_> = Facts { is_open: true, ..CLOSED };

    fn state(facts: Facts<'_>, labels: &[&str]) -> PullState {
        let meanings =
            StateLabels { landed: vec!["Shipped*".into()], reverted: vec!["Undone".into()] };
        let labels: Vec<String> = labels.iter().map(|&label| label.into()).collect();
        of(&Facts { labels: &labels, ..facts }, &meanings)
    }

    #[test]
    fn the_newest_landing_or_revert_decides() {
        let after = |landed, reverted| {
            let facts =
                Facts { landed_at: Some(day(landed)), reverted_at: Some(day(reverted)), ..CLOSED };
            state(facts, &[])
        };
        assert_eq!(after(1, 2), PullState::Reverted);
        assert_eq!(after(2, 2), PullState::Reverted);
        assert_eq!(after(3, 2), PullState::Landed);
        assert_eq!(state(Facts { reverted_at: Some(day(1)), ..OPEN }, &[]), PullState::Reverted);
    }

    #[test]
    fn one_that_is_still_open_has_not_landed() {
        assert_eq!(state(Facts { landed_at: Some(day(1)), ..OPEN }, &[]), PullState::Open);
        assert_eq!(state(OPEN, &["Shipped"]), PullState::Open);
    }

    #[test]
    fn labels_count_only_where_no_commit_is_known() {
        assert_eq!(state(CLOSED, &["bug", "shipped twice"]), PullState::Landed);
        assert_eq!(state(CLOSED, &["Shipped", "UNDONE"]), PullState::Reverted);
        assert_eq!(state(OPEN, &["Undone"]), PullState::Reverted);
        let landed = Facts { landed_at: Some(day(1)), ..CLOSED };
        assert_eq!(state(landed, &["Undone"]), PullState::Landed);
    }

    #[test]
    fn a_label_means_nothing_unless_the_repository_says_so() {
        assert_eq!(state(CLOSED, &["Merged", "Reverted", "not Shipped"]), PullState::Closed);
    }
}
