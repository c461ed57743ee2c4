//! Parity with CUDA, with its annotations and categories.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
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
        reviews::parity::{
            annotations::{self, Amendment, AnnotationEdit, Mode},
            categories::{self, CategoryRules},
            gaps::{self, GapFilter},
            overview::{self, ParityRow},
            project::KnownProject,
            report::{self, GapTest, ParityChoice, ParityReport},
        },
    },
    model::{Target, TestId, TestName},
    web::{
        auth::visitor::Actor,
        extract::{Body, Path, Query},
    },
};

pub fn routes() -> ApiRouter<App> {
    ApiRouter::new()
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
