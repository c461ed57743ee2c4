//! GitHub's two rate limits: the hourly quota, and the secondary one that no header announces.

use chrono::{DateTime, TimeDelta};
use http::{HeaderMap, StatusCode};

use super::{answer::header_text, error::Error};
use crate::model::{Quota, Time};

const MAX_SECONDARY_PAUSES: u32 = 5;
const LONGEST_PAUSE: TimeDelta = TimeDelta::minutes(61);

#[derive(Default)]
pub struct Limits {
    /// Enterprise Server may have none.
    pub quota: Option<Quota>,
    pub was_ever_served: bool,
    pause: Option<Time>,
    secondary_pauses: u32,
}

impl Limits {
    pub fn paused_until(&self, now: Time) -> Option<Time> {
        self.pause.filter(|&until| until > now)
    }

    /// Stops as soon as the quota is used up, without waiting to be refused.
    pub(super) fn observe(&mut self, status: StatusCode, headers: &HeaderMap, now: Time) {
        if !status.is_client_error() {
            self.secondary_pauses = 0;
            self.was_ever_served = true;
        }
        let Some(remaining) = number(headers, "x-ratelimit-remaining") else { return };
        let reset = number(headers, "x-ratelimit-reset")
            .and_then(|seconds| DateTime::from_timestamp(seconds, 0));
        let resets_at = reset.unwrap_or(now + TimeDelta::minutes(1));
        self.quota = Some(Quota {
            allowed: number(headers, "x-ratelimit-limit").unwrap_or(remaining),
            remaining,
            resets_at,
        });
        if remaining == 0 {
            // GitHub's clock may be a little behind this one.
            self.pause_for(resets_at.max(now) - now + TimeDelta::seconds(1), now);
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
            self.pause_for(TimeDelta::seconds(seconds.max(1).into()), now);
        } else if number(headers, "x-ratelimit-remaining") != Some(0) {
            if status == StatusCode::FORBIDDEN
                && !message.contains("rate limit")
                && !message.contains("abuse")
            {
                return None;
            }
            self.pause_for(
                TimeDelta::minutes(1 << self.secondary_pauses.min(MAX_SECONDARY_PAUSES)),
                now,
            );
            self.secondary_pauses += 1;
            if self.secondary_pauses > MAX_SECONDARY_PAUSES {
                return Some(Error::Refused(
                    "GitHub's secondary rate limit does not lift; try again later".into(),
                ));
            }
        }
        self.pause.map(|until| Error::RateLimited { until })
    }

    fn pause_for(&mut self, length: TimeDelta, now: Time) {
        self.pause = self.pause.max(Some(now + length.min(LONGEST_PAUSE)));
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
            let Some(Error::RateLimited { until }) =
                refuse("You have exceeded a secondary rate limit")
            else {
                panic!("no pause");
            };
            assert_eq!(until - now, TimeDelta::minutes(minutes));
        }
        assert!(matches!(refuse("secondary rate limit"), Some(Error::Refused(_))));
    }
}
