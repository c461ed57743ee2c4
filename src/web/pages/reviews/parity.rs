//! `/parity`: how far is each target from CUDA, in which areas, and who owns each?

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App,
        reviews::{
            self, annotation_table,
            parity::{GapTest, ParityReport, UNCLASSIFIED},
        },
    },
    model::{LaneId, ShowCount, Target, TestId, Time},
    recognize::TicketScope,
    store::{
        Db,
        results::{lanes, tests},
        reviews::{
            parity,
            parity_runs::{Basis, Commits},
        },
        skips::ledger::{self, SkipBrief},
    },
    triage::parity::{GapKind, ParityFigures},
    web::{
        AppState,
        auth::visitor::Actor,
        error::{PageError, PageResult},
        form::{self, Form},
        link::{Link, Pager},
        pages::{
            charts::{self, Bar},
            files,
            format::{ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 80;
const BARS: usize = 12;

/// A filter of the list of tests, its chart's title, and a test's value for it.
type Facet = (&'static str, &'static str, fn(&GapTest) -> &str);

const FACETS: [Facet; 4] = [
    ("category", "By category", |gap| &gap.category),
    ("file", "By file", |gap| &gap.test.file),
    ("reason", "By reason", |gap| if gap.message.is_empty() { "none given" } else { &gap.message }),
    (
        "assignee",
        "By assignee",
        |gap| if gap.assignee.is_empty() { "nobody" } else { &gap.assignee },
    ),
];

#[derive(Serialize, JsonSchema)]
pub struct ParityRow {
    pub project: String,
    pub target: Target,
    /// `None` where no commit has complete runs on both sides.
    basis: Option<Basis>,
    figures: Option<ParityFigures>,
}

/// Each ROCm target of the projects that have CUDA results.
pub async fn rows(app: &App, db: &mut Db, project: Option<&str>) -> PageResult<Vec<ParityRow>> {
    let (lanes, mut rows, until) = (lanes::live(db, project).await?, Vec::new(), Time::MAX_UTC);
    for own in lanes
        .chunk_by(|a, b| a.project == b.project)
        .filter(|own| own.iter().any(|lane| lane.target == Target::cuda()))
    {
        let commits = Commits::load(db, &own[0].project, until).await?;
        for target in Frame::new(app, "").in_order(
            own.iter().map(|lane| &lane.target).filter(|target| **target != Target::cuda()),
        ) {
            let basis = commits.basis(&target, None, until);
            let figures = match &basis {
                Some(basis) => {
                    Some(parity::figures(db, basis, &app.config.review.parity_leaves_out).await?)
                }
                None => None,
            };
            rows.push(ParityRow { project: own[0].project.clone(), target, basis, figures });
        }
    }
    Ok(rows)
}

pub async fn report(app: &App, db: &mut Db, params: &Link) -> PageResult<ParityReport> {
    let project = params.needed_project(db).await?;
    let target = app
        .config
        .targets
        .parse(params.get("target").unwrap_or_default())
        .map_err(PageError::BadRequest)?;
    let basis = reviews::parity::basis(db, project, &target, params.get("branch")).await?;
    let basis = basis.ok_or_else(|| {
        PageError::NotFound(format!(
            "There is no figure: {}.",
            reviews::parity::no_basis(project, &target)
        ))
    })?;
    let with_failed = params.one_of("status")? == Some(GapKind::Failed);
    Ok(ParityReport::load(db, &app.config, basis, with_failed).await?)
}

/// Without a status, those that count against parity.
pub fn chosen<'a>(report: &'a ParityReport, params: &Link) -> PageResult<Vec<&'a GapTest>> {
    let status: Option<GapKind> = params.one_of("status")?;
    let fits = |gap: &&GapTest| {
        status.map_or(gap.status != GapKind::Failed, |status| status == gap.status)
            && params.get("config").is_none_or(|config| config == gap.config)
            && FACETS.iter().all(|(name, _, value)| {
                params.get(name).is_none_or(|wanted| wanted == value(gap).trim())
            })
    };
    Ok(report.tests.iter().filter(fits).collect())
}

#[derive(Template)]
#[template(path = "reviews/parity.html")]
struct ParityPage<'a> {
    frame: Frame<'a>,
    rows: Vec<ParityRow>,
}

