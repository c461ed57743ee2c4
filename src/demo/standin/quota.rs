//! The stand-in's hourly quota.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub struct Quota {
    pub allowed: usize,
    /// An hour, unless time is scaled.
    pub period: Duration,
    /// The fewest requests that have ever remained.
    pub lowest: usize,
    used: usize,
    resets_at: u64,
}

impl Default for Quota {
    fn default() -> Self {
        Self::new(15_000, Duration::from_secs(3600))
    }
}

impl Quota {
    pub fn new(allowed: usize, period: Duration) -> Self {
        Self { allowed, period, lowest: allowed, used: 0, resets_at: 0 }
    }

    pub(super) fn is_used_up(&mut self) -> bool {
        self.renew();
        self.used >= self.allowed
    }

    /// Counts an answer, unless it is free, and gives the headers that go with it.
    pub(super) fn charge(&mut self, is_free: bool) -> Vec<(&'static str, String)> {
        self.renew();
        self.used += usize::from(!is_free);
        let remaining = self.allowed.saturating_sub(self.used);
        self.lowest = self.lowest.min(remaining);
        vec![
            ("x-ratelimit-limit", self.allowed.to_string()),
            ("x-ratelimit-remaining", remaining.to_string()),
            ("x-ratelimit-reset", self.resets_at.to_string()),
        ]
    }

    /// A period begins with its first request.
    fn renew(&mut self) {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        if now >= self.resets_at {
            self.used = 0;
            self.resets_at = now + self.period.as_secs();
        }
    }
}
