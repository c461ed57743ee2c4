//! Answers a request for a page past the end of a list with a page that exists. Lists shrink as
//! people work them off, and an empty page would say that nothing is left.

use axum::{body::Body, extract::Request, middleware::Next, response::Response};

/// The address to answer in place of the one that was asked for.
#[derive(Clone)]
pub struct Instead(pub String);

pub async fn fall_back(request: Request, next: Next) -> Response {
    let names_a_page = request.uri().query().is_some_and(|query| query.contains("page="));
    if !names_a_page || !request.method().is_safe() {
        return next.run(request).await;
    }
    let (mut head, body) = request.into_parts();
    let response = next.clone().run(Request::from_parts(head.clone(), body)).await;
    let instead = response.extensions().get().and_then(|Instead(address)| address.parse().ok());
    let Some(address) = instead else { return response };
    head.uri = address;
    next.run(Request::from_parts(head, Body::empty())).await
}
