//! `/tests/{id}/skip`: the narrowest entry that would skip a failing test, and what else it hides.

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        input::Problems,
        skips::proposal::{self, Proposals, SkipWish},
    },
    model::{Target, TestId},
    web::{
        error::PageResult,
        extract::{Id, Query},
        link::{Choice, Link},
        pages::{
            format::ShowCount,
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "skips/new_skip.html")]
struct NewSkipPage<'a> {
    frame: Frame<'a>,
    id: TestId,
    proposals: Proposals,
    choices: [Choice; 2],
    /// What stands in the field.
    ticket: String,
    problems: Problems,
}

pub async fn show(
    State(app): State<App>,
    Id(id): Id<TestId>,
    Query(mut wish): Query<SkipWish>,
    link: Link,
) -> PageResult {
    let mut problems = Problems::default();
    let wrong_ticket = wish.take_wrong_ticket(&app.config, &mut problems);
    let proposals = proposal::for_test(&app, id, &wish).await?;
    let ticket = wrong_ticket.or(proposals.ticket.clone()).unwrap_or_default();
    let choices = [
        link.choice("branch", "Branch", proposals.failing_branches.iter().map(String::as_str)),
        link.choice("target", "Target", proposals.failing_targets.iter().map(Target::as_str)),
    ];
    frame::render(&NewSkipPage {
        frame: Frame::new(&app, "/skips"),
        id,
        proposals,
        choices,
        ticket,
        problems,
    })
}
