//! The test results that Jenkins' JUnit plugin publishes in a check run. It names only failures,
//! so a test's absence from it proves no pass.

use std::io::{BufRead, Read};

use super::{Format, MAX_PIECE_BYTES, ReadError, identity, text};
use crate::{
    model::{Counts, Outcome, Report, TestName},
    recognize::{regex, repro},
};

pub(super) const FORMAT: Format = Format::new(recognizes, read_file);

fn recognizes(head: &str) -> bool {
    regex!(r"\A## `.+`\s+(```text|<details>)").is_match(head)
}

fn read_file(input: &mut dyn BufRead, _: &dyn super::Shelf) -> Result<Report, ReadError> {
    let text = std::io::read_to_string(input.take(MAX_PIECE_BYTES))?;
    read("", &text).ok_or_else(|| ReadError::NotAReport("it names no test".into()))
}

/// `None` for a check run that is not about tests.
pub fn read(title: &str, text: &str) -> Option<Report> {
    let title = title.trim();
    let mut blocks = blocks(text);
    let mut told = Counts::default();
    if regex!(r"^((failed|skipped|passed): \d{1,9}(, |$))+$").is_match(title) {
        let count = |word: &str| {
            title.split(", ").find_map(|part| part.strip_prefix(word)?.parse().ok()).unwrap_or(0)
        };
        told = Counts {
            failed: count("failed: "),
            skipped: count("skipped: "),
            passed: count("passed: "),
            ..told
        };
    } else if let Some(only) =
        regex!(r"^([\w/-]+\.\S.*) failed$").captures(title).filter(|_| blocks.is_empty())
    {
        // One very large failure leaves no block at all.
        blocks.push(Block { heading: only[1].to_owned(), pieces: Vec::new() });
    } else if blocks.is_empty() && title != "No test results found" {
        return None;
    }
    let mut report = Report { format: "jenkins-check".into(), ..Report::default() };
    for block in &blocks {
        let piece =
            |label| block.pieces.iter().find(|piece| piece.0 == label).map_or("", |piece| &piece.1);
        let test = block.test();
        report.results.record(
            &test.file,
            test.name,
            text::failure(Outcome::Failed, piece(""), piece("Stack trace")),
        );
    }
    report.unnamed = Counts { failed: (told.failed - blocks.len() as i32).max(0), ..told };
    report.truncated = report.unnamed.failed > 0 || text.trim_end().ends_with("Output truncated.");
    Some(report)
}

struct Block {
    /// `classname.name`
    heading: String,
    /// Each with its label; the message has none.
    pieces: Vec<(String, String)>,
}

impl Block {
    fn test(&self) -> TestName {
        // Parameters can hold dots.
        let end = self.heading.find(['[', ' ', '(']).unwrap_or(self.heading.len());
        let (classname, name) = self.heading[..end]
            .rfind('.')
            .map_or(("", &*self.heading), |dot| (&self.heading[..dot], &self.heading[dot + 1..]));
        let command =
            self.pieces.iter().find_map(|piece| repro::printed(&piece.1)).unwrap_or_default();
        let file = command.split(' ').find(|word| word.ends_with(".py")).unwrap_or_default();
        identity::place(&text::printable(classname), file, classname).test(&text::printable(name))
    }
}

/// A test's output is not escaped and can hold fences and headings of its own. So a fence closes
/// only where what follows fits.
fn blocks(text: &str) -> Vec<Block> {
    let lines: Vec<&str> = text.lines().collect();
    let heading =
        |line: &str| Some(line.trim_end().strip_prefix("## `")?.strip_suffix('`')?.to_owned());
    let mut blocks: Vec<Block> = Vec::new();
    let mut label = "";
    let mut is_open = false;
    for (index, line) in lines.iter().enumerate() {
        if is_open {
            let closes = line.trim_end() == "```"
                && lines[index + 1..].iter().find(|next| !next.trim().is_empty()).is_none_or(
                    |next| match label {
                        "" => {
                            next.starts_with("<details>")
                                || next.starts_with("more test results")
                                || heading(next).is_some()
                        }
                        _ => next.starts_with("</details>"),
                    },
                );
            match blocks.last_mut().and_then(|block| block.pieces.last_mut()) {
                Some((_, content)) if !closes => content.extend([line, "\n"]),
                _ => is_open = false,
            }
        } else if let Some(heading) = heading(line) {
            blocks.push(Block { heading, pieces: Vec::new() });
            label = "";
        } else if let Some(summary) = line.strip_prefix("<details><summary>") {
            label = summary.trim_end().trim_end_matches("</summary>");
        } else if let Some(block) = blocks.last_mut().filter(|_| line.starts_with("```")) {
            block.pieces.push((label.to_owned(), String::new()));
            is_open = true;
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_cannot_pose_as_a_failure_and_a_cut_list_counts_the_rest() {
        let text = "## `pkg.test_a.TestA.test_x[1.5]`\n\n```text\nValueError: x\n```\n\n\
            <details><summary>Standard out</summary>\n\n```text\n```\n\n## `Ghost.test_y`\n```\n</details>\n\n\
            more test results are not shown here, view them on [Jenkins](http://j.test)";
        let report = read("failed: 4, passed: 90", text).unwrap();
        let failed = report.results.with_outcome(Outcome::Failed);
        assert_eq!(failed.len(), 1);
        assert_eq!(
            (failed[0].0.to_string().as_str(), failed[0].1.message()),
            ("pkg/test_a.py::TestA::test_x[1.5]", "ValueError: x")
        );
        assert_eq!((report.unnamed.failed, report.unnamed.passed, report.truncated), (3, 90, true));
    }

    #[test]
    fn a_title_alone_can_name_the_failure_and_a_build_s_check_is_no_report() {
        assert_eq!(read("TestA.test_x failed", "").unwrap().counts().failed, 1);
        assert!(read("Build failed", "### Stages").is_none() && read("Success", "").is_none());
    }
}
