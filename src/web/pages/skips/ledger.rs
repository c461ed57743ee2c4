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
            figures::{self, Ledger, LedgerCounts},
            ledger::{LedgerFilter, Skip},
            sheet, ticked,
        },
        sorting::Sorting,
    },
    model::{Finding, Remedy, SkipId, Target},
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
            glossary,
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
    to_do: [ToDo; 3],
    chosen_finding: Option<Finding>,
    chosen_remedy: Option<Remedy>,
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
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
    Query(Saved { saved }): Query<Saved>,
    link: Link,
) -> PageResult<Response> {
    render(
        &app,
        &ListChoice { filter, sorting, page },
        &link,
        saved,
        &LedgerForm::default(),
        &Problems::default(),
    )
    .await
}

pub async fn edit(
    State(app): State<App>,
    Actor(actor): Actor,
    Query(filter): Query<LedgerFilter>,
    Query(sorting): Query<Sorting>,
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
            render(&app, &ListChoice { filter, sorting, page }, &link, None, &form, &problems).await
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

/// Which skips the address asks for.
struct ListChoice {
    filter: LedgerFilter,
    sorting: Sorting,
    page: PageNumber,
}

async fn render(
    app: &App,
    list: &ListChoice,
    link: &Link,
    saved: Option<usize>,
    form: &LedgerForm,
    problems: &Problems,
) -> PageResult<Response> {
    let window = list.page.window(ROWS_PER_PAGE);
    let link = &link.without("saved");
    let seen = Seen::now(app).await?;
    let ledger = figures::with_figures(app, &list.filter, &list.sorting, window).await?;
    let page = LedgerPage {
        frame: Frame::new(app, "/skips").sorting(link),
        link,
        has_any: ledger.has_any_in_scope || link.is_filtered(),
        choices: choices(link, &ledger),
        tiles: tiles(link, &ledger.counts),
        hidden: bars(link, "target", &ledger.hidden),
        ages: bars(link, "age", &ledger.by_age),
        burn_down: Line::through(&ledger.by_week),
        to_do: to_do(link, &ledger.counts),
        chosen_finding: list.filter.finding,
        chosen_remedy: list.filter.remedy.or(list.filter.finding.map(Finding::remedy)),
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
    let narrowing = ["page", "finding", "remedy", "state", "only", "age"];
    narrowing.iter().fold(link.clone(), |link, filter| link.without(filter))
}

fn tile(here: &Link, list: &Link, label: &'static str, count: i64) -> Tile {
    let url = list.to_string();
    let is_current = url == here.without("page").to_string();
    Tile { mark: "", label, meaning: "", count, is_current, url }
}

fn tiles(link: &Link, counts: &LedgerCounts) -> Vec<Tile> {
    let all = unnarrowed(link);
    let failing = all.with("only", "failing");
    let mut tiles = vec![Tile {
        meaning: "One of the tests that these skips name failed when it last ran.",
        ..tile(link, &failing, "name a failing test", counts.covering_failures)
    }];
    for (state, count) in counts.by_state {
        let name = state.as_str();
        let meaning = glossary::meaning("word", name);
        tiles.push(Tile { meaning, ..tile(link, &all.with("state", name), name, count) });
    }
    tiles.retain(|tile| tile.count > 0 || tile.is_current);
    tiles.insert(0, tile(link, &all, "skips", counts.current));
    tiles
}

/// The skips that call for one remedy, and the findings that say so.
struct ToDo {
    all: Tile,
    findings: Vec<Tile>,
}

fn to_do(link: &Link, counts: &LedgerCounts) -> [ToDo; 3] {
    let all = unnarrowed(link);
    let of_finding = |&(finding, count): &(Finding, i64)| Tile {
        mark: marks::of_finding(&finding),
        meaning: finding.meaning(),
        ..tile(link, &all.with("finding", finding), finding.label(), count)
    };
    counts.by_remedy.map(|(remedy, count)| {
        let own = counts.by_finding.iter().filter(|(finding, _)| finding.remedy() == remedy);
        ToDo {
            all: tile(link, &all.with("remedy", remedy.as_str()), remedy.label(), count),
            findings: own.map(of_finding).filter(|tile| tile.count > 0).collect(),
        }
    })
}
