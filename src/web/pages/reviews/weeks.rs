//! `/reviews`: the weeks that can be reviewed, and those that have been.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        filters::ProjectFilter,
        reviews::weekly::weeks::{self, ReviewWeek},
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::ShowCount,
            frame::{self, Frame},
        },
    },
};

const WEEKS_PER_PAGE: i64 = 26;

#[derive(Template)]
#[template(path = "reviews/weeks.html")]
struct WeeksPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    weeks: &'a [ReviewWeek],
    pager: Pager,
}

pub async fn list(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let all = weeks::list(&app, filter.project.as_deref()).await?;
    let choice = project_choice(&app, &link).await?;
    let window = page.window(WEEKS_PER_PAGE);
    let weeks = window.of(&all);
    frame::render(&WeeksPage {
        frame: Frame::new(&app, "/reviews"),
        link: &link,
        choices: vec![choice],
        weeks,
        pager: link.pager(window, weeks.len(), Some(all.len() as i64))?,
    })
}

pub(super) async fn project_choice(app: &App, link: &Link) -> PageResult<Choice> {
    let projects = weeks::projects(app).await?;
    Ok(link.choice("project", "Project", projects.iter().map(String::as_str)))
}
