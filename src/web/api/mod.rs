//! The JSON API. Each route is declared once, which serves it and describes it.

mod answers;
mod call;
mod ci;
mod document;
mod failures;
mod old_paging;
mod operations;
mod paging;
mod pulls;
mod results;
mod reviews;
mod routes;
mod skips;
mod uploads;

use aide::axum::ApiRouter;
use axum::Router;

use crate::app::App;

const ROOT: &str = "/api/v1";

fn declare() -> ApiRouter<App> {
    let subjects = ApiRouter::new()
        .merge(results::routes())
        .merge(failures::routes())
        .merge(skips::routes())
        .merge(pulls::routes())
        .merge(ci::routes())
        .merge(reviews::routes())
        .merge(uploads::routes())
        .merge(operations::routes());
    ApiRouter::new().nest(ROOT, subjects)
}

pub fn routes() -> Router<App> {
    let mut api = routes::Routes::new();
    failures::declare(&mut api);

    let (router, document) = document::describe(declare);
    router.merge(api.finish(json_of(&document)))
}

fn json_of(document: &aide::openapi::OpenApi) -> serde_json::Value {
    serde_json::to_value(document).unwrap_or_default()
}
