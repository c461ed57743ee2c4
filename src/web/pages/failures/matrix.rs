//! A cause's failures as a table of tests against targets.

use std::collections::BTreeSet;

use crate::{
    app::failures::rows::{FailureRow, OpenFailure, SkipBrief},
    model::{Os, Outcome, Target},
    web::pages::frame::Frame,
};

pub struct Matrix<'a> {
    /// Those on which one of its tests failed or has a result.
    pub targets: Vec<Target>,
    pub places: Vec<Place<'a>>,
}

/// One branch on one OS.
pub struct Place<'a> {
    pub name: String,
    pub tests: Vec<TestRow<'a>>,
}

pub struct TestRow<'a> {
    /// The failure that began first.
    pub earliest: &'a OpenFailure,
    failures: Vec<&'a FailureRow>,
}

impl<'a> Matrix<'a> {
    pub fn of(rows: &'a [FailureRow], frame: &Frame<'_>) -> Self {
        let mut placed = Vec::from_iter(rows.iter().map(|row| (place_of(row), row)));
        placed.sort_by(|(a, _), (b, _)| a.cmp(b));
        let places = placed.chunk_by(|(a, _), (b, _)| a == b).map(|of_place| {
            let tests = of_place.chunk_by(|(_, a), (_, b)| a.failure.test_id == b.failure.test_id);
            let tests =
                tests.filter_map(|own| TestRow::of(own.iter().map(|(_, row)| *row).collect()));
            Place { name: of_place[0].0.clone(), tests: tests.collect() }
        });
        let failing = rows.iter().map(|row| &row.failure.target);
        let others = rows.iter().flat_map(|row| &row.elsewhere).map(|(target, _)| target);
        Self { targets: frame.in_order(failing.chain(others)), places: places.collect() }
    }
}

fn place_of(row: &FailureRow) -> String {
    let failure = &row.failure;
    let mut name = format!("{} {}", failure.project, failure.branch);
    if let Some(repository) = &row.repository {
        name += &format!(" in {repository}");
    }
    if failure.os != Os::Linux {
        name += &format!(", {}", failure.os.label());
    }
    name
}

impl<'a> TestRow<'a> {
    fn of(failures: Vec<&'a FailureRow>) -> Option<Self> {
        let earliest = failures.iter().min_by_key(|row| row.failure.first_failure.at)?;
        Some(Self { earliest: &earliest.failure, failures })
    }

    fn all(&self) -> impl Iterator<Item = &'a OpenFailure> {
        self.failures.iter().map(|row| &row.failure)
    }

    /// More than one where a filter keeps variants apart.
    pub fn on(&self, target: &Target) -> Vec<&'a OpenFailure> {
        self.all().filter(|failure| failure.target == *target).collect()
    }

    /// The worst in the target's latest runs.
    pub fn outcome_on(&self, target: &Target) -> Option<Outcome> {
        let outcomes = self.failures.iter().flat_map(|row| &row.elsewhere);
        outcomes.filter(|(other, _)| other == target).map(|(_, outcome)| *outcome).max()
    }

    pub fn tickets(&self) -> BTreeSet<&'a String> {
        self.all().flat_map(|failure| &failure.tickets).collect()
    }

    pub fn lacks_a_ticket(&self) -> bool {
        self.all().any(|failure| failure.tickets.is_empty())
    }

    pub fn skips(&self) -> Vec<&'a SkipBrief> {
        let mut seen = BTreeSet::new();
        self.all().flat_map(|failure| &failure.skips).filter(|skip| seen.insert(skip.id)).collect()
    }
}
