//! The comment that explains an entry.

use crate::recognize::{cut, regex};

const MAX_REASON_BYTES: usize = 2000;
/// How far above an entry its comment may stand.
const MAX_RUN: usize = 2000;

/// The comment at the end of the entry's line, else the nearest block of comment lines above it.
/// A block covers the whole run of entries below it; `in_run` tells which lines belong to one.
pub fn reason(lines: &[&str], row: usize, in_run: impl Fn(usize) -> bool) -> String {
    let beside =
        lines.get(row).and_then(|line| regex!(r"[\s`,]#+\s+(.*?)[`\\\s]*$").captures(line));
    if let Some(comment) =
        beside.filter(|comment| !regex!(r"^(noqa|type:|pylint|fmt:|pyre)").is_match(&comment[1]))
    {
        return cut(&comment[1], MAX_REASON_BYTES).to_owned();
    }
    let above = (0..row.min(lines.len())).rev().take(MAX_RUN);
    let above = above.skip_while(|&line| {
        in_run(line) && !lines[line].trim().is_empty() && comment_text(lines[line]).is_none()
    });
    let mut block: Vec<&str> = above.map_while(|line| comment_text(lines[line])).collect();
    // An entry that was commented out explains nothing, and neither does a rule of hashes.
    block.retain(|text| {
        !regex!(r#"^(--|-[/@]|[=-]+$|!/|"[^"]*",?$|SPDX|Copyright|pyre|$)"#).is_match(text)
    });
    block.reverse();
    cut(&block.join(" "), MAX_REASON_BYTES).to_owned()
}

/// The comment on the line, or right above it.
pub fn own(lines: &[&str], row: usize) -> String {
    reason(lines, row, |_| false)
}

/// The texts that say something, each once.
pub fn joined(texts: impl IntoIterator<Item = String>) -> String {
    let mut texts: Vec<String> = texts.into_iter().filter(|text| !text.is_empty()).collect();
    texts.dedup();
    cut(&texts.join(" — "), MAX_REASON_BYTES).to_owned()
}

pub fn comment_text(line: &str) -> Option<&str> {
    let text = line.trim().trim_start_matches('`').strip_prefix(['#', ';'])?;
    Some(text.trim_start_matches('#').trim_end_matches(['\\', '`', ' ']).trim())
}
