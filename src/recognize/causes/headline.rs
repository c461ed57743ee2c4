//! The part of a message that becomes its cause's title.

use super::masking::mask;
use crate::recognize::{cut, errors, regex};

const MAX_LINE_BYTES: usize = 1000;
const MAX_SIDE_BYTES: usize = 60;
const UNEQUAL: &str = "Expected equality of these values:";
const VALUE: &str = "Which is: ";

/// The line, or two, that say what went wrong, with their noise masked.
pub fn of(message: &str) -> String {
    let message = regex!(r#"^failed on (setup|teardown) with ""#).replace(message, "");
    let message = errors::innermost(&message, "");
    let lines: Vec<&str> = (message.lines().take(400))
        .map(|line| cut(line, MAX_LINE_BYTES))
        .filter(|line| !line.trim().is_empty())
        .collect();
    if let Some(fault) = lines.iter().find_map(|line| errors::gpu_fault(line)) {
        return mask(fault);
    }
    let frame = regex!(r#"^\s*(File ".*", line \d+|Traceback \(most recent)"#);
    let location = regex!(
        r"^(\S+[:(]\d+\)?:?( Failure)?|unknown file(: Failure)?|Failed|terminate called .*)\s*$"
    );
    let start = match lines.first() {
        // A traceback ends in its error: the first unindented line after the last frame.
        Some(first) if frame.is_match(first) => {
            let last_frame = lines.iter().rposition(|line| frame.is_match(line)).unwrap_or(0);
            (last_frame + 1..lines.len()).find(|&index| !lines[index].starts_with([' ', '\t']))
        }
        _ => lines.iter().position(|line| !location.is_match(line)),
    };
    let mut rest =
        lines.iter().skip(start.unwrap_or(lines.len().saturating_sub(1))).map(|l| l.trim());
    let first = rest.next().unwrap_or_default();
    if first.ends_with(UNEQUAL) {
        return comparison(rest);
    }
    match rest.next() {
        Some(second) if first.ends_with(':') => mask(&format!("{first} {second}")),
        _ => mask(first),
    }
}

/// gtest gives each side a line, and another with its value unless the side is a literal.
fn comparison<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut lines = lines.peekable();
    let mut side = || {
        let expression = lines.next()?;
        let value = lines.next_if(|line| line.starts_with(VALUE));
        Some((expression, value.map(|line| &line[VALUE.len()..])))
    };
    let sides = Vec::from_iter([side(), side()].into_iter().flatten());
    // Another status is another fault, whereas a wrong sum differs from run to run.
    let names_a_status = regex!(r"(?i)status|success|error_?code|\b(err(no|or)?|rc|ret)\b");
    let is_of_statuses = sides.iter().any(|(expression, _)| names_a_status.is_match(expression));
    let shown = |text: &str| {
        let is_code = regex!(r"^(-?\d{1,5}|\d-byte object <[-0-9A-F ]{2,11}>)$").is_match(text);
        let text = if is_of_statuses && is_code { text.to_owned() } else { mask(text) };
        cut(&text, MAX_SIDE_BYTES).to_owned()
    };
    let describe = |&(expression, value): &(&str, Option<&str>)| match value {
        Some(value) => format!("{} ({})", shown(expression), shown(value)),
        None => shown(expression),
    };
    format!("{UNEQUAL} {}", Vec::from_iter(sides.iter().map(describe)).join(" and "))
}
