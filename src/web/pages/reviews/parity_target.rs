//! `/parity` with a target: in which areas does it fall short of CUDA, and who owns each?

use askama::Template;
use axum::{extract::FromRequestParts, response::Response};
use http::request::Parts;

use crate::{
    app::{
        App,
        input::Problems,
        reviews::parity::{
            annotations::TickedTests,
            gaps::{self, Facet, FacetCounts, GapFilter, GapRow},
            report::{GapKind, ParityChoice, ParityReport, UNCLASSIFIED},
        },
        seen::Seen,
    },
    model::ShowCount,
    web::{
        error::{PageError, PageResult},
        extract::{PageNumber, Query},
        link::{Link, Pager},
        pages::{
            charts::{self, Bar},
            deeds::Told,
            format::{ShowText, ShowTime},
            forms::{self, Saved},
            frame::{Frame, Tile},
            glossary,
        },
    },
};

const ROWS_PER_PAGE: i64 = 80;

#[derive(Template)]
#[template(path = "reviews/parity_target.html")]
struct TargetPage<'a> {
    frame: Frame<'a>,
    /// The same page without its filters.
    unfiltered: Link,
    report: &'a ParityReport,
    tiles: Vec<Tile>,
    tags: Vec<FilterTag<'a>>,
    charts: Vec<Chart>,
    rows: &'a [GapRow],
    ticked: &'a TickedTests,
    problems: &'a Problems,
    pager: Pager,
    seen: Seen,
    saved: Option<usize>,
    told: Told,
}

/// A filter that is in force.
struct FilterTag<'a> {
    name: &'static str,
    value: &'a str,
    without_it: Link,
}

struct Chart {
    title: String,
    bars: Vec<Bar>,
}

/// All that the page's address says.
pub struct TargetRequest {
    pub choice: ParityChoice,
    pub link: Link,
    filter: GapFilter,
    page: PageNumber,
    saved: Option<usize>,
    told: Told,
}

impl<S: Sync> FromRequestParts<S> for TargetRequest {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let Query(page) = Query::from_request_parts(request, &()).await?;
        let Query(choice) = Query::from_request_parts(request, &()).await?;
        let Query(filter) = Query::from_request_parts(request, &()).await?;
        let Query(Saved { saved }) = Query::from_request_parts(request, &()).await?;
        let Query(told) = Query::from_request_parts(request, &()).await?;
        let link = Link::from_request_parts(request, &()).await?.without("saved");
        Ok(Self { choice, link, filter, page, saved, told })
    }
}

impl TargetRequest {
    pub async fn render(
        &self,
        app: &App,
        ticked: &TickedTests,
        problems: &Problems,
    ) -> PageResult<Response> {
        let window = self.page.window(ROWS_PER_PAGE);
        let seen = Seen::now(app).await?;
        let list = gaps::in_window(app, &self.choice, &self.filter, window).await?;
        let unfiltered = Link::at("/parity")
            .with("project", &list.report.basis.project)
            .with("target", &list.report.basis.target)
            .with("branch", self.choice.branch.as_deref().unwrap_or_default())
            .with("week", self.choice.week.as_deref().unwrap_or_default());
        let page = TargetPage {
            frame: Frame::new(app, "/parity"),
            report: &list.report,
            tiles: self.tiles(&list.report, &unfiltered),
            unfiltered,
            tags: self.tags(),
            charts: list.facets.iter().map(|counts| self.chart(counts)).collect(),
            rows: &list.rows,
            seen,
            saved: self.saved.filter(|_| problems.is_empty()),
            told: self.told,
            ticked,
            problems,
            pager: self.link.pager(window, list.rows.len(), Some(list.total))?,
        };
        forms::render(&page, problems)
    }

    fn tiles(&self, report: &ParityReport, unfiltered: &Link) -> Vec<Tile> {
        let current = self.link.without("page").to_string();
        let tile = |mark, label, count, list: &Link| {
            let url = list.to_string();
            Tile {
                mark,
                label,
                meaning: glossary::meaning("parity", label),
                count,
                is_current: url == current,
                url,
            }
        };
        let mut tiles = vec![tile("", "disagree", report.figures.disagreeing(), unfiltered)];
        for kind in GapKind::ALL {
            let list = unfiltered.with("status", kind.name());
            tiles.push(tile(mark_of(&kind), kind.name(), report.figures.count(kind), &list));
        }
        let unclassified = report.categories.get(UNCLASSIFIED).copied().unwrap_or(0);
        let list = unfiltered.with("category", UNCLASSIFIED);
        tiles.push(tile("untriaged", UNCLASSIFIED, unclassified, &list));
        tiles
    }

    fn tags(&self) -> Vec<FilterTag<'_>> {
        let config = ("config", self.filter.config.as_deref());
        let week = ("week", self.choice.week.as_deref());
        let facets = Facet::ALL.map(|facet| (facet.name(), self.filter.wanted(facet)));
        let tags = [week, config].into_iter().chain(facets).filter_map(|(name, value)| {
            Some(FilterTag { name, value: value?, without_it: self.link.with(name, "") })
        });
        tags.collect()
    }

    fn chart(&self, counts: &FacetCounts) -> Chart {
        let name = counts.facet.name();
        let bars = counts.most_frequent.iter().map(|(value, count)| {
            (value.one_line(), *count, self.link.with(name, value).to_string())
        });
        Chart { title: format!("By {name}"), bars: charts::bars(bars.collect()) }
    }
}

/// The class of its status mark.
fn mark_of(kind: &GapKind) -> &'static str {
    match kind {
        GapKind::Skipped => "skipped",
        GapKind::Missed => "not-run",
        GapKind::Failed => "failed",
    }
}
