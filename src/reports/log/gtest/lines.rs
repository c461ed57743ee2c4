//! The single lines of gtest's console output.

use crate::{
    model::{Outcome, TestName, Took},
    recognize::regex,
};

const TAG_BYTES: usize = "[ RUN      ] ".len();

pub enum Line<'a> {
    ProgramStarts,
    /// With how many tests ran.
    ProgramEnds(i32),
    SuiteStarts(&'a str, i32),
    /// The end of a suite, or the set-up or tear-down of the environments.
    Boundary,
    CaseStarts(Option<TestName>),
    /// In the closing lists too. Only a case's own line has its duration.
    Case {
        test: TestName,
        outcome: Outcome,
        is_timed: bool,
        took: Option<Took>,
    },
    Disabled(TestName),
    Count(Outcome, i32),
    FailedFixture(&'a str),
}

/// What was printed before gtest's own text, and that text. `None` for a line of other output.
pub fn parse(line: &str) -> Option<(&str, Line<'_>)> {
    // Output without a line end pushes a tag into the middle of a line.
    memchr::memchr_iter(b'[', line.as_bytes()).find_map(|at| {
        let tag = line.get(at..at + TAG_BYTES)?;
        Some((&line[..at], after_tag(tag, &line[at + TAG_BYTES..])?))
    })
}

/// The file name of the program that ctest's line, or a command with gtest's flags, starts.
pub fn started_program(line: &str) -> Option<&str> {
    if !line.starts_with("Test command: ") && !line.contains("--gtest_") {
        return None;
    }
    let path = regex!(r#"^Test command: "?([^\s"]+)|([^\s"']*[/\\][^\s"']+)["']? +["']?--gtest_"#);
    let parts = path.captures(line)?;
    let name = parts.get(1).or(parts.get(2))?.as_str().rsplit(['/', '\\']).next()?;
    let is_wrapper = regex!(r"^(cmake|env|bash|sh|python[\d.]*|mpirun|mpiexec|timeout)(\.exe)?$");
    Some(name)
        .filter(|name| regex!(r"^\w[\w.+-]{0,99}$").is_match(name) && !is_wrapper.is_match(name))
}

fn after_tag<'a>(tag: &str, text: &'a str) -> Option<Line<'a>> {
    match tag {
        "[ RUN      ] " => Some(Line::CaseStarts(test_name(text))),
        "[       OK ] " | "[  PASSED  ] " => result(Outcome::Passed, text),
        "[  FAILED  ] " => result(Outcome::Failed, text),
        "[  SKIPPED ] " => result(Outcome::Skipped, text),
        "[ DISABLED ] " => test_name(text).map(Line::Disabled),
        "[==========] " if text.contains(" ran") => {
            Some(Line::ProgramEnds(count(text).unwrap_or(0)))
        }
        "[==========] " => Some(Line::ProgramStarts),
        "[----------] " => Some(suite_start(text).unwrap_or(Line::Boundary)),
        _ => None,
    }
}

/// The number in `3 tests`.
fn count(text: &str) -> Option<i32> {
    let (number, rest) = text.split_once(' ')?;
    number.parse().ok().filter(|&number| number >= 0 && rest.starts_with("test"))
}

fn suite_start(text: &str) -> Option<Line<'_>> {
    let suite = regex!(r"^\d+ tests? from ([^ ,]+)(, where .*)?$").captures(text)?.get(1)?;
    Some(Line::SuiteStarts(suite.as_str(), count(text)?))
}

fn result(outcome: Outcome, text: &str) -> Option<Line<'_>> {
    if let Some(count) = count(text) {
        return Some(Line::Count(outcome, count));
    }
    if let Some(suite) = text.strip_suffix(": SetUpTestSuite or TearDownTestSuite") {
        return Some(Line::FailedFixture(suite));
    }
    let timed = text.strip_suffix(" ms)");
    let millis = timed.and_then(|timed| timed.rsplit_once('(')?.1.parse::<f64>().ok());
    let took = millis.and_then(|millis| Took::from_seconds(millis / 1000.0));
    Some(Line::Case { test: test_name(text)?, outcome, is_timed: timed.is_some(), took })
}

/// `Suite.Name`, without its parameter's value, which can hold addresses, and its duration.
fn test_name(text: &str) -> Option<TestName> {
    let text = text
        .strip_suffix(" ms)")
        .and_then(|timed| timed.rsplit_once(" ("))
        .map_or(text, |(name, _)| name);
    let (suite, name) = text.split(", where ").next()?.split_once('.')?;
    (!suite.contains(' ') && !name.is_empty()).then(|| TestName::new(suite, name))
}
