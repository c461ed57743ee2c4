//! The options by which test runners leave tests out, in the text of a command or of a list of
//! arguments, whatever language it is written in.

use super::{
    file::{File, Found},
    keywords,
};
use crate::{model::Selector, recognize::regex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Deselect,
    Ignore,
    IgnoreGlob,
    Keywords,
    GtestFilter,
    CtestRegex,
    CtestLabel,
    JaxExclude,
}

impl Kind {
    /// `context` tells whose option it is, since many programs have an `--ignore`, `-k` or `-E`.
    pub fn of(option: &str, context: &str) -> Option<Self> {
        let for_pytest =
            || regex!(r"(?i)py\.?test|--deselect|addopts|run_test\.py").is_match(context);
        let for_ctest = || regex!(r"(?i)ctest").is_match(context);
        match option {
            "--deselect" => Some(Self::Deselect),
            "--ignore" if for_pytest() => Some(Self::Ignore),
            "--ignore-glob" if for_pytest() => Some(Self::IgnoreGlob),
            "-k" if for_pytest() => Some(Self::Keywords),
            "--gtest_filter" | "GTEST_FILTER" => Some(Self::GtestFilter),
            "-E" | "--exclude-regex" if for_ctest() => Some(Self::CtestRegex),
            "-LE" | "--label-exclude" if for_ctest() => Some(Self::CtestLabel),
            "JAX_EXCLUDE_TEST_TARGETS" => Some(Self::JaxExclude),
            _ => None,
        }
    }

    /// One item of the option's value.
    pub fn found(self, file: &File<'_>, row: usize, pattern: &str) -> Found {
        let (mechanism, selector) = match self {
            Self::Deselect => ("pytest-deselect", Selector::IdPrefix),
            Self::Ignore => ("pytest-ignore", Selector::Path),
            Self::IgnoreGlob => ("pytest-ignore-glob", Selector::PathGlob),
            Self::Keywords => ("pytest-k", Selector::Keywords { expression: pattern.to_owned() }),
            Self::GtestFilter => ("gtest-filter", Selector::GtestGlob),
            Self::CtestRegex => ("ctest-exclude-regex", Selector::CtestRegex),
            Self::CtestLabel => ("ctest-label-exclude", Selector::Unknown),
            Self::JaxExclude => ("jax-exclude-test-targets", Selector::MethodRegex),
        };
        file.found(row, mechanism, selector, pattern)
    }

    /// The entries in a value that starts at this offset of the file.
    pub fn entries(self, file: &File<'_>, offset: usize, value: &str) -> Vec<Found> {
        let items = match self {
            Self::Keywords => return keyword_entries(file, offset, value),
            Self::GtestFilter => value
                .split_once('-')
                .map_or(Vec::new(), |(_, negative)| negative.split(':').collect()),
            Self::CtestRegex | Self::CtestLabel | Self::JaxExclude => alternatives(value),
            _ => vec![value],
        };
        let mut found = Vec::new();
        for item in items.into_iter().map(str::trim).filter(|item| !item.is_empty()) {
            if !regex!(r"\$[\w{($]").is_match(item) {
                found.push(self.found(
                    file,
                    file.row_at(offset + item.as_ptr().addr() - value.as_ptr().addr()),
                    item,
                ));
            }
        }
        found
    }
}

