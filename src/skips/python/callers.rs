//! The tests that get to a helper or a fixture, found by its name in their text.

use std::collections::{BTreeMap, BTreeSet};

use crate::{model::text::file_name, recognize::regex, skips::file::File};

/// A helper that more tests use is taken to cover their files whole.
const MAX_NAMES_PER_FILE: usize = 200;

/// A function, with its decorators.
pub struct Function<'a> {
    pub name: &'a str,
    text: &'a str,
}

/// Those of the module and of its classes. A function inside another is a part of that one's text.
pub fn functions(text: &str) -> Vec<Function<'_>> {
    let heads = regex!(r"(?m)^([ \t]*)(?:@|(?:async )?(def|class) (\w+))").captures_iter(text);
    let mut spans: Vec<(&str, usize, usize)> = Vec::new();
    let mut open_indent = None;
    let mut decorated_from = None;
    for head in heads {
        let (start, indent) = (head.get_match().start(), head[1].len());
        if open_indent.is_some_and(|open| indent > open) {
            continue;
        }
        if let Some((_, _, end)) = spans.last_mut().filter(|_| open_indent.take().is_some()) {
            *end = start;
        }
        let from = *decorated_from.get_or_insert(start);
        let Some(name) = head.get(3) else { continue };
        decorated_from = None;
        if &head[2] == "def" {
            spans.push((name.as_str(), from, text.len()));
            open_indent = Some(indent);
        }
    }
    spans.into_iter().map(|(name, from, end)| Function { name, text: &text[from..end] }).collect()
}

fn has_word(text: &str, word: &str) -> bool {
    let joins = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut places = text.match_indices(word).map(|(at, _)| at);
    places.any(|at| !text[..at].ends_with(joins) && !text[at + word.len()..].starts_with(joins))
}

/// The functions of one file that name it, or name another that does. It is the first of them.
fn reaching<'a>(functions: &[Function<'a>], name: &'a str) -> Vec<&'a str> {
    let mut names = vec![name];
    for index in 0..=functions.len() {
        let Some(&called) = names.get(index) else { break };
        for function in functions.iter().filter(|_| index == 0 || !is_test(called)) {
            if !names.contains(&function.name) && has_word(function.text, called) {
                names.push(function.name);
            }
        }
    }
    names
}

fn is_test(name: &str) -> bool {
    name.starts_with("test")
}

/// The tests of one file that get to a name.
pub fn tests_in(text: &str, name: &str) -> Vec<String> {
    let functions = functions(text);
    let reaching = reaching(&functions, name).into_iter().skip(1);
    reaching.filter(|name| is_test(name)).map(str::to_owned).collect()
}

/// The tests of other files that get to a name of this one: those below a `conftest.py`, or those
/// that import the module.
pub fn elsewhere(file: &File<'_>, name: &str) -> BTreeMap<String, Vec<String>> {
    let own = functions(file.text);
    let mut entrances = reaching(&own, name);
    entrances.retain(|name| !is_test(name) && !name.starts_with("__"));
    let folder = file.path.trim_end_matches(file.name());
    let module = file.name().trim_end_matches(".py");
    let mut files = BTreeMap::new();
    for path in file.tree.paths().filter(|path| *path != file.path && is_test_file(path)) {
        let text = file.tree.text(path).unwrap_or_default();
        let sees_it =
            if module == "conftest" { path.starts_with(folder) } else { imports(text, module) };
        let named = entrances.iter().filter(|name| sees_it && has_word(text, name));
        let tests = BTreeSet::from_iter(named.flat_map(|name| tests_in(text, name)));
        if !tests.is_empty() {
            let is_few = tests.len() <= MAX_NAMES_PER_FILE;
            files.insert(path.to_owned(), tests.into_iter().filter(|_| is_few).collect());
        }
    }
    files
}

fn imports(text: &str, module: &str) -> bool {
    let is_import = |line: &&str| line.starts_with("from ") || line.starts_with("import ");
    text.contains(module) && text.lines().filter(is_import).any(|line| has_word(line, module))
}

fn is_test_file(path: &str) -> bool {
    regex!(r"^test.*\.py$|_test\.py$").is_match(file_name(path))
}
