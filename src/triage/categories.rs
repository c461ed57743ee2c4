//! Sorts skip reasons into categories by ordered rules, which people edit as text.

use regex::Regex;

use crate::{
    model::TestName,
    recognize::{blames_rocm, cut},
};

pub const STARTING_SET: &str = include_str!("../../presets/categories.txt");
const MAX_RULES: usize = 300;
/// Of one list of words, once it is compiled.
const MAX_PATTERN_BYTES: usize = 1 << 20;

pub struct Category {
    pub name: String,
    is_debt: bool,
    /// It gives way where a message blames ROCm.
    is_guess: bool,
    message: Option<Regex>,
    test: Option<Regex>,
}

pub struct Categories {
    /// As people wrote them.
    pub text: String,
    rules: Vec<Category>,
}

/// The rules whose words a message has. Many tests share a message.
pub struct Candidates<'a> {
    rules: Vec<&'a Category>,
    blames_rocm: bool,
}

impl Category {
    fn fits_message(&self, message: &str) -> bool {
        self.message.as_ref().is_none_or(|words| words.is_match(message))
    }

    fn fits_test(&self, test: &str) -> bool {
        self.test.as_ref().is_none_or(|words| words.is_match(test))
    }

    /// The starting set excuses skips by their words, but "Needs cuDNN, not on ROCm" is ROCm's debt,
    /// whatever else it speaks of. A category of people's own, or a rule that names ROCm, knows better.
    fn is_excuse_of_starting_set(&self) -> bool {
        let is_own = |line: &str| {
            line.ends_with("| not ours")
                && line.split('|').next().map(str::trim) == Some(&self.name)
        };
        let names_rocm = self.message.as_ref().is_some_and(|words| blames_rocm(words.as_str()));
        !self.is_debt && !names_rocm && STARTING_SET.lines().any(is_own)
    }
}

impl Categories {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut rules = Vec::new();
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            if number > MAX_RULES {
                return Err(format!("There are more lines than the limit of {MAX_RULES}."));
            }
            rules.push(rule(line).map_err(|problem| format!("Line {number}: {problem}."))?);
        }
        Ok(Self { text: text.to_owned(), rules })
    }

    pub fn for_message(&self, message: &str) -> Candidates<'_> {
        let rules = self.rules.iter().filter(|rule| rule.fits_message(message)).collect();
        Candidates { rules, blames_rocm: blames_rocm(message) }
    }

    /// Whether they put a test that is skipped with this message in this category.
    pub fn gives(&self, message: &str, test: &TestName, category: &str) -> bool {
        self.named(category).is_some()
            && self
                .for_message(message)
                .of_test(&test.to_string())
                .is_some_and(|rule| rule.name == category)
    }

    /// The first rule of a category that a person has typed.
    pub fn named(&self, name: &str) -> Option<&Category> {
        self.rules.iter().find(|rule| rule.name.eq_ignore_ascii_case(name))
    }
}

impl<'a> Candidates<'a> {
    pub fn of_test(&self, test: &str) -> Option<&'a Category> {
        self.rules.iter().copied().find(|rule| !self.passes_over(rule) && rule.fits_test(test))
    }

    /// The first rule that fits, if it is one that gives way.
    pub fn passed_over(&self, test: &str) -> Option<&'a Category> {
        if !self.blames_rocm {
            return None;
        }
        self.rules.iter().copied().find(|rule| rule.fits_test(test)).filter(|rule| rule.is_guess)
    }

    fn passes_over(&self, rule: &Category) -> bool {
        self.blames_rocm && rule.is_guess
    }
}

/// Whether a skip should have a ticket. One without a category should.
pub fn is_debt(category: Option<&Category>) -> bool {
    category.is_none_or(|category| category.is_debt)
}

fn rule(line: &str) -> Result<Category, String> {
    let mut parts = line.split('|').map(str::trim);
    let name =
        parts.next().filter(|name| !name.is_empty()).ok_or("it does not start with a category")?;
    let mut rule = Category {
        name: name.to_owned(),
        is_debt: true,
        is_guess: false,
        message: None,
        test: None,
    };
    for part in parts {
        match part.to_lowercase().split_once(':') {
            Some(("message", words)) => rule.message = Some(any_of(words)?),
            Some(("test", words)) => rule.test = Some(any_of(words)?),
            _ if part.eq_ignore_ascii_case("not ours") => rule.is_debt = false,
            _ => {
                return Err(format!(
                    "“{}” is none of `message: …`, `test: …` and `not ours`",
                    cut(part, 60)
                ));
            }
        }
    }
    if rule.message.is_none() && rule.test.is_none() {
        return Err("it needs `| message: …` or `| test: …`".into());
    }
    rule.is_guess = rule.is_excuse_of_starting_set();
    Ok(rule)
}

fn any_of(words: &str) -> Result<Regex, String> {
    let each: Vec<String> = words
        .split(',')
        .map(str::trim)
        .filter(|words| !words.is_empty())
        .map(|words| regex::escape(words).replace(r"\*", ".*"))
        .collect();
    let pattern = regex::RegexBuilder::new(&each.join("|"))
        .case_insensitive(true)
        .size_limit(MAX_PATTERN_BYTES)
        .build();
    pattern.ok().filter(|_| !each.is_empty()).ok_or("its words are missing, or too many".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_fits_counts_and_rocm_s_debt_stays_its_own() {
        let rules = Categories::parse(STARTING_SET).unwrap();
        let of = |message, test| {
            rules
                .for_message(message)
                .of_test(test)
                .map(|found| (found.name.as_str(), found.is_debt))
        };
        assert_eq!(
            of("Test only works on TPU", "tests/linalg_test.py::T::a"),
            Some(("TPU only", false))
        );
        assert_eq!(of("Too slow on ROCm", "test_linalg.py::T::a"), Some(("Linear algebra", true)));
        assert_eq!(of("broken", "test_nn.py::T::a"), None);
        assert!(Categories::parse("# rules\nA | mesage: x").err().unwrap().starts_with("Line 2"));
    }

    #[test]
    fn people_s_own_excuse_holds_and_one_that_gives_way_is_named() {
        let rules =
            Categories::parse(&format!("By design | test: warp32 | not ours\n{STARTING_SET}"))
                .unwrap();
        let candidates = rules.for_message("Too slow on ROCm");
        assert!(!is_debt(candidates.of_test("a.py::test_warp32")));
        assert!(candidates.passed_over("a.py::test_warp32").is_none());
        assert!(is_debt(candidates.of_test("a.py::test_other")));
        assert_eq!(candidates.passed_over("a.py::test_other").unwrap().name, "Too slow");
    }
}
