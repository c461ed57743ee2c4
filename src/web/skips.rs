//! `/skips` and `/skips/{id}`: what is not being tested, and why?

use askama::Template;
use axum::extract::{Path, State};
use serde::Deserialize;

use super::{
    AppState,
    error::{self, PageResult},
    format::{ShowCount, ShowText, ShowTime},
    page::{self, Frame, Tile},
    params::{Choice, Pager, Params},
};
use crate::{
    model::{SkipId, Target, TestId, TestName},
    store::{
        Window, lanes,
        skip_ledger::{self, Skip, SkipFilter},
        tests,
    },
};

const ROWS_PER_PAGE: i64 = 100;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Only {
    Failing,
    Untracked,
}

#[derive(Template)]
#[template(path = "skips.html")]
struct SkipsPage<'a> {
    frame: Frame<'a>,
    params: &'a Params,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    has_any: bool,
    skips: Vec<Skip>,
    pager: Pager,
}

pub async fn list(State(app): AppState, params: Params) -> PageResult {
    let only: Option<Only> = params.one_of("only")?;
    let filter = SkipFilter {
        project: params.get("project"),
        branch: params.get("branch"),
        text: params.get("q"),
        has_ticket: (only == Some(Only::Untracked)).then_some(false),
        hides_failures: only == Some(Only::Failing),
        ..SkipFilter::default()
    };
    let window = params.window(ROWS_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let (skips, total) = skip_ledger::list(&mut db, filter, window).await?;
    let totals = skip_ledger::totals(&mut db, filter.project, filter.branch).await?;
    let projects = lanes::project_names(&mut db).await?;
    let tile = |mark, label, count, value, kind| Tile {
        mark,
        label,
        count,
        url: params.with("only", value).with("q", "").to_string(),
        is_current: only == kind && filter.text.is_none(),
    };
    page::render(&SkipsPage {
        frame: Frame::new(&app, "/skips"),
        params: &params,
        choices: vec![
            params.choice("project", "Project", projects.iter().map(String::as_str)),
            params.choice("branch", "Branch", totals.branches.iter().map(String::as_str)),
        ],
        tiles: vec![
            tile("", "skips", totals.skips, "", None),
            tile(
                "failing",
                "cover failing tests",
                totals.hiding_failures,
                "failing",
                Some(Only::Failing),
            ),
            tile(
                "warning",
                "have no ticket",
                totals.without_ticket,
                "untracked",
                Some(Only::Untracked),
            ),
        ],
        has_any: totals.skips > 0 || filter.project.is_some() || filter.branch.is_some(),
        pager: params.pager(window, skips.len(), Some(total)),
        skips,
    })
}

#[derive(Template)]
#[template(path = "skip.html")]
struct SkipPage<'a> {
    frame: Frame<'a>,
    skip: Skip,
    /// Each with the targets on which it failed when it last ran.
    tests: Vec<(TestId, TestName, Vec<Target>)>,
    pager: Pager,
}

pub async fn show(State(app): AppState, Path(id): Path<String>, params: Params) -> PageResult {
    let frame = Frame::new(&app, "/skips");
    let skip_id = SkipId(error::parse_id(&id, "skip")?);
    let mut db = app.store.snapshot().await?;
    let filter = SkipFilter { id: Some(skip_id), ..SkipFilter::default() };
    let skip = skip_ledger::list(&mut db, filter, Window::ALL)
        .await?
        .0
        .pop()
        .ok_or_else(|| error::missing("skip", &id))?;
    let mut covered = skip_ledger::covered_tests(&mut db, skip_id).await?;
    if params.one_of("only")? == Some(Only::Failing) {
        covered.retain(|_, targets| !targets.is_empty());
    }
    let window = params.window(ROWS_PER_PAGE)?;
    let named = tests::named(&mut db, &covered.keys().copied().collect::<Vec<_>>(), window).await?;
    let pager = params.pager(window, named.len(), Some(covered.len() as i64));
    let tests = named.into_iter().map(|(key, name)| {
        let targets: Vec<Target> =
            covered.remove(&key).into_iter().flatten().map(Target::from).collect();
        (key.test, name, frame.in_order(&targets))
    });
    page::render(&SkipPage { tests: tests.collect(), frame, skip, pager })
}
