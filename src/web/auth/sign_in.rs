//! `/auth/…`: signing in with GitHub, and out.

use askama::Template;
use axum::{
    extract::State,
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::time::Duration as Age;
use http::HeaderMap;
use serde::Deserialize;

use super::cookies::{self, ATTEMPT, SESSION};
use crate::{
    app::{self, App, operations::sessions},
    config::AccessMode,
    web::{
        error::{PageError, PageResult},
        extract::Query,
        pages::frame::{self, Frame},
    },
};

const ATTEMPT_AGE: Age = Age::minutes(10);
const SESSION_AGE: Age = Age::hours(12);
/// The address to return to has to fit into a cookie, in hex.
const MAX_RETURN_BYTES: usize = 1502;

#[derive(Deserialize)]
pub struct Departure {
    /// The page to return to.
    next: Option<String>,
}

pub async fn start(
    State(app): State<App>,
    Query(departure): Query<Departure>,
) -> PageResult<Response> {
    if app.config.access.mode != AccessMode::Github {
        return Err(PageError::NotFound("This server has no sign-in.".into()));
    }
    let attempt = sessions::begin(&app)?;
    let next = hex::encode(own_page(departure.next));
    let value = format!("{}.{}.{next}", attempt.state, attempt.verifier);
    let cookie = cookies::set(&app.config, ATTEMPT, &value, ATTEMPT_AGE);
    Ok(([cookie], Redirect::to(&attempt.authorize_url)).into_response())
}

/// The overview in place of any address that could lead to another site.
fn own_page(address: Option<String>) -> String {
    let is_own = |path: &String| {
        path.starts_with('/')
            && !path[1..].starts_with(['/', '\\'])
            && path.len() <= MAX_RETURN_BYTES
            && path.bytes().all(|byte| byte.is_ascii_graphic())
    };
    address.filter(is_own).unwrap_or_else(|| "/".into())
}

/// What GitHub sends a person back with.
#[derive(Deserialize)]
pub struct Callback {
    state: Option<String>,
    code: Option<String>,
}

pub async fn finish(
    State(app): State<App>,
    headers: HeaderMap,
    Query(callback): Query<Callback>,
) -> PageResult<Response> {
    let has_sign_in = app.config.access.mode == AccessMode::Github;
    let attempt = cookies::read(&headers, ATTEMPT).filter(|_| has_sign_in).unwrap_or_default();
    let (verifier, next) = match attempt.split('.').collect::<Vec<_>>()[..] {
        [state, verifier, next] if Some(state) == callback.state.as_deref() => (verifier, next),
        _ => {
            return Err(refusal(
                "this sign-in was not begun in this browser, or took over ten minutes",
            ));
        }
    };
    let code = callback.code.ok_or_else(|| refusal("it was called off at GitHub"))?;
    let secret = sessions::finish(&app, &code, verifier).await.map_err(|error| match error {
        app::Error::Refused(why) => refusal(&why.to_string()),
        other => other.into(),
    })?;

    let cookies = [
        cookies::set(&app.config, SESSION, &secret, SESSION_AGE),
        cookies::set(&app.config, ATTEMPT, "", Age::ZERO),
    ];
    let next = hex::decode(next).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    Ok((AppendHeaders(cookies), Redirect::to(&own_page(next))).into_response())
}

fn refusal(why: &str) -> PageError {
    PageError::Forbidden(format!("You are not signed in: {why}."))
}

#[derive(Template)]
#[template(path = "error.html")]
struct SignedOut<'a> {
    frame: Frame<'a>,
    heading: &'a str,
    text: &'a str,
}

pub async fn end(State(app): State<App>, headers: HeaderMap) -> PageResult<Response> {
    if let Some(secret) = cookies::session(&headers) {
        sessions::end(&app, &secret).await?;
    }
    let page = frame::render(&SignedOut {
        frame: Frame::new(&app, ""),
        heading: "Signed out",
        text: "Any page signs you in again.",
    })?;
    Ok(([cookies::set(&app.config, SESSION, "", Age::ZERO)], page).into_response())
}