#[derive(Template)]
#[template(path = "reviews/parity_target.html")]
struct GapsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    /// The same page without its filters.
    plain: Link,
    form: &'a Form,
    report: &'a ParityReport,
    tiles: Vec<Tile>,
    charts: Vec<(&'static str, Vec<Bar>)>,
    /// Each with its skips and their tickets.
    tests: Vec<(&'a GapTest, Vec<SkipBrief>, BTreeSet<String>)>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult<Response> {
    if params.get("target").is_some() {
        return render(&app, &params, &Form::default()).await;
    }
    let rows = rows(&app, &mut app.store.db().await?, params.get("project")).await?;
    Ok(frame::render(&ParityPage { frame: Frame::new(&app, "/parity"), rows })?.into_response())
}

pub async fn export(State(app): AppState, params: Link) -> PageResult<Response> {
    let mut db = app.store.db().await?;
    let report = report(&app, &mut db, &params).await?;
    Ok(files::download(
        &format!("parity-{}.csv", report.basis.target),
        report.sheet(&mut db, &app.config).await?,
    ))
}

pub async fn annotate(
    State(app): AppState,
    actor: Actor,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    if apply(&app, &actor, &params, &mut form).await? {
        return Ok(Redirect::to(&params.to_string()).into_response());
    }
    render(&app, &params, &form).await
}

/// An empty field changes nothing. False if the form is refused.
pub async fn apply(app: &App, actor: &Actor, params: &Link, form: &mut Form) -> PageResult<bool> {
    let is_clearing = form.text("do") == "clear";
    let cells = ["reason", "assignee", "note"].map(|name| {
        if is_clearing { Some(String::new()) } else { form.read(name, form::any_text) }
    });
    let mut transaction = app.store.begin().await?;
    let names = tests::names(
        &mut transaction,
        &form.all("id").filter_map(|id| id.parse().ok().map(TestId)).collect::<Vec<_>>(),
    )
    .await?;
    if names.is_empty() || cells.iter().all(Option::is_none) {
        form.refuse("id", "Tick the tests and fill in a field first.");
    }
    if form.is_valid() {
        let project = params.needed_project(&mut transaction).await?;
        annotation_table::apply(
            &mut transaction,
            &actor.0,
            project,
            names.into_values().map(|test| (test, cells.clone())).collect(),
        )
        .await?;
        transaction.commit().await?;
    }
    Ok(form.is_valid())
}

async fn render(app: &App, params: &Link, form: &Form) -> PageResult<Response> {
    let (window, mut db) = (params.window(ROWS_PER_PAGE)?, app.store.db().await?);
    let report = report(app, &mut db, params).await?;
    let chosen = chosen(&report, params)?;
    let lane_of = |gap: &GapTest| {
        report
            .basis
            .runs
            .iter()
            .find(|pair| pair.config == gap.config)
            .map_or(LaneId(0), |pair| pair.rocm[0].lane)
    };
    let mut skips = ledger::covering(
        &mut db,
        &window.of(&chosen).iter().map(|gap| (lane_of(gap), gap.id)).collect::<Vec<_>>(),
    )
    .await?;
    let tests = window.of(&chosen).iter().map(|&gap| {
        let skips = skips.remove(&(lane_of(gap), gap.id)).unwrap_or_default();
        let tickets = skips.iter().flat_map(|skip| skip.tickets.clone()).chain(
            app.config
                .tickets
                .tickets(&format!("{} {}", gap.message, gap.comments), TicketScope::default()),
        );
        let tickets = tickets.collect();
        (gap, skips, tickets)
    });
    let chart = |&(name, title, value): &Facet| {
        let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
        chosen
            .iter()
            .map(|gap| value(gap))
            .filter(|value| !value.is_empty())
            .for_each(|value| *counts.entry(value).or_default() += 1);
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| Reverse(*count));
        (
            title,
            charts::bars(
                counts
                    .into_iter()
                    .take(BARS)
                    .map(|(value, count)| {
                        (value.one_line(), count, params.with(name, value).to_string())
                    })
                    .collect(),
            ),
        )
    };
    let plain = Link::at("/parity")
        .with("project", &report.basis.project)
        .with("target", &report.basis.target)
        .with("branch", params.get("branch").unwrap_or_default());
    let tile = |mark, label, count, url: Link| Tile {
        mark,
        label,
        count,
        is_current: url.to_string() == params.with("page", "").to_string(),
        url: url.to_string(),
    };
    let figures = report.figures;
    let mut tiles = vec![tile("", "disagree", figures.skipped + figures.missed, plain.clone())];
    tiles.extend(
        GapKind::ALL.into_iter().zip([figures.skipped, figures.missed, figures.failed]).map(
            |(kind, count)| {
                tile(kind.words().1, kind.words().0, count, plain.with("status", kind.words().0))
            },
        ),
    );
    tiles.push(tile(
        "untriaged",
        UNCLASSIFIED,
        report.categories.get(UNCLASSIFIED).copied().unwrap_or(0),
        plain.with("category", UNCLASSIFIED),
    ));
    let page = GapsPage {
        frame: Frame::new(app, "/parity"),
        pager: params.pager(window, window.of(&chosen).len(), Some(chosen.len() as i64)),
        charts: FACETS.iter().map(chart).collect(),
        tests: tests.collect(),
        report: &report,
        params,
        plain,
        form,
        tiles,
    };
    Ok(form.respond(frame::render(&page)?))
}
