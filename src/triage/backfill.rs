//! When a backfill will end.

use chrono::TimeDelta;

use crate::model::{Quota, Reserve, Time};

const QUOTA_PERIOD_SECONDS: f64 = 3600.0;
/// The pace of fewer says too little.
const MIN_DONE: i64 = 5;

/// It counts pipelines and pull requests.
#[derive(Clone, Copy)]
pub struct Progress {
    pub done: i64,
    pub waiting: i64,
    /// What those that are done have taken.
    pub seconds: f64,
    pub requests: i64,
}

impl Progress {
    /// At its pace so far, or later if it will have to wait for the quota.
    pub fn expected_end(self, quota: Option<Quota>, reserve: Reserve, now: Time) -> Option<Time> {
        if self.done < MIN_DONE {
            return None;
        }
        let left_per_done = self.waiting as f64 / self.done as f64;
        let by_pace = after(now, self.seconds * left_per_done)?;
        let requests = self.requests as f64 * left_per_done;
        let by_quota = quota.and_then(|quota| last_reset_needed(requests, quota, reserve));
        Some(by_quota.map_or(by_pace, |reset| reset.max(by_pace)))
    }
}

/// `None` if the present quota has room for the requests.
fn last_reset_needed(requests: f64, quota: Quota, reserve: Reserve) -> Option<Time> {
    let floor = f64::from(reserve.backfill_floor(quota));
    let lacking = requests - (f64::from(quota.remaining) - floor).max(0.0);
    if lacking <= 0.0 {
        return None;
    }
    let periods = (lacking / (f64::from(quota.allowed) - floor).max(1.0)).ceil();
    after(quota.resets_at, (periods - 1.0) * QUOTA_PERIOD_SECONDS)
}

fn after(start: Time, seconds: f64) -> Option<Time> {
    start.checked_add_signed(TimeDelta::try_seconds(seconds as i64)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minutes_left(waiting: i64, remaining: i32) -> Option<i64> {
        let now = Time::default();
        let progress = Progress { done: 10, waiting, seconds: 60.0, requests: 200 };
        let quota = Quota { allowed: 6000, remaining, resets_at: now + TimeDelta::minutes(40) };
        let end = progress.expected_end(Some(quota), Reserve { percent: 25 }, now)?;
        Some((end - now).num_minutes())
    }

    #[test]
    fn the_pace_decides_until_the_quota_runs_short() {
        // The backfill may use 3,000 requests an hour, and each pipeline takes 20.
        assert_eq!(minutes_left(100, 5800), Some(10));
        assert_eq!(minutes_left(100, 4000), Some(40));
        assert_eq!(minutes_left(1500, 3000), Some(40 + 9 * 60));
    }

    #[test]
    fn a_backfill_that_has_just_begun_has_no_end_yet() {
        let progress = Progress { done: 1, waiting: 900, seconds: 2.0, requests: 4 };
        assert_eq!(progress.expected_end(None, Reserve::default(), Time::default()), None);
    }
}
