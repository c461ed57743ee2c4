//! The person or program behind the request that is being answered.

use axum::extract::FromRequestParts;
use http::request::Parts;

use crate::{
    model::Identity,
    web::error::{PageError, PageResult},
};

tokio::task_local! {
    /// For the frame of whatever page is being made.
    pub static VISITOR: Identity;
}

/// The name that a change is recorded under.
pub struct Actor(pub String);

impl<S: Sync> FromRequestParts<S> for Actor {
    type Rejection = PageError;

    async fn from_request_parts(_: &mut Parts, _: &S) -> PageResult<Self> {
        VISITOR.try_with(|visitor| Self(visitor.name.clone())).map_err(|_| PageError::Unauthorized)
    }
}
