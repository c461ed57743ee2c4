//! pytest's console output: plain, quiet and verbose, with xdist, reruns and subtests.

mod lines;
mod progress;
mod session;
mod stack;
mod traces;

use self::{
    lines::{Closing, Verdict},
    session::Session,
    traces::Section,
};
use super::{Dialect, Ending, Log};
use crate::{model::Outcome, recognize::errors, reports::text::Transcript};

const FORMAT: &str = "pytest-log";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Progress,
    /// Traces, warnings and captured output, where nothing is a result however it looks.
    Details(Option<Section>),
    Summary,
}

#[derive(Default)]
pub struct Pytest {
    session: Option<(Session, Phase)>,
    /// A test's captured output holds a whole pytest run of its own.
    in_nested_run: bool,
    /// The line before, if it had a test's id and no run was known to be under way.
    lone_id: Option<String>,
    /// The output of a process that is dying outside any known run. Its stack may show that it was
    /// a quiet one.
    dying: Option<Transcript>,
}

impl Dialect for Pytest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let title = lines::rule_title(line, '=');
        let is_captured =
            self.session.as_ref().is_some_and(|(session, _)| session.traces.is_captured);
        if let Some(closing) =
            lines::closing(title.unwrap_or(line)).filter(|_| title.is_some() || !is_captured)
        {
            if !std::mem::take(&mut self.in_nested_run) {
                self.finish(closing, log);
            }
        } else if self.in_nested_run {
        } else if title == Some("test session starts") && is_captured {
            self.in_nested_run = true;
        } else if let Some(title) = title {
            self.rule(title, line, log);
        } else if let Some(stop) = lines::stop(line).filter(|_| !is_captured) {
            self.enter(Phase::Details(None), log).stop.get_or_insert_with(|| stop.to_owned());
        } else {
            self.other(line, log);
        }
        self.session.is_some()
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.in_nested_run = false;
        self.lone_id = None;
        if let Some(output) = self.dying.take()
            && self.session.is_none()
            && output.contains("pytest")
            && stack::victim(&output, "").is_some()
        {
            let session = self.enter(Phase::Progress, log);
            output.lines().for_each(|line| progress::line(session, line, log));
        }
        if let Some((session, _)) = self.session.take() {
            session.abort(ending, log);
        }
    }
}

impl Pytest {
    fn finish(&mut self, closing: Closing, log: &mut Log) {
        log.in_run(FORMAT);
        self.dying = None;
        self.session.take().map(|(session, _)| session).unwrap_or_default().finish(closing, log);
        log.run_finished();
    }

    /// Begins a session unless one is under way.
    fn enter(&mut self, phase: Phase, log: &mut Log) -> &mut Session {
        log.in_run(FORMAT);
        let (session, current) = self.session.get_or_insert_with(|| (Session::default(), phase));
        session.accept_guess(log);
        session.traces.close_block();
        *current = phase;
        session
    }

    fn rule(&mut self, title: &str, line: &str, log: &mut Log) {
        let phase = match title {
            "test session starts" => {
                self.process_ended(Ending::UNEXPLAINED, log);
                self.enter(Phase::Progress, log).has_start = true;
                return;
            }
            "FAILURES" => Phase::Details(Some(Section::Failures)),
            "ERRORS" => Phase::Details(Some(Section::Errors)),
            "RERUNS" | "the following tests were retried" => Phase::Details(Some(Section::Reruns)),
            "short test summary info" => Phase::Summary,
            "PASSES" | "XPASSES" | "XFAILURES" | "warnings summary" | "rerun test summary info"
                if self.session.is_some() =>
            {
                Phase::Details(None)
            }
            // Tests print rules of their own.
            _ => return self.other(line, log),
        };
        self.enter(phase, log);
    }

    fn other(&mut self, line: &str, log: &mut Log) {
        if self.session.is_none() {
            self.look_for_run(line, log);
        }
        match &mut self.session {
            Some((session, _)) if let Some((node_id, took)) = lines::stage_time(line) => {
                session.add_stage_time(node_id, took);
            }
            Some((session, Phase::Progress)) => match line.strip_prefix("rootdir: ") {
                Some(root) => session.root = root.split(", ").next().unwrap_or(root).to_owned(),
                None => progress::line(session, line, log),
            },
            Some((session, Phase::Details(section))) => session.traces.line(*section, line),
            Some((session, Phase::Summary)) => summary(session, line, log),
            None => {}
        }
    }

    /// A log can begin anywhere, and a quiet run has no first line.
    fn look_for_run(&mut self, line: &str, log: &mut Log) {
        let is_live_log =
            lines::rule_title(line, '-').is_some_and(|title| title.starts_with("live log "));
        if let Some(id_line) = self.lone_id.take().filter(|_| is_live_log) {
            progress::line(self.enter(Phase::Progress, log), &id_line, log);
        } else if progress::is_of_a_run(line) {
            self.enter(Phase::Progress, log);
        } else if lines::verdict(line).is_some_and(|(_, rest)| lines::node_id(rest).is_some()) {
            self.enter(Phase::Summary, log);
        } else if lines::node_id(line).is_some() {
            self.lone_id = Some(line.to_owned());
        } else if let Some(output) = &mut self.dying {
            output.push_line(line);
        } else if line.starts_with(['.', 'F', 'W', 'M', 'H', 's'])
            && errors::crash_line(line).is_some()
        {
            self.dying.get_or_insert_default().push_line(line);
        }
    }
}

fn summary(session: &mut Session, line: &str, log: &mut Log) {
    let Some((verdict, rest)) = lines::verdict(line) else { return };
    let whole_file = || {
        Some(lines::split_name(rest))
            .filter(|(file, _)| file.ends_with(".py") && verdict == Verdict::Final(Outcome::Failed))
    };
    if let Some((node_id, message)) = lines::node_id(rest).or_else(whole_file) {
        session.summarized(node_id, verdict, message.trim_start_matches("- "), log);
    }
}
