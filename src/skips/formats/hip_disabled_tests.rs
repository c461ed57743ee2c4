//! hip-tests' `DisabledTests`: JSON only after the C preprocessor, with its comments as items.

use crate::{
    model::{Scope, Selector},
    recognize::regex,
    skips::{
        ParseError, Reader,
        file::{File, Found},
        guards,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

fn accepts(file: &File<'_>) -> bool {
    (file.has_ending(&["json"]) || !file.name().contains('.'))
        && file.text.contains("\"DisabledTests\"")
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let start = file.text.find("\"DisabledTests\"").unwrap_or(0) + "\"DisabledTests\"".len();
    let mut found = Vec::new();
    let mut conditions: Vec<(&str, bool)> = Vec::new();
    let mut reason = "";
    // A note that says how many tests it is about covers no more.
    let mut covers = usize::MAX;
    let tokens = regex!(r#"(?m)^[ \t]*#[ \t]*(\w+)(.*)|"((?:[^"\\\n]|\\.)*)"|//.*|["\]]"#);
    for token in tokens.captures_iter(&file.text[start..]) {
        let row = file.row_at(start + token.get_match().start());
        if let Some((directive, rest)) = token.get(1).zip(token.get(2)) {
            let closed = if matches!(directive.as_str(), "endif" | "else" | "elif") {
                conditions.pop()
            } else {
                None
            };
            match directive.as_str() {
                "if" | "ifdef" | "elif" => {
                    conditions.push((rest.as_str(), !rest.as_str().trim_start().starts_with('!')))
                }
                "ifndef" => conditions.push((rest.as_str(), false)),
                "else" => conditions.extend(closed.map(|(condition, holds)| (condition, !holds))),
                _ => {}
            }
            reason = "";
        } else if let Some(item) = token.get(3).map(|item| item.as_str()) {
            if is_prose(item) {
                reason = item.trim_matches(['=', ' ']);
                covers = tests_counted_in(item);
                continue;
            }
            let mut one = file.found(row, "hip-tests-disabled", Selector::WholeName, item);
            one.entry.scope = Scope {
                os: guards::os_in(file.name()),
                component: guards::component_of(file.path),
                ..Scope::default()
            };
            for &(condition, holds) in &conditions {
                guards::narrow(&mut one.entry.scope, condition, holds, file.targets);
            }
            one.entry.reason = if covers > 0 { reason.to_owned() } else { String::new() };
            covers = covers.saturating_sub(1);
            found.push(one);
        } else if &token[0] == "]" {
            return Ok(found);
        } else if &token[0] == "\"" {
            return Err(file.error(row, "a quote is not closed"));
        }
    }
    Err(file.error(file.lines().len().saturating_sub(1), "DisabledTests is not closed"))
}

/// A test's name has spaces only in its type, after ` - `.
fn is_prose(item: &str) -> bool {
    !regex!(r"^[\w*.]+( - .+)?$|^Unit_").is_match(item)
}

fn tests_counted_in(note: &str) -> usize {
    let counted =
        regex!(r"(?i)\b(?:following|below) (?:(\d+|two|three|four|five) tests|test (?:is|fails))")
            .captures(note);
    let Some(counted) = counted else { return usize::MAX };
    let Some(number) = counted.get(1).map(|number| number.as_str().to_lowercase()) else {
        return 1;
    };
    let spelt = ["two", "three", "four", "five"].iter().position(|word| *word == number);
    spelt.map(|index| index + 2).or(number.parse().ok()).unwrap_or(usize::MAX)
}
