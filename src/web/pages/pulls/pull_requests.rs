//! `/pulls` and `/pulls/{owner}/{name}/{n}`: is this red the pull request's fault?

use askama::Template;
use axum::{
    extract::{Path, State},
    response::{IntoResponse, Redirect, Response},
};

use crate::{
    app::App,
    config::check_name,
    model::{PullId, RepoName},
    store::{
        Db,
        events::{self, Event},
        pulls::{
            changes::{self, Decision},
            report::PullReport,
            summaries::{self, PullBrief},
        },
        results::lanes,
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::{self, PageError, PageResult},
        form::Form,
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 60;
const FAILURES_SHOWN: usize = 100;

#[derive(Template)]
#[template(path = "pulls/pulls.html")]
struct PullsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    choices: Vec<Choice>,
    pulls: Vec<PullBrief>,
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Link) -> PageResult<Response> {
    if let Some(text) = params.get("q") {
        let (repo, number) = crate::recognize::pulls::parse(text).map_err(PageError::BadRequest)?;
        return Ok(Redirect::to(&format!("/pulls/{repo}/{number}")).into_response());
    }
    let window = params.window(ROWS_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let pulls =
        summaries::recent(&mut db, params.get("project"), params.get("with").is_some(), window)
            .await?;
    let projects = lanes::project_names(&mut db).await?;
    let choices = vec![
        params.choice("project", "Project", projects.iter().map(String::as_str)),
        params.choice("with", "With", ["test results"]),
    ];
    let pager = params.pager(window, pulls.len(), None);
    Ok(frame::render(&PullsPage {
        frame: Frame::new(&app, "/pulls"),
        params: &params,
        choices,
        pulls,
        pager,
    })?
    .into_response())
}

#[derive(Template)]
#[template(path = "pulls/pull.html")]
struct PullPage<'a> {
    frame: Frame<'a>,
    form: &'a Form,
    /// Its page on GitHub.
    url: String,
    name: String,
    /// `None` for one that is only known by a reference to it.
    report: Option<PullReport>,
    events: Vec<Event>,
}

pub type Address = Path<(String, String, String)>;

/// The repository, the number, and the pull request if it is stored.
pub async fn find(
    db: &mut Db,
    Path((owner, name, number)): &Address,
) -> PageResult<(RepoName, i32, Option<PullId>)> {
    let (repo, number) = crate::recognize::pulls::parse(&format!("{owner}/{name}#{number}"))
        .map_err(PageError::NotFound)?;
    let id = changes::find(db, repo.as_str(), number).await?;
    Ok((repo, number, id))
}

pub async fn show(State(app): AppState, address: Address) -> PageResult<Response> {
    render(&app, &address, &Form::default()).await
}

pub async fn edit(
    State(app): AppState,
    actor: Actor,
    address: Address,
    mut form: Form,
) -> PageResult<Response> {
    let Some(own) = apply(&app, &actor, &address, &mut form).await? else {
        return render(&app, &address, &form).await;
    };
    let back = match form.text("project") {
        "" => own,
        project => Link::at("/backports").with("project", project).to_string(),
    };
    Ok(Redirect::to(&back).into_response())
}

/// The pull request's path; `None` if the form is refused.
pub async fn apply(
    app: &App,
    actor: &Actor,
    address: &Address,
    form: &mut Form,
) -> PageResult<Option<String>> {
    let mut transaction = app.store.begin().await?;
    let (repo, number, id) = find(&mut transaction, address).await?;
    let id = id.ok_or_else(|| error::missing("pull request", &format!("{repo}#{number}")))?;
    let (branch, other) =
        (form.read("branch", check_name), form.read("other", crate::recognize::pulls::parse));
    let decision = match (form.text("do"), branch, other) {
        (action @ ("split" | "unsplit"), _, _) => {
            Some((Decision::Split(action == "split"), String::new()))
        }
        (action, Some(branch), _) => Some((
            Decision::NotNeeded { branch: branch.clone(), holds: action != "needed" },
            branch,
        )),
        (_, _, Some((repo, number))) => changes::find(&mut transaction, repo.as_str(), number)
            .await?
            .map(|other| (Decision::Join(other), format!("{repo}#{number}"))),
        _ => None,
    };
    let Some((decision, detail)) = decision.filter(|_| form.is_valid()) else {
        form.refuse("other", "Name a pull request that is stored here.");
        return Ok(None);
    };
    changes::decide(&mut transaction, &actor.0, id, &decision, &detail).await?;
    transaction.commit().await?;
    Ok(Some(format!("/pulls/{repo}/{number}")))
}

async fn render(app: &App, address: &Address, form: &Form) -> PageResult<Response> {
    let mut db = app.store.snapshot().await?;
    let (repo, number, id) = find(&mut db, address).await?;
    let url = format!("{}/{repo}/pull/{number}", app.config.github_web_url());
    let mut page = PullPage {
        frame: Frame::new(app, "/pulls"),
        form,
        url,
        name: format!("{repo}#{number}"),
        report: None,
        events: Vec::new(),
    };
    if let Some(id) = id {
        page.report = Some(
            PullReport::load(&mut db, id, &app.config.targets, |repo, branch| {
                app.config.is_release_branch(repo, branch)
            })
            .await?,
        );
        page.events = events::of(&mut db, &[format!("pull {id}")]).await?;
    }
    Ok(form.respond(frame::render(&page)?))
}
