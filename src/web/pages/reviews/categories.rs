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
            deeds::Deed,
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
    link: &'a Link,
    form: &'a RulesForm,
    problems: &'a Problems,
    /// The rules that somebody has stored since the form was first shown.
    theirs: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct RulesForm {
    rules: String,
    revision: String,
}

#[derive(Deserialize)]
pub struct Start {
    /// With any value, the form holds the starting set in place of the stored rules.
    starting_set: Option<String>,
}

impl CategoriesPage<'_> {
    fn holds_starting_set(&self) -> bool {
        self.form.rules == tidy(categories::STARTING_SET)
    }
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    Query(start): Query<Start>,
    link: Link,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, filter.project.as_deref()).await?;
    let stored = categories::rules(&app, project.name()).await?;
    let rules = if start.starting_set.is_some() { categories::STARTING_SET } else { &stored.rules };
    let form = RulesForm { rules: tidy(rules), revision: stored.revision.to_string() };
    render(&app, &project, &link, &form, &Problems::default(), None)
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
    let replaced = categories::replace_unless_empty(&app, &actor, &project, &change).await;
    match Submission::of(replaced)? {
        Submission::Stored(()) => {
            let parity = link.on("/parity").without("starting_set");
            Ok(forms::go_to(Deed::SaveCategories.told_on(&parity)))
        }
        Submission::Refused(problems) => {
            let stored = categories::rules(&app, project.name()).await?;
            let form = RulesForm { revision: stored.revision.to_string(), ..form };
            let theirs = (stored.revision != change.revision).then_some(stored.rules);
            render(&app, &project, &link, &form, &problems, theirs)
        }
    }
}

fn render(
    app: &App,
    project: &KnownProject,
    link: &Link,
    form: &RulesForm,
    problems: &Problems,
    theirs: Option<String>,
) -> PageResult<Response> {
    let frame = Frame::new(app, "/parity");
    forms::render(
        &CategoriesPage { frame, project: project.name(), link, form, problems, theirs },
        problems,
    )
}
