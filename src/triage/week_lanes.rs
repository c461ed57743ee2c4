//! Which runs of a lane a weekly review compares.

use chrono::TimeDelta;

use crate::model::{LaneId, RunId, Target, Time};

/// A lane that has been silent for longer no longer stands for its target.
const RETIRED_AFTER: TimeDelta = TimeDelta::days(30);

#[derive(Clone, Debug)]
pub struct RunState {
    pub id: RunId,
    pub revision: i32,
    pub at: Time,
    pub complete: bool,
    pub shards: i32,
    pub reported_shards: i32,
    pub muted: bool,
}

/// The two ends of a lane's week.
#[derive(Clone, Debug)]
pub struct WeekRuns {
    /// Its last run before the week. For a lane that began in the week, its first run.
    pub before: RunState,
    /// If that is incomplete, the runs before it, back to a complete one.
    pub earlier: Vec<RunState>,
    /// Its last run before the end of the week.
    pub after: RunState,
}

impl WeekRuns {
    /// From a lane's first run of all, and its last few before each end of the week, newest first.
    /// `None` for a lane that had not begun by the end, or was retired.
    pub fn choose(
        first: &RunState,
        before_start: &[RunState],
        before_end: &[RunState],
        end: Time,
    ) -> Option<Self> {
        let after = before_end.first().filter(|run| end - run.at < RETIRED_AFTER)?;
        let before = before_start.first().unwrap_or(first);
        let followed_by_incomplete = before_start.windows(2).take_while(|pair| !pair[0].complete);
        Some(Self {
            before: before.clone(),
            earlier: followed_by_incomplete.map(|pair| pair[1].clone()).collect(),
            after: after.clone(),
        })
    }

    pub fn all(&self) -> impl Iterator<Item = &RunState> {
        [&self.before].into_iter().chain(&self.earlier).chain([&self.after])
    }
}

#[derive(Clone, Debug)]
pub struct LaneWeek {
    pub id: LaneId,
    pub project: String,
    pub target: Target,
    pub repository: Option<i32>,
    pub branch: String,
    pub variant: String,
    pub runs: WeekRuns,
}

impl LaneWeek {
    pub fn shares_target_with(&self, other: &Self) -> bool {
        self.project == other.project && self.target == other.target
    }

    pub fn is_variant_of(&self, other: &Self) -> bool {
        self.shares_target_with(other)
            && self.repository == other.repository
            && self.branch == other.branch
    }

    pub fn describe(&self) -> String {
        let Self { project, branch, target, variant, .. } = self;
        format!("{project} {branch} {target} {variant}").trim().to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i64) -> Time {
        Time::UNIX_EPOCH + TimeDelta::days(number)
    }

    fn run(number: i64) -> RunState {
        RunState {
            id: RunId(number),
            revision: 1,
            at: day(number),
            complete: true,
            shards: 1,
            reported_shards: 1,
            muted: false,
        }
    }

    fn cut_off(number: i64) -> RunState {
        RunState { complete: false, ..run(number) }
    }

    fn chosen(before_start: &[RunState], before_end: &[RunState], end: i64) -> Vec<i64> {
        let runs = WeekRuns::choose(&run(1), before_start, before_end, day(end));
        runs.iter().flat_map(WeekRuns::all).map(|run| run.id.0).collect()
    }

    #[test]
    fn an_incomplete_run_is_backed_by_those_before_it_up_to_a_complete_one() {
        assert_eq!(chosen(&[run(4), cut_off(3), run(2)], &[run(9)], 14), [4, 9]);
        assert_eq!(chosen(&[cut_off(4), run(3), run(2)], &[run(9)], 14), [4, 3, 9]);
        assert_eq!(chosen(&[cut_off(4), cut_off(3), cut_off(2)], &[run(9)], 14), [4, 3, 2, 9]);
    }

    #[test]
    fn a_lane_counts_from_its_first_run_until_thirty_days_after_its_last() {
        assert!(chosen(&[], &[], 0).is_empty());
        assert_eq!(chosen(&[], &[run(3), run(2)], 7), [1, 3]);
        assert_eq!(chosen(&[run(3)], &[run(3)], 32), [3, 3]);
        assert!(chosen(&[run(3)], &[run(3)], 33).is_empty());
    }
}
