//! The first failed assertion of a Catch2 program, on its console or in its XML.

use crate::recognize::regex;

const MAX_LINES: usize = 40;

/// The reason comes first. That is the message where the assertion itself says nothing, as with
/// hip-tests' `REQUIRE( false )`.
pub fn error(output: &str) -> Option<String> {
    if !output.contains("FAILED:") {
        return None;
    }
    let head = regex!(r"(?m)(\A\s*|[:(]\d+\)?: )FAILED:\r?\n").find(output)?;
    let is_end = |line: &&str| regex!(r"^(\s*$|={20}|-{20}|at \S+[:(]\d+\)?$)").is_match(line);
    let lines = output[head.end()..].lines().take(MAX_LINES).take_while(|line| !is_end(line));

    let mut assertion = Vec::new();
    let mut message = Vec::new();
    let mut is_in_message = false;
    let mut is_unchecked = false;
    for line in lines {
        let is_label = regex!(r"^(with messages?|explicitly|due to|because) ?.*:$").is_match(line);
        // The XML has no label before the message, but does not indent it.
        is_in_message |= is_label || !(line.starts_with("  ") || line == "with expansion:");
        is_unchecked |= is_label && line.starts_with("due to");
        if !is_label {
            if is_in_message { &mut message } else { &mut assertion }.push(line.trim());
        }
    }
    let assertion = assertion.join(" ");
    let message = message.join("\n");
    let says_nothing =
        is_unchecked || regex!(r"^(\w+\( (false|0) \))?$|^\{Unknown").is_match(&assertion);
    let parts = if says_nothing { [message, assertion] } else { [assertion, message] };
    Some(parts.join("\n").trim().to_owned()).filter(|error| !error.is_empty())
}
