//! A log's own instructions for reproducing its failure: the indented lines after "To reproduce".

use crate::recognize::{cut, regex};

const MAX_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 2000;

#[derive(Default)]
pub struct Instructions {
    lines: Vec<String>,
    is_reading: bool,
}

impl Instructions {
    pub fn line(&mut self, line: &str) {
        if self.is_reading {
            let is_command = line.starts_with([' ', '\t']);
            if is_command && self.lines.len() < MAX_LINES {
                self.lines.push(cut(line.trim(), MAX_LINE_BYTES).to_owned());
            } else if !(line.is_empty() && self.lines.is_empty()) {
                self.is_reading = false;
            }
        } else if self.lines.is_empty() && line.ends_with(':') {
            self.is_reading =
                regex!(r"(?i)^\W*(to (repro(duce)?|execute this test)|reproduce with)\b")
                    .is_match(line);
        }
    }

    pub fn finish(self) -> Option<String> {
        Some(self.lines.join("\n")).filter(|text| !text.is_empty())
    }
}
