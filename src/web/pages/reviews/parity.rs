//! `/parity`: how far is each target from CUDA? With a target, it is that target's page.

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Response},
};

use super::parity_target::TargetRequest;
use crate::{
    app::{
        App,
        input::Problems,
        reviews::parity::{
            annotations::{self, TickedTests},
            overview::{self, ParityRow},
            project::KnownProject,
            report::{self, ParityChoice},
            sheet,
        },
        sorting::Sorting,
    },
    model::ShowCount,
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, Query},
        link::Link,
        pages::{
            deeds::Told,
            files,
            format::{ShowText, ShowTime},
            forms::{self, Submission},
            frame::{self, Frame},
        },
    },
};

#[derive(Template)]
#[template(path = "reviews/parity.html")]
struct ParityPage<'a> {
    frame: Frame<'a>,
    rows: Vec<ParityRow>,
    told: Told,
}

impl ParityPage<'_> {
    fn link_to(&self, row: &ParityRow) -> Link {
        Link::at("/parity").with("project", &row.project).with("target", &row.target)
    }
}

/// The filters of a target's page do not count in the list of targets, even if they are wrong.
pub async fn show(
    State(app): State<App>,
    Query(choice): Query<ParityChoice>,
    Query(told): Query<Told>,
    Query(sorting): Query<Sorting>,
    link: Link,
    of_target: PageResult<TargetRequest>,
) -> PageResult<Response> {
    if choice.target.is_some() {
        return of_target?.render(&app, &TickedTests::default(), &Problems::default()).await;
    }
    let mut rows = overview::rows(&app, choice.project.as_deref()).await?;
    sorting.apply(&mut rows)?;
    let page = ParityPage { frame: Frame::new(&app, "/parity").sorting(&link), rows, told };
    Ok(frame::render(&page)?.into_response())
}

pub async fn export(
    State(app): State<App>,
    Query(choice): Query<ParityChoice>,
) -> PageResult<Response> {
    let report = report::of_target(&app, &choice).await?;
    let sheet = sheet::write(&app, &report).await?;
    Ok(files::download(&format!("parity-{}.csv", report.basis.target), sheet))
}

pub async fn annotate(
    State(app): State<App>,
    Actor(actor): Actor,
    request: TargetRequest,
    Form(ticked): Form<TickedTests>,
) -> PageResult<Response> {
    let project = KnownProject::find(&app, request.choice.project.as_deref()).await?;
    let edited = annotations::edit_ticked(&app, &actor, &project, &ticked).await;
    match Submission::of(edited)? {
        Submission::Stored(()) => {
            Ok(forms::go_to(request.link.on_same_page_with("saved", ticked.count())))
        }
        Submission::Refused(problems) => request.render(&app, &ticked, &problems).await,
    }
}
