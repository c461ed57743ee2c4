//! `/help`: where do I start, what does this word mean, and which keys are there?

use askama::Template;
use axum::extract::State;

use super::{
    frame::{self, Frame},
    glossary,
};
use crate::{app::App, model::Remedy, web::error::PageResult};

#[derive(Template)]
#[template(path = "help.html")]
struct HelpPage<'a> {
    frame: Frame<'a>,
}

pub async fn show(State(app): State<App>) -> PageResult {
    frame::render(&HelpPage { frame: Frame::new(&app, "/help") })
}
