//! One log can hold many runs of several runners. So each line is offered to every dialect, unless one
//! of them is in the middle of a run whose output may imitate the others.

use super::{
    Dialect, Ending, Log, bazel, catch2, ctest, gtest, lit, migraphx, pytest, pytorch, unittest,
};
use crate::model::Report;

pub struct Runners<'a> {
    dialects: Vec<Box<dyn Dialect + 'a>>,
    /// The dialect that has claimed the next line.
    owner: Option<usize>,
    pub log: Log,
}

impl<'a> Runners<'a> {
    /// `outermost` is asked before all that are built in.
    pub fn under(outermost: Option<Box<dyn Dialect + 'a>>) -> Self {
        let built_in: [Box<dyn Dialect>; 9] = [
            Box::<bazel::Bazel>::default(),
            Box::<ctest::Ctest>::default(),
            Box::<lit::Lit>::default(),
            Box::<pytorch::RunTest>::default(),
            Box::<pytest::Pytest>::default(),
            Box::<migraphx::Cases>::default(),
            Box::<gtest::Gtest>::default(),
            Box::<catch2::Catch2>::default(),
            Box::<unittest::Unittest>::default(),
        ];
        let mut dialects = Vec::from_iter(outermost);
        for dialect in built_in {
            dialects.push(dialect);
        }
        Self { dialects, owner: None, log: Log::default() }
    }

    pub fn line(&mut self, line: &str) {
        let log = &mut self.log;
        self.owner = match self.owner {
            Some(index) => self.dialects[index].line(line, log).then_some(index),
            None => self.dialects.iter_mut().position(|dialect| dialect.line(line, log)),
        };
    }

    pub fn process_ended(&mut self, ending: Ending<'_>) {
        for dialect in &mut self.dialects {
            dialect.process_ended(ending, &mut self.log);
        }
        self.owner = None;
    }

    pub fn finish(mut self, ending: Ending<'_>) -> Report {
        self.process_ended(ending);
        for dialect in &mut self.dialects {
            dialect.log_ended(&mut self.log);
        }
        self.log.into_report()
    }
}
