//! Causes that a person may want to merge.

use std::collections::BTreeSet;

use crate::{model::Cause, recognize::regex};

/// The few among `others` with much the same words, the nearest first. It only ever suggests a
/// merge. A generic message is near nothing.
pub fn nearest(cause: &Cause, others: Vec<Cause>) -> Vec<Cause> {
    const LEAST_LIKENESS: f64 = 0.7;
    const MAX_SUGGESTED: usize = 4;
    let others = others.into_iter().filter(|other| !cause.generic && other.id != cause.id);
    let mut near: Vec<(f64, Cause)> = others
        .map(|other| (likeness(&cause.title, &other.title), other))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .collect();
    near.sort_by(|(a, a_cause), (b, b_cause)| b.total_cmp(a).then(a_cause.id.cmp(&b_cause.id)));
    near.into_iter().take(MAX_SUGGESTED).map(|(_, cause)| cause).collect()
}

/// How alike two causes' titles are, from 0 to 1.
fn likeness(a: &str, b: &str) -> f64 {
    let words = |title| -> BTreeSet<&str> {
        let words = regex!(r"<\w+>|\w+").find_iter(title).map(|word| word.as_str());
        words
            .filter(|word| !word.starts_with('<') && !regex!(r"^[A-Z]\w*Error$").is_match(word))
            .collect()
    };
    let (a, b) = (words(a), words(b));
    let (shared, fewest) = (a.intersection(&b).count() as f64, a.len().min(b.len()));
    // One text may be the other with a wrapper's words around it.
    let within = if fewest >= 4 { shared / fewest as f64 * 0.9 } else { 0.0 };
    (2.0 * shared / (a.len() + b.len()).max(1) as f64).max(within)
}
