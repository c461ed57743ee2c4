//! Why a job ran out of time: did a test hang, was everything slower, or did more tests run?

use schemars::JsonSchema;
use serde::Serialize;

use super::statistics::median;
use crate::model::{ShowCount, TestProgress, Timing, Took};

const LEAST_COMPARED: usize = 3;
const SLOWER_FROM: f64 = 1.5;
const MORE_TESTS_FROM: f64 = 1.2;
const FEW_TESTS: usize = 3;

/// One job, as far as its time goes.
#[derive(Clone, Copy, Default)]
pub struct Ran<'a> {
    pub pool: &'a str,
    pub runner: &'a str,
    /// How many it set out to run, or else how many it has results for.
    pub tests: usize,
    /// How many it has results for.
    pub finished: usize,
}

/// A test's time in a job, and in the last one that finished.
#[derive(Clone, Copy)]
pub struct Times {
    pub now: Took,
    pub before: Took,
}

#[derive(Default)]
pub struct TimedOut<'a> {
    pub job: Ran<'a>,
    pub took: Option<Took>,
    pub usual: Option<Took>,
    /// The same job when it last finished.
    pub before: Option<Ran<'a>>,
    pub progress: TestProgress,
    pub failed_tests: &'a [String],
    pub times: &'a [Times],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Story {
    Hung,
    AllSlower,
    MoreTests,
    FewSlower,
    Unknown,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Timeout {
    pub story: Story,
    /// Such as `63 minutes, usually 17`.
    pub took: Option<String>,
    pub explanation: String,
    /// Set where everything was slower, and the job has moved to this pool since it last finished.
    pub slower_pool: Option<String>,
}

impl Timeout {
    pub fn sentence(&self) -> String {
        match &self.took {
            Some(took) => format!("It ran out of time after {took}. {}", self.explanation),
            None => format!("It ran out of time. {}", self.explanation),
        }
    }
}

