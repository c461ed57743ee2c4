//! `/skips`: what is not being tested, why, since when, and is that still right?

use std::collections::BTreeSet;

use askama::Template;
use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use chrono::{TimeDelta, Utc};

use super::skip;
use crate::{
    app::App,
    model::{Finding, SkipId, SkipState, Target, Time},
    store::{
        Db,
        results::lanes,
        skips::ledger::{self, Outline, Skip, SkipFilter},
    },
    web::{
        AppState,
        auth::visitor::Actor,
        error::PageResult,
        form::Form,
        link::{Choice, Link, Pager},
        pages::{
            charts::{self, Bar, Line},
            format::{ShowCount, ShowText, ShowTime},
            frame::{self, Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 80;
const CHART_WEEKS: i32 = 26;
/// Each with the days that it starts at.
const AGES: [(&str, i64); 5] = [
    ("under 1 month", 0),
    ("1 to 3 months", 30),
    ("3 to 6 months", 91),
    ("6 to 12 months", 182),
    ("over 1 year", 365),
];
const UNKNOWN_AGE: &str = "not known";
const NOBODY: &str = "nobody";

#[derive(Template)]
#[template(path = "skips/ledger.html")]
struct SkipsPage<'a> {
    frame: Frame<'a>,
    params: &'a Link,
    form: &'a Form,
    ticked_ids: Vec<SkipId>,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    hidden: Vec<Bar>,
    ages: Vec<Bar>,
    burn_down: Option<Line>,
    has_any: bool,
    skips: Vec<Skip>,
    pager: Pager,
}

pub async fn show(State(app): AppState, params: Link) -> PageResult<Response> {
    render(&app, &params, &Form::default()).await
}

pub async fn edit(
    State(app): AppState,
    actor: Actor,
    params: Link,
    mut form: Form,
) -> PageResult<Response> {
    let ids: Vec<SkipId> = form.all("id").filter_map(|id| id.parse().ok()).map(SkipId).collect();
    if ids.is_empty() {
        form.refuse("id", "Tick the skips to change first.");
    }
    if skip::apply(&app, &actor, &ids, &mut form).await? {
        return Ok(Redirect::to(&params.to_string()).into_response());
    }
    render(&app, &params, &form).await
}

pub async fn export(State(app): AppState, params: Link) -> PageResult<Response> {
    let mut db = app.store.snapshot().await?;
    let all = in_scope(&app, &mut db, &params).await?;
    let skips = ledger::get(&mut db, &chosen(&all, &params)?).await?;
    let day = |at: Option<Time>| at.map(|at| at.day_text()).unwrap_or_default();
    let rows = skips.into_iter().map(|skip| {
        [
            skip.id.to_string(),
            skip.state.as_str().into(),
            skip.project,
            skip.source,
            skip.branch.unwrap_or_default(),
            skip.path,
            skip.line.to_string(),
            skip.mechanism,
            skip.pattern,
            skip.scope.describe_targets(),
            skip.scope.describe_limits(),
            skip.reason,
            skip.tickets.join(" "),
            skip.findings.iter().map(|finding| finding.as_str()).collect::<Vec<_>>().join(" "),
            skip.tests.to_string(),
            skip.failing.to_string(),
            day(skip.added_at),
            skip.owner.unwrap_or_default(),
            skip.revisit_on.map(|day| day.to_string()).unwrap_or_default(),
            skip.url.unwrap_or_default(),
        ]
    });
    let header = [
        "id",
        "state",
        "project",
        "source",
        "branch",
        "path",
        "line",
        "mechanism",
        "pattern",
        "targets",
        "limits",
        "reason",
        "tickets",
        "findings",
        "tests",
        "failing",
        "added",
        "owner",
        "revisit",
        "url",
    ];
    Ok(crate::web::pages::files::download(
        "skips.csv",
        crate::reports::table::write(b',', header, rows)?,
    ))
}

/// By the filters that the counts and charts follow too.
pub async fn in_scope(app: &App, db: &mut Db, params: &Link) -> PageResult<Vec<Outline>> {
    let targets = params.targets(&app.config)?;
    let filter = SkipFilter {
        project: params.get("project"),
        branch: params.get("branch"),
        targets: targets.as_deref(),
        text: params.get("q"),
        ticket: params.get("ticket"),
        mechanism: params.get("mechanism"),
        covering: None,
    };
    let mut all = ledger::find(db, filter).await?;
    all.retain(|skip| {
        params.get("owner").is_none_or(|owner| skip.owner.as_deref().unwrap_or(NOBODY) == owner)
    });
    Ok(all)
}

pub fn chosen(all: &[Outline], params: &Link) -> PageResult<Vec<SkipId>> {
    let (finding, state): (Option<Finding>, Option<SkipState>) =
        (params.one_of("finding")?, params.one_of("state")?);
    let only_failing = params.get("only") == Some("failing");
    let fits = |skip: &&Outline| {
        state.map_or(skip.is_current(), |state| skip.state == state)
            && finding.is_none_or(|finding| skip.findings.contains(&finding))
            && params.get("age").is_none_or(|age| age == age_of(skip))
            && (!only_failing || skip.failing > 0)
    };
    Ok(all.iter().filter(fits).map(|skip| skip.id).collect())
}

fn age_of(skip: &Outline) -> &'static str {
    let days = skip.added_at.map(|at| (Utc::now() - at).num_days().max(0));
    AGES.iter().rfind(|(_, from)| days >= Some(*from)).map_or(UNKNOWN_AGE, |age| age.0)
}

async fn render(app: &App, params: &Link, form: &Form) -> PageResult<Response> {
    let frame = Frame::new(app, "/skips");
    let window = params.window(ROWS_PER_PAGE)?;
    let mut db = app.store.snapshot().await?;
    let all = in_scope(app, &mut db, params).await?;
    let ids = chosen(&all, params)?;
    let skips = ledger::get(&mut db, window.of(&ids)).await?;
    let hidden = ledger::hidden(&mut db, params.get("project"), params.get("branch")).await?;
    let projects = lanes::project_names(&mut db).await?;
    let lanes = lanes::live(&mut db, params.get("project")).await?;
    db.commit().await?;

    let current = || all.iter().filter(|skip| skip.is_current());
    let sorted =
        |names: &mut dyn Iterator<Item = &str>| BTreeSet::from_iter(names.map(str::to_owned));
    let branches = sorted(
        &mut current()
            .map(|skip| skip.branch.as_str())
            .chain(lanes.iter().map(|lane| lane.branch.as_str())),
    );
    let owners = sorted(&mut current().filter_map(|skip| skip.owner.as_deref()));
    let mechanisms = sorted(&mut current().map(|skip| skip.mechanism.as_str()));
    let targets = frame.in_order(
        lanes.iter().map(|lane| &lane.target).filter(|target| **target != Target::cuda()),
    );
    let age_names = || AGES.iter().map(|age| age.0).chain([UNKNOWN_AGE]);
    let ages = age_names().map(|age| {
        (
            age.to_owned(),
            current().filter(|skip| age_of(skip) == age).count() as i64,
            params.with("age", age).to_string(),
        )
    });
    let hidden = frame.in_order(hidden.keys()).into_iter().map(|target| {
        (target.to_string(), hidden[&target], params.with("target", target).to_string())
    });
    let page = SkipsPage {
        choices: vec![
            params.choice("project", "Project", projects.iter().map(String::as_str)),
            params.choice("branch", "Branch", branches.iter().map(String::as_str)),
            params.choice("target", "Target", targets.iter().map(Target::as_str)),
            params.choice("mechanism", "Mechanism", mechanisms.iter().map(String::as_str)),
            params.choice("owner", "Owner", owners.iter().map(String::as_str).chain([NOBODY])),
            params.choice("age", "Age", age_names()),
            params.choice("ticket", "Ticket", []),
        ],
        tiles: tiles(&all, params),
        hidden: charts::bars(hidden.collect()),
        ages: charts::bars(ages.collect()),
        burn_down: burn_down(&all),
        ticked_ids: form.all("id").filter_map(|id| id.parse().ok()).collect(),
        has_any: !all.is_empty() || params.is_filtered(),
        pager: params.pager(window, skips.len(), Some(ids.len() as i64)),
        skips,
        frame,
        params,
        form,
    };
    Ok(form.respond(frame::render(&page)?))
}

fn tiles(all: &[Outline], params: &Link) -> Vec<Tile> {
    let plain = params.with("finding", "").with("state", "").with("only", "");
    let tile = |mark, label, key, value: &str, fits: &dyn Fn(&Outline) -> bool| {
        let url = plain.with(key, value).to_string();
        Tile {
            mark,
            label,
            count: all.iter().filter(|skip| fits(skip)).count() as i64,
            is_current: url == params.with("page", "").to_string(),
            url,
        }
    };
    let of_finding = |finding: Finding| {
        tile(
            super::marks::of_finding(&finding),
            finding.as_str(),
            "finding",
            finding.as_str(),
            &|skip| skip.is_current() && skip.findings.contains(&finding),
        )
    };
    let of_state = |state: SkipState| {
        tile("", state.as_str(), "state", state.as_str(), &|skip| skip.state == state)
    };
    let mut tiles = vec![tile("", "skips", "state", "", &Outline::is_current)];
    tiles.extend(Finding::ALL.map(of_finding));
    tiles.push(tile("", "cover failures", "only", "failing", &|skip| {
        skip.is_current() && skip.failing > 0
    }));
    tiles.extend([SkipState::Pending, SkipState::Removed].map(of_state));
    tiles.retain(|tile| tile.count > 0 || tile.is_current || tile.label == "skips");
    tiles
}

fn burn_down(all: &[Outline]) -> Option<Line> {
    let count = |week: i32| {
        let at = Utc::now() - TimeDelta::weeks(week.into());
        let was_there = |skip: &&Outline| {
            skip.state != SkipState::Pending
                && skip.added_at <= Some(at)
                && skip.removed_at.is_none_or(|removed| removed > at)
        };
        (at, all.iter().filter(was_there).count() as i64)
    };
    Line::through(&(0..=CHART_WEEKS).rev().map(count).collect::<Vec<_>>())
}
