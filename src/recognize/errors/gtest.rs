//! The notes that gtest prints: `file:line: Failure` or `Skipped`, and a text below.

use crate::recognize::regex;

/// Each failed check with its place, as gtest's XML has it.
pub fn failures(output: &str) -> impl Iterator<Item = String> {
    notes(output, "Failure")
}

pub fn skip_reason(output: &str) -> Option<String> {
    notes(output, "Skipped").next()
}

fn notes(output: &str, kind: &str) -> impl Iterator<Item = String> {
    // On Windows a failure is written as the compiler writes an error.
    let head = regex!(r"(?m)^(.*?): (Failure|Skipped)$|^(.*\(\d+\)|unknown file): error: ");
    let mut heads = head.captures_iter(output).peekable();
    std::iter::from_fn(move || {
        let head =
            heads.find(|head| head.get(2).map_or("Failure", |word| word.as_str()) == kind)?;
        let end = heads.peek().map_or(output.len(), |next| next.get_match().start());
        let text = &output[head.get_match().end()..end];
        let verdict = regex!(r"(?m)^\[( +[A-Z]+ +|-+|=+)\] ").find(text);
        let text = verdict.map_or(text, |verdict| &text[..verdict.start()]);
        Some(format!("{}\n{}", head.get(1).or(head.get(3))?.as_str(), text.trim()))
    })
}
