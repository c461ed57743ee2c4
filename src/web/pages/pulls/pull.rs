//! `/pulls/{owner}/{name}/{number}`: is this red the pull request's fault?

use askama::Template;
use axum::{extract::State, response::Response};
use http::Uri;
use serde::Deserialize;

use crate::{
    app::{
        App,
        ci::{CellState, table},
        input::Problems,
        pulls::{
            Presence, PullAddress, PullName, Standing,
            edit::{self, ChangeCommand},
            report::{self, ReportWithHistory},
        },
    },
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Path},
        link::Link,
        pages::{
            ci::grid::Checks,
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Submission},
            frame::Frame,
        },
    },
};

const CAUSES_SHOWN: usize = 60;
const CAUSES_OPEN: usize = 3;
const FAILURES_PER_CAUSE: usize = 12;
const COMMANDS_PER_CAUSE: usize = 3;
/// With more, the grid is the way to them.
const RUNS_NAMED: usize = 8;
const TICKETS_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "pulls/pull.html")]
struct PullPage<'a> {
    frame: Frame<'a>,
    name: &'a PullName,
    github_url: String,
    /// `None` for one that is only known by a reference to it.
    stored: Option<ReportWithHistory>,
    typed: &'a ChangeCommand,
    problems: &'a Problems,
}

#[derive(Deserialize)]
pub struct ChangeForm {
    #[serde(flatten)]
    command: ChangeCommand,
    /// Set by the buttons on `/backports`, to that page's address with its filters.
    back: Option<String>,
    /// In place of `back`, it leads to this project's backports.
    project: Option<String>,
}

pub async fn show(
    State(app): State<App>,
    Path(address): Path<PullAddress>,
) -> PageResult<Response> {
    let name = address.read()?;
    render(&app, &name, &ChangeCommand::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Path(address): Path<PullAddress>,
    Form(form): Form<ChangeForm>,
) -> PageResult<Response> {
    let name = address.read()?;
    let result = edit::apply(&app, &actor, &name, &form.command).await;
    if let Submission::Refused(problems) = Submission::of(result)? {
        return render(&app, &name, &form.command, &problems).await;
    }
    let backports = form.back.and_then(|address| address.parse::<Uri>().ok());
    Ok(match (backports.filter(|address| address.path() == "/backports"), form.project) {
        (Some(address), _) => {
            forms::go_to(format!("/backports?{}", address.query().unwrap_or_default()))
        }
        (_, Some(project)) => forms::go_to(Link::at("/backports").with("project", project)),
        _ => forms::go_to(name.path()),
    })
}

async fn render(
    app: &App,
    name: &PullName,
    typed: &ChangeCommand,
    problems: &Problems,
) -> PageResult<Response> {
    let stored = report::with_history(app, name).await?;
    let page = PullPage {
        frame: Frame::new(app, "/pulls"),
        name,
        github_url: format!("{}/{}/pull/{}", app.config.github_web_url(), name.repo, name.number),
        stored,
        typed,
        problems,
    };
    forms::render(&page, problems)
}
