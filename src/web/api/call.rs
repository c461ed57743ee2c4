//! All that a route of the API is given.

use std::collections::BTreeMap;

use axum::extract::{FromRequestParts, RawPathParams};
use http::request::Parts;
use serde::Serialize;
use serde_json::Value;

pub use super::answers::Done;
use crate::{
    app::App,
    web::{
        auth::visitor::Actor,
        error::{self, PageError, PageResult},
        form::Form,
        link::Link,
    },
};

pub struct Call {
    pub app: App,
    pub actor: Actor,
    /// The query, with the parts of the path among it.
    pub params: Link,
}

impl FromRequestParts<App> for Call {
    type Rejection = PageError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> PageResult<Self> {
        let in_path = RawPathParams::from_request_parts(parts, app)
            .await
            .map_err(|refusal| PageError::BadRequest(refusal.body_text()))?;
        let params = in_path
            .iter()
            .fold(Link::from_request_parts(parts, app).await?, |params, (name, value)| {
                params.with(name, value)
            });
        Ok(Self { app: app.clone(), actor: Actor::from_request_parts(parts, app).await?, params })
    }
}

impl Call {
    pub async fn db(&self) -> PageResult<crate::store::Transaction> {
        Ok(self.app.store.snapshot().await?)
    }

    pub fn text(&self, name: &str) -> &str {
        self.params.get(name).unwrap_or_default()
    }

    pub fn id<T: std::str::FromStr>(&self, kind: &str) -> PageResult<T> {
        error::parse_id(self.text("id"), kind)
    }

    pub fn missing(&self, kind: &str) -> PageError {
        error::missing(kind, self.text("id"))
    }
}

/// A body as the form of the page that does the same, so that one set of checks serves both.
/// `renamed` has the form's name for each field that it calls otherwise.
pub fn as_form(body: &impl Serialize, renamed: &[(&str, &str)]) -> PageResult<Form> {
    let fields: BTreeMap<String, Value> = serde_json::from_value(serde_json::to_value(body)?)?;
    let pairs = fields.into_iter().flat_map(|(name, value)| {
        let name = renamed
            .iter()
            .find(|(own, _)| *own == name)
            .map_or(name.clone(), |(_, other)| (*other).to_owned());
        let values = if let Value::Array(items) = value { items } else { vec![value] };
        values.into_iter().filter(|value| !value.is_null()).map(move |value| {
            (name.clone(), value.as_str().map_or(value.to_string(), str::to_owned))
        })
    });
    Ok(Form::filled(pairs))
}

impl Done {
    pub fn unless_refused(form: &Form) -> PageResult<Self> {
        form.check().map(|()| Self::SAVED)
    }
}
