//! `/parity/annotations`: the annotation table, out to a spreadsheet and back.

use askama::Template;
use axum::{
    extract::{Multipart, State},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;

use crate::{
    app::{
        App,
        reviews::annotation_table::{self, Amendment},
    },
    model::ShowCount,
    store::reviews::annotations,
    web::{
        AppState,
        auth::visitor::Actor,
        error::{PageError, PageResult},
        link::Link,
        pages::{
            files,
            frame::{self, Frame},
        },
    },
};

pub const MAX_BYTES: usize = 16 << 20;

#[derive(Template)]
#[template(path = "reviews/annotations.html")]
struct AnnotationsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    project: &'a str,
    problem: Option<String>,
    changes: Option<Vec<Amendment>>,
    /// The file of a preview, to be sent again with the confirmation.
    previewed: Option<String>,
}

impl<'a> AnnotationsPage<'a> {
    async fn new(app: &'a App, params: &'a Link) -> PageResult<Self> {
        let project = params.needed_project(&mut app.store.db().await?).await?;
        Ok(Self {
            frame: Frame::new(app, "/parity"),
            params,
            project,
            problem: None,
            changes: None,
            previewed: None,
        })
    }
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    frame::render(&AnnotationsPage::new(&app, &params).await?)
}

pub async fn export(State(app): AppState, params: Link) -> PageResult<Response> {
    let mut db = app.store.db().await?;
    let project = params.needed_project(&mut db).await?;
    Ok(files::download(
        "annotations.tsv",
        annotation_table::write(&annotations::of_project(&mut db, project).await?)?,
    ))
}

/// The field `file` gives a preview; `confirmed` stores it.
pub async fn import(
    State(app): AppState,
    actor: Actor,
    params: Link,
    mut fields: Multipart,
) -> PageResult<Response> {
    let mut page = AnnotationsPage::new(&app, &params).await?;
    let unreadable = |error: axum::extract::multipart::MultipartError| {
        PageError::BadRequest(format!(
            "The file cannot be received ({}); the limit is {} MiB.",
            error.body_text(),
            MAX_BYTES >> 20
        ))
    };
    let field = fields
        .next_field()
        .await
        .map_err(unreadable)?
        .ok_or_else(|| PageError::BadRequest("Choose a file first.".into()))?;
    let is_confirmed = field.name() == Some("confirmed");
    let sent = field.bytes().await.map_err(unreadable)?;
    let bytes =
        if is_confirmed { BASE64_STANDARD.decode(&sent).unwrap_or_default() } else { sent.into() };
    match annotation_table::read(&bytes) {
        Ok(entries) => {
            let mut transaction = app.store.begin().await?;
            page.changes = Some(
                annotation_table::apply(&mut transaction, &actor.0, page.project, entries).await?,
            );
            match is_confirmed {
                true => transaction.commit().await?,
                false => page.previewed = Some(BASE64_STANDARD.encode(bytes)),
            }
        }
        Err(problem) => page.problem = Some(problem),
    }
    Ok((
        if page.problem.is_some() { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK },
        frame::render(&page)?,
    )
        .into_response())
}
