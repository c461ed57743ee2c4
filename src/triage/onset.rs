//! When a cause began on a branch: its first failure, and the last pass before that.

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::{RunId, Target, Time};

/// A wave has at least so many times the failures of the strays before it.
const LEAST_EXCESS: i64 = 3;
/// More failures than this at one commit were a wave of their own.
const MAX_STRAYS_AT_ONCE: i64 = 3;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct End {
    pub target: Target,
    pub run: RunId,
    pub at: Time,
    pub commit: Option<String>,
    /// The time of its commit, if that is known.
    #[serde(skip)]
    pub ordered_at: Time,
}

impl End {
    fn order(&self) -> (Time, Time) {
        (self.ordered_at, self.at)
    }
}

/// From the last pass to the first failure of some tests of one lane.
pub struct Span {
    pub last_pass: Option<End>,
    pub other_failure: Option<End>,
    pub first_failure: End,
    pub failures: i64,
}

impl Span {
    /// The last run that did not show the cause.
    pub fn last_without(&self) -> Option<&End> {
        self.other_failure.as_ref().or(self.last_pass.as_ref())
    }
}

/// The failures that began together, and those that came after them.
pub struct Wave {
    /// How many of the spans are strays, which came before it.
    pub strays: usize,
    /// Its ends are the narrowest that any lane gives.
    pub whole: Span,
}

impl Wave {
    /// The earliest span is first. `None` if there is none.
    pub fn of(spans: &[&Span]) -> Option<Self> {
        let is_start = |start: &usize| are_strays(&spans[..*start], &spans[*start..]);
        let strays = (1..spans.len()).find(is_start).unwrap_or(0);
        let spans = &spans[strays..];
        let failure = &spans.first()?.first_failure;
        let last_pass =
            latest_before(failure, spans.iter().filter_map(|span| span.last_pass.as_ref()));
        let other_failures = spans.iter().filter_map(|span| span.other_failure.as_ref());
        let other_failure = latest_before(failure, other_failures)
            .filter(|other| last_pass.is_none_or(|pass| pass.order() < other.order()));
        let whole = Span {
            last_pass: last_pass.cloned(),
            other_failure: other_failure.cloned(),
            first_failure: failure.clone(),
            failures: spans.iter().map(|span| span.failures).sum(),
        };
        Some(Self { strays, whole })
    }

    /// Whether earlier failures that have ended, of which at most `peak` came at once, were strays.
    /// Otherwise the cause comes and goes.
    pub fn dwarfs(&self, peak: i64) -> bool {
        peak <= MAX_STRAYS_AT_ONCE && self.whole.failures >= LEAST_EXCESS * peak
    }
}

/// Strays are few, are on other targets, and failed already when the wave's tests still passed.
fn are_strays(earlier: &[&Span], later: &[&Span]) -> bool {
    let start = later[0].first_failure.ordered_at;
    let together =
        Vec::from_iter(later.iter().filter(|span| span.first_failure.ordered_at == start));
    let is_apart = |stray: &&Span| {
        together.iter().all(|span| {
            let began = stray.first_failure.ordered_at;
            let passed_since = span.last_without().is_some_and(|end| end.ordered_at >= began);
            passed_since && span.first_failure.target != stray.first_failure.target
        })
    };
    let strays: i64 = earlier.iter().map(|span| span.failures).sum();
    let wave: i64 = together.iter().map(|span| span.failures).sum();
    wave >= LEAST_EXCESS * strays && earlier.iter().all(is_apart)
}

/// A run in which the cause had already shown is no start for its range, whatever passed in it.
fn latest_before<'a>(failure: &End, ends: impl Iterator<Item = &'a End>) -> Option<&'a End> {
    let is_before = |end: &&End| match end.target == failure.target {
        true => end.order() < failure.order(),
        false => end.ordered_at <= failure.ordered_at,
    };
    ends.filter(is_before).max_by_key(|end| {
        // A run of the very commit on another target narrows nothing down.
        let narrows = end.ordered_at < failure.ordered_at || end.target == failure.target;
        (narrows, end.order(), &end.target)
    })
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    /// Each span is a target, the nights of its last pass and first failure, and its failures. The
    /// answer has the wave's two nights.
    fn nights(spans: &[(&str, i64, i64, i64)]) -> (i64, i64) {
        let span = |&(target, pass, failure, failures): &(&str, i64, i64, i64)| {
            let end = |night| {
                let at = Time::default() + TimeDelta::days(night);
                End { target: target.into(), run: RunId(night), at, commit: None, ordered_at: at }
            };
            Span {
                last_pass: Some(end(pass)),
                other_failure: None,
                first_failure: end(failure),
                failures,
            }
        };
        let spans = Vec::from_iter(spans.iter().map(span));
        let whole = Wave::of(&Vec::from_iter(&spans)).unwrap().whole;
        (whole.last_pass.unwrap().run.0, whole.first_failure.run.0)
    }

    #[test]
    fn a_stray_on_another_target_does_not_move_the_start() {
        assert_eq!(
            nights(&[("gfx90a", 0, 1, 1), ("gfx942", 4, 5, 5), ("gfx950", 6, 7, 1)]),
            (4, 5)
        );
    }

    #[test]
    fn an_earlier_failure_is_the_start_if_it_is_as_large_on_the_same_target_or_in_the_range() {
        assert_eq!(nights(&[("gfx90a", 0, 1, 2), ("gfx942", 4, 5, 5)]), (0, 1));
        assert_eq!(nights(&[("gfx942", 0, 1, 1), ("gfx942", 4, 5, 5)]), (0, 1));
        assert_eq!(nights(&[("gfx90a", 1, 3, 1), ("gfx942", 2, 5, 5)]), (2, 3));
    }
}
