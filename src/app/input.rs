//! Reads what a person has typed into the fields of a command.

use std::{collections::BTreeMap, fmt};

use chrono::NaiveDate;
use serde::Deserialize;

const MAX_TEXT_BYTES: usize = 20_000;

/// What is wrong with each field. All fields are read before any is refused, so that a person can
/// mend them in one go.
#[derive(Clone, Debug, Default)]
pub struct Problems(Vec<(&'static str, String)>);

impl Problems {
    pub fn add(&mut self, field: &'static str, problem: impl Into<String>) {
        self.0.push((field, problem.into()));
    }

    /// The first that was found in this field.
    pub fn of(&self, field: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| *own == field).map(|(_, problem)| problem.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn by_field(&self) -> BTreeMap<&'static str, String> {
        self.0.iter().cloned().collect()
    }

    /// `None` for a field that is empty. Also for one that is wrong, whose problem is then added.
    pub fn read<T>(
        &mut self,
        field: &'static str,
        typed: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = match tidy(typed).as_str() {
            "" => return None,
            text if text.len() > MAX_TEXT_BYTES => {
                Err(format!("This is longer than the limit of {MAX_TEXT_BYTES} bytes."))
            }
            text => parse(text),
        };
        parsed.map_err(|problem| self.add(field, problem)).ok()
    }

    /// Ends a command before it stores anything, if a field is wrong.
    pub fn check(self) -> Result<(), Self> {
        if self.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.by_field().into_values()).join(" "))
    }
}

/// Postgres cannot store a NUL, and browsers add a carriage return to each line.
pub fn tidy(typed: &str) -> String {
    typed.replace(['\0', '\r'], "").trim().to_owned()
}

pub fn any_text(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

/// A date as it was typed, so that a form can show a wrong one again. Empty if none was given.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct TypedDay(String);

impl TypedDay {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn read(&self, field: &'static str, problems: &mut Problems) -> Option<NaiveDate> {
        problems.read(field, &self.0, |text| {
            let has_four_digit_year = text.len() == "2026-01-31".len();
            let day = text.parse().ok().filter(|_| has_four_digit_year);
            day.ok_or_else(|| "Write a date such as 2026-01-31.".to_owned())
        })
    }
}

impl From<Option<NaiveDate>> for TypedDay {
    fn from(day: Option<NaiveDate>) -> Self {
        Self(day.map(|day| day.to_string()).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_field_is_no_problem_but_a_wrong_or_overlong_one_is() {
        let mut problems = Problems::default();
        assert_eq!(problems.read("note", " \r\n", any_text), None);
        assert_eq!(problems.read("note", " a\r\nb\0 ", any_text).unwrap(), "a\nb");
        assert!(problems.is_empty());

        assert_eq!(problems.read("note", &"x".repeat(20_001), any_text), None);
        assert_eq!(TypedDay("+12026-01-31".into()).read("due", &mut problems), None);
        let problems = problems.check().unwrap_err();
        assert!(problems.of("note").unwrap().contains("limit"));
        assert!(problems.of("due").unwrap().starts_with("Write a date"));
    }
}
