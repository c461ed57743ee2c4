//! What a person has submitted. A form posts to its own page, which shows it again, as it was typed,
//! if a field is wrong.

use axum::{
    body::Bytes,
    extract::{FromRequest, Request},
    response::{IntoResponse, Response},
};
use chrono::NaiveDate;
use http::StatusCode;

use super::error::{PageError, PageResult};

const MAX_TEXT_BYTES: usize = 20_000;

#[derive(Clone, Default)]
pub struct Form {
    fields: Vec<(String, String)>,
    errors: Vec<(&'static str, String)>,
}

impl<S: Send + Sync> FromRequest<S> for Form {
    type Rejection = PageError;

    async fn from_request(request: Request, state: &S) -> PageResult<Self> {
        let body = Bytes::from_request(request, state).await.map_err(super::extract::unreadable)?;
        Ok(Self::filled(url::form_urlencoded::parse(&body)))
    }
}

impl Form {
    /// A form as it is first shown, or as an address has it.
    pub fn filled<K: Into<String>, V: Into<String>>(
        fields: impl IntoIterator<Item = (K, V)>,
    ) -> Self {
        Self {
            fields: fields
                .into_iter()
                .map(|(name, value)| {
                    (name.into(), value.into().replace(['\0', '\r'], "").trim().to_owned())
                })
                .collect(),
            errors: Vec::new(),
        }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.fields
            .iter()
            .filter(move |(own, value)| own == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    /// Empty if it was left out.
    pub fn text(&self, name: &str) -> &str {
        self.fields.iter().find(|(own, _)| own == name).map_or("", |(_, value)| value)
    }

    pub fn has(&self, name: &str, value: impl ToString) -> bool {
        self.all(name).any(|own| own == value.to_string())
    }

    pub fn error(&self, name: &str) -> Option<&str> {
        self.errors.iter().find(|(own, _)| *own == name).map(|(_, problem)| problem.as_str())
    }

    pub fn is_valid(&self) -> bool {
        self.errors.is_empty()
    }

    /// For the API, which has no page to show it on.
    pub fn check(&self) -> PageResult<()> {
        if self.is_valid() {
            Ok(())
        } else {
            let mut problems = crate::app::input::Problems::default();
            for (name, problem) in &self.errors {
                problems.add(name, problem);
            }
            Err(PageError::Refused(problems))
        }
    }

    pub fn refuse(&mut self, name: &'static str, problem: impl Into<String>) {
        self.errors.push((name, problem.into()));
    }

    /// `None` for a field that is empty, or wrong, in which case it is refused.
    pub fn read<T>(
        &mut self,
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = match self.text(name) {
            "" => return None,
            text if text.len() > MAX_TEXT_BYTES => {
                Err(format!("This is longer than the limit of {MAX_TEXT_BYTES} bytes."))
            }
            text => parse(text),
        };
        parsed.map_err(|problem| self.refuse(name, problem)).ok()
    }

    /// The page with the form in it: as an answer to a submission, it says that nothing was stored.
    pub fn respond(&self, page: impl IntoResponse) -> Response {
        (if self.is_valid() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY }, page)
            .into_response()
    }
}

pub fn any_text(text: &str) -> Result<String, String> {
    Ok(text.to_owned())
}

pub fn day(text: &str) -> Result<NaiveDate, String> {
    text.parse()
        .ok()
        .filter(|_| text.len() == 10)
        .ok_or_else(|| "Write a date such as 2026-01-31.".to_owned())
}
