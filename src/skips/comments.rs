//! The comment that explains an entry.

use crate::recognize::{cut, regex};

const MAX_REASON_BYTES: usize = 1000;

/// The comment at the end of the entry's line, else the nearest block of comment lines above it.
/// A block covers the whole run of entries below it; `in_run` tells which lines belong to one.
pub fn reason(lines: &[&str], index: usize, in_run: impl Fn(usize) -> bool) -> String {
    let beside =
        lines.get(index).and_then(|line| regex!(r"[\s`]#+\s+(.*?)[`\\\s]*$").captures(line));
    if let Some(comment) = beside {
        return cut(&comment[1], MAX_REASON_BYTES).to_owned();
    }
    let above =
        (0..index).rev().skip_while(|&line| in_run(line) && comment_text(lines[line]).is_none());
    let mut block: Vec<&str> = above.map_while(|line| comment_text(lines[line])).collect();
    // An entry that was commented out explains nothing, and neither does a rule of hashes.
    block.retain(|text| !text.starts_with(['-', '=', '!']) && !text.is_empty());
    block.reverse();
    cut(&block.join(" "), MAX_REASON_BYTES).to_owned()
}

fn comment_text(line: &str) -> Option<&str> {
    let text = line.trim().trim_start_matches('`').strip_prefix(['#', ';'])?;
    Some(text.trim_start_matches('#').trim_end_matches(['\\', '`', ' ']).trim())
}
