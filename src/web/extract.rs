//! Reads the parts of a request into types, and answers a wrong one with an error that names it.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request, rejection::BytesRejection},
};
use http::{Method, StatusCode, Uri, request::Parts};
use serde::{Deserialize, de::DeserializeOwned};
use url::form_urlencoded;

use super::{
    error::{PageError, PageResult},
    marks,
};
use crate::{
    app::{self, Window, failures::known_issue::WhichIssue, input::tidy},
    model::{CauseId, IssueId, JobId, PipelineId, RunId, SkipId, TestId},
};

const MAX_PAGE: i64 = 1_000_000;
/// The fields that stand for a row of checkboxes. Of any other that is repeated, the first counts.
const LIST_FIELDS: [&str; 4] = ["id", "cause", "offered", "shown"];

/// The filters of an address. An empty one counts as left out, as a form's "All" sends it, and of a
/// repeated one the last counts.
pub fn filters_of(uri: &Uri) -> BTreeMap<String, String> {
    form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
        .map(|(name, value)| {
            (name.into_owned(), marks::restored(&value).replace('\0', "").trim().to_owned())
        })
        .filter(|(_, value)| !value.is_empty())
        .collect()
}

/// Filters. A handler may take several, since each passes over the names that it does not know.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let filters = filters_of(&request.uri);
        let parsed = deserialize(&encode(&mut filters.iter()));
        parsed.map(Self).map_err(|error| wrong_filter(&filters, &error))
    }
}

type FieldError = serde_path_to_error::Error<serde_html_form::de::Error>;

fn encode(pairs: &mut dyn Iterator<Item = (&String, &String)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn deserialize<T: DeserializeOwned>(encoded: &str) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(serde_html_form::Deserializer::from_bytes(encoded.as_bytes()))
}

fn wrong_filter(filters: &BTreeMap<String, String>, error: &FieldError) -> PageError {
    let name = error.path().to_string();
    let cause = error.inner().to_string();
    PageError::BadRequest(match filters.get(&name) {
        // Such an error lists the values that are allowed.
        Some(_) if cause.starts_with("unknown variant") => {
            format!("The filter {name} has an {cause}.")
        }
        Some(text) => format!("The filter {name} cannot be “{text}”."),
        None => format!("The filters cannot be read: {cause}."),
    })
}

/// Which page of a list a person is on.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct PageNumber {
    page: Option<i64>,
}

impl PageNumber {
    pub fn window(self, rows_per_page: i64) -> Window {
        let page = self.page.unwrap_or(1).clamp(1, MAX_PAGE);
        Window { offset: (page - 1) * rows_per_page, limit: rows_per_page }
    }
}

/// What a person has submitted; with `GET`, in the address. Empty fields count as left out, so `T`
/// has a default for each.
pub struct Form<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Form<T> {
    type Rejection = PageError;

    async fn from_request(request: Request, _: &S) -> PageResult<Self> {
        let parsed = deserialize(&tidy_fields(request).await?);
        parsed
            .map(Self)
            .map_err(|error| PageError::BadRequest(format!("The form cannot be read: {error}.")))
    }
}

async fn tidy_fields(request: Request) -> PageResult<String> {
    let encoded = match *request.method() {
        Method::GET | Method::HEAD => request.uri().query().unwrap_or_default().to_owned().into(),
        _ => body_of(request).await?,
    };
    let mut seen = BTreeSet::new();
    let fields = form_urlencoded::parse(&encoded)
        .filter(|(name, _)| seen.insert(name.clone()) || LIST_FIELDS.contains(&name.as_ref()))
        .map(|(name, value)| (name, tidy(&marks::restored(&value))))
        .filter(|(_, value)| !value.is_empty());
    Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
}

/// A JSON body, whatever type the request says that it has.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = PageError;

    async fn from_request(request: Request, _: &S) -> PageResult<Self> {
        let parsed = serde_json::from_slice(&body_of(request).await?);
        parsed
            .map(Self)
            .map_err(|error| PageError::BadRequest(format!("The body cannot be read: {error}.")))
    }
}

async fn body_of(request: Request) -> PageResult<Bytes> {
    Bytes::from_request(request, &()).await.map_err(unreadable)
}

fn unreadable(refusal: BytesRejection) -> PageError {
    match refusal.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            PageError::TooLarge("The request is larger than the limit of 2 MiB.".into())
        }
        _ => PageError::BadRequest(refusal.body_text()),
    }
}

/// The named parts of the path, as the fields of `T`.
pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        match axum::extract::Path::from_request_parts(request, &()).await {
            Ok(axum::extract::Path(parts)) => Ok(Self(parts)),
            Err(refusal) => Err(PageError::BadRequest(refusal.body_text())),
        }
    }
}

/// The `{id}` of a path. One that is no id names nothing, so it is not found.
pub struct Id<T>(pub T);

/// An id that can stand in an address.
pub trait Addressable: FromStr {
    /// What it is the id of, as an error calls it.
    const KIND: &str;

    fn from_address(text: &str) -> PageResult<Self> {
        text.parse().map_err(|_| app::Error::missing(Self::KIND, text).into())
    }
}

impl<T: Addressable, S: Send + Sync> FromRequestParts<S> for Id<T> {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let Path(text) = Path::<String>::from_request_parts(request, &()).await?;
        T::from_address(&text).map(Self)
    }
}

impl Addressable for CauseId {
    const KIND: &str = "cause";
}

impl Addressable for IssueId {
    const KIND: &str = "known issue";
}

impl Addressable for WhichIssue {
    const KIND: &str = "known issue";
}

impl Addressable for JobId {
    const KIND: &str = "job";
}

impl Addressable for PipelineId {
    const KIND: &str = "pipeline";
}

impl Addressable for RunId {
    const KIND: &str = "run";
}

impl Addressable for SkipId {
    const KIND: &str = "skip";
}

impl Addressable for TestId {
    const KIND: &str = "test";
}
