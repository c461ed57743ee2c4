//! `/components`: which libraries and suites are tested, whose are they, and where do they fail?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::components::{self, ComponentFilter, ComponentState},
        filters::{self, NOBODY},
        sorting::Sorting,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "ci/components.html")]
struct ComponentsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    components: &'a [ComponentState],
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<ComponentFilter>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let mut all = components::list(&app, &filter).await?;
    sorting.apply(&mut all)?;
    let components = window.of(&all);
    let lanes = filters::choices(&app).await?;
    let choices = vec![
        link.choice("project", "Project", lanes.iter().map(|lane| lane.project.as_str())),
        link.choice("owner", "Owner", app.config.owners.names().chain([NOBODY])),
    ];
    frame::render(&ComponentsPage {
        frame: Frame::new(&app, "/components").sorting(&link),
        pager: link.pager(window, components.len(), Some(all.len() as i64))?,
        link: &link,
        choices,
        components,
    })
}
