//! Runners that name their failures but not their passes. That a test is not among the failures
//! shows a pass only if the run is complete, and is no smaller than the one in which the test failed.

/// What a run tells of the tests of one suite that it does not name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub is_complete: bool,
    /// How many of the suite's tests ran, if a quiet runner ran it.
    pub suite: Option<i32>,
    /// How many tests ran under runners that do not even name their suites.
    pub nameless: i32,
    /// The test stands for its whole suite, as when a fixture fails or the program crashes.
    pub is_of_whole_suite: bool,
}

impl Coverage {
    pub fn is_quiet(self) -> bool {
        self.suite.is_some() || self.nameless > 0
    }

    /// Whether a test that this run does not name has passed in it. `named_in` is of a run that ran it.
    pub fn shows_a_pass(self, named_in: Self) -> bool {
        let has_run_it = match self.suite {
            Some(size) => size >= named_in.suite.unwrap_or(0).max(1),
            None if self.is_of_whole_suite => self.nameless >= named_in.nameless.max(1),
            // Only its size tells that it is the same program.
            None => {
                let most = named_in.nameless.saturating_add(named_in.nameless / 10);
                let is_same_size = self.nameless <= most || !named_in.is_complete;
                named_in.nameless > 0 && self.nameless >= named_in.nameless && is_same_size
            }
        };
        self.is_complete && has_run_it
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(suite: Option<i32>, nameless: i32) -> Coverage {
        Coverage { is_complete: true, suite, nameless, is_of_whole_suite: false }
    }

    #[test]
    fn a_suite_that_has_shrunk_or_was_cut_off_may_have_left_the_test_out() {
        let red = run(Some(50), 0);
        assert!(run(Some(50), 0).shows_a_pass(red) && run(Some(80), 0).shows_a_pass(red));
        assert!(!run(Some(49), 0).shows_a_pass(red));
        assert!(!Coverage { is_complete: false, ..red }.shows_a_pass(red));
        assert!(!run(None, 50).shows_a_pass(red));
    }

    #[test]
    fn a_program_without_suites_is_known_by_its_size() {
        let shows = [49, 50, 55, 56].map(|size| run(None, size).shows_a_pass(run(None, 50)));
        assert_eq!(shows, [false, true, true, false]);
    }
}
