//! How often a cause occurred, as a bar for each day.

use chrono::{NaiveDate, TimeDelta};

use crate::{
    app::failures::cause::{DAYS_SHOWN, Day},
    model::ShowCount,
};

/// A day on which it did not show has a low mark, which a day without any run lacks.
const CLEAN_HEIGHT: i64 = 6;
const LEAST_FAILED_HEIGHT: i64 = 20;

pub struct Timeline {
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    pub summary: String,
    pub bars: Vec<DayBar>,
}

pub struct DayBar {
    /// Counted from the first day.
    pub place: i64,
    /// In percent.
    pub height: i64,
    pub has_failed: bool,
    pub words: String,
}

impl Timeline {
    /// The days come oldest first. `None` if there are none.
    pub fn of(days: &[Day]) -> Option<Self> {
        let last_day = days.last()?.day;
        let first_day = last_day - TimeDelta::days((DAYS_SHOWN - 1).into());
        let most = days.iter().map(|day| day.failures).fold(0, i64::max);
        let bar = |day: &Day| DayBar {
            place: (day.day - first_day).num_days(),
            height: match day.failures {
                0 => CLEAN_HEIGHT,
                failures => LEAST_FAILED_HEIGHT.max(failures * 100 / most),
            },
            has_failed: day.failures > 0,
            words: format!(
                "{}: {} in {} of {}",
                day.day,
                day.failures.counting("failure"),
                day.failed_runs.grouped(),
                day.runs.counting("run")
            ),
        };
        let failed_runs: i64 = days.iter().map(|day| day.failed_runs).sum();
        let runs: i64 = days.iter().map(|day| day.runs).sum();
        let mut summary = format!("in {} of {}", failed_runs.grouped(), runs.counting("run"));
        if most > 0 {
            summary += &format!(", with up to {} a day", most.counting("failure"));
        }
        Some(Self { first_day, last_day, summary, bars: days.iter().map(bar).collect() })
    }
}
