//! Parts the console of a Jenkins build into its stages, and reads each like a job's log.

use super::{JobLog, LogQuestions, scanner::Scanner, wrappers};
use crate::recognize::regex;

/// The lines of any further stage count as the build's own.
const MAX_STAGES: usize = 500;

pub struct Console {
    /// In the order in which they began. The first has no name, and holds the lines outside all others.
    pub stages: Vec<ConsoleStage>,
    /// The stage in which the build stopped, if it failed.
    pub stopped_in: usize,
}

pub struct ConsoleStage {
    /// Its name after those of the stages around it.
    pub path: Vec<String>,
    /// Jenkins says that it has failed, as it does of a parallel branch.
    pub has_failed: bool,
    pub log: JobLog,
}

struct Stage<'a> {
    path: Vec<String>,
    has_failed: bool,
    scanner: Scanner<'a>,
}

/// Branches that run side by side. Their lines are mixed, and only older versions of Jenkins put the
/// branch's name before each.
struct Parallel {
    /// The stage that it stands in, which gets the lines that name no branch.
    around: usize,
    /// How many blocks were open when it began.
    depth: usize,
    /// The first stage inside it.
    first: usize,
    branches: usize,
    /// How many others have begun inside it and not ended.
    nested: usize,
}

pub struct Splitter<'a> {
    questions: &'a LogQuestions,
    stages: Vec<Stage<'a>>,
    /// For each open block, the stage that it belongs to.
    blocks: Vec<usize>,
    parallel: Option<Parallel>,
    stopped_in: usize,
    /// What runs from here on only cleans up.
    has_stopped: bool,
    scratch: String,
}

impl<'a> Splitter<'a> {
    pub fn new(questions: &'a LogQuestions) -> Self {
        let outside =
            Stage { path: Vec::new(), has_failed: false, scanner: Scanner::new(questions) };
        Self {
            questions,
            stages: vec![outside],
            blocks: Vec::new(),
            parallel: None,
            stopped_in: 0,
            has_stopped: false,
            scratch: String::new(),
        }
    }

    pub fn line(&mut self, raw: &str) {
        let mut scratch = std::mem::take(&mut self.scratch);
        let line = wrappers::unwrap(raw, &mut scratch);
        match line.strip_prefix("[Pipeline] ") {
            Some(step) => self.step(self.without_branch(step).1),
            None => self.output(raw, line),
        }
        self.scratch = scratch;
    }

    fn step(&mut self, step: &str) {
        match (step, &mut self.parallel) {
            ("parallel", Some(parallel)) => parallel.nested += 1,
            ("parallel", None) => {
                let (around, depth, first) = (self.current(), self.blocks.len(), self.stages.len());
                self.parallel = Some(Parallel { around, depth, first, branches: 0, nested: 0 });
            }
            ("// parallel", Some(parallel)) if parallel.nested > 0 => parallel.nested -= 1,
            ("// parallel", Some(parallel)) => {
                self.blocks.truncate(parallel.depth);
                self.parallel = None;
            }
            ("{", _) => self.blocks.push(self.current()),
            ("}", _) => drop(self.blocks.pop()),
            _ => {
                if let Some(name) = step.strip_prefix("{ (").and_then(|rest| rest.strip_suffix(')'))
                {
                    self.open_stage(name);
                }
            }
        }
    }

    fn open_stage(&mut self, written: &str) {
        let name = written.strip_prefix("Branch: ").unwrap_or(written);
        self.has_stopped |= name == "Declarative: Post Actions";
        if let Some(parallel) = self.parallel.as_mut().filter(|_| name != written) {
            parallel.branches += 1;
        }
        let around = match &self.parallel {
            Some(parallel) if name != written => parallel.around,
            _ => self.current(),
        };
        let mut path = self.stages[around].path.clone();
        // A branch usually holds a stage of the same name.
        if path.last().is_none_or(|last| last != name) {
            path.push(name.to_owned());
        }
        let known = self.stages.iter().position(|stage| stage.path == path);
        if known.is_none() && self.stages.len() < MAX_STAGES {
            let scanner = Scanner::new(self.questions);
            self.blocks.push(self.stages.len());
            self.stages.push(Stage { path, has_failed: false, scanner });
        } else {
            self.blocks.push(known.unwrap_or(0));
        }
    }

    fn current(&self) -> usize {
        match &self.parallel {
            Some(parallel) if parallel.branches > 1 || self.blocks.len() <= parallel.depth => {
                parallel.around
            }
            _ => self.blocks.last().copied().unwrap_or(0),
        }
    }

    fn stage_named(&self, name: &str) -> Option<usize> {
        self.stages.iter().rposition(|stage| stage.path.last().is_some_and(|own| own == name))
    }

    /// The branch whose name stands before the text, if one does, and the rest.
    fn without_branch<'l>(&self, text: &'l str) -> (Option<usize>, &'l str) {
        let split = || {
            let first = self.parallel.as_ref()?.first;
            let (name, rest) = text.strip_prefix('[')?.split_once(']')?;
            let stage = self.stage_named(name).filter(|&stage| stage >= first)?;
            Some((Some(stage), rest.strip_prefix(' ').unwrap_or(rest)))
        };
        split().unwrap_or((None, text))
    }

    fn output(&mut self, raw: &str, line: &str) {
        let (branch, line) = self.without_branch(line);
        if let Some(stage) =
            line.strip_prefix("Failed in branch ").and_then(|name| self.stage_named(name))
        {
            self.stages[stage].has_failed = true;
            return;
        }
        self.has_stopped |=
            line.starts_with("Stage \"") && line.contains("skipped due to earlier failure");
        let mut stage = branch.unwrap_or(self.current());
        // Jenkins tells of a failed command only at the very end.
        if stage == 0 && regex!(r"^(ERROR: script returned|Finished: )").is_match(line) {
            stage = self.stopped_in;
            self.has_stopped = true;
        }
        if !self.has_stopped && (stage != 0 || self.parallel.is_some()) && !line.is_empty() {
            self.stopped_in = stage;
        }
        self.stages[stage].scanner.unwrapped_line(raw, line);
    }

    pub fn finish(self) -> Console {
        let stages = self.stages.into_iter().map(|Stage { path, has_failed, scanner }| {
            ConsoleStage { path, has_failed, log: scanner.finish() }
        });
        Console { stages: stages.collect(), stopped_in: self.stopped_in }
    }
}
