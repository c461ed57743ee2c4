//! `/reviews/{week}`: what changed this week, and what did we decide?

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use chrono::Utc;
use http::{StatusCode, header};
use serde::Deserialize;

use super::{
    export::ExportFormat,
    review_body::{MeetingFields, ReviewBody},
    weeks,
};
use crate::{
    app::{
        App,
        reviews::weekly::{
            document::Review,
            meeting::{self, MeetingEntry},
            preparing, review,
        },
    },
    model::Week,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Path, Query},
        link::{Choice, Link},
        pages::{
            files,
            forms::{self, Submission},
            frame::{self, Frame},
            mentions::Mentions,
        },
    },
};

#[derive(Template)]
#[template(path = "reviews/review.html")]
struct ReviewPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    form: &'a MeetingFields,
    choices: Vec<Choice>,
    week: Week,
    has_begun: bool,
    body: ReviewBody<'a>,
}

#[derive(Template)]
#[template(path = "reviews/preparing.html")]
struct PreparingPage<'a> {
    frame: Frame<'a>,
    week: Week,
}

/// How soon a browser asks again for a review that is being prepared.
const REFRESH_SECONDS: &str = "2";

#[derive(Deserialize)]
pub struct ReviewQuery {
    project: Option<String>,
    /// A file in place of the page.
    format: Option<ExportFormat>,
    /// The number of the one slide to show.
    present: Option<usize>,
    /// The key of the list to show in full.
    all: Option<String>,
}

pub async fn show(
    State(app): State<App>,
    Path(week): Path<String>,
    Query(query): Query<ReviewQuery>,
    link: Link,
) -> PageResult<Response> {
    let week = review::week_named(&week)?;
    let Some(format) = query.format else {
        return match preparing::review_if_ready(&app, query.project.as_deref(), week).await? {
            Some(review) => {
                render(&app, week, review, &query, &link, &MeetingFields::default()).await
            }
            None => being_prepared(&app, week),
        };
    };
    let review = review::of_week(&app, query.project.as_deref(), week).await?;
    let content = format.write(&review, &app.config)?;
    Ok(files::download(&format!("review-{week}.{}", format.extension()), content))
}

fn being_prepared(app: &App, week: Week) -> PageResult<Response> {
    let page = frame::render(&PreparingPage { frame: Frame::new(app, "/reviews"), week })?;
    Ok((StatusCode::ACCEPTED, [(header::REFRESH, REFRESH_SECONDS)], page).into_response())
}

#[derive(Deserialize)]
pub struct MeetingForm {
    /// The id of the place on the page to go back to.
    #[serde(default)]
    at: String,
    #[serde(flatten)]
    entry: MeetingEntry,
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(week): Path<String>,
    Query(query): Query<ReviewQuery>,
    link: Link,
    Form(MeetingForm { at, entry }): Form<MeetingForm>,
) -> PageResult<Response> {
    let week = review::week_named(&week)?;
    let recorded = meeting::record(&app, &actor, query.project.as_deref(), week, &entry).await;
    match Submission::of(recorded)? {
        Submission::Stored(()) => {
            let place: String = at.chars().filter(char::is_ascii_alphabetic).collect();
            Ok(forms::go_to(format!("{link}#{place}")))
        }
        Submission::Refused(problems) => {
            let review = review::of_week(&app, query.project.as_deref(), week).await?;
            render(&app, week, review, &query, &link, &MeetingFields { entry, problems }).await
        }
    }
}

async fn render(
    app: &App,
    week: Week,
    review: Review,
    query: &ReviewQuery,
    link: &Link,
    form: &MeetingFields,
) -> PageResult<Response> {
    let choice = weeks::project_choice(app, link).await?;
    let mut body = ReviewBody {
        mentions: Mentions::default(),
        review: &review,
        root: app.config.path_prefix().to_owned(),
        is_export: false,
        form: review.closed_by.is_none().then_some(form),
        slide: None,
        unfolded: query.all.as_deref(),
    };
    body.slide = query.present.map(|slide| slide.clamp(1, body.slide_count()));
    let frame = Frame::new(app, "/reviews");
    let has_begun = week.start(app.config.review.time_zone) <= Utc::now();
    let page = ReviewPage { frame, link, form, choices: vec![choice], week, has_begun, body };
    forms::render(&page, &form.problems)
}
