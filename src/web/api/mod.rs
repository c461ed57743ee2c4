//! The JSON API. Each route is declared once, which serves it and describes it.

mod answers;
mod causes;
mod ci;
mod document;
mod operations;
mod owners;
mod paging;
mod parity;
mod pulls;
mod results;
mod reviews;
mod skips;
mod tickets;
mod uploads;

use aide::{axum::ApiRouter, openapi::Server};
use axum::{Json, Router, extract::State, routing::get};

use crate::app::App;

const ROOT: &str = "/api/v1";

fn declare() -> ApiRouter<App> {
    let subjects = ApiRouter::new()
        .merge(results::routes())
        .merge(causes::routes())
        .merge(tickets::routes())
        .merge(skips::routes())
        .merge(pulls::routes())
        .merge(ci::routes())
        .merge(reviews::routes())
        .merge(parity::routes())
        .merge(owners::routes())
        .merge(uploads::routes())
        .merge(operations::routes());
    ApiRouter::new().nest(ROOT, subjects)
}

pub fn routes() -> Router<App> {
    let (router, document) = document::describe(declare);
    let serve_document = async move |State(app): State<App>| {
        let url = format!("{}/", app.config.path_prefix());
        let mut document = document;
        document.servers = vec![Server { url, ..Server::default() }];
        Json(document)
    };
    router.route(&format!("{ROOT}/openapi.json"), get(serve_document))
}
