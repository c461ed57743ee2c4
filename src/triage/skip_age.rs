//! How long a skip has stood.

use crate::model::Time;

pub const UNKNOWN: &str = "not known";

struct Band {
    name: &'static str,
    from_days: i64,
}

const BANDS: [Band; 5] = [
    Band { name: "under 1 month", from_days: 0 },
    Band { name: "1 to 3 months", from_days: 30 },
    Band { name: "3 to 6 months", from_days: 91 },
    Band { name: "6 to 12 months", from_days: 182 },
    Band { name: "over 1 year", from_days: 365 },
];

/// Youngest first.
pub fn names() -> impl Iterator<Item = &'static str> {
    BANDS.iter().map(|band| band.name).chain([UNKNOWN])
}

pub fn of(added_at: Option<Time>, now: Time) -> &'static str {
    let Some(added_at) = added_at else { return UNKNOWN };
    // A commit may be dated in the future.
    let days = (now - added_at).num_days().max(0);
    BANDS.iter().rfind(|band| days >= band.from_days).map_or(UNKNOWN, |band| band.name)
}

#[cfg(test)]
mod tests {
    use chrono::TimeDelta;

    use super::*;

    #[test]
    fn a_band_starts_on_its_first_day() {
        let now = Time::default();
        let after = |days| of(Some(now - TimeDelta::days(days)), now);
        assert_eq!(after(-3), "under 1 month");
        assert_eq!(after(29), "under 1 month");
        assert_eq!(after(30), "1 to 3 months");
        assert_eq!(after(365), "over 1 year");
        assert_eq!(of(None, now), UNKNOWN);
    }
}
