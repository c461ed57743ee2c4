//! `/targets`: which GPUs are tested, and how much fails on each?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        filters::{self, ProjectFilter},
        results::targets::{self, TargetState},
        sorting::Sorting,
    },
    model::FailureState,
    web::{
        error::PageResult,
        extract::Query,
        link::{Choice, Link},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "results/targets.html")]
struct TargetsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    rows: Vec<TargetState>,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    Query(sorting): Query<Sorting>,
    link: Link,
) -> PageResult {
    let mut rows = targets::list(&app, &filter).await?;
    sorting.apply(&mut rows)?;
    let lanes = filters::choices(&app).await?;
    let projects = lanes.iter().map(|lane| lane.project.as_str());
    frame::render(&TargetsPage {
        frame: Frame::new(&app, "/targets").sorting(&link),
        choices: vec![link.choice("project", "Project", projects)],
        link: &link,
        rows,
    })
}
