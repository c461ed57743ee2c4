//! Says when something that is done again and again is due.

use std::time::{Duration, Instant};

pub struct Timer {
    interval: Duration,
    due_at: Instant,
}

impl Timer {
    /// It is due at once.
    pub fn new(interval: Duration) -> Self {
        Self::starting_in(Duration::ZERO, interval)
    }

    pub fn starting_in(wait: Duration, interval: Duration) -> Self {
        Self { interval, due_at: Instant::now() + wait }
    }

    /// Whether it is due. If so, its next interval begins.
    pub fn fires(&mut self) -> bool {
        let now = Instant::now();
        let is_due = now >= self.due_at;
        if is_due {
            self.due_at = now + self.interval;
        }
        is_due
    }

    /// It is not due before this time has passed.
    pub fn put_off(&mut self, wait: Duration) {
        self.due_at = self.due_at.max(Instant::now() + wait);
    }
}
