//! `/tests/{id}/skip`: the narrowest entry that would skip a failing test, and what else it hides.

use askama::Template;
use axum::{extract::State, response::Response};

use super::offers::{self, Chosen};
use crate::{
    app::{
        App,
        input::Problems,
        skips::proposal::{self, Proposals, SkipWish},
    },
    model::{Target, TestId},
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Id, Query},
        link::{Choice, Link},
        pages::{
            format::ShowCount,
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

#[derive(Template)]
#[template(path = "skips/new_skip.html")]
struct NewSkipPage<'a> {
    frame: Frame<'a>,
    id: TestId,
    link: &'a Link,
    proposals: &'a Proposals,
    choices: [Choice; 2],
    /// What stands in the field.
    ticket: String,
    problems: Problems,
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<TestId>,
    Query(wish): Query<SkipWish>,
    Query(chosen): Query<Chosen>,
    link: Link,
) -> PageResult<Response> {
    if chosen.is_download() {
        let proposals = proposal::for_test(&app, id, &wish).await?;
        return chosen.download(proposals.offers.iter().filter_map(|offer| offer.pull.as_ref()));
    }
    render(&app, id, wish, link, Problems::default()).await
}

pub async fn open(
    State(app): State<App>,
    Actor(actor): Actor,
    Id(id): Id<TestId>,
    Query(wish): Query<SkipWish>,
    link: Link,
    Form(chosen): Form<Chosen>,
) -> PageResult<Response> {
    match Submission::of(proposal::open(&app, &actor, id, &wish, &chosen.key).await)? {
        Submission::Stored(()) => Ok(forms::go_to(link)),
        Submission::Refused(problems) => render(&app, id, wish, link, problems).await,
    }
}

async fn render(
    app: &App,
    id: TestId,
    mut wish: SkipWish,
    link: Link,
    mut problems: Problems,
) -> PageResult<Response> {
    // A mistyped filter is told beside its field, and is no reason to refuse the page.
    let refused = problems.clone();
    let wrong_ticket = wish.take_wrong_ticket(&app.config, &mut problems);
    let link = if wrong_ticket.is_some() { link.without("ticket") } else { link };
    let proposals = proposal::for_test(app, id, &wish).await?;
    let ticket = wrong_ticket.or(proposals.ticket.clone()).unwrap_or_default();
    let choices = [
        link.choice("branch", "Branch", proposals.failing_branches.iter().map(String::as_str)),
        link.choice("target", "Target", proposals.failing_targets.iter().map(Target::as_str)),
    ];
    let frame = Frame::new(app, "/skips");
    let page =
        NewSkipPage { frame, id, link: &link, proposals: &proposals, choices, ticket, problems };
    let page = forms::render(&page, &refused)?;
    Ok(offers::until_opened(proposals.offers.iter().filter_map(|offer| offer.pull.as_ref()), page))
}
