//! pytest's console output: plain, quiet and verbose, with xdist, reruns and subtests.

use super::{
    Dialect, Ending, Log,
    pytest_lines::{self as lines, Verdict},
    pytest_session::{Section, Session},
};
use crate::model::{Counts, Outcome};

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
}

impl Dialect for Pytest {
    fn line(&mut self, line: &str, log: &mut Log) -> bool {
        let title = lines::rule_title(line, '=');
        let is_captured = self.session.as_ref().is_some_and(|(session, _)| session.is_captured());
        if let Some(totals) =
            lines::totals(title.unwrap_or(line)).filter(|_| title.is_some() || !is_captured)
        {
            if !std::mem::take(&mut self.in_nested_run) {
                self.finish(totals, log);
            }
        } else if self.in_nested_run {
        } else if title == Some("test session starts") && is_captured {
            self.in_nested_run = true;
        } else if let Some(title) = title {
            self.rule(title, line, log);
        } else {
            self.other(line, log);
        }
        self.session.is_some()
    }

    fn process_ended(&mut self, ending: Ending<'_>, log: &mut Log) {
        self.in_nested_run = false;
        if let Some((session, _)) = self.session.take() {
            session.abort(ending, log);
        }
    }
}

impl Pytest {
    fn finish(&mut self, totals: Counts, log: &mut Log) {
        log.in_run("pytest-log");
        self.session.take().map(|(session, _)| session).unwrap_or_default().finish(totals, log);
        log.run_finished();
    }

    fn rule(&mut self, title: &str, line: &str, log: &mut Log) {
        let phase = match title {
            "test session starts" => {
                self.process_ended(Ending::UNEXPLAINED, log);
                Phase::Progress
            }
            "FAILURES" => Phase::Details(Some(Section::Failures)),
            "ERRORS" => Phase::Details(Some(Section::Errors)),
            "RERUNS" => Phase::Details(Some(Section::Reruns)),
            "short test summary info" => Phase::Summary,
            "PASSES" | "XPASSES" | "XFAILURES" | "warnings summary" | "rerun test summary info"
                if self.session.is_some() =>
            {
                Phase::Details(None)
            }
            // Tests print rules of their own.
            _ => return self.other(line, log),
        };
        log.in_run("pytest-log");
        let (session, current) = self.session.get_or_insert_with(|| (Session::default(), phase));
        session.close_block();
        *current = phase;
    }

    fn other(&mut self, line: &str, log: &mut Log) {
        // A log can begin anywhere, and a quiet run has no first line.
        if self.session.is_none() {
            let Some(phase) = opening_phase(line) else { return };
            log.in_run("pytest-log");
            self.session = Some((Session::default(), phase));
        }
        match &mut self.session {
            Some((session, Phase::Progress)) => progress(session, line, log),
            Some((session, Phase::Details(section))) => session.detail(*section, line),
            Some((session, Phase::Summary)) => summary(session, line, log),
            None => {}
        }
    }
}

fn opening_phase(line: &str) -> Option<Phase> {
    let has_verdict = |(_, rest)| lines::verdict(without_origin(rest)).is_some();
    if lines::node_id(line).is_some_and(has_verdict) || worker_verdict(line).is_some() {
        return Some(Phase::Progress);
    }
    if line.ends_with("%]") && lines::marks(line).is_some_and(|(.., rest)| rest.is_empty()) {
        return Some(Phase::Progress);
    }
    lines::node_id(lines::verdict(line)?.1).map(|_| Phase::Summary)
}

/// An inherited test has ` <- other.py` after its id.
fn without_origin(rest: &str) -> &str {
    rest.strip_prefix("<- ")
        .map_or(rest, |origin| origin.split_once(' ').map_or("", |(_, rest)| rest))
}

/// xdist's `[gw0] [ 8%] PASSED id`, and what a crashing neighbour printed after it.
fn worker_verdict(line: &str) -> Option<(Verdict, &str, &str)> {
    let mut rest = line.strip_prefix("[gw")?.split_once("] ")?.1;
    if let Some(end) =
        rest.find("] ").filter(|&end| lines::without_progress(&rest[..=end]).is_some())
    {
        rest = &rest[end + 2..];
    }
    let (verdict, rest) = lines::verdict(rest)?;
    let (node_id, after) = lines::node_id(rest)?;
    Some((verdict, node_id, without_origin(after)))
}

fn progress(session: &mut Session, line: &str, log: &mut Log) {
    if let Some((node_id, rest)) = lines::node_id(line) {
        let rest = without_origin(rest);
        match lines::verdict(rest) {
            Some((verdict, after)) => {
                session.ran(node_id, verdict, lines::after_verdict(after).unwrap_or_default(), log)
            }
            None => session.started(node_id, rest),
        }
    } else if let Some((verdict, node_id, after)) = worker_verdict(line) {
        session.has_workers = true;
        session.ran(node_id, verdict, "", log);
        session.output.push_line(after);
    } else if let Some((verdict, reason)) =
        session.is_waiting().then(|| late_verdict(line)).flatten()
    {
        session.ran_as_started(verdict, reason, log);
    } else if let Some((file, marks, rest)) = lines::marks(line) {
        session.marked(file, marks, rest);
    } else if line.starts_with("[gw") && line.contains("node down") {
        session.worker_died();
    } else {
        session.has_workers |= line.starts_with("scheduling tests via");
        session.output.push_line(line);
    }
}

/// A verdict that the test's own output has pushed away from its id.
fn late_verdict(line: &str) -> Option<(Verdict, &str)> {
    let at = |start: usize| {
        let (verdict, rest) = lines::verdict(&line[start..])?;
        Some((verdict, lines::after_verdict(rest)?))
    };
    // In the middle of a line, only the progress shows that the word is pytest's.
    let mid_line = || {
        let before = lines::without_progress(line)?;
        ["PASSED", "FAILED", "SKIPPED", "XFAIL", "ERROR"]
            .iter()
            .find_map(|word| at(before.rfind(word)?))
    };
    at(0).or_else(mid_line)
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
