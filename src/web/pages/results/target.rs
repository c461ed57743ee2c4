//! `/targets/{gfx}`: what fails here, by cause?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App, LiveLane, Window,
        results::target::{self, CauseFailures, StateCounts, TargetFailures, TargetFilter},
        scope::Origin,
        sorting::Sorting,
    },
    model::{FailureState, Target},
    web::{
        error::PageResult,
        extract::{PageNumber, Path, Query},
        link::{Choice, Link, Pager},
        pages::{
            failures::rows::Columns,
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
            glossary,
        },
    },
};

const CAUSES_PER_PAGE: i64 = 40;
const NOTICES_UNFOLDED: usize = 2;
const MAX_NOTICES: usize = 100;
const FAILURES_PER_PAGE: i64 = 100;

#[derive(Template)]
#[template(path = "results/target.html")]
struct TargetPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    view: &'a TargetFailures,
    target: &'a Target,
    relatives: Vec<Target>,
    incomplete: Vec<&'a LiveLane>,
    dark: Vec<&'a LiveLane>,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    columns: Columns,
    is_one_cause: bool,
    pager: Pager,
}

impl TargetPage<'_> {
    /// A real message under the cause's title, unless that says it all.
    fn example(&self, group: &CauseFailures) -> Option<String> {
        let message = &group.rows.first()?.failure.message;
        let adds_nothing = message.is_empty() || message.trim_end().ends_with(&group.cause.title);
        if self.is_one_cause || adds_nothing { None } else { Some(message.one_line()) }
    }

    fn link_to(&self, target: &Target) -> Link {
        let other = self.link.on(format!("/targets/{target}"));
        other.without("cause").without("variant").without("pool")
    }

    fn link_to_runs(&self) -> Link {
        let runs = self.link.on("/runs").with("target", self.target);
        runs.without("state").without("cause").without("variant").without("pool")
    }
}

pub async fn show(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(filter): Query<TargetFilter>,
    Query(origin): Query<Origin>,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let is_one_cause = filter.cause.is_some();
    let window = page.window(if is_one_cause { FAILURES_PER_PAGE } else { CAUSES_PER_PAGE });
    let view = target::failures(&app, &name, &filter, &origin, &sorting, window).await?;
    let mut rows = view.causes.iter().flat_map(|group| &group.rows);
    frame::render(&TargetPage {
        frame: Frame::new(&app, "/targets"),
        link: &link,
        view: &view,
        target: &view.target,
        relatives: view.relatives(&app.config),
        incomplete: view.current_lanes().filter(|lane| !lane.complete).collect(),
        dark: view.dark_lanes(&app.config),
        choices: choices(&link, &filter, &view.lanes),
        tiles: tiles(&link, view.counts, filter.state),
        columns: Columns {
            test: true,
            lane: !view.is_of_one_place(),
            elsewhere: rows.any(|row| !row.elsewhere.is_empty()),
            messages: is_one_cause,
        },
        is_one_cause,
        pager: pager(&link, window, &view.causes, is_one_cause)?,
    })
}

fn pager(
    link: &Link,
    window: Window,
    causes: &[CauseFailures],
    is_one_cause: bool,
) -> PageResult<Pager> {
    match causes.first() {
        None => link.pager(window, 0, Some(0)),
        Some(only) if is_one_cause => {
            link.pager(window, only.rows.len(), Some(only.cause.failures))
        }
        Some(first) => link.pager(window, causes.len(), Some(first.cause.of_causes)),
    }
}

/// Each offers only what the ones before it leave.
fn choices(link: &Link, filter: &TargetFilter, lanes: &[LiveLane]) -> Vec<Choice> {
    let in_project = lanes.iter().filter(|lane| filter.fits_project(lane));
    let on_branch =
        Vec::from_iter(lanes.iter().filter(|lane| filter.fits_project_and_branch(lane)));
    let variants =
        on_branch.iter().filter(|lane| !lane.is_of_jobs).map(|lane| lane.variant.as_str());
    let mut choices = vec![
        link.choice("project", "Project", lanes.iter().map(|lane| lane.project.as_str())),
        link.choice("branch", "Branch", in_project.map(|lane| lane.branch.as_str())),
        link.choice("variant", "Variant", variants),
    ];
    choices.extend(link.job_choices(&on_branch));
    choices.extend(link.origin_choices(lanes));
    choices
}

fn tiles(link: &Link, counts: StateCounts, chosen: Option<FailureState>) -> Vec<Tile> {
    let all = Tile {
        mark: "",
        label: "open failures",
        meaning: glossary::meaning("word", "failure"),
        count: counts.total(),
        url: link.with("state", "").to_string(),
        is_current: chosen.is_none(),
    };
    let by_state = FailureState::OPEN.map(|state| Tile {
        mark: state.as_str(),
        label: state.label(),
        meaning: glossary::meaning("state", state.label()),
        count: counts.of(state),
        url: link.with("state", state).to_string(),
        is_current: chosen == Some(state),
    });
    [all].into_iter().chain(by_state).collect()
}
