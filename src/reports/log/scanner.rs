//! Hands each line of a job's log to all that look for something in it.

use regex::Regex;

use super::{
    Dialect, Ending,
    end::{EndFinder, EndSearch},
    environment::{FactFinder, FactPattern},
    origins::Origins,
    pace::Pace,
    runners::Runners,
    scripts::Scripts,
    wrappers,
};
use crate::{
    model::{Environment, LineShape, LogEnd, Report, ScriptRunner, Time},
    recognize::facts,
};

const OUT_OF_TIME: &str = "The job ran out of time while this test was running";

/// What to look for in a job's log, besides the tests of the runners that are built in.
#[derive(Clone, Default)]
pub struct LogQuestions {
    /// Set for a job that failed.
    pub end: Option<EndSearch>,
    /// Set where its provider says that the job was stopped, which the log need not show.
    pub stop: Option<Stop>,
    /// Its first group captures the id of the pipeline that dispatched this one.
    pub parent: Option<Regex>,
    pub facts: Vec<FactPattern>,
    pub runners: Vec<ScriptRunner>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// Buildkite's log then reads as if somebody had cancelled the job.
    OutOfTime,
    RunnerLost,
    Cancelled,
}

pub struct JobLog {
    /// It tells of the job's environment even if no test ran. Its format is then empty.
    pub report: Report,
    pub end: Option<LogEnd>,
    pub origins: Origins,
}

pub struct Scanner<'a> {
    questions: &'a LogQuestions,
    runners: Runners<'a>,
    pace: Pace,
    origins: Origins,
    fact_finder: FactFinder,
    end_finder: Option<EndFinder<'a>>,
    started_at: Option<Time>,
    has_seen_timeout: bool,
    scratch: String,
}

impl<'a> Scanner<'a> {
    pub fn new(questions: &'a LogQuestions) -> Self {
        let scripts: Box<dyn Dialect> = Box::new(Scripts::new(&questions.runners));
        Self {
            questions,
            runners: Runners::under(Some(scripts)),
            pace: Pace::default(),
            origins: Origins::default(),
            fact_finder: FactFinder::default(),
            end_finder: questions.end.as_ref().map(EndFinder::new),
            started_at: None,
            has_seen_timeout: false,
            scratch: String::new(),
        }
    }

    pub fn line(&mut self, raw: &str) {
        let mut scratch = std::mem::take(&mut self.scratch);
        self.unwrapped_line(raw, wrappers::unwrap(raw, &mut scratch));
        self.scratch = scratch;
    }

    /// `raw` is the same line with its timestamp.
    pub fn unwrapped_line(&mut self, raw: &str, line: &str) {
        if self.started_at.is_none() {
            self.started_at = wrappers::time(raw);
        }
        self.fact_finder.line(line, &self.questions.facts);
        self.pace.line(raw, line);
        self.origins.line(line, self.questions.parent.as_ref());
        if let Some(mut ending) = wrappers::ending(line) {
            let is_put_as_cancelled =
                ending.was_cancelled && self.questions.stop == Some(Stop::OutOfTime);
            if wrappers::is_timeout(line) || is_put_as_cancelled {
                ending = self.time_out(raw, line);
            }
            self.runners.process_ended(ending);
            self.runners.log.step_ended(line);
        }
        if let Some(finder) = &mut self.end_finder {
            finder.line(raw, line, self.pace.progress());
        }
        self.runners.line(line);
    }

    fn time_out<'l>(&mut self, raw: &str, line: &'l str) -> Ending<'l> {
        self.has_seen_timeout = true;
        if !self.pace.time_out(raw) {
            return Ending::BLAMELESS;
        }
        Ending { line, death: Some(OUT_OF_TIME), was_cancelled: false }
    }

    pub fn finish(mut self) -> JobLog {
        let ending = match self.questions.stop {
            Some(Stop::OutOfTime) if !self.has_seen_timeout => self.time_out("", ""),
            Some(_) => Ending::BLAMELESS,
            None => Ending::UNEXPLAINED,
        };
        let mut report = self.runners.finish(ending);
        report.started_at = self.started_at.or(report.started_at);
        report.environment = self.fact_finder.finish();
        for (repository, commit) in &self.origins.checkouts {
            let name = format!("{} {repository}", Environment::COMMIT);
            facts::note(&mut report.environment, &name, commit);
        }
        let progress = self.pace.progress();
        let mut end = self.end_finder.and_then(|finder| finder.finish(progress));
        match (self.questions.stop, &mut end) {
            (Some(Stop::OutOfTime), Some(end)) if end.shape != LineShape::Timeout => {
                end.shape = LineShape::Timeout;
                end.progress = progress;
            }
            (Some(Stop::RunnerLost), Some(end)) => end.shape = LineShape::RunnerLost,
            _ => {}
        }
        JobLog { report, end, origins: self.origins }
    }
}