/// Only the last `-k`, `-E` or filter of a command counts, but scripts build commands in branches,
/// so each is read. `text` stands at `offset` of the file, and has no comments in it.
pub fn entries(file: &File<'_>, offset: usize, text: &str, context: &str) -> Vec<Found> {
    let option = regex!(
        r#"(?xs)
        (?:^|[\s"'=(\[,`])
        (--deselect|--ignore-glob|--ignore|-k|--gtest_filter|GTEST_FILTER|--exclude-regex|-E|--label-exclude|-LE|JAX_EXCLUDE_TEST_TARGETS)
        (?: ["']\]?\s*[,=:]?\s*[rf]?(?:"([^"]*)"|'([^']*)')
          | (?:=|:?(?:\s|\\\n)+) (?: \\?"([^"]*?)\\?" | '([^']*)' | ((?:[^\s"'()\\;\[`]|\[[^\]]*\])+) ) )"#
    );
    let mut found = Vec::new();
    // Examples in documents are not run on a GPU.
    let text = if text.contains("--doctest-")
        && !text.contains("--deselect")
        && !file.has_ending(&["ini", "cfg", "toml"])
    {
        ""
    } else {
        text
    };
    for parts in option.captures_iter(text) {
        let (Some(kind), Some(value)) =
            (Kind::of(&parts[1], context), (2..=6).find_map(|group| parts.get(group)))
        else {
            continue;
        };
        if value.as_str().starts_with('-') && kind != Kind::GtestFilter {
            continue;
        }
        found.extend(kind.entries(file, offset + value.start(), value.as_str()));
        let mut is_negative = kind != Kind::GtestFilter;
        for part in regex!(r"-|\$\{?(\w+)").captures_iter(value.as_str()) {
            match part.get(1) {
                Some(name) => found.extend(of_variable(file, kind, name.as_str(), is_negative)),
                None => is_negative = true,
            }
        }
    }
    found.extend(bazel_targets(file, offset, text));
    found
}

/// The entries in the values that the file gives to a shell variable.
fn of_variable(file: &File<'_>, kind: Kind, name: &str, is_negative: bool) -> Vec<Found> {
    let assignments = regex!(
        r#"(?m)^[ \t]*(?:export |local |readonly )?(\w+)\+?(=)(?:"([^"]*)"|'([^']*)'|([^\s"'(]+))"#
    );
    let own = assignments.captures_iter(file.text).filter(|parts| &parts[1] == name);
    let values = own.filter_map(|parts| (3..=5).find_map(|group| parts.get(group)));
    values
        .flat_map(|value| match kind {
            Kind::GtestFilter if is_negative => {
                kind.entries(file, value.start() - 1, &format!("-{}", value.as_str()))
            }
            _ => kind.entries(file, value.start(), value.as_str()),
        })
        .collect()
}

fn keyword_entries(file: &File<'_>, offset: usize, value: &str) -> Vec<Found> {
    // A variable stands for words that are read where it is set.
    let variable = regex!(r"\$\{[^}]*\}|\$+\w*");
    let plain = variable
        .replace_all(value, |found: &regex::Captures<'_>| "_".repeat(found[0].len()))
        .replace("\\\n", "  ");
    let exclusions = match keywords::Expression::parse(&plain) {
        Ok(expression) => expression.exclusions(),
        Err(_) if variable.is_match(value) || !value.contains("not ") => Vec::new(),
        Err(_) => return vec![Kind::Keywords.found(file, file.row_at(offset), value)],
    };
    let named = exclusions.iter().filter(|part| !part.to_string().trim_matches('_').is_empty());
    named
        .map(|part| {
            let at = part.required_word().map_or(0, |(_, at)| at);
            Kind::Keywords.found(file, file.row_at(offset + at), &part.to_string())
        })
        .collect()
}

/// The branches of a regular expression.
fn alternatives(pattern: &str) -> Vec<&str> {
    let is_balanced = |part: &&str| {
        part.matches('(').count() == part.matches(')').count() && !part.ends_with('\\')
    };
    let inner = pattern
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'))
        .filter(|inner| !inner.contains(['(', ')']));
    let parts: Vec<&str> = inner.unwrap_or(pattern).split('|').collect();
    if parts.iter().all(is_balanced) { parts } else { vec![pattern] }
}

fn bazel_targets(file: &File<'_>, offset: usize, text: &str) -> Vec<Found> {
    let negative = regex!(r#"(?:^|[\s"'(])-((?:@[\w.-]+)?//[\w/.+-]*(?::[\w/.+*-]+)?)"#);
    let runs_no_test = regex!(r"\bbazel\w* (\S+ )*?([ac]?query|build) ").is_match(text)
        && !regex!(r"\bbazel\w* (\S+ )*?test ").is_match(text);
    let targets =
        negative.captures_iter(text).filter_map(|parts| parts.get(1)).filter(|_| !runs_no_test);
    targets
        .map(|target| {
            file.found(
                file.row_at(offset + target.start()),
                "bazel-negative-target",
                Selector::BazelTarget,
                target.as_str(),
            )
        })
        .collect()
}

/// Whether a text is worth parsing for such options.
pub fn may_be_in(text: &str) -> bool {
    regex!(r#"--deselect|--ignore|(?i:gtest_filter)|JAX_EXCLUDE_TEST|--exclude-regex|--label-exclude|-(@[\w.-]+)?//\w|["'\s]-(k|E|LE)["'\s]"#).is_match(text)
        && regex!(r"(?i)test|bazel|deselect|-(@\w+)?//").is_match(text)
}
