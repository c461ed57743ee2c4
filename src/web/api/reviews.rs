//! The weekly review and parity.

use std::cmp::Reverse;

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    answers::{Answer, Done, Listed},
    document::summary,
};
use crate::{
    app::{
        App,
        filters::ProjectFilter,
        paging::Seek,
        reviews::{
            parity::{
                annotations::{self, Amendment, AnnotationEdit, Mode},
                categories::{self, CategoryRules},
                gaps::{self, GapFilter},
                overview::{self, ParityRow},
                project::KnownProject,
                report::{self, GapTest, ParityChoice, ParityReport},
            },
            weekly::{
                document::Review,
                meeting::{self, Button, MeetingEntry},
                review,
                tests_behind::{self, FigureFilter, WeekTest},
                weeks::{self, ReviewWeek},
            },
        },
    },
    model::{RunId, Target, TestId, TestName},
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
        .api_route("/parity", get_with(list_parity, summary("Each target against CUDA")))
        .api_route(
            "/parity/{project}/{target}",
            get_with(get_parity, summary("One target against CUDA, by configuration and category")),
        )
        .api_route(
            "/parity/{project}/{target}/tests",
            get_with(list_gaps, summary("The tests on which they disagree")),
        )
        .api_route(
            "/annotations/{project}",
            get_with(list_annotations, summary("People's reasons, assignees and comments"))
                .post_with(
                    annotate,
                    summary("Set annotations, all or none; the answer is what changes"),
                ),
        )
        .api_route(
            "/categories/{project}",
            get_with(get_rules, summary("The rules that sort skip reasons"))
                .post_with(replace_rules, summary("Replace them")),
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

async fn list_parity(
    State(app): State<App>,
    Query(filter): Query<ProjectFilter>,
    seek: Seek<(String, Target)>,
) -> Answer<Listed<ParityRow>> {
    let rows = overview::rows(&app, filter.project.as_deref()).await?;
    Ok(Json(seek.among(rows, |row| (row.project.clone(), row.target.clone())).into()))
}

#[derive(Deserialize, JsonSchema)]
struct TargetPath {
    project: String,
    target: String,
}

#[derive(Deserialize, JsonSchema)]
struct BranchFilter {
    branch: Option<String>,
    /// Such as 2025-W50, for the figure at that week's end.
    week: Option<String>,
}

impl TargetPath {
    fn on(self, BranchFilter { branch, week }: BranchFilter) -> ParityChoice {
        ParityChoice { project: Some(self.project), target: Some(self.target), branch, week }
    }
}

async fn get_parity(
    State(app): State<App>,
    Path(path): Path<TargetPath>,
    Query(branch): Query<BranchFilter>,
) -> Answer<ParityReport> {
    let report = report::of_target(&app, &path.on(branch)).await?;
    Ok(Json(report))
}

async fn list_gaps(
    State(app): State<App>,
    Path(path): Path<TargetPath>,
    Query(branch): Query<BranchFilter>,
    Query(filter): Query<GapFilter>,
    seek: Seek<(TestId, String)>,
) -> Answer<Listed<GapTest>> {
    let tests = gaps::seek(&app, &path.on(branch), &filter, &seek).await?;
    Ok(Json(tests.into()))
}

#[derive(Deserialize, JsonSchema)]
struct ProjectPath {
    project: String,
}

/// In a change, a field that is null or left out stays as it is.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Annotated {
    test: String,
    reason: Option<String>,
    assignee: Option<String>,
    comments: Option<String>,
}

impl Annotated {
    fn into_edit(self) -> (TestName, AnnotationEdit) {
        // Postgres cannot store a NUL.
        let storable = |text: String| text.replace('\0', "");
        let edit = AnnotationEdit {
            reason: self.reason.map(storable),
            assignee: self.assignee.map(storable),
            comments: self.comments.map(storable),
        };
        (TestName::from_node_id(&storable(self.test)), edit)
    }
}

async fn list_annotations(
    State(app): State<App>,
    Path(path): Path<ProjectPath>,
    seek: Seek<String>,
) -> Answer<Listed<Annotated>> {
    let all = annotations::of_project(&app, &path.project).await?;
    let all = all.into_iter().map(|(test, note)| Annotated {
        test: test.to_string(),
        reason: Some(note.reason),
        assignee: Some(note.assignee),
        comments: Some(note.comments),
    });
    Ok(Json(seek.among(all.collect(), |one| one.test.clone()).into()))
}

#[derive(Deserialize, JsonSchema)]
struct DryRun {
    /// Only tell what would change.
    #[schemars(extend("enum" = ["true"]))]
    dry_run: Option<String>,
}

async fn annotate(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(path): Path<ProjectPath>,
    Query(DryRun { dry_run }): Query<DryRun>,
    Body(changes): Body<Vec<Annotated>>,
) -> Answer<Listed<Amendment>> {
    let project = KnownProject::find(&app, Some(&path.project)).await?;
    let edits = changes.into_iter().map(Annotated::into_edit).collect();
    let mode = if dry_run.as_deref() == Some("true") { Mode::Preview } else { Mode::Store };
    let amendments = annotations::edit(&app, &actor, &project, edits, mode).await?;
    Ok(Json(Listed::whole(amendments)))
}

async fn get_rules(State(app): State<App>, Path(path): Path<ProjectPath>) -> Answer<CategoryRules> {
    let rules = categories::rules(&app, &path.project).await?;
    Ok(Json(rules))
}

async fn replace_rules(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(path): Path<ProjectPath>,
    Body(change): Body<CategoryRules>,
) -> Answer<Done> {
    let project = KnownProject::find(&app, Some(&path.project)).await?;
    categories::replace(&app, &actor, &project, &change).await?;
    Ok(Json(Done::SAVED))
}
