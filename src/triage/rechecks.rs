//! When to look again at the checks that other CI systems put on a commit.

use chrono::TimeDelta;

use crate::model::Time;

/// Nothing is waited for once the commit or its pull request has been quiet for this long.
const GIVEN_UP_AFTER: TimeDelta = TimeDelta::days(3);
/// One system's checks may all end before another's begin.
const LAST_CALL: TimeDelta = TimeDelta::hours(1);
/// The next look comes after the commit's age divided by these.
const LOOKS_PER_AGE_WHILE_RUNNING: i32 = 16;
const LOOKS_PER_AGE_OTHERWISE: i32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    NotBegun,
    Running,
    EndedAt(Time),
}

/// `changed_at` is the time of the commit, or of the last change to its pull request.
pub fn next_look(checks: Checks, changed_at: Time, now: Time) -> Option<Time> {
    let age = now - changed_at;
    let looks_per_age = match checks {
        _ if age > GIVEN_UP_AFTER => return None,
        Checks::EndedAt(end) if now - end.max(changed_at) > LAST_CALL => return None,
        Checks::Running => LOOKS_PER_AGE_WHILE_RUNNING,
        Checks::NotBegun | Checks::EndedAt(_) => LOOKS_PER_AGE_OTHERWISE,
    };
    Some(now + age.max(TimeDelta::zero()) / looks_per_age)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hour(number: i64) -> Time {
        Time::default() + TimeDelta::hours(number)
    }

    #[test]
    fn looks_grow_rarer_with_age() {
        assert_eq!(next_look(Checks::NotBegun, hour(0), hour(4)), Some(hour(5)));
        assert_eq!(next_look(Checks::NotBegun, hour(0), hour(48)), Some(hour(60)));
        assert_eq!(next_look(Checks::Running, hour(0), hour(16)), Some(hour(17)));
        assert_eq!(next_look(Checks::Running, hour(0), hour(73)), None);
    }

    #[test]
    fn they_stop_an_hour_after_the_checks_and_the_last_change() {
        let ended = Checks::EndedAt(hour(8));
        assert!(next_look(ended, hour(0), hour(9)).is_some());
        assert_eq!(next_look(ended, hour(0), hour(10)), None);
        assert!(next_look(ended, hour(10), hour(10)).is_some());
    }
}
