//! `/`: where does it hurt?

use askama::Template;
use axum::extract::State;

use crate::{
    model::{RunId, Target, Time},
    store::{
        failures::{
            inbox,
            open_failures::{self, FailureFilter, StateCounts},
        },
        results::{
            lanes::{self, LiveLane},
            overview,
        },
    },
    web::{
        AppState,
        error::PageResult,
        link::Link,
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
            sparkline::{self, Sparkline},
        },
    },
};

#[derive(Template)]
#[template(path = "results/overview.html")]
struct OverviewPage<'a> {
    frame: Frame<'a>,
    targets: Vec<Target>,
    projects: Vec<(&'a str, Vec<Row<'a>>)>,
    totals: StateCounts,
}

struct Row<'a> {
    lane: &'a LiveLane,
    cells: Vec<Option<Cell<'a>>>,
}

struct Cell<'a> {
    counts: StateCounts,
    untriaged: i64,
    link: Link,
    trend: Option<Sparkline>,
    latest_run: RunId,
    ran_at: Time,
    /// For each of these, the first variant that is so.
    incomplete: Option<&'a LiveLane>,
    infrastructure: Option<&'a LiveLane>,
    dark: Option<&'a LiveLane>,
    muted: Option<&'a LiveLane>,
}

pub async fn show(State(app): AppState) -> PageResult {
    let mut db = app.store.snapshot().await?;
    let lanes = lanes::live(&mut db, None).await?;
    let counts = open_failures::counts_by_lane(&mut db, FailureFilter::default()).await?;
    let history = overview::failed_counts(&mut db, 2 * sparkline::DAYS).await?;
    let untriaged = inbox::counts_by_lane(&mut db).await?;
    db.commit().await?;

    let frame = Frame::new(&app, "/");
    let targets = frame.in_order(lanes.iter().map(|lane| &lane.target));
    let cell = |row: &LiveLane, target: &Target| {
        let variants: Vec<&LiveLane> = lanes
            .iter()
            .filter(|lane| lane.is_on_branch_of(row) && lane.target == *target)
            .collect();
        let first =
            |is_so: fn(&LiveLane) -> bool| variants.iter().copied().find(|lane| is_so(lane));
        let newest = variants.iter().max_by_key(|lane| lane.latest_ran_at)?;
        let trends: Vec<_> =
            variants.iter().filter_map(|lane| history.get(&lane.id)).map(Vec::as_slice).collect();
        Some(Cell {
            counts: variants.iter().filter_map(|lane| counts.get(&lane.id).copied()).sum(),
            untriaged: variants.iter().filter_map(|lane| untriaged.get(&lane.id)).sum(),
            link: Link::at(format!("/targets/{target}"))
                .with("project", &newest.project)
                .with("branch", &newest.branch),
            trend: Sparkline::of_lanes(&trends),
            latest_run: newest.latest_run,
            ran_at: newest.latest_ran_at,
            incomplete: first(|lane| !lane.complete),
            infrastructure: first(|lane| lane.infrastructure_failures > 0),
            dark: first(|lane| lane.dark),
            muted: first(|lane| lane.muted),
        })
    };
    let projects = lanes.chunk_by(|a, b| a.project == b.project).map(|project| {
        let rows = (project.chunk_by(LiveLane::is_on_branch_of)).map(|branch| Row {
            lane: &branch[0],
            cells: targets.iter().map(|target| cell(&branch[0], target)).collect(),
        });
        (project[0].project.as_str(), rows.collect())
    });
    let projects = projects.collect();
    frame::render(&OverviewPage {
        frame,
        targets,
        projects,
        totals: counts.values().copied().sum(),
    })
}
