//! How long a test, a step or a job took.

use std::{fmt, iter::Sum};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::Time;

/// A longer time is a fault of the clock or of the report.
const MAX_SECONDS: f64 = 48.0 * 3600.0;
/// A shorter time is written in seconds.
const LEAST_IN_MINUTES: Took = Took::from_millis(120_000);

/// Whole milliseconds. JSON has it in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "f64")]
pub struct Took(u32);

impl Took {
    pub const fn from_millis(millis: u32) -> Self {
        Self(millis)
    }

    /// `None` for a time that is negative or absurd.
    pub fn from_seconds(seconds: f64) -> Option<Self> {
        (0.0..=MAX_SECONDS).contains(&seconds).then(|| Self((seconds * 1000.0).round() as u32))
    }

    /// Seconds as reports write them: `1.5`, gtest's `1.5s`, or Maven's `1,024.12`.
    pub fn parse(text: &str) -> Option<Self> {
        let number = text.trim().trim_end_matches('s');
        let without_commas = || number.contains('.').then(|| number.replace(',', ""))?.parse().ok();
        Self::from_seconds(number.parse().ok().or_else(without_commas)?)
    }

    pub fn between(start: Option<Time>, end: Option<Time>) -> Option<Self> {
        Self::from_seconds((end? - start?).as_seconds_f64())
    }

    pub fn millis(self) -> u32 {
        self.0
    }

    pub fn seconds(self) -> f64 {
        f64::from(self.0) / 1000.0
    }

    /// How many times as long as the other it is. No time counts as less than a millisecond.
    pub fn over(self, other: Self) -> f64 {
        f64::from(self.0.max(1)) / f64::from(other.0.max(1))
    }

    pub fn beyond(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// Such as `63 minutes, usually 17`.
    pub fn beside_usual(self, usual: Self) -> String {
        if self.min(usual) >= LEAST_IN_MINUTES {
            return format!("{self}, usually {}", usual.minutes());
        }
        format!("{self}, usually {usual}")
    }

    /// However long it is, for a column of tests.
    pub fn in_seconds(self) -> String {
        match self.seconds() {
            seconds @ ..1.0 => format!("{seconds:.2} s"),
            seconds @ ..10.0 => format!("{seconds:.1} s"),
            seconds => format!("{seconds:.0} s"),
        }
    }

    fn minutes(self) -> f64 {
        (self.seconds() / 60.0).round()
    }
}

impl fmt::Display for Took {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(0) => f.write_str("0 s"),
            short if *short < LEAST_IN_MINUTES => f.write_str(&short.in_seconds()),
            long => write!(f, "{} minutes", long.minutes()),
        }
    }
}

impl Sum for Took {
    fn sum<I: Iterator<Item = Self>>(times: I) -> Self {
        times.fold(Self(0), |sum, time| Self(sum.0.saturating_add(time.0)))
    }
}

impl Serialize for Took {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.seconds())
    }
}

/// What is stored of a test's time. Most quick tests are known only to have been quick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Timing {
    #[serde(rename = "seconds")]
    pub took: Took,
    /// It took less than that.
    pub is_upper_bound: bool,
}

impl Timing {
    pub const QUICK: Self = Self { took: Took(500), is_upper_bound: true };

    pub fn exactly(took: Took) -> Self {
        Self { took, is_upper_bound: false }
    }

    pub fn exact(self) -> Option<Took> {
        (!self.is_upper_bound).then_some(self.took)
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.exact() {
            Some(took) => f.write_str(&took.in_seconds()),
            None => write!(f, "under {} s", self.took.seconds()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_possible_time_is_read() {
        for (text, millis) in [("1.5", 1500), (" 0.25s", 250), ("1,024.12", 1_024_120), ("0", 0)] {
            assert_eq!(Took::parse(text), Some(Took(millis)), "{text}");
        }
        for text in ["", "-0.1", "NaN", "inf", "1e999", "1767225600", "0,5", "soon"] {
            assert_eq!(Took::parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_usual_time_has_a_unit_only_where_it_may_differ() {
        assert_eq!(Took(3_780_000).beside_usual(Took(1_020_000)), "63 minutes, usually 17");
        assert_eq!(Took(504_000).beside_usual(Took(1300)), "8 minutes, usually 1.3 s");
    }
}
