//! The traces at the end of a pytest run. A heading names its test's class, but not its file.

use foldhash::HashMap;

use super::lines;
use crate::{
    model::{Outcome, TestResult},
    recognize::{cut, regex},
    reports::{
        log::dialect::MAX_TOTAL_TRACE_BYTES,
        text::{self, Transcript},
    },
};

/// Of a message whose trace is over the ration.
const MAX_BARE_MESSAGE_BYTES: usize = 300;

/// Where a trace stands. An earlier one explains a test better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Failures,
    Errors,
    Reruns,
}

struct Block {
    section: Section,
    heading: String,
    trace: Transcript,
}

#[derive(Default)]
pub struct Traces {
    block: Option<Block>,
    /// The lines are a test's own output.
    pub is_captured: bool,
    by_heading: HashMap<String, Vec<(Section, TestResult)>>,
    /// The modules that could not be imported.
    pub uncollected: Vec<(String, TestResult)>,
    teardown_errors: Vec<String>,
    /// Of failures and errors, but not of tries that were repeated.
    pub count: i32,
    bytes: usize,
}

impl Traces {
    pub fn has_any(&self) -> bool {
        self.block.is_some() || !self.by_heading.is_empty() || !self.uncollected.is_empty()
    }

    pub fn line(&mut self, section: Option<Section>, line: &str) {
        if let Some(heading) = lines::rule_title(line, '_') {
            self.open_block(section, heading);
        } else if section == Some(Section::Reruns) && line.starts_with('\t') {
            self.line_of_retry_plugin(&line[1..]);
        } else if let Some(title) = lines::rule_title(line, '-') {
            // Plugins add their own rules after the last trace.
            if title.starts_with("Captured ") || title.starts_with("generated ") {
                self.close_block();
                self.is_captured = title.starts_with("Captured ");
            }
        } else if let Some(block) = &mut self.block {
            block.trace.push_line(line);
        }
    }

    fn line_of_retry_plugin(&mut self, line: &str) {
        match regex!(r"^(\S.*) (failed|passed) (on|after) .*attempts?\b").captures(line) {
            Some(parts) => {
                self.open_block((&parts[2] == "failed").then_some(Section::Reruns), &parts[1])
            }
            None => self.block.iter_mut().for_each(|block| block.trace.push_line(line)),
        }
    }

    fn open_block(&mut self, section: Option<Section>, heading: &str) {
        self.close_block();
        self.block = section.map(|section| Block {
            section,
            heading: heading.to_owned(),
            trace: Transcript::default(),
        });
    }

    pub fn close_block(&mut self) {
        self.is_captured = false;
        let Some(Block { section, heading, trace }) = self.block.take() else { return };
        let subject = regex!(r"^ERROR (at (setup|teardown) of|collecting) ").replace(&heading, "");
        let name = lines::split_name(&subject).0.to_owned();
        let mut result =
            text::failure(Outcome::Failed, "", &regex!(r"\A\[gw\d+\] .*\n").replace(&trace, ""));
        self.bytes += trace.len();
        if self.bytes > MAX_TOTAL_TRACE_BYTES {
            result.trace = None;
            result.message = Some(cut(result.message(), MAX_BARE_MESSAGE_BYTES).into());
        }
        self.count = self.count.saturating_add((section != Section::Reruns).into());
        if heading.starts_with("ERROR collecting ") {
            return self.uncollected.push((name, result));
        }
        if heading.starts_with("ERROR at teardown") {
            self.teardown_errors.push(name.clone());
        }
        self.by_heading.entry(name).or_default().push((section, result));
    }

    /// How many tests failed only in their teardown. pytest counts those as passed too.
    pub fn failed_after_passing(&self) -> i32 {
        let has_failed = |name: &String| {
            let mut traces = self.by_heading.get(name).into_iter().flatten();
            traces.any(|(section, _)| *section == Section::Failures)
        };
        self.teardown_errors.iter().filter(|name| !has_failed(name)).count() as i32
    }

    pub fn has_failure_of(&self, name: &str) -> bool {
        let mut traces = self.by_heading.get(&heading_of(name)).into_iter().flatten();
        traces.any(|(section, _)| *section != Section::Reruns)
    }

    /// The one that best explains a test. Tests of several files can share a heading.
    pub fn take(&mut self, file: &str, name: &str) -> Option<TestResult> {
        let mut heading = heading_of(name);
        // pytest-retry leaves the class out.
        if !self.by_heading.contains_key(&heading) {
            heading = name.rsplit("::").next()?.to_owned();
            self.by_heading.get(&heading)?.iter().find(|trace| trace.0 == Section::Reruns)?;
        }
        let candidates = self.by_heading.get_mut(&heading)?;
        let rank =
            |(section, result): &(Section, TestResult)| (!result.trace().contains(file), *section);
        let best = (0..candidates.len()).min_by_key(|&index| rank(&candidates[index]))?;
        let (_, result) = candidates.remove(best);
        if candidates.is_empty() {
            self.by_heading.remove(&heading);
        }
        Some(result)
    }

    /// The failures that are left, by the node ids that their headings and traces give.
    pub fn take_rest(&mut self) -> Vec<(String, TestResult)> {
        let mut named = Vec::new();
        for (heading, traces) in std::mem::take(&mut self.by_heading) {
            let (name, parameters) = split_parameters(&heading);
            for (_, result) in traces.into_iter().filter(|trace| trace.0 != Section::Reruns) {
                let trace = result.trace();
                let Some(place) = regex!(r"(?m)^(\S*test\S*\.py):\d+:").captures(&trace) else {
                    continue;
                };
                let node_id = format!("{}::{}{parameters}", &place[1], name.replace('.', "::"));
                named.push((node_id, result));
            }
        }
        named
    }
}

/// `Class.name[parameters]`
fn heading_of(name: &str) -> String {
    let (bare, parameters) = split_parameters(name);
    format!("{}{parameters}", bare.replace("::", "."))
}

fn split_parameters(name: &str) -> (&str, &str) {
    name.split_at(name.find('[').unwrap_or(name.len()))
}
