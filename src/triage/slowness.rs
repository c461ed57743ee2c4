//! Whether a test or a job has become slower than its own history, and not just had a slow night.

use super::statistics::median;
use crate::model::{Timing, Took};

/// How many runs before a slowdown tell what is usual.
const USUAL_RUNS: usize = 10;
const LEAST_USUAL_RUNS: usize = 4;
/// Two slow runs may be two bad nights, unless their times agree about this well.
const MAX_SPREAD_OF_TWO: f64 = 1.15;
/// An earlier time within this factor of the new one shows that the test has always had such runs.
const ALIKE_WITHIN: f64 = 1.5;
/// Among so many earlier runs, a single one like that is put down to chance.
const RUNS_THAT_EXCUSE_ONE: usize = 8;
const RUNS_NEAR_LIMIT: usize = 3;
const SHARE_OF_LIMIT: f64 = 0.8;

/// How much slower counts.
#[derive(Clone, Copy)]
pub struct Bar {
    factor: f64,
    pub least_more: Took,
}

impl Bar {
    pub const TEST: Self = Self { factor: 2.0, least_more: Took::from_millis(1000) };
    pub const JOB: Self = Self { factor: 1.5, least_more: Took::from_millis(5 * 60_000) };
    /// For a test against the same on CUDA.
    pub const CUDA: Self = Self { factor: 3.0, ..Self::TEST };

    pub fn is_passed(self, now: Took, usual: Took) -> bool {
        now.over(usual) >= self.factor && now.beyond(usual) >= self.least_more
    }

    /// One run counts as slow if it is nearer to the bar than to the usual time.
    fn is_raised(self, time: Timing, usual: Took) -> bool {
        time.exact().is_some_and(|took| took.over(usual) >= f64::midpoint(1.0, self.factor))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Slowdown {
    /// The place of its first run among the times.
    pub start: usize,
    pub now: Took,
    pub usual: Timing,
}

/// Whether some of these times, in any order, could make a slowdown. That takes two low ones and two
/// high ones.
pub fn is_possible(mut times: Vec<Took>, bar: Bar) -> bool {
    times.sort_unstable();
    matches!(times[..], [_, low, .., high, _] if bar.is_passed(high, low))
}

/// `times` are those of one lane, oldest first.
pub fn find(times: &[Timing], bar: Bar) -> Option<Slowdown> {
    let starts = LEAST_USUAL_RUNS..times.len().saturating_sub(1);
    let fits = starts.filter_map(|start| starting_at(times, start, bar));
    fits.max_by_key(|(fit, _)| *fit).map(|(_, slowdown)| slowdown)
}

/// With how well that start fits: the more slow runs follow it, and the fewer others, the better.
fn starting_at(times: &[Timing], start: usize, bar: Bar) -> Option<(isize, Slowdown)> {
    let (before, since) = times.split_at(start);
    let before = &before[start.saturating_sub(USUAL_RUNS)..];
    let usual = median(before.iter().copied())?;
    let is_slow = |time: &Timing| bar.is_raised(*time, usual.took);
    if !is_slow(since.first()?) || !is_slow(since.last()?) {
        return None;
    }
    let slow = Vec::from_iter(since.iter().filter(|time| is_slow(time)).map(|time| time.took));
    let fit = slow.len() as isize - 2 * (since.len() - slow.len()) as isize;
    let now = median(since.iter().map(|time| time.took))?;
    let is_alike = |time: &&Timing| is_slow(time) && spread(time.took, now) <= ALIKE_WITHIN;
    let alike_before = before.iter().filter(is_alike).count();
    let is_new = match slow[..] {
        [a, b] => alike_before == 0 && spread(a, b) <= MAX_SPREAD_OF_TWO,
        _ => alike_before <= usize::from(before.len() >= RUNS_THAT_EXCUSE_ONE),
    };
    let counts = fit >= 0 && is_new && bar.is_passed(now, usual.took);
    counts.then_some((fit, Slowdown { start, now, usual }))
}

fn spread(a: Took, b: Took) -> f64 {
    a.max(b).over(a.min(b))
}

/// What a job has taken of late, in the form of a slowdown. `None` if it has run too seldom to tell.
pub fn of_late(times: &[Timing]) -> Option<Slowdown> {
    let start = times.len().checked_sub(RUNS_NEAR_LIMIT)?;
    let usual = median(times.iter().rev().take(USUAL_RUNS).copied())?;
    Some(Slowdown { start, now: median(times[start..].iter().map(|time| time.took))?, usual })
}

/// One that takes longer than its limit has had that limit raised.
pub fn is_near_limit(took: Took, limit: Took) -> bool {
    (SHARE_OF_LIMIT..=1.0).contains(&took.over(limit))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seconds, with `q` for a time that is only known to be quick.
    fn times(text: &str) -> Vec<Timing> {
        let time = |word| Took::parse(word).map_or(Timing::QUICK, Timing::exactly);
        text.split(' ').map(time).collect()
    }

    #[test]
    fn a_lasting_rise_is_found_with_its_start() {
        for (text, start, now, usual) in [
            ("2 2.1 1.9 2 6 6.2", 4, "6.0 s", "2.0 s"),
            ("2 20 2 2 2 6 5 12", 5, "6.0 s", "2.0 s"),
            ("2 2 2 2 6 6 6 2 6 6 6 6 6 6 6 6 6 6", 4, "6.0 s", "2.0 s"),
            ("2 6 2 2 2 2 2 2 6 6 6", 8, "6.0 s", "2.0 s"),
            ("q q q q 1.6 1.7", 4, "1.6 s", "under 0.5 s"),
        ] {
            let found = find(&times(text), Bar::TEST).expect(text);
            assert_eq!(
                (found.start, &*found.now.to_string(), &*found.usual.to_string()),
                (start, now, usual)
            );
        }
    }

    #[test]
    fn one_night_noise_a_small_rise_or_a_recovery_is_none() {
        for text in [
            "2 2 2 2 2 20",
            "2 2 2 2 20 5",
            "2 2 2 2 20 2 2 20",
            "2 6 2 6 2 6 2 6 6",
            "2 2 2 2 3.5 3.5 3.5",
            "q q q q 1.2 1.2 1.2",
            "2 2 2 2 6 6 6 2",
            "2 2 2 6 6",
            "2",
        ] {
            assert_eq!(find(&times(text), Bar::TEST), None, "{text}");
        }
    }

    #[test]
    fn a_job_is_near_its_limit_by_most_of_its_last_runs() {
        let is_near = |text| {
            of_late(&times(text))
                .is_some_and(|late| is_near_limit(late.now, Took::from_millis(60_000)))
        };
        assert!(is_near("20 50 30 55"));
        assert!(!is_near("20 30 58") && !is_near("55 55") && !is_near("70 70 70"));
    }
}
