//! Reads `after` and `limit`, by which a program asks for a page of a list.

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::extract::FromRequestParts;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use http::request::Parts;
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    app::paging::Seek,
    web::{
        error::{PageError, PageResult},
        extract::Query,
    },
};

const MAX_LIMIT: usize = 1000;

#[derive(Deserialize, JsonSchema)]
struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = MAX_LIMIT))]
    limit: usize,
}

fn default_limit() -> usize {
    100
}

impl<K: DeserializeOwned, S: Sync> FromRequestParts<S> for Seek<K> {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let Query(Paging { after, limit }) = Query::from_request_parts(request, &()).await?;
        let after = after.as_deref().map(decode).transpose()?;
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(PageError::BadRequest(format!("`limit` is from 1 to {MAX_LIMIT}.")));
        }
        Ok(Self { after, limit })
    }
}

fn decode<K: DeserializeOwned>(after: &str) -> PageResult<K> {
    let json = BASE64_URL_SAFE_NO_PAD.decode(after).ok();
    let key = json.and_then(|json| serde_json::from_slice(&json).ok());
    key.ok_or_else(|| PageError::BadRequest("`after` is not the `next` of this list.".into()))
}

impl<K> OperationInput for Seek<K> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Query::<Paging>::operation_input(context, operation);
    }
}