impl TimedOut<'_> {
    pub fn explain(&self) -> Timeout {
        let stories = [
            (Story::Hung, self.hung()),
            (Story::AllSlower, self.all_slower()),
            (Story::MoreTests, self.more_tests()),
            (Story::FewSlower, self.few_slower()),
        ];
        let mut told = stories.into_iter().filter_map(|(story, words)| Some((story, words?)));
        let (story, explanation) = told.next().unwrap_or_else(|| (Story::Unknown, self.unknown()));
        let beside_usual =
            |took: Took| self.usual.map_or(took.to_string(), |usual| took.beside_usual(usual));
        let slower_pool = self.former_pool().filter(|_| story == Story::AllSlower);
        Timeout {
            story,
            took: self.took.map(beside_usual),
            explanation,
            slower_pool: slower_pool.map(|_| self.job.pool.to_owned()),
        }
    }

    fn hung(&self) -> Option<String> {
        self.progress.has_stalled.then(|| match self.failed_tests {
            [] => "It hung with no test running.".to_owned(),
            [only] => format!("One test hung: {only}."),
            _ => "One of its failed tests hung.".to_owned(),
        })
    }

    fn all_slower(&self) -> Option<String> {
        let long_enough = self.times.iter().filter(|test| test.now >= Timing::QUICK.took);
        let factors = Vec::from_iter(long_enough.map(|test| test.now.over(test.before)));
        let compared = Some(factors.len()).filter(|count| *count >= LEAST_COMPARED)?;
        // The times of quick tests say little, so a few slow ones must not speak for many of those.
        if compared <= 2 * FEW_TESTS && 2 * compared < self.job.finished {
            return None;
        }
        let factor = median(factors).filter(|factor| *factor >= SLOWER_FROM)?;
        let Ran { pool, runner, .. } = self.job;
        let place = match self.former_pool() {
            Some(former) => format!(" It ran in the pool {pool}, and before in {former}."),
            None if runner.is_empty() => String::new(),
            None => format!(" It ran on {runner}, in the same pool as before."),
        };
        let tests = compared.counting("test");
        Some(format!(
            "Everything was slower: {tests} typically took {factor:.1} times as long as before.{place}"
        ))
    }

    fn former_pool(&self) -> Option<&str> {
        let former = self.before?.pool;
        (former != self.job.pool && !former.is_empty() && !self.job.pool.is_empty())
            .then_some(former)
    }

    fn more_tests(&self) -> Option<String> {
        let (now, before) = (self.job.tests, self.before?.tests);
        let are_more = before > 0 && now as f64 >= MORE_TESTS_FROM * before as f64;
        are_more.then(|| {
            format!("More tests ran: it had {}, and {} before.", now.grouped(), before.grouped())
        })
    }

    fn few_slower(&self) -> Option<String> {
        let mut losses = Vec::from_iter(self.times.iter().map(|test| test.now.beyond(test.before)));
        losses.sort_unstable();
        let lost: Took = losses.into_iter().rev().take(FEW_TESTS).sum();
        let explains_most =
            lost > Took::default() && lost.over(self.took?.beyond(self.usual?)) >= 0.5;
        explains_most
            .then(|| format!("A few tests were slower: the three worst took {lost} longer in all."))
    }

    fn unknown(&self) -> String {
        let words = match self.before {
            _ if self.job.tests == 0 => "No test is known to have finished.",
            None => "No earlier run of it that finished is known, so there is nothing to compare.",
            Some(_) if self.times.is_empty() => {
                "None of its tests has a time both here and before."
            }
            Some(_) => {
                "Its tests were about as many and as quick as before, so the time went elsewhere."
            }
        };
        words.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each test took 20 seconds before.
    fn explain(seconds: &[u32], change: impl Fn(&mut TimedOut<'_>)) -> Timeout {
        let time = |now: &u32| Times {
            now: Took::from_millis(now * 1000),
            before: Took::from_millis(20_000),
        };
        let job = Ran { pool: "old", runner: "old-1", tests: 40, finished: seconds.len() };
        let (times, failed_tests) = (Vec::from_iter(seconds.iter().map(time)), ["a.b".to_owned()]);
        let mut timed_out = TimedOut {
            job,
            took: Some(Took::from_millis(63 * 60_000)),
            usual: Some(Took::from_millis(17 * 60_000)),
            before: Some(job),
            failed_tests: &failed_tests,
            times: &times,
            ..TimedOut::default()
        };
        change(&mut timed_out);
        timed_out.explain()
    }

    #[test]
    fn slower_tests_name_a_new_pool_and_otherwise_the_runner() {
        let moved = explain(&[80, 75, 20, 90], |timed_out| timed_out.job.pool = "new");
        assert_eq!(
            moved.sentence(),
            "It ran out of time after 63 minutes, usually 17. Everything was slower: 4 tests typically \
             took 3.8 times as long as before. It ran in the pool new, and before in old."
        );
        assert_eq!(moved.slower_pool.as_deref(), Some("new"));
        let stayed = explain(&[80, 75, 90], |_| {});
        assert!(stayed.explanation.contains("on old-1") && stayed.slower_pool.is_none());
    }

    #[test]
    fn the_other_stories_are_told_apart() {
        let hung = explain(&[20, 20, 20], |timed_out| timed_out.progress.has_stalled = true);
        assert_eq!(hung.explanation, "One test hung: a.b.");
        let more = explain(&[20, 21, 19], |timed_out| {
            timed_out.job = Ran { pool: "new", runner: "", tests: 160, finished: 3 }
        });
        assert_eq!((more.story, more.slower_pool), (Story::MoreTests, None));
        assert_eq!(explain(&[20, 2000, 20, 20], |_| {}).story, Story::FewSlower);
        let among_quick_ones = explain(&[900, 900, 900], |timed_out| timed_out.job.finished = 5000);
        assert_eq!(among_quick_ones.story, Story::FewSlower);
        assert_eq!(explain(&[20, 200, 20], |_| {}).story, Story::Unknown);
    }
}
