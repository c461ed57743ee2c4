//! When a lane has been silent for longer than is usual for it.

use chrono::TimeDelta;

use crate::model::Time;

const MIN_RUNS: usize = 4;
/// Enough to hold a weekend, for all but the busiest lanes.
const RECENT_RUNS: usize = 200;
const RECENT_PERIOD: TimeDelta = TimeDelta::days(45);
const SHORTEST_ALARM: TimeDelta = TimeDelta::hours(6);

/// The time by which the next run is overdue. `None` while there are too few runs to tell.
pub fn dark_after(runs: impl IntoIterator<Item = Time>) -> Option<Time> {
    let mut times: Vec<Time> = runs.into_iter().collect();
    times.sort_unstable_by(|a, b| b.cmp(a));
    let latest = *times.first()?;
    times.truncate(RECENT_RUNS);
    times.retain(|&at| latest - at <= RECENT_PERIOD);
    if times.len() < MIN_RUNS {
        return None;
    }
    let mut gaps: Vec<TimeDelta> = times.windows(2).map(|pair| pair[0] - pair[1]).collect();
    gaps.sort_unstable();
    // A long gap that came twice is a habit, such as a weekend. One that came once was an outage.
    let (median, habitual) = (gaps[gaps.len() / 2], gaps[gaps.len() - 2]);
    latest.checked_add_signed((median * 5 / 2).max(habitual * 3 / 2).max(SHORTEST_ALARM))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours_of_grace(days: &[i64]) -> Option<i64> {
        let at = |day: &i64| Time::default() + TimeDelta::days(*day);
        Some((dark_after(days.iter().map(at))? - at(days.last()?)).num_hours())
    }

    #[test]
    fn a_nightly_may_miss_one_night() {
        assert_eq!(hours_of_grace(&[1, 2, 3, 4]), Some(60));
        assert_eq!(hours_of_grace(&[1, 2, 3]), None);
    }

    #[test]
    fn weekends_are_a_habit_and_an_outage_is_not() {
        assert_eq!(hours_of_grace(&[4, 5, 8, 9, 10, 11, 12, 15, 16]), Some(108));
        assert_eq!(hours_of_grace(&[1, 2, 3, 20, 21, 22]), Some(60));
    }
}
