//! The lines that pytest prints while its tests run. With `-s`, the tests' own output is among them.

use super::{
    lines::{self, Certainty, Heard, Verdict},
    session::Session,
};
use crate::{model::Outcome, recognize::regex, reports::log::Log};

pub fn line(session: &mut Session, line: &str, log: &mut Log) {
    session.has_reached_end |= line.ends_with("[100%]");
    if let Some((node_id, rest)) = lines::node_id(line) {
        let rest = without_origin(rest);
        session.started(node_id, log);
        match verdict_in(rest).or_else(|| verdict_before_output(rest)) {
            Some(heard) => session.hear(&heard, rest, log),
            None => session.output.push_line(rest),
        }
    } else if let Some((verdict, node_id, after)) = worker_verdict(line) {
        session.has_workers = true;
        session.verdict_time = lines::time_after_verdict(line);
        session.ran(node_id, verdict, "", log);
        session.output.push_line(after);
    } else if let Some(heard) = session.is_waiting().then(|| verdict_in(line)).flatten() {
        session.hear(&heard, line, log);
    } else if let Some((file, marks, rest)) = lines::marks(line) {
        session.marked(file, marks, rest);
    } else if line.starts_with("[gw") && line.contains("node down") {
        session.worker_died();
    } else {
        session.has_workers |= line.starts_with("scheduling tests via");
        session.is_one_of_many |=
            line.contains(" items in this shard") || line.starts_with("stepcurrent:");
        session.output.push_line(line);
    }
}

/// Whether the line shows that a run is under way.
pub fn is_of_a_run(line: &str) -> bool {
    let has_verdict = |(_, rest)| {
        let rest = without_origin(rest);
        lines::verdict(rest).is_some() || rest.ends_with("PASSED")
    };
    let is_marks =
        || line.ends_with("%]") && lines::marks(line).is_some_and(|(.., rest)| rest.is_empty());
    lines::node_id(line).is_some_and(has_verdict) || worker_verdict(line).is_some() || is_marks()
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

/// A verdict that ends the text. Output without a line end runs into it.
fn verdict_in(text: &str) -> Option<Heard<'_>> {
    let is_sure = lines::without_progress(text).is_some();
    let at = |start: usize| {
        let (verdict, rest) = lines::verdict(&text[start..])?;
        let reason = lines::after_verdict(rest)?;
        let may_have_reason = verdict != Verdict::Final(Outcome::Failed);
        let certainty = match start {
            _ if is_sure => Certainty::Sure,
            0 if reason.is_empty() || may_have_reason => Certainty::Likely,
            _ => Certainty::Doubtful,
        };
        Some(Heard { verdict, reason, certainty })
    };
    let words = ["PASSED", "FAILED", "SKIPPED", "XFAIL", "XPASS", "ERROR"];
    let may_end_in_one = text.ends_with(['D', 'L', 'S', 'R', ')', ']']);
    at(0).or_else(|| words.iter().filter(|_| may_end_in_one).find_map(|word| at(text.rfind(word)?)))
}

/// A teardown's output, or another process's, may follow a verdict on the test's own line.
fn verdict_before_output(text: &str) -> Option<Heard<'_>> {
    let glued = || lines::verdict(regex!("^(PASSED|FAILED)").find(text)?.as_str());
    let (verdict, _) = lines::verdict(text).or_else(glued)?;
    let has_progress = regex!(r"\[ *\d+%\]").is_match(text);
    let certainty = match verdict {
        _ if has_progress => Certainty::Sure,
        Verdict::Final(Outcome::Failed) => Certainty::Doubtful,
        _ => Certainty::Likely,
    };
    Some(Heard { verdict, reason: "", certainty })
}
