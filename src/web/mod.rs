//! The pages and the JSON API, both thin skins over `app`.

mod api;
mod assets;
mod auth;
mod error;
mod error_page;
mod extract;
pub mod health;
mod last_page;
mod link;
mod marks;
mod metrics;
pub mod pages;
mod prefix;
mod routes;
pub mod server;
mod webhook;

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware,
};
use tower_http::{
    catch_panic::CatchPanicLayer, compression::CompressionLayer, set_header::SetResponseHeaderLayer,
};

use self::{auth::guard, error::PageError};
use crate::app::App;

const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
     form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub fn router(app: App) -> Router {
    let always =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let routes = Router::new()
        .merge(api::routes())
        .merge(health::routes())
        .merge(routes::all())
        .fallback(async || PageError::no_such_page())
        .layer(middleware::from_fn(last_page::fall_back))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard))
        .layer(middleware::from_fn_with_state(app.clone(), error_page::render))
        .layer(middleware::from_fn(metrics::measure))
        .with_state(app.clone());
    // The prefix has to come off before a route is chosen.
    Router::new()
        .fallback_service(routes)
        .layer(middleware::from_fn_with_state(app, prefix::apply))
        .layer(always(header::CACHE_CONTROL, "private, no-cache"))
        .layer(always(header::CONTENT_SECURITY_POLICY, CONTENT_POLICY))
        .layer(always(header::X_CONTENT_TYPE_OPTIONS, "nosniff"))
        .layer(always(header::REFERRER_POLICY, "same-origin"))
        .layer(CompressionLayer::new().quality(tower_http::CompressionLevel::Fastest))
}
