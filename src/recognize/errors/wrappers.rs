//! Errors that only carry another one.

use super::python;
use crate::recognize::regex;

/// What the error wraps, or `None` if it is its own reason.
pub fn inside(error: &str, trace: &str) -> Option<String> {
    named_at_start(error)
        .or_else(|| of_other_process(error))
        .or_else(|| of_compiler(error))
        .or_else(|| points_elsewhere(error).then(|| chained(error, trace))?)
}

/// `InductorError: LoweringException: KeyError: 3`
fn named_at_start(error: &str) -> Option<String> {
    let outer = regex!(
        r"^[\w.]+(?:Error|Exception|Failed): +(?:backend=\S+ raised:\s+)?([\w.]+(?:Error|Exception): )"
    );
    Some(error[outer.captures(error)?.get(1)?.start()..].to_owned())
}

/// A few lines that introduce the traceback of a worker, a rank or a subprocess.
fn of_other_process(error: &str) -> Option<String> {
    let start = regex!(r"\A\s*(?:.*\S.*\n\s*){0,4}?.*Traceback \(most recent call last\):");
    let traceback = &error[start.find(error)?.end()..];
    let mut errors = python::chain(traceback).map(|inner| inner.trim().to_owned());
    let outermost = errors.next()?;
    let own_reason = if points_elsewhere(&outermost) { errors.next() } else { None };
    // A traceback that was cut off ends in no error.
    Some(own_reason.unwrap_or(outermost)).filter(|inner| regex!(r"^[\w.]+(:|\n|$)").is_match(inner))
}

/// It starts with the command or the source, and ends with its reason.
fn of_compiler(error: &str) -> Option<String> {
    let (headline, rest) = error.split_once('\n')?;
    regex!(r"(?i)compil|building extension").find(headline)?;
    let class = regex!(r"^[\w.]+: ").find(headline).map_or("", |class| class.as_str());
    let of_c = regex!(r"(?m)^\S+[:(]\d+[:,)\d]* (?:fatal )?(error\b.*)$");
    let below_caret = regex!(r"(?m)^ *\^ *\n(\S.*)");
    let reason = of_c.captures(rest).or_else(|| below_caret.captures_iter(rest).last())?;
    Some(format!("{class}{}", &reason[1]))
}

fn points_elsewhere(error: &str) -> bool {
    regex!(
        r"(?x) \A([\w.]+:\ )?Caused\ by\  | \AException:\ (?s:.*)\nCaused\ by\ \w+\ input
        | \A.*(?i:see\ (the\ )?(root\ cause|above|error\ above))
        | \A.*Compil\w*Error:\ at\ \d(?s:.*)\n\ *\^\ *(\n\n|\s*\z)"
    )
    .is_match(error)
}

/// The nearest exception that led to it and has a reason of its own.
fn chained(error: &str, trace: &str) -> Option<String> {
    let mut causes = python::chain(trace).skip(1).map(|cause| cause.trim().to_owned());
    causes.find(|cause| !points_elsewhere(cause)).filter(|cause| cause != error)
}
