//! A provider's hourly quota of requests, and how it is shared out.

use super::Time;

/// How many requests a provider allows until it starts counting again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    pub allowed: i32,
    pub remaining: i32,
    pub resets_at: Time,
}

/// The share of each quota that is left to the token's owner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reserve {
    pub percent: u8,
}

impl Reserve {
    /// Nothing is asked once only so many requests remain.
    pub fn floor(self, quota: Quota) -> i32 {
        (i64::from(quota.allowed) * i64::from(self.percent) / 100) as i32
    }

    /// A backfill stops sooner: it leaves a third of the rest to results that have yet to come.
    pub fn backfill_floor(self, quota: Quota) -> i32 {
        let floor = self.floor(quota);
        floor + (quota.allowed - floor) / 3
    }
}
