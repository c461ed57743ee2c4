//! `/mine`: what is on my plate, or on my team's?

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use chrono::{NaiveDate, Utc};
use cookie::time::Duration as Age;
use http::HeaderMap;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Deserialize;

use super::{
    format::{ShowCount, ShowText, ShowTime},
    forms,
    frame::{self, Frame},
};
use crate::{
    app::{
        App,
        failures::inbox::InboxCause,
        mine::{self, Mine},
        sorting::Sorting,
    },
    model::Week,
    web::{
        auth::{cookies, visitor::Actor},
        error::PageResult,
        extract::{PageNumber, Query},
        link::{Choice, Link, Pager},
    },
};

const CAUSES_PER_PAGE: i64 = 20;
const CAUSE_COLUMNS: &[&str] = &["title", "targets", "failures", "ticket"];
const COMPONENTS_SHOWN: usize = 30;
const KEPT_FOR: Age = Age::days(365);

#[derive(Deserialize)]
pub struct Whose {
    owner: Option<String>,
}

#[derive(Template)]
#[template(path = "mine.html")]
struct MinePage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    mine: &'a Mine,
    causes: &'a [InboxCause],
    pager: Pager,
    /// The page opens with this owner when its address names none.
    is_own: bool,
    everybody: &'a [String],
    today: NaiveDate,
    this_week: Week,
}

impl MinePage<'_> {
    fn list(&self, path: &str, filter: &str) -> Link {
        Link::at(path).with(filter, &self.mine.owner)
    }

    fn is_overdue(&self, due: &NaiveDate) -> bool {
        *due < self.today
    }
}

pub async fn show(
    State(app): State<App>,
    Actor(visitor): Actor,
    Query(whose): Query<Whose>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    headers: HeaderMap,
    link: Link,
) -> PageResult {
    let kept = cookies::read(&headers, cookies::OWNER);
    let own = kept.map_or(visitor, |name| percent_decode_str(&name).decode_utf8_lossy().into());
    let mut mine = mine::view(&app, whose.owner.as_deref().unwrap_or(&own)).await?;
    sorting.apply(&mut mine.causes)?;
    let everybody = mine::everybody(&app).await?;
    let choice = link.choice("owner", "Person or team", everybody.iter().map(String::as_str));
    let window = page.window(CAUSES_PER_PAGE);
    let causes = window.of(&mine.causes);
    let zone = app.config.review.time_zone;
    let frame = Frame::new(&app, "/mine").sorting_only(&link, CAUSE_COLUMNS);
    // The page does not link to itself.
    frame.mentions.is_first(frame.owner_page(&mine.owner));
    frame::render(&MinePage {
        frame,
        link: &link,
        choices: vec![Choice { unchosen: "Me", ..choice }],
        pager: link.pager(window, causes.len(), Some(mine.causes.len() as i64))?,
        causes,
        is_own: mine.owner == own,
        mine: &mine,
        everybody: &everybody,
        today: Utc::now().with_timezone(&zone).date_naive(),
        this_week: Week::of(Utc::now(), zone),
    })
}

/// Has this browser open the page with that owner from now on. It stores nothing on the server, so a
/// viewer may do it too.
pub async fn keep(State(app): State<App>, Query(whose): Query<Whose>) -> Response {
    let age = if whose.owner.is_some() { KEPT_FOR } else { Age::ZERO };
    let name = whose.owner.unwrap_or_default();
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC).to_string();
    ([cookies::set(&app.config, cookies::OWNER, &name, age)], forms::go_to("/mine")).into_response()
}
