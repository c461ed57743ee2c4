//! `/parity/categories`: a project's rules for sorting skip reasons.

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use crate::{
    app::{
        App,
        filters::ProjectFilter,
        input::{Problems, tidy},
        reviews::parity::{
            categories::{self, CategoryRules},
            project::KnownProject,
        },
    },
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Query},
        link::Link,
        pages::{
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

#[derive(Template)]
#[template(path = "reviews/categories.html")]
struct CategoriesPage<'a> {
    frame: Frame<'a>,
    project: &'a str,
    form: &'a RulesForm,
    problems: &'a Problems,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RulesForm {
    rules: String,
    revision: String,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    let stored = categories::rules(&app, project.name()).await?;
    let form = RulesForm { rules: tidy(&stored.rules), revision: stored.revision.to_string() };
    render(&app, &project, &form, &Problems::default())
}

pub async fn save(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(filter): Query<ProjectFilter>,
    link: Link,
    Form(form): Form<RulesForm>,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    let change =
        CategoryRules { rules: form.rules.clone(), revision: form.revision.parse().unwrap_or(0) };
    let replaced = categories::replace(&app, &actor, &project, &change).await;
    match Submission::of(replaced)? {
        Submission::Stored(()) => Ok(forms::go_to(link.on("/parity"))),
        Submission::Refused(problems) => render(&app, &project, &form, &problems),
    }
}

fn render(
    app: &App,
    project: &KnownProject,
    form: &RulesForm,
    problems: &Problems,
) -> PageResult<Response> {
    let frame = Frame::new(app, "/parity");
    forms::render(&CategoriesPage { frame, project: project.name(), form, problems }, problems)
}
