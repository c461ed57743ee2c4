//! Python's tracebacks, in its own form and in pytest's.

use std::borrow::Cow;

use crate::recognize::regex;

/// The error in a trace: pytest's last block of `E` lines, or what follows Python's last frame.
pub fn error_in(trace: &str) -> Cow<'_, str> {
    if let Some(block) = regex!(r"(?m)(^E( .*)?$\n?)+").find_iter(trace).last() {
        // Further indentation is the error's own, as that of a traceback inside it.
        let margin = block.as_str()[1..].bytes().take_while(|&byte| byte == b' ').count();
        let unmarked = |line: &'_ str| {
            let indent = line[1..].bytes().take(margin).take_while(|&byte| byte == b' ').count();
            line[1 + indent..].to_owned()
        };
        return Vec::from_iter(block.as_str().lines().map(unmarked)).join("\n").into();
    }
    let last_frame = regex!(r#"(?m)^ +File ".*", line \d+.*\n(?: +.*\n)*"#).find_iter(trace).last();
    last_frame.map_or(trace, |frame| &trace[frame.end()..]).trim().into()
}

/// The error of each exception in a chain, the outermost first.
pub(super) fn chain(trace: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let link = regex!(
        r"(?m)^(The above exception was the direct cause of|During handling of the above exception).*$"
    );
    Vec::from_iter(link.split(trace)).into_iter().rev().map(error_in)
}

/// From all that pytest, unittest or a script has printed.
pub(super) fn error_of_run(output: &str) -> Option<String> {
    if regex!(r"(?m)^E   ").is_match(output) {
        return Some(error_in(output).into_owned());
    }
    if output.contains("Traceback (most recent call last):") {
        let error = error_in(output);
        return regex!(r"\n(-{20}|={20})").split(&error).next().map(|own| own.trim().to_owned());
    }
    Some(regex!(r"(?m)^(?:FAILED|ERROR) \S+\.py\S* - (.+)$").captures(output)?[1].to_owned())
}
