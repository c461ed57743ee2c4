//! Times as people type them.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime};

use crate::model::Time;

pub fn parse(text: &str) -> Result<Time, String> {
    let iso = text.trim().replacen(' ', "T", 1);
    let naive = (iso.parse::<NaiveDateTime>())
        .or_else(|_| NaiveDateTime::parse_from_str(iso.trim_end_matches('Z'), "%Y-%m-%dT%H:%M"))
        .or_else(|_| iso.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN)));
    let time = DateTime::parse_from_rfc3339(&iso)
        .map(|time| time.to_utc())
        .or(naive.map(|time| time.and_utc()));
    let time = time.ok().filter(|time| (1970..10_000).contains(&time.year()));
    time.ok_or_else(|| {
        "write a date such as 2026-01-31, or a time such as 2026-01-31T08:00:00Z".to_owned()
    })
}
