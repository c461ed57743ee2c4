//! One line of the doctor's findings.

use anyhow::Result;
use serde::Serialize;

use crate::cli::output;

#[derive(Serialize)]
pub struct Check {
    name: String,
    pub ok: bool,
    /// It works, and yet somebody should look at it.
    warning: bool,
    /// What was found, or what is wrong and how to mend it.
    detail: String,
}

impl Check {
    pub fn new(name: impl Into<String>, result: Result<String>) -> Self {
        Self {
            name: name.into(),
            ok: result.is_ok(),
            warning: false,
            detail: result.unwrap_or_else(|error| output::causes_of(&error)),
        }
    }

    pub fn warning(name: impl Into<String>, detail: String) -> Self {
        Self { warning: true, ..Self::new(name, Ok(detail)) }
    }

    pub fn line(&self) -> String {
        let word = match (self.ok, self.warning) {
            (false, _) => "FAILED",
            (true, true) => "warn",
            (true, false) => "ok",
        };
        format!("{word:<7}{}: {}", self.name, self.detail)
    }
}
