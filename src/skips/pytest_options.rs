//! pytest's selection options in a list of command-line words.

use crate::model::Mechanism;

const OPTIONS: &[(&str, Mechanism)] =
    &[("--deselect", Mechanism::PytestDeselect), ("--ignore", Mechanism::PytestIgnore)];

pub struct Word {
    /// The index of the line that it stands on.
    pub line: usize,
    pub text: String,
}

/// Each option's value, whether written as `--option=value` or `--option value`.
pub fn selections(words: &[Word]) -> Vec<(Mechanism, Word)> {
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let (option, value) = match word.text.split_once('=') {
            Some((option, value)) => (option, Some((word.line, value))),
            None => (
                word.text.as_str(),
                words.get(index + 1).map(|next| (next.line, next.text.as_str())),
            ),
        };
        if let Some(&(_, mechanism)) = OPTIONS.iter().find(|(name, _)| *name == option)
            && let Some((line, value)) = value
            && !value.is_empty()
            && !value.starts_with('-')
        {
            found.push((mechanism, Word { line, text: value.to_owned() }));
        }
    }
    found
}
