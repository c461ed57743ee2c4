//! What CI systems put around a runner's lines, and between its runs.

use super::{Ending, dialect::exit_code};
use crate::{
    model::Time,
    recognize::{cut, regex},
    reports::text,
};

/// Nothing that is read stands further into a line.
const MAX_USED_BYTES: usize = 256 * 1024;

/// The line without its timestamp, byte order mark, colours and other control codes.
pub fn unwrap<'a>(raw: &'a str, scratch: &'a mut String) -> &'a str {
    let mut line = cut(raw, MAX_USED_BYTES).trim_start_matches('\u{feff}');
    if first_control(line.as_bytes()).is_some() {
        scratch.clear();
        while let Some(at) = first_control(line.as_bytes()) {
            scratch.push_str(&line[..at]);
            line = &line[at + control_length(&line.as_bytes()[at..])..];
        }
        scratch.push_str(line);
        line = scratch;
    }
    line[stamp_length(line.as_bytes())..].trim_start_matches('\u{feff}').trim_end()
}

fn first_control(bytes: &[u8]) -> Option<usize> {
    const BLOCK: usize = 16;
    let is_control = |&byte: &u8| (byte < b' ') & (byte != b'\t');
    // Without an early exit inside a block, all its bytes are compared at once.
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, b| any | is_control(b));
    let plain = BLOCK * bytes.as_chunks().0.iter().take_while(is_plain).count();
    Some(plain + bytes[plain..].iter().position(is_control)?)
}

fn control_length(bytes: &[u8]) -> usize {
    let up_to =
        |is_last: fn(&u8) -> bool| bytes[2..].iter().position(is_last).map_or(1, |at| at + 3);
    match bytes {
        [0x1B, b'[', ..] => up_to(u8::is_ascii_alphabetic),
        // Buildkite's timestamps, and links.
        [0x1B, b'_' | b']', ..] => up_to(|&byte| byte == 7),
        _ => 1,
    }
}

/// GitHub writes `2026-01-31T08:00:00.0000000Z `, and Jenkins that in brackets or `08:00:00 `.
fn stamp_length(line: &[u8]) -> usize {
    let fits = |text: &[u8], shape: &[u8]| {
        text.len() >= shape.len()
            && text
                .iter()
                .zip(shape)
                .all(|(byte, like)| byte == like || (*like == b'0' && byte.is_ascii_digit()))
    };
    if fits(line.strip_prefix(b"[").unwrap_or(line), b"0000-00-00T00:00:00") {
        return line.iter().position(|&byte| byte == b' ').map_or(line.len(), |space| space + 1);
    }
    let clocks = ["00:00:00  ", "00:00:00 "];
    clocks.into_iter().find(|clock| fits(line, clock.as_bytes())).map_or(0, str::len)
}

pub fn time(raw: &str) -> Option<Time> {
    if let Some(stamped) = raw.strip_prefix("\x1b_bk;t=") {
        let millis = stamped.split(['\x07', ';']).next()?.parse().ok()?;
        return Time::from_timestamp_millis(millis).filter(text::is_plausible);
    }
    let line = raw.trim_start_matches(['\u{feff}', '[']);
    line.starts_with("20").then(|| text::time(line.split([' ', ']']).next()?))?
}

/// The CI system has stopped a step, or the whole job, because its time was up.
pub fn is_timeout(line: &str) -> bool {
    let on_github = line.starts_with("##[error]The ")
        && (line.contains("timed out") || line.contains("exceeded the max"));
    on_github || line.starts_with("Cancelling nested steps due to timeout")
}

/// Buildkite or Jenkins has been told to stop the job.
pub fn is_cancellation(line: &str) -> bool {
    line.starts_with("# Received cancellation signal") || line.starts_with("Aborted by ")
}

/// Lines that are only ever written once the process before them is gone.
pub fn ending(line: &str) -> Option<Ending<'_>> {
    let is_ending = match line.as_bytes().first()? {
        b'#' | b'A' if is_cancellation(line) => true,
        b'C' if is_timeout(line) => true,
        b'E' | 0xF0 => exit_code(line).is_some(),
        b'#' => regex!(
            r"^##\[(group\]Run |error\](Process completed|The (action|job|operation|runner) ))"
        )
        .is_match(line),
        b'G' | b'C' | b'F' | b'P' => {
            ["Got exit code ", "Command took >", "FINISHED PRINTING LOG FILE", "Post job cleanup"]
                .iter()
                .any(|start| line.starts_with(start))
        }
        _ => false,
    };
    let was_cancelled = || {
        line.contains("was canceled") || line.contains("shutdown signal") || is_cancellation(line)
    };
    is_ending.then(|| Ending { line, death: None, was_cancelled: was_cancelled() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_code_goes_wherever_it_stands() {
        let plain = "a\tb".repeat(17);
        for at in 0..=plain.len() {
            let coloured = format!("{}\x1b[31m{}", &plain[..at], &plain[at..]);
            assert_eq!(unwrap(&coloured, &mut String::new()), plain);
        }
    }
}
