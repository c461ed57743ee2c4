//! Signing in with GitHub and out, and who a secret belongs to.

use anyhow::Context;

use crate::{
    app::{App, Error, Result},
    clients::github::sign_in,
    model::Identity,
    store::{events, operations::credentials},
};

/// A sign-in that has been begun. The browser keeps its secrets while the person is at GitHub.
pub struct Attempt {
    /// Ties GitHub's answer to this browser.
    pub state: String,
    /// PKCE's, which shows GitHub that its code is redeemed by whoever asked for it.
    pub verifier: String,
    pub authorize_url: String,
}

pub fn begin(app: &App) -> Result<Attempt> {
    let secret = || credentials::random().context("cannot begin a sign-in");
    let state = secret()?;
    let verifier = secret()?;
    let authorize_url = sign_in::authorize_url(&app.config, &state, &verifier);
    Ok(Attempt { state, verifier, authorize_url })
}

/// Redeems GitHub's code, and gives the secret of a new session. Whoever may not have one is refused.
pub async fn finish(app: &App, code: &str, verifier: &str) -> Result<String> {
    let person = sign_in::person(&app.config, code, verifier).await;
    let person = person.map_err(|error| Error::refused("code", error.to_string()))?;
    let Some(permission) = person.permission else {
        let login = person.login;
        let why = if person.refusals.is_empty() {
            format!(
                "{login} is no active member of an organisation or team that may use this server"
            )
        } else {
            person.refusals.join(". ")
        };
        return Err(Error::refused("code", why));
    };
    let identity = Identity { name: person.login, permission };
    let mut db = app.store.db().await?;
    let issued = credentials::issue(&mut db, &identity, Some(person.id)).await?;
    let subject = format!("user {}", person.id);
    events::record_one(&mut db, &identity.name, &subject, "signed in", "").await?;
    Ok(issued.secret)
}

pub async fn end(app: &App, secret: &str) -> Result<()> {
    let mut db = app.store.db().await?;
    Ok(credentials::end_session(&mut db, secret).await?)
}

/// The holder of a session or a token, while it is valid.
pub async fn identify(app: &App, secret: &str) -> Result<Option<Identity>> {
    let mut db = app.store.db().await?;
    Ok(credentials::identify(&mut db, secret).await?)
}
