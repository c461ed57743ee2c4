//! Pipelines, their jobs and components, and the machines that they run on.

use aide::axum::{ApiRouter, routing::get_with};
use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    answers::{Answer, Listed},
    document::summary,
};
use crate::{
    app::{
        App, Window,
        ci::{
            component::{self, ComponentView},
            components::{self, ComponentFilter, ComponentState},
            job::{self, JobView},
            open_jobs::{self, OpenJob},
            pipelines::{
                self, JobsFilter, ListedJob, PipelineFilter, PipelineKey, PipelineRow, PipelineView,
            },
            runners::{self, MachineView, RunnerRow},
        },
        filters::LaneFilter,
        paging::Seek,
        scope::Scope,
    },
    model::{JobId, PipelineId},
    web::extract::{Id, Path, Query},
};

const PIPELINES_OF_COMPONENT: Window = Window { offset: 0, limit: 30 };
const JOBS_OF_MACHINE: Window = Window { offset: 0, limit: 100 };

pub fn routes() -> ApiRouter<App> {
    let about_jobs = "Jobs of branches that failed when they last ran, with no test to explain it";
    let about_component =
        "A component's causes and its last 30 pipelines; write / in its name as %2F";
    ApiRouter::new()
        .api_route("/pipelines", get_with(list_pipelines, summary("Pipelines, newest first")))
        .api_route("/pipelines/{id}", get_with(get_pipeline, summary("A pipeline as a grid")))
        .api_route(
            "/pipelines/{id}/jobs",
            get_with(
                list_jobs_of_pipeline,
                summary("The last attempt at each of a pipeline's jobs"),
            ),
        )
        .api_route("/jobs", get_with(list_open_jobs, summary(about_jobs)))
        .api_route("/jobs/{id}", get_with(get_job, summary("A job's steps, excerpt and tests")))
        .api_route(
            "/components",
            get_with(list_components, summary("Components, with their owners and where they fail")),
        )
        .api_route("/components/{name}", get_with(get_component, summary(about_component)))
        .api_route(
            "/runners",
            get_with(
                list_runners,
                summary("Trouble, speed and waits by pool and runner over 30 days"),
            ),
        )
        .api_route(
            "/runners/{name}",
            get_with(get_machine, summary("A pool or a runner, with its newest 100 jobs")),
        )
}

async fn list_pipelines(
    State(app): State<App>,
    Query(filter): Query<PipelineFilter>,
    seek: Seek<PipelineKey>,
) -> Answer<Listed<PipelineRow>> {
    Ok(Json(pipelines::seek(&app, &filter, &seek).await?.into()))
}

async fn get_pipeline(State(app): State<App>, Id(id): Id<PipelineId>) -> Answer<PipelineView> {
    Ok(Json(pipelines::view(&app, id).await?))
}

async fn list_jobs_of_pipeline(
    State(app): State<App>,
    Id(id): Id<PipelineId>,
    Query(filter): Query<JobsFilter>,
    seek: Seek<JobId>,
) -> Answer<Listed<ListedJob>> {
    let found = pipelines::jobs(&app, id, &filter, Window::ALL).await?;
    Ok(Json(seek.among(found.jobs, |listed| listed.job.id).into()))
}

async fn list_open_jobs(
    State(app): State<App>,
    Query(filter): Query<Scope>,
    seek: Seek<JobId>,
) -> Answer<Listed<OpenJob>> {
    let open = open_jobs::list(&app, &filter).await?;
    Ok(Json(seek.among(open, |open| open.job.id).into()))
}

async fn get_job(State(app): State<App>, Id(id): Id<JobId>) -> Answer<JobView> {
    Ok(Json(job::view(&app, id).await?))
}

#[derive(Deserialize, JsonSchema)]
struct NamePath {
    name: String,
}

async fn list_components(
    State(app): State<App>,
    Query(filter): Query<ComponentFilter>,
    seek: Seek<(String, String)>,
) -> Answer<Listed<ComponentState>> {
    let all = components::list(&app, &filter).await?;
    Ok(Json(seek.among(all, |one| (one.project.clone(), one.name.clone())).into()))
}

async fn get_component(
    State(app): State<App>,
    Path(path): Path<NamePath>,
    Query(filter): Query<LaneFilter>,
) -> Answer<ComponentView> {
    Ok(Json(component::view(&app, &path.name, &filter, PIPELINES_OF_COMPONENT).await?))
}

/// A pool, and one of its runners or `None` for the pool as a whole.
type RunnerKey = (String, Option<String>);

async fn list_runners(State(app): State<App>, seek: Seek<RunnerKey>) -> Answer<Listed<RunnerRow>> {
    let all = runners::list(&app).await?;
    let page = seek.among(all, |row| (row.pool.clone(), row.runner.clone()));
    Ok(Json(page.into()))
}

async fn get_machine(State(app): State<App>, Path(path): Path<NamePath>) -> Answer<MachineView> {
    Ok(Json(runners::view(&app, &path.name, JOBS_OF_MACHINE).await?))
}
