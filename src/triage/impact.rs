//! How much a cause matters: what it costs, what it blocks, and whether it is new.

/// A red job takes a person's time whether one test failed in it or several.
const TESTS_PER_JOB: i64 = 5;
/// What is new may still be reverted, and nobody has got used to it.
const WEIGHT_OF_NEW: i64 = 5;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Those that it turns red.
    pub jobs: i64,
    pub tests: i64,
    /// Components that it keeps from being tested, once for each target.
    pub blocked: i64,
    /// Its open failures, and how many of them are new or no longer run.
    pub failures: i64,
    pub new: i64,
    pub not_run: i64,
}

impl Cost {
    /// Good only for ranking. A cause none of whose tests still run has 0.
    pub fn impact(self) -> i64 {
        let whole = TESTS_PER_JOB * (self.jobs + self.blocked) + self.tests;
        let weighted_failures = self.failures - self.not_run + (WEIGHT_OF_NEW - 1) * self.new;
        whole * weighted_failures / self.failures.max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tests(jobs: i64, tests: i64, new: i64) -> Cost {
        Cost { jobs, tests, failures: tests, new, ..Cost::default() }
    }

    #[test]
    fn an_outage_on_one_target_outranks_a_few_failures_on_many() {
        assert!(tests(7, 420, 420).impact() > tests(11, 30, 30).impact());
    }

    #[test]
    fn a_build_counts_with_all_that_it_blocks() {
        let build = Cost { jobs: 1, blocked: 50, failures: 1, ..Cost::default() };
        assert!(build.impact() > tests(10, 100, 0).impact());
    }

    #[test]
    fn the_new_share_weighs_more_and_what_no_longer_runs_weighs_nothing() {
        let impacts = [0, 5, 10].map(|new| tests(2, 10, new).impact());
        assert_eq!(impacts, [20, 60, 100]);
        assert_eq!(Cost { not_run: 10, ..tests(0, 10, 0) }.impact(), 0);
    }
}
