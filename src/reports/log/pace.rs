//! The times at which tests finish, which tell a test that hung from a suite that was too slow.

use chrono::TimeDelta;

use super::wrappers;
use crate::{
    model::{TestProgress, Time},
    recognize::regex,
};

/// A test that has run for less than this has not hung, unless it had most of the step's time.
const LEAST_HANG: TimeDelta = TimeDelta::minutes(5);
/// A hang is so many times as long as the longest test before it.
const HANG_FACTOR: i32 = 3;

#[derive(Default)]
pub struct Pace {
    finished: u32,
    planned: Option<u32>,
    began_at: Option<Time>,
    last_sign_at: Option<Time>,
    longest_wait: TimeDelta,
    has_stalled: bool,
}

impl Pace {
    /// `raw` is the same line with its timestamp.
    pub fn line(&mut self, raw: &str, line: &str) {
        if is_result(line) {
            self.finished += 1;
            self.sign_of_life(raw);
        } else if let Some(count) = announced(line) {
            self.planned = Some(self.planned.unwrap_or(0).saturating_add(count));
            self.sign_of_life(raw);
        } else if self.began_at.is_none() && is_start(line) {
            self.sign_of_life(raw);
        }
        // ctest names its total only in each result.
        if line.ends_with(" sec")
            && let Some(parts) = regex!(r"^ *(\d+)/(\d+) Test +#").captures(line)
        {
            self.finished = parts[1].parse().unwrap_or(self.finished);
            self.planned = parts[2].parse().ok();
        }
    }

    fn sign_of_life(&mut self, raw: &str) {
        let Some(now) = wrappers::time(raw) else { return };
        self.began_at.get_or_insert(now);
        if let Some(before) = self.last_sign_at.replace(now) {
            self.longest_wait = self.longest_wait.max(now - before);
        }
    }

    /// Notes that the step ran out of time at this line, and returns whether a test had hung.
    /// Without times in the log, only the first test can be known to have had all of the time.
    pub fn time_out(&mut self, raw: &str) -> bool {
        let times = wrappers::time(raw).zip(self.began_at.zip(self.last_sign_at));
        self.has_stalled = times.map_or(self.finished == 0, |(now, (began, last_sign))| {
            let silence = now - last_sign;
            let is_long = silence >= LEAST_HANG.min((now - began) / 2);
            is_long && silence > self.longest_wait * HANG_FACTOR
        });
        self.has_stalled
    }

    pub fn progress(&self) -> TestProgress {
        TestProgress {
            finished: self.finished,
            planned: self.planned.filter(|&planned| planned >= self.finished),
            has_stalled: self.has_stalled,
        }
    }
}

fn is_result(line: &str) -> bool {
    // This runs on every line, so a look at its ends comes before the pattern.
    let ends_like_one =
        matches!(line.as_bytes().last(), Some(b')' | b']' | b'c' | b'k' | b'D' | b'L'));
    let result = regex!(
        r"(?x) \[\ +(OK|FAILED|SKIPPED)\ +\]\ .*\ ms\)$ | Test\ +\#\d+:\ .*\ sec$
        | [^\ \[]\ (PASSED|FAILED|SKIPPED|XFAIL|XPASS)\b | \ \.\.\.\ (ok|FAIL)$ | \[\ *\d+%\]$"
    );
    (ends_like_one || line.starts_with("[gw")) && result.is_match(line)
}

fn is_start(line: &str) -> bool {
    ["[ RUN      ]", "Test project ", "Start ", "Running "]
        .iter()
        .any(|start| line.trim_start().starts_with(start))
        || line.ends_with("=====") && line.contains(" test session starts ")
}

fn announced(line: &str) -> Option<u32> {
    let may_be = line.starts_with("[==========] Running") || line.starts_with("collect");
    let count = regex!(r"Running (\d+) tests? from|collected (\d+) items?");
    let parts = may_be.then(|| count.captures(line))??;
    parts.get(1).or(parts.get(2))?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Tests finish at these minutes, and the step runs out of time at the last.
    fn has_hung(minutes: &[u32]) -> bool {
        let at = |minute: &u32| format!("2026-01-31T08:{minute:02}:00.0000000Z ");
        let (end, finishes) = minutes.split_last().unwrap();
        let mut pace = Pace::default();
        pace.line(&at(&0), "[==========] Running 40 tests from 1 test suite.");
        for minute in finishes {
            pace.line(&at(minute), "[       OK ] Gemm.Large (95000 ms)");
        }
        pace.time_out(&at(end))
    }

    #[test]
    fn a_test_has_hung_only_if_it_took_far_longer_than_those_before_it() {
        assert!(has_hung(&[1, 2, 3, 59]));
        assert!(has_hung(&[59]));
        assert!(!has_hung(&[15, 30, 45, 59]));
        assert!(!has_hung(&(1..=55).chain([59]).collect::<Vec<_>>()));
    }

    #[test]
    fn a_log_without_times_shows_a_hang_only_in_its_first_test() {
        let timeout = "##[error]The action 'Test' has timed out after 60 minutes.";
        let mut pace = Pace::default();
        assert!(pace.time_out(timeout));
        pace.line("[       OK ] A.b (1 ms)", "[       OK ] A.b (1 ms)");
        assert!(!pace.time_out(timeout));
    }
}
