//! `/auth/…`: signing in with GitHub, and out.

use askama::Template;
use axum::{
    extract::State,
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use cookie::time::Duration as Age;
use http::HeaderMap;

use super::cookies::{ATTEMPT, SESSION, read, session, set};
use crate::{
    clients::github::sign_in,
    config::AccessMode,
    model::Identity,
    recognize::regex,
    store::{events, operations::credentials},
    web::{
        AppState,
        error::{PageError, PageResult},
        link::Link,
        pages::frame::{self, Frame},
    },
};

pub async fn start(State(app): AppState, params: Link) -> PageResult<Response> {
    if app.config.access.mode != AccessMode::Github {
        return Err(PageError::NotFound("This server has no sign-in.".into()));
    }
    let (state, verifier) = (credentials::random()?, credentials::random()?);
    let next = params
        .get("next")
        .filter(|path| {
            regex!(r"^/([^/\\][!-~]{0,1500})?$").is_match(path)
                && path.bytes().all(|byte| byte.is_ascii_graphic())
        })
        .unwrap_or("/");
    let attempt = set(
        &app.config,
        ATTEMPT,
        &format!("{state}.{verifier}.{}", hex::encode(next)),
        Age::minutes(10),
    );
    Ok(([attempt], Redirect::to(&sign_in::authorize_url(&app.config, &state, &verifier)))
        .into_response())
}

pub async fn finish(
    State(app): AppState,
    headers: HeaderMap,
    params: Link,
) -> PageResult<Response> {
    let refuse = |why: String| PageError::Forbidden(format!("You are not signed in: {why}."));
    let attempt = read(&headers, ATTEMPT)
        .filter(|_| app.config.access.mode == AccessMode::Github)
        .unwrap_or_default();
    let (verifier, next) = match attempt.split('.').collect::<Vec<_>>()[..] {
        [state, verifier, next] if Some(state) == params.get("state") => {
            (verifier, hex::decode(next).ok().and_then(|bytes| String::from_utf8(bytes).ok()))
        }
        _ => {
            return Err(refuse(
                "this sign-in was not begun in this browser, or took over ten minutes".into(),
            ));
        }
    };
    let code = params.get("code").ok_or_else(|| refuse("it was called off at GitHub".into()))?;
    let person = sign_in::person(&app.config, code, verifier)
        .await
        .map_err(|error| refuse(error.to_string()))?;
    let permission = person.permission.ok_or_else(|| {
        refuse(format!(
            "{} is no active member of an organisation or team that may use this server",
            person.login
        ))
    })?;
    let mut db = app.store.db().await?;
    let (_, secret) = credentials::issue(
        &mut db,
        &Identity { name: person.login.clone(), permission },
        Some(person.id),
    )
    .await?;
    events::record_one(&mut db, &person.login, &format!("user {}", person.id), "signed in", "")
        .await?;
    let cookies = [
        set(&app.config, SESSION, &secret, Age::hours(12)),
        set(&app.config, ATTEMPT, "", Age::ZERO),
    ];
    Ok((
        AppendHeaders(cookies),
        Redirect::to(
            next.as_deref()
                .filter(|path| path.bytes().all(|byte| byte.is_ascii_graphic()))
                .unwrap_or("/"),
        ),
    )
        .into_response())
}

#[derive(Template)]
#[template(path = "error.html")]
struct SignedOut<'a> {
    frame: Frame<'a>,
    heading: &'a str,
    text: &'a str,
}

pub async fn end(State(app): AppState, headers: HeaderMap) -> PageResult<Response> {
    credentials::end_session(&mut app.store.db().await?, &session(&headers).unwrap_or_default())
        .await?;
    let page = frame::render(&SignedOut {
        frame: Frame::new(&app, ""),
        heading: "Signed out",
        text: "Any page signs you in again.",
    })?;
    Ok(([set(&app.config, SESSION, "", Age::ZERO)], page).into_response())
}
