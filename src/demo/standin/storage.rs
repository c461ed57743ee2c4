//! The stand-in's other host: the storage of GitHub and of Buildkite, and a public bucket. None takes a token.

use axum::{
    Router,
    extract::{Path, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
    routing::get,
};

use super::Shared;

pub fn routes() -> Router<Shared> {
    Router::new().route("/{kind}/{*key}", get(file))
}

async fn file(
    State(world): State<Shared>,
    Path((kind, key)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let refusal =
        |status, code| (status, format!("<Error><Code>{code}</Code></Error>")).into_response();
    if headers.contains_key(header::AUTHORIZATION) {
        return refusal(StatusCode::BAD_REQUEST, "InvalidAuthenticationInfo");
    }
    let world = world.lock();
    let (id, mut runs) = (key.parse().ok(), world.repos.iter().flat_map(|repo| &repo.runs));
    let body = match kind.as_str() {
        "blobs" => runs
            .flat_map(|run| &run.artifacts)
            .find(|found| Some(found.id) == id)
            .map(|found| found.body.clone()),
        "logs" => runs.find_map(|run| run.jobs.iter().find(|job| Some(job.id) == id)?.log.clone()),
        "buildkite-artifacts" => world.buildkite.artifact(&key),
        _ => match world.bucket.get(&key) {
            Some(body) => Some(body.clone().into()),
            None => return refusal(StatusCode::FORBIDDEN, "AccessDenied"),
        },
    };
    body.map_or(refusal(StatusCode::NOT_FOUND, "BlobNotFound"), IntoResponse::into_response)
}
