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
        sorting::Sorting,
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

const PULLS_SORTED: i64 = 90;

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
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult<Response> {
    if let Some(name) = filter.q.as_ref().and_then(|text| text.parse::<PullName>().ok()) {
        return Ok(forms::go_to(name.path()));
    }
    let window = page.window(list::FIRST_PAGE.limit);
    let RecentPulls { pulls, projects } =
        list::recent(&app, &filter, sorting.rows_for(window, PULLS_SORTED)).await?;
    let pulls = sorting.page_of(pulls, window)?;
    let page = PullsPage {
        frame: Frame::new(&app, "/pulls").sorting(&link),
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
