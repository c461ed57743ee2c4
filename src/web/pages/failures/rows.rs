//! Open failures as table rows, each with how the same test fares on the other targets.

use crate::{
    model::{Outcome, RunId, Target},
    store::{
        Db,
        failures::open_failures::OpenFailure,
        results::{lanes::LiveLane, outcomes::Outcomes},
    },
    web::{
        error::PageResult,
        pages::{format::ShowText, frame::Frame},
    },
};

pub struct FailureRow {
    pub failure: OpenFailure,
    /// The start of its message, unless the row above has the same.
    pub message: Option<String>,
    /// The newest outcome on each other target of the branch that has a result for the test.
    pub elsewhere: Vec<(Target, Outcome)>,
}

/// Which of the optional columns have anything to say. The rest give their room to the names.
#[derive(Clone, Copy)]
pub struct Columns {
    pub test: bool,
    pub lane: bool,
    pub elsewhere: bool,
    pub messages: bool,
}

impl Columns {
    pub fn count(self) -> usize {
        5 + usize::from(self.lane) + usize::from(self.elsewhere)
    }
}

pub async fn build(
    db: &mut Db,
    frame: &Frame<'_>,
    lanes: &[LiveLane],
    failures: Vec<OpenFailure>,
) -> PageResult<Vec<FailureRow>> {
    let neighbours = |failure: &OpenFailure| -> Vec<&LiveLane> {
        let own = lanes.iter().find(|lane| lane.id == failure.lane);
        let is_neighbour = |lane: &&LiveLane| {
            own.is_some_and(|own| lane.is_on_branch_of(own) && lane.target != own.target)
        };
        lanes.iter().filter(is_neighbour).collect()
    };
    let runs: Vec<RunId> =
        failures.iter().flat_map(neighbours).map(|lane| lane.latest_run).collect();
    let tests: Vec<_> = failures.iter().map(|failure| failure.key).collect();
    let outcomes = Outcomes::load(db, &runs, Some(&tests)).await?;

    let mut rows: Vec<FailureRow> = Vec::new();
    for failure in failures {
        let lanes = neighbours(&failure);
        let elsewhere = frame
            .in_order(lanes.iter().map(|lane| &lane.target))
            .into_iter()
            .filter_map(|target| {
                let variants = lanes.iter().filter(|lane| lane.target == target);
                let worst = variants
                    .filter_map(|lane| outcomes.outcome(lane.latest_run, failure.key))
                    .max()?;
                Some((target, worst))
            });
        let elsewhere = elsewhere.collect();
        let message = failure.message.one_line();
        let is_repeat = rows.last().is_some_and(|above| {
            above.failure.cause == failure.cause && above.failure.message.one_line() == message
        });
        rows.push(FailureRow { message: (!is_repeat).then_some(message), failure, elsewhere });
    }
    Ok(rows)
}
