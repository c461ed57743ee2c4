//! Feeds arbitrary bytes to all that reads outside data; docs/architecture.md says how to run it.
//!
//! The pure modules are compiled in by their paths. That keeps them out of the library's surface,
//! and spares the fuzzer the build of the server.
#![allow(dead_code, unused_imports)]

#[path = "../../src/triage/categories.rs"]
mod categories;
#[path = "../../src/model/mod.rs"]
mod model;
#[path = "../../src/recognize/mod.rs"]
mod recognize;
#[path = "../../src/reports/mod.rs"]
mod reports;
#[path = "../../src/skips/mod.rs"]
mod skips;

use std::sync::LazyLock;

use model::{Predicates, TestName};
use recognize::{Targets, TicketFinder, TicketScope, ports};
use reports::{EndSearch, LogQuestions};

/// It parts an input of `repeated` into pieces.
const PIECE_END: u8 = b'\x01';
const REPEATS: usize = 3000;

static TARGETS: LazyLock<Targets> = LazyLock::new(Targets::default);
static TICKETS: LazyLock<TicketFinder> = LazyLock::new(|| TicketFinder::new(&[]));

/// A test report of any format, and the log of a failed job.
pub fn report(input: &[u8]) {
    let _ = reports::read_onto(input, Default::default(), &[]);
    let questions = LogQuestions { end: Some(EndSearch::default()), ..LogQuestions::default() };
    let _ = reports::read_job_log(input, &questions);
    let _ = reports::read_console(input, &questions);
}

/// A file of a repository, with its path on a line before it.
pub fn list(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let Some((path, text)) = input.split_once('\n') else { return };
    let tree = skips::Tree::of_file(path, text);
    let scanned = skips::scan(&tree, &TARGETS, &Predicates::default(), |_| true);
    let test = TestName::new("tests/test_a.py", "T::test_b[1]");
    for entry in scanned.lists.into_iter().flat_map(|list| list.entries.unwrap_or_default()) {
        if let Ok(matcher) = skips::Matcher::new(&entry.selector, &entry.pattern, path, "") {
            matcher.covers(&test);
        }
    }
}

/// A message, a name, a pull request's description, or what a person has typed.
pub fn text(input: &[u8]) {
    let text = &*String::from_utf8_lossy(input);
    let (first_line, rest) = text.split_once('\n').unwrap_or((text, ""));
    let test = TestName::new(first_line, rest);
    let home =
        ports::Home { repository: "ROCm/jax", upstream: Some("jax-ml/jax"), number: Some(7) };

    recognize::causes::of_failure(&recognize::causes::of_message(text), &test);
    recognize::errors::innermost(first_line, rest);
    recognize::errors::of_program(rest, first_line);
    recognize::repro::printed(text);
    recognize::repro::function_of(&test, [text]);
    recognize::jobs::component(text, &TARGETS);
    recognize::jobs::variant_words(text);
    recognize::jobs::series(text);
    recognize::markdown::prose(text);
    recognize::pasted::message(text);
    recognize::pulls::of_commit(text);
    recognize::pulls::reverted(text, home.repository);
    recognize::test_query::TestQuery::parse(text).patterns();
    recognize::test_query::named_in(text);
    ports::of_text(first_line, rest, home);
    ports::of_commit(text, home);
    ports::of_comment(text, home);
    TARGETS.find(text);
    TICKETS.tickets(text, TicketScope { repository: Some(home.repository), upstream: None });
    reports::jenkins::read(first_line, rest);
    let _ = (TARGETS.parse(text), TICKETS.parse(text));
    let _ = (recognize::time::parse(text), recognize::pulls::parse(text));
    let _ = categories::Categories::parse(text);
}

/// Every second piece stands thousands of times. Mutation alone would never nest anything so deep.
pub fn repeated(input: &[u8]) {
    let pieces = input.split(|&byte| byte == PIECE_END).take(5);
    let counts = [1, REPEATS].into_iter().cycle();
    let whole = Vec::from_iter(pieces.zip(counts).flat_map(|(piece, count)| piece.repeat(count)));
    list(&whole);
    report(&whole);
}
