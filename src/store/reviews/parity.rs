//! Reads the results of both sides, and keeps their figures and the tests on which they disagree.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use crate::{
    model::{FileId, Outcome, RunId, TestId, TestName},
    store::{
        Db, Result,
        caches::{Question, memo},
        results::{
            outcomes::{Outcomes, TestKey},
            tests,
        },
    },
    triage::{
        parity::{self, GapKind, ParityFigures, Sides},
        parity_basis::{Basis, Pairing, SideRun},
    },
};

/// The result that counts for a test on one side.
#[derive(Clone, Copy)]
pub struct SideResult {
    pub run: RunId,
    pub outcome: Outcome,
    pub reason_id: Option<i32>,
}

pub struct ComparedTest {
    pub key: TestKey,
    pub results: Sides<Option<SideResult>>,
}

impl ComparedTest {
    fn outcomes(&self) -> Sides<Option<Outcome>> {
        Sides {
            rocm: self.results.rocm.map(|result| result.outcome),
            cuda: self.results.cuda.map(|result| result.outcome),
        }
    }
}

/// Every test of one configuration, less those whose ids fit a pattern of `left_out`.
pub async fn compared_tests(
    db: &mut Db,
    pair: &Pairing,
    left_out: &[String],
) -> Result<Vec<ComparedTest>> {
    let runs = Vec::from_iter(pair.both_sides().map(|one| one.run));
    let outcomes = Outcomes::load(db, &runs, None).await?;
    let mut keys = Vec::from_iter(runs.iter().flat_map(|&run| outcomes.tests(run)));
    keys.sort_unstable();
    keys.dedup();
    let mut files = Vec::from_iter(keys.iter().map(|key| key.file.0));
    files.dedup();
    let excluded = left_out_tests(db, &files, left_out).await?;
    keys.retain(|key| !excluded.contains(&key.test.0));

    let best = |side: &[SideRun], key| {
        let results = side.iter().filter_map(|one| {
            let found = outcomes.get(one.run, key)?;
            Some(SideResult { run: one.run, outcome: found.outcome, reason_id: found.reason_id })
        });
        results.max_by_key(|result| parity::rank(result.outcome))
    };
    let compared = keys.into_iter().map(|key| ComparedTest {
        key,
        results: Sides { rocm: best(&pair.rocm, key), cuda: best(&pair.cuda, key) },
    });
    Ok(compared.collect())
}

/// The same for each target and week, until the project has new tests.
#[derive(Hash)]
struct LeftOutTests<'a> {
    patterns: &'a [String],
    files: &'a [i32],
    /// Of the files' own project, since another may have stored higher ids first.
    newest_test: Option<i32>,
}

impl Question for LeftOutTests<'_> {
    type Answer = HashSet<i32>;
}

async fn left_out_tests(db: &mut Db, files: &[i32], patterns: &[String]) -> Result<HashSet<i32>> {
    let newest_test = sqlx::query_scalar!(
        "SELECT last_test_id FROM project JOIN test_file file ON file.project_id = project.id
        WHERE file.id = $1",
        files.first().copied()
    )
    .fetch_optional(&mut *db)
    .await?;
    let question = LeftOutTests { patterns, files, newest_test };
    if let Some(known) = memo::get(db, &question).await? {
        return Ok(known);
    }
    let found = sqlx::query_scalar!(
        "SELECT test.id FROM test JOIN test_file file ON file.id = file_id
        WHERE file.id = ANY ($1)
            AND path || '::' || name LIKE ANY (ARRAY(SELECT as_like(unnest($2::text[]))))",
        files,
        patterns
    )
    .fetch_all(&mut *db)
    .await?;
    let found = HashSet::from_iter(found);
    memo::put(db, &question, &found).await?;
    Ok(found)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Measured {
    pub total: ParityFigures,
    pub configs: BTreeMap<String, ParityFigures>,
    pub gaps: Vec<Gap>,
    /// Each file and name apart, since a `TestName` is written as one text.
    names: HashMap<TestId, (String, String)>,
}

impl Measured {
    /// Of the gaps' tests, but for those that failed, which a broken driver makes a multitude.
    pub fn take_names(&mut self) -> impl Iterator<Item = (TestId, TestName)> {
        self.names.drain().map(|(id, (file, name))| (id, TestName::new(file, name)))
    }

    fn add_config(&mut self, config: &str, tests: &[ComparedTest]) {
        let mut figures = ParityFigures::default();
        let mut gaps = BTreeMap::<_, Vec<TestId>>::new();
        for test in tests {
            let outcomes = test.outcomes();
            figures.add(outcomes);
            self.total.add(outcomes);
            if let Some(kind) = GapKind::of(outcomes) {
                let reason = test.results.rocm.and_then(|result| result.reason_id);
                gaps.entry((kind, test.key.file, reason)).or_default().push(test.key.test);
            }
        }
        self.configs.insert(config.to_owned(), figures);
        for ((kind, file, reason), tests) in gaps {
            self.gaps.push(Gap { config: config.to_owned(), kind, file, reason, tests });
        }
    }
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
        let tests = compared_tests(db, pair, left_out).await?;
        measured.add_config(&pair.config, &tests);
    }
    let lacking = measured.gaps.iter().filter(|gap| gap.kind != GapKind::Failed);
    let lacking = Vec::from_iter(lacking.flat_map(|gap| gap.tests.iter().copied()));
    let names = tests::names(db, &lacking).await?;
    measured.names = names.into_iter().map(|(id, test)| (id, (test.file, test.name))).collect();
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
