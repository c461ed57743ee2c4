//! The tokens with which programs use the API.

pub use crate::store::operations::credentials::{Issued, Token};
use crate::{
    app::{App, Error, Result},
    model::Identity,
    store::{
        events,
        operations::credentials::{self},
    },
};

pub async fn list(app: &App) -> Result<Vec<Token>> {
    let mut db = app.store.db().await?;
    Ok(credentials::tokens(&mut db).await?)
}

pub async fn create(app: &App, actor: &str, holder: &Identity) -> Result<Issued> {
    let mut transaction = app.store.begin().await?;
    let issued = credentials::issue(&mut transaction, holder, None).await?;
    let subject = format!("token {}", issued.id);
    events::record_one(&mut transaction, actor, &subject, "created", &holder.name).await?;
    transaction.commit().await?;
    Ok(issued)
}

/// Gives the token's name.
pub async fn revoke(app: &App, actor: &str, id: i32) -> Result<String> {
    let mut transaction = app.store.begin().await?;
    let Some(name) = credentials::revoke(&mut transaction, id).await? else {
        return Err(Error::NotFound(format!(
            "there is no token {id}; `gfxtriage tokens list` shows the ids"
        )));
    };
    events::record_one(&mut transaction, actor, &format!("token {id}"), "revoked", &name).await?;
    transaction.commit().await?;
    Ok(name)
}
