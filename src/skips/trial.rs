//! One patch that takes several skips out of a file.

use super::{
    file::{File, Found},
    patching, removal,
};
use crate::{
    model::{LineEdit, Scope},
    recognize::Targets,
};

/// A skip as it was read from the text that it is to be taken out of.
pub struct Listed<'a> {
    pub mechanism: &'a str,
    pub pattern: &'a str,
    pub scope: &'a Scope,
    pub edit: LineEdit,
    /// It stands in a test. Such skips never share a line, and may need other files to be read.
    pub is_in_tests: bool,
}

/// `None` if they cannot all be taken out, or if the file could not be read afterwards.
pub fn patch(
    path: &str,
    original: &str,
    mut skips: Vec<Listed<'_>>,
    targets: &Targets,
) -> Option<String> {
    let mut text = original.to_owned();
    while !skips.is_empty() {
        // Neighbours share commas, backslashes and comments, so each round takes only those apart.
        skips.sort_by_key(|skip| std::cmp::Reverse(skip.edit.rows.start));
        let mut free_above = usize::MAX;
        let mut waiting = Vec::new();
        for skip in skips {
            if skip.edit.rows.end + usize::from(!skip.is_in_tests) <= free_above {
                text = patching::edited(&text, &skip.edit)?;
                free_above = skip.edit.rows.start;
            } else {
                waiting.push(skip);
            }
        }
        super::read_alone(path, &text, targets, |file, left| find_again(&mut waiting, file, left))?;
        skips = waiting;
    }
    Some(patching::between(path, original, &text))
}

/// Gives each skip its edit in the text as it is now.
fn find_again(skips: &mut [Listed<'_>], file: &File<'_>, mut left: Vec<Found>) -> Option<()> {
    for skip in skips {
        let is_it = |at: &usize| {
            let entry = &left[*at].entry;
            entry.mechanism == skip.mechanism
                && entry.pattern == skip.pattern
                && entry.scope == *skip.scope
        };
        let distance = |at: &usize| left[*at].row().abs_diff(skip.edit.rows.start);
        let nearest = (0..left.len()).filter(is_it).min_by_key(distance)?;
        skip.edit = removal::edit(file, &left.remove(nearest))?;
    }
    Some(())
}
