//! The shapes that the answers of all subjects share.

use axum::Json;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{app::paging::Sought, web::error::PageResult};

pub type Answer<T> = PageResult<Json<T>>;

/// The answer to a change that has nothing else to tell.
#[derive(Serialize, JsonSchema)]
pub struct Done {
    saved: bool,
}

impl Done {
    pub const SAVED: Self = Self { saved: true };
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "ListOf{T}")]
pub struct Listed<T> {
    pub items: Vec<T>,
    /// The `after` of the next page; null on the last.
    pub next: Option<String>,
}

impl<T> Listed<T> {
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }
}

impl<T, K: Serialize> From<Sought<T, K>> for Listed<T> {
    fn from(page: Sought<T, K>) -> Self {
        let next = page.next.and_then(|key| serde_json::to_vec(&key).ok());
        Self { items: page.items, next: next.map(|json| BASE64_URL_SAFE_NO_PAD.encode(json)) }
    }
}
