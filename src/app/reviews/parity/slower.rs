//! What takes much longer on a target than on CUDA?

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::Result,
    model::{Outcome, TestId, TestName, Timing, Took},
    store::{
        Db,
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
            times::{Times, TimesFilter},
        },
    },
    triage::{
        parity_basis::{Basis, Pairing, SideRun},
        slowness::Bar,
    },
};

const TESTS_LISTED: usize = 50;

/// The tests that passed on both sides, and took three times as long on ROCm and a second more.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub struct SlowerThanCuda {
    /// Both sides have times.
    pub has_times: bool,
    pub total: usize,
    /// The 50 that lose the most time.
    pub tests: Vec<SlowerTest>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct SlowerTest {
    pub id: TestId,
    pub test: TestName,
    pub config: String,
    pub seconds: Took,
    pub cuda: Timing,
}

struct Found<'a> {
    key: TestKey,
    config: &'a str,
    rocm: Took,
    cuda: Timing,
}

pub(super) async fn find(db: &mut Db, basis: &Basis) -> Result<SlowerThanCuda> {
    let mut has_times = false;
    let mut found = Vec::new();
    for pair in &basis.runs {
        let runs = Vec::from_iter(pair.both_sides().map(|one| one.run));
        let times = Times::load(db, &runs, TimesFilter::default()).await?;
        let is_timed = |side: &[SideRun]| side.iter().any(|one| times.has_run(one.run));
        if is_timed(&pair.rocm) && is_timed(&pair.cuda) {
            has_times = true;
            found.extend(in_config(db, pair, &times).await?);
        }
    }
    let total = found.len();
    found.sort_by_key(|one| (Reverse(one.rocm.beyond(one.cuda.took)), one.key));
    found.truncate(TESTS_LISTED);
    let names = tests::names(db, &Vec::from_iter(found.iter().map(|one| one.key.test))).await?;
    let named = found.into_iter().filter_map(|Found { key, config, rocm, cuda }| {
        let test = names.get(&key.test)?.clone();
        Some(SlowerTest { id: key.test, test, config: config.to_owned(), seconds: rocm, cuda })
    });
    Ok(SlowerThanCuda { has_times, total, tests: named.collect() })
}

async fn in_config<'a>(db: &mut Db, pair: &'a Pairing, times: &Times) -> Result<Vec<Found<'a>>> {
    let listed = pair.rocm.iter().flat_map(|one| times.listed(one.run));
    let mut keys = Vec::from_iter(
        listed.filter(|(_, took)| *took >= Bar::CUDA.least_more).map(|(key, _)| key),
    );
    keys.sort_unstable();
    keys.dedup();
    let runs = Vec::from_iter(pair.both_sides().map(|one| one.run));
    let outcomes = Outcomes::load(db, &runs, Some(&keys)).await?;
    let quickest_pass = |side: &[SideRun], key| {
        let passed =
            side.iter().filter(|one| outcomes.outcome(one.run, key) == Some(Outcome::Passed));
        passed.filter_map(|one| times.of_result(&outcomes, one.run, key)).min()
    };
    let slower = keys.into_iter().filter_map(|key| {
        let (rocm, cuda) =
            (quickest_pass(&pair.rocm, key)?.exact()?, quickest_pass(&pair.cuda, key)?);
        Bar::CUDA.is_passed(rocm, cuda.took).then_some(Found {
            key,
            config: &pair.config,
            rocm,
            cuda,
        })
    });
    Ok(slower.collect())
}
