//! Counts the tests of both sides, and finds those on which they disagree.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::parity_runs::{Basis, Pairing, SideRun};
use crate::{
    model::{FileId, RunId, TestId},
    store::{
        Db, Result,
        caches::{Question, memo},
        results::{
            outcomes::{Outcomes, Settled, TestKey},
            tests,
        },
    },
    triage::parity::{self, GapKind, ParityFigures},
};

#[derive(Default, Serialize, Deserialize)]
pub struct Measured {
    pub total: ParityFigures,
    pub configs: Vec<(String, ParityFigures)>,
    pub gaps: Vec<Gap>,
    /// Of the gaps' tests, but for those that failed, which a broken driver makes a multitude.
    pub names: HashMap<TestId, (String, String)>,
}

/// Tests of one file and configuration that ROCm lacks for one reason.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub config: String,
    pub kind: GapKind,
    pub file: FileId,
    pub reason: Option<i32>,
    pub tests: Vec<TestId>,
}

/// A test's result on ROCm and on CUDA, each with its run.
pub type Sides = [Option<(RunId, Settled)>; 2];

/// Every test of one configuration, less those whose ids fit a pattern of `left_out`.
pub async fn rows(
    db: &mut Db,
    pair: &Pairing,
    left_out: &[String],
) -> Result<Vec<(TestKey, Sides)>> {
    let runs: Vec<RunId> = pair.rocm.iter().chain(&pair.cuda).map(|one| one.run).collect();
    let outcomes = Outcomes::load(db, &runs, None).await?;
    let mut keys: Vec<TestKey> = runs.iter().flat_map(|&run| outcomes.tests(run)).collect();
    keys.sort_unstable();
    keys.dedup();
    let mut files: Vec<i32> = keys.iter().map(|key| key.file.0).collect();
    files.dedup();
    let excluded = excluded(db, &files, left_out).await?;
    let best = |side: &[SideRun], key| {
        side.iter()
            .filter_map(|one| Some((one.run, outcomes.get(one.run, key)?)))
            .max_by_key(|(_, found)| parity::rank(found.outcome))
    };
    Ok(keys
        .into_iter()
        .filter(|key| !excluded.contains(&key.test.0))
        .map(|key| (key, [best(&pair.rocm, key), best(&pair.cuda, key)]))
        .collect())
}

/// The same for each target and week, until a project has new tests.
#[derive(Hash)]
struct LeftOutTests<'a> {
    patterns: &'a [String],
    files: &'a [i32],
    newest_test: Option<i32>,
}

impl Question for LeftOutTests<'_> {
    type Answer = Vec<i32>;
}

async fn excluded(db: &mut Db, files: &[i32], left_out: &[String]) -> Result<HashSet<i32>> {
    let newest =
        sqlx::query_scalar!("SELECT max(last_test_id) FROM project").fetch_one(&mut *db).await?;
    let question = LeftOutTests { patterns: left_out, files, newest_test: newest };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known.into_iter().collect());
    }
    let found = sqlx::query_scalar!(
        "SELECT test.id FROM test JOIN test_file file ON file.id = file_id
        WHERE file.id = ANY ($1) AND path || '::' || name LIKE ANY (ARRAY(SELECT as_like(unnest($2::text[]))))",
        files, left_out
    );
    let found = found.fetch_all(&mut *db).await?;
    memo::put(db, &question, &found).await?;
    Ok(found.into_iter().collect())
}

#[derive(Hash)]
struct Gaps<'a> {
    runs: &'a [Pairing],
    left_out: &'a [String],
}

impl Question for Gaps<'_> {
    type Answer = Measured;
}

pub async fn measure(db: &mut Db, basis: &Basis, left_out: &[String]) -> Result<Measured> {
    let question = Gaps { runs: &basis.runs, left_out };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let mut measured = Measured::default();
    for pair in &basis.runs {
        let (mut own, mut gaps) = (ParityFigures::default(), BTreeMap::<_, Vec<TestId>>::new());
        for (key, sides) in rows(db, pair, left_out).await? {
            let [rocm, cuda] = sides.map(|side| side.map(|(_, found)| found.outcome));
            measured.total.count(rocm, cuda);
            if let Some(kind) = own.count(rocm, cuda) {
                gaps.entry((kind, key.file, sides[0].and_then(|(_, found)| found.reason_id)))
                    .or_default()
                    .push(key.test);
            }
        }
        measured.configs.push((pair.config.clone(), own));
        measured.gaps.extend(gaps.into_iter().map(|((kind, file, reason), tests)| Gap {
            config: pair.config.clone(),
            kind,
            file,
            reason,
            tests,
        }));
    }
    let lacking = measured.gaps.iter().filter(|gap| gap.kind != GapKind::Failed);
    let lacking: Vec<TestId> = lacking.flat_map(|gap| gap.tests.iter().copied()).collect();
    let names = tests::names(db, &lacking).await?.into_iter();
    measured.names = names.map(|(id, test)| (id, (test.file, test.name))).collect();
    memo::put(db, &question, &measured).await?;
    Ok(measured)
}

#[derive(Hash)]
struct Totals<'a> {
    runs: &'a [Pairing],
    left_out: &'a [String],
}

impl Question for Totals<'_> {
    type Answer = ParityFigures;
}

/// As [`measure`], without reading the gaps again.
pub async fn figures(db: &mut Db, basis: &Basis, left_out: &[String]) -> Result<ParityFigures> {
    let question = Totals { runs: &basis.runs, left_out };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let total = measure(db, basis, left_out).await?.total;
    memo::put(db, &question, &total).await?;
    Ok(total)
}
