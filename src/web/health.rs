//! `/healthz` and `/readyz`, which a worker serves too.

use axum::{Router, extract::State, routing::get};
use http::StatusCode;

use crate::app::{App, operations::status};

pub fn routes() -> Router<App> {
    Router::new().route("/healthz", get(async || "alive\n")).route("/readyz", get(readiness))
}

async fn readiness(State(app): State<App>) -> (StatusCode, &'static str) {
    match status::check_database(&app).await {
        Ok(()) => (StatusCode::OK, "ready\n"),
        Err(_) => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
    }
}
