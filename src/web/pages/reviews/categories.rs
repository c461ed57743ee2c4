//! `/parity/categories`: a project's rules for sorting skip reasons.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};

use crate::{
    app::App,
    store::reviews::category_rules,
    triage::categories::Categories,
    web::{
        AppState,
        auth::visitor::Actor,
        error::PageResult,
        form::{self, Form},
        link::Link,
        pages::frame::{self, Frame},
    },
};

#[derive(Template)]
#[template(path = "reviews/categories.html")]
struct CategoriesPage<'a> {
    frame: Frame<'a>,
    project: &'a str,
    form: &'a Form,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult {
    let mut db = app.store.db().await?;
    let project = params.needed_project(&mut db).await?;
    let (text, revision) = category_rules::text(&mut db, project).await?;
    frame::render(&CategoriesPage {
        frame: Frame::new(&app, "/parity"),
        project,
        form: &Form::filled([("rules", text), ("revision", revision.to_string())]),
    })
}

pub async fn save(
    State(app): AppState,
    actor: Actor,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    let project = params.needed_project(&mut app.store.db().await?).await?;
    if apply(&app, &actor, project, &mut form).await? {
        return Ok(Redirect::to(&params.on("/parity").to_string()).into_response());
    }
    Ok(form.respond(frame::render(&CategoriesPage {
        frame: Frame::new(&app, "/parity"),
        project,
        form: &form,
    })?))
}

/// False if the form is refused.
pub async fn apply(app: &App, actor: &Actor, project: &str, form: &mut Form) -> PageResult<bool> {
    let text = form
        .read("rules", |text| Categories::parse(text).and(form::any_text(text)))
        .unwrap_or_default();
    if form.is_valid() {
        let mut transaction = app.store.begin().await?;
        if !category_rules::save(
            &mut transaction,
            &actor.0,
            project,
            &text,
            form.text("revision").parse().unwrap_or(0),
        )
        .await?
        {
            form.refuse("rules", "Someone changed the rules while you had them open. Copy your text, and load the page again.");
        }
        transaction.commit().await?;
    }
    Ok(form.is_valid())
}
