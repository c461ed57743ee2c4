//! How many requests are left, by a service's headers. Buildkite has a limit for the organisation and
//! one for the user. Jenkins has none, but a proxy before it may answer 429.

use chrono::TimeDelta;
use http::{HeaderMap, StatusCode};

use crate::{
    clients::transport::LONGEST_PAUSE,
    model::{Quota, Reserve, Time},
};

const USUAL_PAUSE: TimeDelta = TimeDelta::minutes(1);

#[derive(Clone, Copy, Default)]
pub struct Pace {
    /// The one of which less is left.
    pub quota: Option<Quota>,
    pub spent: i64,
    reserve: Reserve,
    paused_until: Option<Time>,
}

impl Pace {
    pub(super) fn keeping(reserve: Reserve) -> Self {
        Self { reserve, ..Self::default() }
    }

    pub fn paused_until(&self, now: Time) -> Option<Time> {
        self.paused_until.filter(|until| *until > now)
    }

    /// Stops as soon as only the reserve is left, without waiting to be refused.
    pub(super) fn observe(&mut self, status: StatusCode, headers: &HeaderMap, now: Time) {
        self.spent += 1;
        let quotas = ["ratelimit-user", "ratelimit"].map(|prefix| quota_in(headers, prefix, now));
        let quotas = quotas.into_iter().flatten();
        self.quota = quotas.clone().min_by_key(|quota| quota.remaining).or(self.quota);

        let used_up = quotas.filter(|quota| quota.remaining <= self.reserve.floor(*quota));
        let mut until = used_up.map(|quota| quota.resets_at).max();
        if status == StatusCode::TOO_MANY_REQUESTS {
            let told = number(headers, "retry-after").map(|seconds| now + wait(seconds));
            let reset = self.quota.map(|quota| quota.resets_at).filter(|reset| *reset > now);
            until = until.max(told).or(reset).or(Some(now + USUAL_PAUSE));
        }
        self.paused_until = self.paused_until.max(until);
    }
}

fn quota_in(headers: &HeaderMap, prefix: &str, now: Time) -> Option<Quota> {
    let told = |name: &str| number(headers, &format!("{prefix}-{name}"));
    let remaining = told("remaining")?;
    Some(Quota {
        allowed: told("limit").unwrap_or(remaining).max(0),
        remaining,
        resets_at: now + told("reset").map_or(USUAL_PAUSE, wait),
    })
}

/// A second longer than told, since the service rounds.
fn wait(seconds: i32) -> TimeDelta {
    TimeDelta::seconds(i64::from(seconds.max(0)) + 1).min(LONGEST_PAUSE)
}

fn number(headers: &HeaderMap, name: &str) -> Option<i32> {
    headers.get(name)?.to_str().ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause_after(status: StatusCode, told: &[(&'static str, i32)]) -> Option<i64> {
        let (mut pace, now) = (Pace::keeping(Reserve { percent: 20 }), Time::default());
        let mut headers = HeaderMap::new();
        told.iter().for_each(|&(name, value)| drop(headers.insert(name, value.into())));
        pace.observe(status, &headers, now);
        pace.paused_until(now).map(|until| (until - now).num_seconds())
    }

    #[test]
    fn either_limit_pauses_until_its_own_reset() {
        let both = |user, organisation| {
            let told = [
                ("ratelimit-user-limit", 50),
                ("ratelimit-user-remaining", user),
                ("ratelimit-user-reset", 10),
                ("ratelimit-limit", 200),
                ("ratelimit-remaining", organisation),
                ("ratelimit-reset", 30),
            ];
            pause_after(StatusCode::OK, &told)
        };
        assert_eq!([both(11, 41), both(10, 41), both(11, 40)], [None, Some(11), Some(31)]);
    }

    #[test]
    fn a_refusal_that_tells_no_time_pauses_for_a_minute() {
        let refused = |told| pause_after(StatusCode::TOO_MANY_REQUESTS, told);
        assert_eq!([refused(&[]), refused(&[("retry-after", 4)])], [Some(60), Some(5)]);
    }
}
