//! A test that runs in several variants of one branch and target counts once. This says under
//! which of them, for open failures and for a week's changes alike.

/// The first counts before the others: a test that has long failed in one variant is not new because
/// another has joined it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    LongFailing,
    NewlyFailing,
    Other,
}

/// What folding needs to know of a test in one variant.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct InVariant<Test, TieBreak> {
    pub test: Test,
    pub standing: Standing,
    /// Among equals, the least counts.
    pub tie_break: TieBreak,
}

pub struct Folded<T> {
    /// One for each test, in their order.
    pub counted: Vec<T>,
    pub folded_away: Vec<T>,
}

pub fn fold<T, Test: Ord, TieBreak: Ord>(
    mut rows: Vec<T>,
    place: impl Fn(&T) -> InVariant<Test, TieBreak>,
) -> Folded<T> {
    rows.sort_by_key(&place);
    let mut folded = Folded { counted: Vec::new(), folded_away: Vec::new() };
    for row in rows {
        match folded.counted.last() {
            Some(last) if place(last).test == place(&row).test => folded.folded_away.push(row),
            _ => folded.counted.push(row),
        }
    }
    folded
}

#[cfg(test)]
mod tests {
    use super::{Standing::*, *};

    #[test]
    fn the_variant_that_has_failed_longest_counts() {
        let rows = vec![
            ("b", Other, "asan"),
            ("a", NewlyFailing, "asan"),
            ("a", LongFailing, "release"),
            ("b", NewlyFailing, "release"),
            ("a", LongFailing, "debug"),
        ];
        let folded =
            fold(rows, |&(test, standing, tie_break)| InVariant { test, standing, tie_break });
        assert!(folded.counted == [("a", LongFailing, "debug"), ("b", NewlyFailing, "release")]);
        assert_eq!(folded.folded_away.len(), 3);
    }
}
