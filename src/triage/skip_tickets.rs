//! Whether a ticket that a commit or a pull request mentions is that of a skip which it added.

use crate::recognize::regex;

/// The words of a change that count for one of its skips.
#[derive(Debug, PartialEq)]
pub enum Credit<'a> {
    /// The change is about skipping tests, so all of its tickets count.
    Whole,
    /// Only the tickets in these paragraphs, which speak of skipping that test.
    Paragraphs(Vec<&'a str>),
}

/// `texts` are the commit's message, and the pull request's title with its description. Each has
/// its title on its first line.
pub fn credit<'a>(texts: &[&'a str], pattern: &str) -> Credit<'a> {
    let mut titles = texts.iter().filter_map(|text| text.lines().next());
    if titles.any(|title| speaks_of_skipping(title) && !only_rearranges(title)) {
        return Credit::Whole;
    }
    let name = test_name(pattern);
    let paragraphs = texts.iter().flat_map(|text| regex!(r"\n\s*(\n|[-*] )").split(text));
    let telling = paragraphs
        .filter(|text| speaks_of_skipping(text) && name.is_some_and(|name| text.contains(name)));
    Credit::Paragraphs(telling.collect())
}

impl Credit<'_> {
    /// `key` is a ticket that the change mentions somewhere.
    pub fn includes(&self, key: &str) -> bool {
        let number = key.rsplit(['-', '#']).next().unwrap_or(key);
        let has_it = |text: &&str| regex!(r"\d+").find_iter(text).any(|own| own.as_str() == number);
        match self {
            Self::Whole => true,
            Self::Paragraphs(paragraphs) => paragraphs.iter().any(has_it),
        }
    }
}

fn speaks_of_skipping(text: &str) -> bool {
    let verb = regex!(
        r"(?ix) (^|[^a-z])
        ( skip(s|ped|ping)? | disabl(e|es|ed|ing) | deselect(s|ed|ing)? | exclud(e|es|ed|ing)
        | lea(ve|ves|ving)\ out | ignor(e|es|ed|ing) | xfail(s|ed)? | (block|black|deny)list | quarantine[sd]? | mute[sd]?
        ) ([^a-z]|$)"
    );
    verb.is_match(text)
}

/// Such a change brings entries into a file, but did not decide on them.
fn only_rearranges(title: &str) -> bool {
    let verb = regex!(
        r"(?ix) (^|[:\]]\s*)
        (refactor|restructur|reorgani[sz]|mov(e|ing)|merg(e|ing)|renam|migrat|split|consolidat|allow|support|clean)"
    );
    verb.is_match(title)
}

/// The last word of a pattern that could be a test's name.
fn test_name(pattern: &str) -> Option<&str> {
    let bare = pattern.split('[').next()?.trim_end_matches(".py");
    regex!(r"\w{5,}").find_iter(bare).last().map(|word| word.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn counts(message: &str, key: &str) -> bool {
        credit(&[message], "tests/fft_test.py::Fft::test_inverse").includes(key)
    }

    #[test]
    fn a_change_that_skips_tests_gives_its_tickets() {
        assert!(counts("ci: deselect the profiler's tests (QA-12)", "QA-12"));
        assert!(counts("Update skip_tests for last night\n\nSee #7", "a/b#7"));
    }

    #[test]
    fn one_that_does_something_else_gives_only_those_beside_the_test() {
        assert!(!counts("Allow tests to be left out by family\n\nAs asked in #7", "a/b#7"));
        assert!(!counts("[ci] Move the skip lists\n\nPart of QA-12", "QA-12"));
        let bump = "Bump the compiler\n\nFixes QA-12.\n\nIt skips test_inverse, see QA-345.";
        assert_eq!([counts(bump, "QA-12"), counts(bump, "QA-345")], [false, true]);
    }
}
