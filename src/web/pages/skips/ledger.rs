//! `/skips`: what is not being tested, why, since when, and is that still right?

use askama::Template;
use axum::{extract::State, response::Response};
use serde::Deserialize;

use super::marks;
use crate::{
    app::{
        App,
        input::Problems,
        seen::Seen,
        skips::{
            edit::{self, SkipChanges},
            ledger::{self, Ledger, LedgerCounts, LedgerFilter, Skip},
            sheet, ticked,
        },
    },
    model::{Finding, SkipId, Target},
    web::{
        auth::visitor::Actor,
        error::PageResult,
        extract::{Form, PageNumber, Query},
        link::{Choice, Link, Pager},
        pages::{
            charts::{self, Bar, Line},
            files,
            format::{ShowCount, ShowText, ShowTime},
            forms::{self, Saved, Submission},
            frame::{Frame, Tile},
        },
    },
};

const ROWS_PER_PAGE: i64 = 80;

#[derive(Template)]
#[template(path = "skips/ledger.html")]
struct LedgerPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    has_any: bool,
    choices: Vec<Choice>,
    tiles: Vec<Tile>,
    hidden: Vec<Bar>,
    ages: Vec<Bar>,
    burn_down: Option<Line>,
    chosen_finding: Option<Finding>,
    skips: &'a [Skip],
    pager: Pager,
    seen: Seen,
    saved: Option<usize>,
    ticked_ids: Vec<SkipId>,
    /// All rows that fit the filters, on every page.
    matching: &'a [SkipId],
    takes_all: bool,
    changes: &'a SkipChanges,
    problems: &'a Problems,
}

#[derive(Default, Deserialize)]
pub struct LedgerForm {
    #[serde(default, rename = "id")]
    ticked: Vec<String>,
    /// All rows that fitted the filters when the page was made.
    #[serde(default)]
    all: String,
    #[serde(flatten)]
    changes: SkipChanges,
}

impl LedgerForm {
    fn ticked_ids(&self) -> Vec<SkipId> {
        ticked::parse(self.ticked.iter().chain([&self.all]))
    }
}

pub async fn show(
    State(app): State<App>,
    Query(filter): Query<LedgerFilter>,
    Query(page): Query<PageNumber>,
    Query(Saved { saved }): Query<Saved>,
    link: Link,
) -> PageResult<Response> {
    render(&app, &filter, page, &link, saved, &LedgerForm::default(), &Problems::default()).await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(filter): Query<LedgerFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
    Form(form): Form<LedgerForm>,
) -> PageResult<Response> {
    let result = edit::apply_to_ticked(&app, &actor, &form.ticked_ids(), &form.changes).await;
    match Submission::of(result)? {
        Submission::Stored(()) => {
            Ok(forms::go_to(link.on_same_page_with("saved", form.ticked_ids().len())))
        }
        Submission::Refused(problems) => {
            render(&app, &filter, page, &link, None, &form, &problems).await
        }
    }
}

pub async fn export(
    State(app): State<App>,
    Query(filter): Query<LedgerFilter>,
) -> PageResult<Response> {
    let csv = sheet::csv(&app, &filter).await?;
    Ok(files::download("skips.csv", csv))
}

async fn render(
    app: &App,
    filter: &LedgerFilter,
    page: PageNumber,
    link: &Link,
    saved: Option<usize>,
    form: &LedgerForm,
    problems: &Problems,
) -> PageResult<Response> {
    let window = page.window(ROWS_PER_PAGE);
    let link = &link.without("saved");
    let seen = Seen::now(app).await?;
    let ledger = ledger::with_figures(app, filter, window).await?;
    let page = LedgerPage {
        frame: Frame::new(app, "/skips"),
        link,
        has_any: ledger.has_any_in_scope || link.is_filtered(),
        choices: choices(link, &ledger),
        tiles: tiles(link, &ledger.counts),
        hidden: bars(link, "target", &ledger.hidden),
        ages: bars(link, "age", &ledger.by_age),
        burn_down: Line::through(&ledger.by_week),
        chosen_finding: filter.finding,
        skips: &ledger.skips,
        pager: link.pager(window, ledger.skips.len(), Some(ledger.ids.len() as i64))?,
        seen,
        saved,
        ticked_ids: form.ticked_ids(),
        matching: &ledger.ids,
        takes_all: !form.all.is_empty(),
        changes: &form.changes,
        problems,
    };
    forms::render(&page, problems)
}

fn choices(link: &Link, ledger: &Ledger) -> Vec<Choice> {
    let options = &ledger.options;
    vec![
        link.choice("project", "Project", options.projects.iter().map(String::as_str)),
        link.choice("branch", "Branch", options.branches.iter().map(String::as_str)),
        link.choice("target", "Target", options.targets.iter().map(Target::as_str)),
        link.choice("mechanism", "Mechanism", options.mechanisms.iter().map(String::as_str)),
        link.choice("owner", "Owner", options.owners.iter().map(String::as_str)),
        link.choice("age", "Age", ledger.by_age.iter().map(|(age, _)| *age)),
        link.choice("ticket", "Ticket", []),
    ]
}

/// Each bar sets the filter to its own label.
fn bars(link: &Link, filter: &str, counts: &[(impl ToString, i64)]) -> Vec<Bar> {
    let rows = counts.iter().map(|(label, count)| {
        let label = label.to_string();
        let url = link.with(filter, &label).to_string();
        (label, *count, url)
    });
    charts::bars(rows.collect())
}

/// The filter of a tile takes the place of any other's, since each counts all skips in scope.
fn unnarrowed(link: &Link) -> Link {
    link.without("page").without("finding").without("state").without("only").without("age")
}

fn tiles(link: &Link, counts: &LedgerCounts) -> Vec<Tile> {
    let here = link.without("page");
    let all = unnarrowed(link);
    let tile = |mark, label, count, link: &Link| {
        let url = link.to_string();
        Tile { mark, label, count, is_current: url == here.to_string(), url }
    };

    let mut tiles = Vec::new();
    for (finding, count) in &counts.by_finding {
        let mark = marks::of_finding(finding);
        tiles.push(tile(mark, finding.as_str(), *count, &all.with("finding", finding)));
    }
    tiles.push(tile("", "cover failures", counts.covering_failures, &all.with("only", "failing")));
    for (state, count) in counts.by_state {
        tiles.push(tile("", state.as_str(), count, &all.with("state", state.as_str())));
    }
    tiles.retain(|tile| tile.count > 0 || tile.is_current);
    tiles.insert(0, tile("", "skips", counts.current, &all));
    tiles
}
