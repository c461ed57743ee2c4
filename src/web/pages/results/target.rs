//! `/targets/{gfx}`: what fails here, by cause?

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Redirect,
};

use crate::{
    app::failures::rows::{self, FailureRow},
    model::{CauseId, FailureState, Target},
    store::{
        Window,
        failures::open_failures::{self, CauseGroup, FailureFilter, StateCounts},
        results::{
            lanes::{self, LiveLane},
            run_details::{self, RunJob},
        },
    },
    web::{
        AppState,
        error::{PageError, PageResult},
        link::{Choice, Link, Pager},
        pages::{
            failures::rows::Columns,
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const CAUSES_PER_PAGE: i64 = 40;
const FAILURES_PER_PAGE: i64 = 100;
/// Shared out among the causes of a page, each of which links to the rest of its own.
const PREVIEW_ROWS: i64 = 120;

#[derive(Template)]
#[template(path = "results/target.html")]
struct TargetPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    target: &'a Target,
    all_targets: Vec<Target>,
    /// The family's chips, or the chip's family, where they have results.
    relatives: Vec<Target>,
    /// The newest of the lanes shown; `None` if there are none.
    newest: Option<&'a LiveLane>,
    incomplete: Vec<&'a LiveLane>,
    dark: Vec<&'a LiveLane>,
    infrastructure: Vec<RunJob>,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    causes: Vec<(CauseGroup, Vec<FailureRow>)>,
    columns: Columns,
    is_one_cause: bool,
    pager: Pager,
}

impl TargetPage<'_> {
    /// A real message under the cause's title, unless that says it all.
    fn example(&self, cause: &CauseGroup, rows: &[FailureRow]) -> Option<String> {
        let message = &rows.first()?.failure.message;
        (!self.is_one_cause && !message.is_empty() && !message.trim_end().ends_with(&cause.title))
            .then(|| message.one_line())
    }

    fn link_to(&self, target: &Target) -> Link {
        self.params.on(format!("/targets/{target}")).with("cause", "").with("variant", "")
    }
}

pub async fn first(State(app): AppState) -> PageResult<Redirect> {
    let lanes = lanes::live(&mut app.store.db().await?, None).await?;
    let targets = Frame::new(&app, "").in_order(lanes.iter().map(|lane| &lane.target));
    Ok(Redirect::to(&targets.first().map_or("/".to_owned(), |target| format!("/targets/{target}"))))
}

pub async fn show(State(app): AppState, Path(name): Path<String>, params: Link) -> PageResult {
    let frame = Frame::new(&app, "/targets");
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, None).await?;
    // A target stays reachable after the configuration that added it is gone.
    let stored = lanes.iter().map(|lane| &lane.target).find(|target| target.as_str() == name);
    let target = stored
        .cloned()
        .map_or_else(|| app.config.targets.parse(&name), Ok)
        .map_err(PageError::NotFound)?;
    let shown_targets = app.config.targets.with_relatives(&target);
    let one_cause: Option<CauseId> = params.parsed("cause")?;
    let filter = FailureFilter {
        project: params.get("project"),
        branch: params.get("branch"),
        targets: Some(&shown_targets),
        variant: params.get("variant"),
        state: params.one_of("state")?,
        causes: one_cause.as_ref().map(std::slice::from_ref),
        test: None,
    };
    let counts: StateCounts =
        open_failures::counts_by_lane(&mut db, filter).await?.into_values().sum();
    let window =
        params.window(if one_cause.is_some() { FAILURES_PER_PAGE } else { CAUSES_PER_PAGE })?;
    let groups = open_failures::causes(
        &mut db,
        filter,
        if one_cause.is_some() { Window::ALL } else { window },
    )
    .await?;
    let ids: Vec<CauseId> = groups.iter().map(|group| group.id).collect();
    let per_cause = if one_cause.is_some() { window } else { preview(&groups) };
    let found = open_failures::list(
        &mut db,
        FailureFilter { causes: Some(&ids), ..filter },
        per_cause,
        &app.config.tickets,
    )
    .await?;
    let mut rows = rows::build(&mut db, &app.config, &lanes, found).await?;

    let pager = match one_cause {
        Some(_) => {
            params.pager(window, rows.len(), Some(groups.first().map_or(0, |group| group.failures)))
        }
        None => params.pager(
            window,
            groups.len(),
            Some(groups.first().map_or(0, |group| group.of_causes)),
        ),
    };
    let has_elsewhere = rows.iter().any(|row| !row.elsewhere.is_empty());
    let causes = groups.into_iter().map(|group| {
        let own = rows.extract_if(.., |row| row.failure.cause == group.id).collect();
        (group, own)
    });
    let fits = |wanted: Option<&str>, value: &str| wanted.is_none_or(|wanted| wanted == value);
    let here = lanes.iter().filter(|lane| shown_targets.contains(&lane.target));
    let in_project = here.clone().filter(|lane| fits(filter.project, &lane.project));
    let on_branch = in_project.clone().filter(|lane| fits(filter.branch, &lane.branch));
    let shown = on_branch.clone().filter(|lane| fits(filter.variant, &lane.variant));
    let newest = shown.clone().max_by_key(|lane| lane.latest_ran_at);
    let is_one_place = shown
        .clone()
        .all(|lane| lane.target == target && newest.is_some_and(|one| lane.is_on_branch_of(one)));
    let troubled: Vec<_> = shown
        .clone()
        .filter(|lane| lane.infrastructure_failures > 0)
        .map(|lane| lane.latest_run)
        .collect();
    let mut infrastructure = run_details::jobs(&mut db, &troubled).await?;
    infrastructure.retain(|job| job.infrastructure && !job.is_superseded);
    db.commit().await?;
    frame::render(&TargetPage {
        infrastructure,
        dark: shown.clone().filter(|lane| lane.dark).collect(),
        columns: Columns {
            test: true,
            lane: !is_one_place,
            elsewhere: has_elsewhere,
            messages: one_cause.is_some(),
        },
        params: &params,
        target: &target,
        all_targets: frame.in_order(lanes.iter().map(|lane| &lane.target).chain([&target])),
        relatives: frame
            .in_order(shown.clone().map(|lane| &lane.target).filter(|other| **other != target)),
        newest,
        incomplete: shown.filter(|lane| !lane.complete).collect(),
        choices: vec![
            params.choice("project", "Project", here.map(|lane| lane.project.as_str())),
            params.choice("branch", "Branch", in_project.map(|lane| lane.branch.as_str())),
            params.choice("variant", "Variant", on_branch.map(|lane| lane.variant.as_str())),
        ],
        tiles: tiles(&params, counts, filter.state),
        causes: causes.collect(),
        is_one_cause: one_cause.is_some(),
        pager,
        frame,
    })
}

/// As many rows per cause as keep the page within its budget.
fn preview(groups: &[CauseGroup]) -> Window {
    let rows_with = |limit: i64| groups.iter().map(|group| group.failures.min(limit)).sum::<i64>();
    Window {
        offset: 0,
        limit: (1..=6).rfind(|&limit| rows_with(limit) <= PREVIEW_ROWS).unwrap_or(1),
    }
}

fn tiles(params: &Link, counts: StateCounts, chosen: Option<FailureState>) -> Vec<Tile> {
    let by_state =
        [FailureState::New, FailureState::Failing, FailureState::NotRun].map(|state| Tile {
            mark: state.as_str(),
            label: state.label(),
            count: counts.of(state),
            url: params.with("state", state).to_string(),
            is_current: chosen == Some(state),
        });
    let url = params.with("state", "").to_string();
    let all =
        Tile { mark: "", label: "open", count: counts.total(), url, is_current: chosen.is_none() };
    [all].into_iter().chain(by_state).collect()
}
