//! The stand-in's sign-in, memberships and App installations.

use std::{collections::BTreeMap, time::Instant};

use aws_lc_rs::digest;
use axum::{
    Json, Router,
    extract::{Form, Path, Query, State},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chrono::{TimeDelta, Utc};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

use super::{Shared, TOKEN, api::error};

type Fields = BTreeMap<String, String>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/login/oauth/authorize", get(authorize))
        .route("/login/oauth/access_token", post(exchange))
        .route("/user", get(async || Json(json!({"id": 1, "login": "sample"}))))
        .route("/user/memberships/orgs/{org}", get(membership_of_org))
        .route("/orgs/{org}/teams/{team}/memberships/sample", get(membership_of_team))
        .route("/repos/{owner}/{name}/installation", get(installation))
        .route("/app/installations/1/access_tokens", post(mint_token))
}

/// The code is the challenge itself, so that the exchange can check the verifier.
async fn authorize(Query(query): Query<Fields>) -> Redirect {
    let [back, code, state] = ["redirect_uri", "code_challenge", "state"]
        .map(|name| query.get(name).map_or("", String::as_str));
    Redirect::to(&format!("{back}?code={code}&state={state}"))
}

async fn exchange(Form(form): Form<Fields>) -> Json<Value> {
    let [code, verifier, secret] = ["code", "code_verifier", "client_secret"]
        .map(|name| form.get(name).map_or("", String::as_str));
    let challenge = digest::digest(&digest::SHA256, verifier.as_bytes());
    Json(if secret != TOKEN {
        json!({"error": "incorrect_client_credentials"})
    } else if code != BASE64_URL_SAFE_NO_PAD.encode(challenge) {
        json!({"error": "bad_verification_code"})
    } else {
        json!({"access_token": "a-person-s-token", "token_type": "bearer", "scope": "read:org"})
    })
}

async fn membership_of_org(State(world): State<Shared>, Path(org): Path<String>) -> Response {
    membership(&world, &org)
}

async fn membership_of_team(
    State(world): State<Shared>,
    Path((org, team)): Path<(String, String)>,
) -> Response {
    membership(&world, &format!("{org}/{team}"))
}

fn membership(world: &Shared, group: &str) -> Response {
    match world.lock().memberships.get(group) {
        Some(state) if state == "active" || state == "pending" => {
            Json(json!({"state": state})).into_response()
        }
        Some(reason) => error(StatusCode::FORBIDDEN, reason),
        None => error(StatusCode::NOT_FOUND, "Not Found"),
    }
}

async fn mint_token(State(world): State<Shared>) -> (StatusCode, Json<Value>) {
    let mut world = world.lock();
    let secret = format!("minted-{}", world.minted.len());
    world.minted.insert(secret.clone(), Instant::now());
    let token = json!({
        "token": secret,
        "expires_at": Utc::now() + TimeDelta::hours(1),
        "permissions": {"actions": "read", "contents": "read"},
        "repository_selection": "all",
    });
    (StatusCode::CREATED, Json(token))
}

async fn installation(
    State(world): State<Shared>,
    Path((owner, name)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let mut world = world.lock();
    world.proofs.extend(
        headers
            .get("authorization")
            .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "))
            .map(str::to_owned),
    );
    if world.has_app(&format!("{owner}/{name}")) {
        Json(json!({"id": 1})).into_response()
    } else {
        error(StatusCode::NOT_FOUND, "Not Found")
    }
}
