//! The weekly review.

use std::cmp::Reverse;

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Done, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        filters::ProjectFilter,
        paging::Seek,
        reviews::weekly::{
            document::Review,
            meeting::{self, Button, MeetingEntry},
            review,
            tests_behind::{self, FigureFilter, WeekTest},
            weeks::{self, ReviewWeek},
        },
    },
    model::{RunId, TestId},
    web::{
        auth::visitor::Actor,
        extract::{Body, Path, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route(
            "/reviews",
            get_with(list_weeks, summary("The weeks that have results or a closed review")),
        )
        .api_route(
            "/reviews/{week}",
            get_with(get_review, summary("The review of an ISO week, such as 2025-W50")).post_with(
                edit_review,
                summary("Record a decision, finish an action, close the review or add a note"),
            ),
        )
        .api_route(
            "/reviews/{week}/tests",
            get_with(week_tests, summary("The tests behind a figure")),
        )
}

#[derive(Deserialize, JsonSchema)]
struct WeekPath {
    week: String,
}

async fn list_weeks(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    seek: Seek<Reverse<String>>,
) -> Answer<Listed<ReviewWeek>> {
    let all = weeks::list(&app, filter.project.as_deref()).await?;
    Ok(Json(seek.among(all, |one| Reverse(one.week.clone())).into()))
}

async fn get_review(
    State(app): State<App>,
    Path(path): Path<WeekPath>,
    Query(filter): Query<ProjectFilter>,
) -> Answer<Review> {
    let week = review::week_named(&path.week)?;
    let review = review::of_week(&app, filter.project.as_deref(), week).await?;
    Ok(Json(review))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MeetingEdit {
    /// An item's; without one, a decision is other business.
    subject: Option<String>,
    /// The item's project, where its subject stands for several.
    of: Option<String>,
    decision: Option<String>,
    owner: Option<String>,
    due: Option<NaiveDate>,
    ticket: Option<String>,
    /// Each of these comes in place of a decision.
    note: Option<String>,
    action: Option<MeetingAction>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum MeetingAction {
    Done,
    Reopen,
    Close,
}

impl From<MeetingEdit> for MeetingEntry {
    fn from(edit: MeetingEdit) -> Self {
        Self {
            subject: edit.subject.unwrap_or_default(),
            project: edit.of.unwrap_or_default(),
            decision: edit.decision.unwrap_or_default(),
            owner: edit.owner.unwrap_or_default(),
            due: edit.due.into(),
            ticket: edit.ticket.unwrap_or_default(),
            seen: None,
            note: edit.note.unwrap_or_default(),
            button: match edit.action {
                Some(MeetingAction::Done) => Button::Done,
                Some(MeetingAction::Reopen) => Button::Reopen,
                Some(MeetingAction::Close) => Button::Close,
                None => Button::Save,
            },
        }
    }
}

async fn edit_review(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(path): Path<WeekPath>,
    Query(filter): Query<ProjectFilter>,
    Body(edit): Body<MeetingEdit>,
) -> Answer<Done> {
    let week = review::week_named(&path.week)?;
    meeting::record(&app, &actor, filter.project.as_deref(), week, &edit.into()).await?;
    Ok(Json(Done::SAVED))
}

async fn week_tests(
    State(app): State<App>,
    Path(path): Path<WeekPath>,
    Query(figure): Query<FigureFilter>,
    seek: Seek<(RunId, TestId)>,
) -> Answer<Listed<WeekTest>> {
    let week = review::week_named(&path.week)?;
    let tests = tests_behind::seek(&app, week, &figure, &seek).await?;
    Ok(Json(tests.into()))
}
