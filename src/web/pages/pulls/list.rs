//! `/pulls`: the pull requests that changed last, and the way to any other.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

use crate::{
    app::{
        App,
        pulls::{
            PullName,
            list::{self, ListedPull, PullFilter, RecentPulls},
        },
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            forms,
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "pulls/list.html")]
struct PullsPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    pulls: Vec<ListedPull>,
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<PullFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    if let Some(name) = filter.q.as_ref().and_then(|text| text.parse::<PullName>().ok()) {
        return Ok(forms::go_to(name.path()));
    }
    let window = page.window(list::FIRST_PAGE.limit);
    let RecentPulls { pulls, projects } = list::recent(&app, &filter, window).await?;
    let page = PullsPage {
        frame: Frame::new(&app, "/pulls"),
        link: &link,
        choices: vec![
            link.choice("project", "Project", projects.iter().map(String::as_str)),
            link.choice("with", "With", ["test results"]),
        ],
        pager: link.pager(window, pulls.len(), None)?,
        pulls,
    };
    Ok(frame::render(&page)?.into_response())
}
