//! The pages: a handler, a view and a template each.

mod access;
mod annotations;
mod api;
mod assets;
mod audit;
mod backports;
mod categories;
mod cause;
mod charts;
mod compare;
mod error;
mod failure_rows;
mod files;
mod filing;
mod form;
mod format;
pub mod health;
mod inbox;
mod known_issue;
mod new_skip;
mod overview;
mod page;
mod params;
mod parity;
mod prefix;
mod pulls;
pub mod review;
mod review_tests;
mod reviews;
mod run;
mod runners;
mod runs;
mod search;
mod sign_in;
mod skip;
mod skips;
mod sparkline;
mod status;
mod target;
mod test;
mod tickets;
mod webhook;

use std::sync::Arc;

use axum::{
    Router,
    extract::{DefaultBodyLimit, State},
    http::{HeaderValue, header},
    middleware,
    routing::{get, post},
};
use tower_http::{
    catch_panic::CatchPanicLayer, compression::CompressionLayer, set_header::SetResponseHeaderLayer,
};

use self::error::PageError;
use crate::{config::Config, store::Store};

const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; \
     form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
pub struct App {
    pub store: Store,
    pub config: Arc<Config>,
    /// Every page then says that its data is made up.
    pub is_demo: bool,
}

type AppState = State<App>;

pub fn router(app: App) -> Router {
    let always =
        |name, value| SetResponseHeaderLayer::if_not_present(name, HeaderValue::from_static(value));
    let routes = Router::new()
        .merge(api::routes())
        .merge(health::routes(app.store.clone()))
        .route("/", get(overview::show))
        .route("/targets", get(target::first))
        .route("/targets/{gfx}", get(target::show))
        .route("/tests/{id}", get(test::show))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(run::show))
        .route("/tests/{id}/skip", get(new_skip::show))
        .route("/skips", get(skips::show).post(skips::edit))
        .route("/skips.csv", get(skips::export))
        .route("/skips/{id}", get(skip::show).post(skip::edit))
        .route("/inbox", get(inbox::show).post(inbox::edit))
        .route("/causes/{id}", get(cause::show).post(cause::edit))
        .route("/causes/{id}/ticket", get(filing::show).post(filing::file))
        .route("/known-issues/{id}", get(known_issue::show).post(known_issue::save))
        .route("/tickets", get(tickets::list))
        .route("/tickets/{*key}", get(tickets::show))
        .route("/search", get(search::show))
        .route("/compare", get(compare::show))
        .route("/runners", get(runners::show))
        .route("/pulls", get(pulls::list))
        .route("/pulls/{owner}/{name}/{number}", get(pulls::show).post(pulls::edit))
        .route("/backports", get(backports::show))
        .route("/reviews", get(reviews::list))
        .route("/reviews/{week}", get(review::show).post(review::edit))
        .route("/reviews/{week}/tests", get(review_tests::show))
        .route("/parity", get(parity::show).post(parity::annotate))
        .route("/parity.csv", get(parity::export))
        .route("/parity/categories", get(categories::show).post(categories::save))
        .route(
            "/parity/annotations",
            get(annotations::show)
                .post(annotations::import)
                .layer(DefaultBodyLimit::max(annotations::MAX_BYTES)),
        )
        .route("/parity/annotations.tsv", get(annotations::export))
        .route("/status", get(status::show))
        .route("/audit", get(audit::show))
        .route("/metrics", get(health::metrics))
        .route("/auth/login", get(sign_in::start))
        .route("/auth/callback", get(sign_in::finish))
        .route("/auth/logout", post(sign_in::end))
        .route(
            "/webhooks/github",
            post(webhook::receive).layer(DefaultBodyLimit::max(webhook::MAX_BYTES)),
        )
        .route("/static/{name}", get(assets::serve))
        .fallback(async || PageError::NotFound("There is no page at this address.".into()))
        .layer(CatchPanicLayer::new())
        .layer(middleware::from_fn_with_state(app.clone(), access::guard))
        .layer(middleware::from_fn_with_state(app.clone(), error::render))
        .layer(middleware::from_fn(health::measure))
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
