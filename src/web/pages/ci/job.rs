//! `/jobs/{id}`: what happened in this job?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::job::{self, JobRow, JobView},
    },
    model::{Environment, JobId, Step, Took},
    web::{
        error::PageResult,
        extract::Id,
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "ci/job.html")]
struct JobPage<'a> {
    frame: Frame<'a>,
    view: JobView,
}

impl JobPage<'_> {
    fn other_jobs(&self) -> Vec<(&'static str, &[JobRow])> {
        vec![("Other attempts", &self.view.attempts), ("In earlier pipelines", &self.view.earlier)]
    }

    fn is_key_line(&self, line: &str) -> bool {
        self.view.listed.job.line.as_ref().is_some_and(|key| !key.is_empty() && line.contains(key))
    }

    fn mark_of(&self, step: &Step) -> &'static str {
        match step.conclusion.as_deref() {
            Some("success") => "passed",
            Some("failure" | "timed_out") => "failed",
            Some("skipped") => "skipped",
            Some(_) => "warning",
            None => "not-run",
        }
    }

    fn took_before(&self, step: &Step) -> Option<Took> {
        self.view.steps_before.iter().find(|before| before.name == step.name)?.took()
    }
}

pub async fn show(State(app): State<App>, Id(id): Id<JobId>) -> PageResult {
    let view = job::view(&app, id).await?;
    frame::render(&JobPage { frame: Frame::new(&app, "/pipelines"), view })
}
