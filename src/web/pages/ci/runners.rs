//! `/runners` and `/runners/{name}`: is it the code or the machine?

use askama::Template;
use axum::extract::State;

use crate::{
    app::{
        App,
        ci::runners::{self, MachineView, Record, RunnerRow},
        sorting::Sorting,
    },
    web::{
        error::PageResult,
        extract::{PageNumber, Path, Query},
        link::{Link, Pager},
        pages::{
            format::{ShowCount, ShowTime},
            frame::{self, Frame},
        },
    },
};

const ROWS_PER_PAGE: i64 = 150;
const JOBS_PER_PAGE: i64 = 50;
const RUNNERS_OF_POOL: usize = 30;

impl Record {
    fn failed_and_troubled(&self) -> [usize; 2] {
        [self.failed, self.troubled]
    }

    /// Each kind of trouble that it has had, such as `3 ran out of time`.
    fn troubles(&self) -> Vec<String> {
        let kinds = [
            (self.wrong_chip, "got the wrong chip"),
            (self.failed_setup, "failed in setup"),
            (self.timed_out, "ran out of time"),
        ];
        let had = kinds.into_iter().filter(|(jobs, _)| *jobs > 0);
        had.map(|(jobs, words)| format!("{} {words}", jobs.grouped())).collect()
    }
}

#[derive(Template)]
#[template(path = "ci/runners.html")]
struct RunnersPage<'a> {
    frame: Frame<'a>,
    rows: &'a [&'a RunnerRow],
    pager: Pager,
}

pub async fn show(
    State(app): State<App>,
    here: Link,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
) -> PageResult {
    let window = page.window(ROWS_PER_PAGE);
    let mut all = runners::list(&app).await?;
    all.retain(|row| row.runner.is_none() || row.stands_out);
    let mut pools = Vec::from_iter(all.chunk_by(|a, b| a.pool == b.pool));
    sorting.apply(&mut pools)?;
    let all = Vec::from_iter(pools.into_iter().flatten());
    let rows = window.of(&all);
    let pager = here.pager(window, rows.len(), Some(all.len() as i64))?;
    frame::render(&RunnersPage { frame: Frame::new(&app, "/runners").sorting(&here), rows, pager })
}

#[derive(Template)]
#[template(path = "ci/machine.html")]
struct MachinePage<'a> {
    frame: Frame<'a>,
    view: &'a MachineView,
    rows: &'a [&'a RunnerRow],
    pager: Pager,
}

pub async fn show_one(
    State(app): State<App>,
    Path(name): Path<String>,
    here: Link,
    Query(sorting): Query<Sorting>,
    Query(page): Query<PageNumber>,
) -> PageResult {
    let window = page.window(JOBS_PER_PAGE);
    let view = runners::view(&app, &name, window).await?;
    let mut rows = Vec::from_iter(view.rows.iter().take(RUNNERS_OF_POOL + 1));
    sorting.apply(rows.get_mut(1..).unwrap_or_default())?;
    let frame = Frame::new(&app, "/runners").sorting(&here);
    // The page does not link to itself.
    frame.mentions.is_first(frame.machine_page(&name));
    frame::render(&MachinePage {
        pager: here.pager(window, view.jobs.len(), Some(view.total_jobs as i64))?,
        rows: &rows,
        view: &view,
        frame,
    })
}
