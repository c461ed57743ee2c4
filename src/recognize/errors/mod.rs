//! Finds the error that says why a test failed, inside whatever was written around it.

mod catch2;
mod crashes;
pub mod gtest;
pub mod python;
mod wrappers;

use std::borrow::Cow;

pub use self::crashes::{crash_line, gpu_fault};
use super::regex;

/// More wrappers than any framework puts around one error.
const MAX_LAYERS: usize = 6;

/// The error without its wrappers. Giving it its own answer changes nothing.
pub fn innermost<'a>(message: &'a str, trace: &'a str) -> Cow<'a, str> {
    if gpu_fault(message).is_none()
        && let Some(error) = catch2::error(trace).or_else(|| catch2::error(message))
    {
        return error.into();
    }
    let mut error = match message {
        "Failed" => of_failed_program(trace).map_or(message.into(), Cow::Owned),
        _ => Cow::Borrowed(message),
    };
    for _ in 0..MAX_LAYERS {
        match wrappers::inside(&error, trace) {
            Some(inner) if !inner.is_empty() => error = inner.into(),
            _ => break,
        }
    }
    error
}

/// Why a program ended badly. `verdict` is ctest's word for that, such as `Failed` or `Timeout`.
pub fn of_program(output: &str, verdict: &str) -> String {
    let reason = match verdict {
        "" | "Failed" => of_failed_program(output),
        _ => crash_line(output).map(str::to_owned),
    };
    reason.unwrap_or_else(|| if verdict.is_empty() { "Failed" } else { verdict }.to_owned())
}

/// The runner inside a program knows better than a search for words does.
fn of_failed_program(output: &str) -> Option<String> {
    let any_error = || {
        let lines = regex!(r"(?im)^.*\b(error|failure|failed)\b.*$").find_iter(output);
        let is_a_count =
            |line: &&str| regex!(r"(?i)\b(0|no) (tests? )?(error|fail)").is_match(line);
        lines.map(|line| line.as_str()).find(|line| !is_a_count(line))
    };
    gpu_fault(output)
        .map(str::to_owned)
        .or_else(|| catch2::error(output))
        .or_else(|| migraphx_check(output))
        .or_else(|| gtest::failures(output).next())
        .or_else(|| python::error_of_run(output))
        .or_else(|| crash_line(output).or_else(any_error).map(str::to_owned))
}

/// The first failed check of one of MIGraphX's programs.
fn migraphx_check(output: &str) -> Option<String> {
    let check = regex!(r"(?m)^\S+:\d+:\r?\n +FAILED: (.+)$").captures(output)?;
    Some(format!("Failed: {}", check[1].trim_end()))
}

#[cfg(test)]
mod tests;
