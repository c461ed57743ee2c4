//! What belongs to a person or a team.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{answers::Answer, document::summary};
use crate::{
    app::{
        App,
        mine::{self, Mine},
    },
    web::{auth::visitor::Actor, extract::Query},
};

pub fn routes() -> ApiRouter<App> {
    let about = "The causes, actions, skips and components of a person or a team";
    ApiRouter::new().api_route("/mine", get_with(get_mine, summary(about)))
}

#[derive(Deserialize, JsonSchema)]
struct Whose {
    /// By default, whoever asks.
    owner: Option<String>,
}

async fn get_mine(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(whose): Query<Whose>,
) -> Answer<Mine> {
    Ok(Json(mine::view(&app, &whose.owner.unwrap_or(actor)).await?))
}
