//! GitHub's two rate limits: the hourly quota, and the secondary one that no header announces. A part of
//! the quota is kept in reserve, since a person's tokens all share theirs.

use chrono::{DateTime, TimeDelta};
use http::{HeaderMap, StatusCode};

use super::{
    answer::header_text,
    error::{Error, Limit, Pause},
};
use crate::{
    clients::transport::LONGEST_PAUSE,
    model::{Quota, Reserve, Time},
};

const MAX_SECONDARY_PAUSES: u32 = 5;

#[derive(Default)]
pub struct Limits {
    /// Enterprise Server may have none.
    pub quota: Option<Quota>,
    pub was_ever_served: bool,
    /// How many answers have counted against the quota.
    pub spent: i64,
    pub reserve: Reserve,
    pause: Option<Pause>,
    secondary_pauses: u32,
}

impl Limits {
    pub(super) fn keeping(reserve: Reserve) -> Self {
        Self { reserve, ..Self::default() }
    }

    pub fn pause(&self, now: Time) -> Option<Pause> {
        self.pause.filter(|pause| pause.until > now)
    }

    pub fn backfill_paused_until(&self, now: Time) -> Option<Time> {
        let quota = self.quota?;
        let is_used_up = quota.remaining <= self.reserve.backfill_floor(quota);
        (is_used_up && quota.resets_at > now).then(|| quota.resets_at.min(now + LONGEST_PAUSE))
    }

    /// Stops as soon as only the reserve is left, without waiting to be refused.
    pub(super) fn observe(&mut self, status: StatusCode, headers: &HeaderMap, now: Time) {
        if !status.is_client_error() {
            self.secondary_pauses = 0;
            self.was_ever_served = true;
        }
        self.spent += i64::from(status != StatusCode::NOT_MODIFIED);
        let Some(remaining) = number::<i32>(headers, "x-ratelimit-remaining") else { return };
        let reset = number(headers, "x-ratelimit-reset")
            .and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        let resets_at = reset.unwrap_or(now + TimeDelta::minutes(1));
        let allowed = number(headers, "x-ratelimit-limit").unwrap_or(remaining).max(0);
        let quota = Quota { allowed, remaining, resets_at };
        self.quota = Some(quota);
        if remaining <= self.reserve.floor(quota) {
            let limit = if remaining == 0 { Limit::GitHubs } else { Limit::Reserve };
            // GitHub's clock may be a little behind this one.
            self.pause_for(resets_at.max(now) - now + TimeDelta::seconds(1), limit, now);
        }
    }

    /// The error for an answer that means "slow down", if this is one.
    pub(super) fn refusal(
        &mut self,
        status: StatusCode,
        headers: &HeaderMap,
        message: &str,
        now: Time,
    ) -> Option<Error> {
        if status != StatusCode::FORBIDDEN && status != StatusCode::TOO_MANY_REQUESTS {
            return None;
        }
        let message = message.to_lowercase();
        if let Some(seconds) = number::<u32>(headers, "retry-after") {
            self.pause_for(TimeDelta::seconds(seconds.max(1).into()), Limit::GitHubs, now);
        } else if number(headers, "x-ratelimit-remaining") != Some(0) {
            if status == StatusCode::FORBIDDEN
                && !message.contains("rate limit")
                && !message.contains("abuse")
            {
                return None;
            }
            self.pause_for(
                TimeDelta::minutes(1 << self.secondary_pauses.min(MAX_SECONDARY_PAUSES)),
                Limit::GitHubs,
                now,
            );
            self.secondary_pauses += 1;
            if self.secondary_pauses > MAX_SECONDARY_PAUSES {
                return Some(Error::Refused(
                    "GitHub's secondary rate limit does not lift; try again later".into(),
                ));
            }
        }
        self.pause.map(Error::RateLimited)
    }

    fn pause_for(&mut self, length: TimeDelta, limit: Limit, now: Time) {
        let until = now + length.min(LONGEST_PAUSE);
        self.pause = self.pause.max(Some(Pause { until, limit }));
    }
}

fn number<T: std::str::FromStr>(headers: &HeaderMap, name: &str) -> Option<T> {
    header_text(headers, name)?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secondary_limit_waits_a_minute_then_twice_as_long_then_gives_up() {
        let (mut limits, now) = (Limits::default(), Time::default());
        let mut refuse =
            |message| limits.refusal(StatusCode::FORBIDDEN, &HeaderMap::new(), message, now);
        assert!(refuse("Resource not accessible").is_none());
        for minutes in [1, 2, 4, 8, 16] {
            let Some(Error::RateLimited(Pause { until, .. })) =
                refuse("You have exceeded a secondary rate limit")
            else {
                panic!("no pause");
            };
            assert_eq!(until - now, TimeDelta::minutes(minutes));
        }
        assert!(matches!(refuse("secondary rate limit"), Some(Error::Refused(_))));
    }

    #[test]
    fn the_backfill_stops_before_all_else_and_that_before_the_reserve() {
        let mut limits = Limits::keeping(Reserve { percent: 25 });
        let now = Time::default();
        let mut paused_at = |remaining: i32| {
            let mut headers = HeaderMap::new();
            headers.insert("x-ratelimit-limit", 6000.into());
            headers.insert("x-ratelimit-remaining", remaining.into());
            headers.insert("x-ratelimit-reset", 600.into());
            limits.observe(StatusCode::OK, &headers, now);
            (limits.backfill_paused_until(now).is_some(), limits.pause(now).is_some())
        };
        assert_eq!(paused_at(3001), (false, false));
        assert_eq!(paused_at(3000), (true, false));
        assert_eq!(paused_at(1501), (true, false));
        assert_eq!(paused_at(1500), (true, true));
    }
}
