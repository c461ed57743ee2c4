use std::{fmt, str::FromStr};

use chrono::{Datelike, NaiveDate, NaiveTime, TimeDelta, Weekday};
use chrono_tz::Tz;

use super::Time;

/// An ISO week, such as `2025-W50`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Week {
    pub monday: NaiveDate,
}

impl Week {
    pub fn of(at: Time, zone: Tz) -> Self {
        Self { monday: at.with_timezone(&zone).date_naive().week(Weekday::Mon).first_day() }
    }

    #[must_use]
    pub fn plus(self, weeks: i64) -> Self {
        Self { monday: self.monday + TimeDelta::weeks(weeks) }
    }

    pub fn sunday(self) -> NaiveDate {
        self.monday + TimeDelta::days(6)
    }

    pub fn start(self, zone: Tz) -> Time {
        let midnight = self.monday.and_time(NaiveTime::MIN);
        // Some zones skip midnight when their clocks go forward.
        let first = (0..3).find_map(|hours| {
            (midnight + TimeDelta::hours(hours)).and_local_timezone(zone).earliest()
        });
        first.map_or(midnight.and_utc(), |at| at.to_utc())
    }

    pub fn end(self, zone: Tz) -> Time {
        self.plus(1).start(zone)
    }
}

impl FromStr for Week {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let monday = text.trim().split_once(['W', 'w']).and_then(|(year, week)| {
            let year = year
                .trim_end_matches('-')
                .parse()
                .ok()
                .filter(|year| (1971..9999).contains(year))?;
            NaiveDate::from_isoywd_opt(year, week.parse().ok()?, Weekday::Mon)
        });
        monday
            .map(|monday| Self { monday })
            .ok_or_else(|| format!("`{text}` is no ISO week; write one such as 2025-W50"))
    }
}

impl fmt::Display for Week {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-W{:02}", self.monday.iso_week().year(), self.monday.iso_week().week())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weeks_follow_the_iso_year_and_the_zone() {
        let sunday_night = "2027-01-03T23:30:00Z".parse().unwrap();
        assert_eq!(Week::of(sunday_night, Tz::UTC).to_string(), "2026-W53");
        assert_eq!(Week::of(sunday_night, Tz::Europe__Belgrade).to_string(), "2027-W01");
        assert!("2025-W53".parse::<Week>().is_err());
    }
}
