//! `/components/{name}`: how is my library doing, on every target, night by night?

use std::collections::BTreeSet;

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::{
            Cell,
            component::{self, ComponentInPipeline, ComponentView},
        },
        filters::{self, LaneFilter},
    },
    model::{Os, Target},
    web::{
        error::PageResult,
        extract::{PageNumber, Path, Query},
        link::{Choice, Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const PIPELINES_PER_PAGE: i64 = 20;
const SLOW_SHOWN: usize = 6;
const CAUSES_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "ci/component.html")]
struct ComponentPage<'a> {
    frame: Frame<'a>,
    link: &'a Link,
    choices: Vec<Choice>,
    view: &'a ComponentView,
    /// The targets of each OS.
    columns: Vec<(Os, Vec<Target>)>,
    owners: BTreeSet<&'a str>,
    pager: Pager,
}

impl ComponentPage<'_> {
    fn cells<'p>(&self, pipeline: &'p ComponentInPipeline) -> Vec<Option<&'p Cell>> {
        let places = self
            .columns
            .iter()
            .flat_map(|(os, targets)| targets.iter().map(move |target| (os, target)));
        let cell_at = |place| {
            pipeline.cells.iter().find(|cell| (&cell.place.os, &cell.place.target) == place)
        };
        places.map(cell_at).collect()
    }
}

pub async fn show(
    State(app): State<App>,
    Path(name): Path<String>,
    Query(filter): Query<LaneFilter>,
    Query(page): Query<PageNumber>,
    link: Link,
) -> PageResult {
    let window = page.window(PIPELINES_PER_PAGE);
    let view = component::view(&app, &name, &filter, window).await?;
    let frame = Frame::new(&app, "/components");
    let mut lanes = filters::choices(&app).await?;
    lanes.retain(|lane| lane.components.contains(&name));
    let mut choices = link.lane_choices(&frame, &lanes);
    choices.retain(|choice| choice.name != "component");

    let places =
        || view.pipelines.iter().flat_map(|pipeline| &pipeline.cells).map(|cell| &cell.place);
    let targets_of =
        |os| frame.in_order(places().filter(|place| place.os == os).map(|place| &place.target));
    let mut columns = Vec::from(Os::ALL.map(|os| (os, targets_of(os))));
    columns.retain(|(_, targets)| !targets.is_empty());
    let shown = lanes.iter().filter(|lane| filter.project.iter().all(|name| *name == lane.project));
    let owners =
        shown.filter_map(|lane| app.config.owners.of(&lane.project, Some(&name))).collect();
    let pager = link.pager(window, view.pipelines.len(), None)?;
    frame::render(&ComponentPage {
        frame,
        link: &link,
        choices,
        view: &view,
        columns,
        owners,
        pager,
    })
}
