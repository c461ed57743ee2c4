//! One target against CUDA, down to the tests; and the same in the columns of AMD's sheet.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::Result;
use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    config::Config,
    model::{Annotations, Outcome, RunId, Target, TestId, TestName, Time},
    reports::{parity_csv, table},
    store::{
        Db,
        caches::{Question, memory},
        results::{outcomes::Settled, run_details, tests},
        reviews::{
            annotations, category_rules, parity,
            parity_runs::{Basis, Commits},
        },
    },
    triage::{
        categories::{self, Categories},
        parity::{GapKind, ParityFigures, status},
    },
};

pub const UNCLASSIFIED: &str = "unclassified";

#[derive(Clone, Serialize, JsonSchema)]
pub struct ParityReport {
    #[serde(flatten)]
    pub basis: Basis,
    #[serde(flatten)]
    pub figures: ParityFigures,
    pub configs: BTreeMap<String, ParityFigures>,
    /// How many of the skipped and missed tests are in each.
    pub categories: BTreeMap<String, i64>,
    #[serde(skip)]
    pub tests: Arc<[GapTest]>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct GapTest {
    pub id: TestId,
    pub test: TestName,
    pub config: String,
    pub status: GapKind,
    pub message: String,
    /// A person's reason, else the first rule's that fits. Empty for a failure.
    pub category: String,
    pub is_debt: bool,
    pub assignee: String,
    pub comments: String,
}

pub fn no_basis(project: &str, target: &Target) -> String {
    format!("no commit of {project} has complete runs on both {target} and cuda")
}

pub async fn basis(
    db: &mut Db,
    project: &str,
    target: &Target,
    branch: Option<&str>,
) -> Result<Option<Basis>> {
    let until = Time::MAX_UTC;
    Ok(Commits::load(db, project, until).await?.basis(target, branch, until))
}

/// People drill down into one report page by page.
#[derive(Hash)]
struct SortedGaps<'a> {
    basis: &'a Basis,
    rules: &'a str,
    notes: &'a Annotations,
}

impl Question for SortedGaps<'_> {
    type Answer = ParityReport;
}

impl ParityReport {
    /// Its `tests` have those that failed only if they are asked for.
    pub async fn load(
        db: &mut Db,
        config: &Config,
        basis: Basis,
        with_failed: bool,
    ) -> Result<Self> {
        let rules = category_rules::load(db, &basis.project).await?;
        let notes = annotations::of_project(db, &basis.project).await?;
        // The failed ones can be too many to keep.
        if with_failed {
            return Self::build(db, config, basis, true, &rules, &notes).await;
        }
        let question = SortedGaps { basis: &basis, rules: &rules.text, notes: &notes };
        let slot = memory::for_good(db, &question);
        slot.get_or_try_init(|| Self::build(db, config, basis, false, &rules, &notes))
            .await
            .cloned()
    }

    async fn build(
        db: &mut Db,
        config: &Config,
        basis: Basis,
        with_failed: bool,
        rules: &Categories,
        notes: &Annotations,
    ) -> Result<Self> {
        let measured = parity::measure(db, &basis, &config.review.parity_leaves_out).await?;
        let failed = measured.gaps.iter().filter(|gap| with_failed && gap.kind == GapKind::Failed);
        let mut names =
            tests::names(db, &Vec::from_iter(failed.flat_map(|gap| gap.tests.iter().copied())))
                .await?;
        names.extend(
            measured.names.into_iter().map(|(id, (file, name))| (id, TestName::new(file, name))),
        );
        let reasons = tests::reasons(
            db,
            &measured.gaps.iter().filter_map(|gap| gap.reason).collect::<Vec<_>>(),
        )
        .await?;
        let (mut tests, mut counts) = (Vec::new(), BTreeMap::from([(UNCLASSIFIED.to_owned(), 0)]));
        for gap in measured.gaps.iter().filter(|gap| with_failed || gap.kind != GapKind::Failed) {
            let message = gap.reason.and_then(|id| reasons.get(&id)).map_or("", String::as_str);
            let candidates = rules.for_message(message);
            for (&id, test) in gap.tests.iter().filter_map(|id| Some((id, names.get(id)?))) {
                let (note, rule) = (
                    notes.get(test).cloned().unwrap_or_default(),
                    candidates.of_test(&test.to_string()),
                );
                let category = match rule {
                    _ if gap.kind == GapKind::Failed => String::new(),
                    _ if !note.reason.is_empty() => note.reason,
                    rule => rule.map_or(UNCLASSIFIED, |rule| &rule.name).to_owned(),
                };
                if !category.is_empty() {
                    *counts.entry(category.clone()).or_default() += 1;
                }
                tests.push(GapTest {
                    id,
                    test: test.clone(),
                    config: gap.config.clone(),
                    status: gap.kind,
                    message: message.to_owned(),
                    category,
                    is_debt: categories::is_debt(rule),
                    assignee: note.assignee,
                    comments: note.comments,
                });
            }
        }
        tests.sort_unstable_by(|a, b| (&a.test, &a.config).cmp(&(&b.test, &b.config)));
        Ok(Self {
            basis,
            figures: measured.total,
            configs: measured.configs.into_iter().collect(),
            categories: counts,
            tests: tests.into(),
        })
    }

    /// Every test of both sides. Times and shards are not kept, so their columns are empty.
    pub async fn sheet(&self, db: &mut Db, config: &Config) -> Result<Vec<u8>> {
        let notes = annotations::of_project(db, &self.basis.project).await?;
        let categories: HashMap<_, _> = self
            .tests
            .iter()
            .filter(|gap| gap.category != UNCLASSIFIED)
            .map(|gap| ((gap.id, &gap.config), &gap.category))
            .collect();
        let mut lines = Vec::new();
        for pair in &self.basis.runs {
            let rows = parity::rows(db, pair, &config.review.parity_leaves_out).await?;
            let results = || {
                rows.iter()
                    .flat_map(|(key, sides)| sides.iter().flatten().map(|side| (key.test, side.1)))
            };
            let names =
                tests::names(db, &rows.iter().map(|(key, _)| key.test).collect::<Vec<_>>()).await?;
            let reasons = tests::reasons(
                db,
                &Vec::from_iter(BTreeSet::from_iter(
                    results().filter_map(|(_, found)| found.reason_id),
                )),
            )
            .await?;
            let (failed, mut errors): (Vec<i32>, _) = (
                results()
                    .filter(|(_, found)| found.outcome == Outcome::Failed)
                    .map(|(test, _)| test.0)
                    .collect(),
                HashMap::default(),
            );
            for one in pair.rocm.iter().chain(&pair.cuda) {
                errors.insert(one.run, run_details::messages(db, one.run, &failed).await?);
            }
            for (id, test, sides) in rows
                .iter()
                .filter_map(|(key, sides)| Some((key.test, names.get(&key.test)?, sides)))
            {
                let mut note = notes.get(test).cloned().unwrap_or_default();
                if sides[0].is_some_and(|(_, found)| found.outcome.ended_in_pass()) {
                    note.reason.clear();
                }
                let reason = categories
                    .get(&(id, &pair.config))
                    .filter(|name| !name.is_empty())
                    .map_or(note.reason, |name| (*name).clone());
                let side = |found: &Option<(RunId, Settled)>| {
                    let message = found.and_then(|(run, found)| {
                        found.reason_id.map_or_else(
                            || errors.get(&run)?.get(&id),
                            |reason| reasons.get(&reason),
                        )
                    });
                    [
                        status(found.map(|(_, found)| found.outcome)).to_owned(),
                        message.cloned().unwrap_or_default(),
                        String::new(),
                    ]
                };
                let mut cells = parity_csv::cells_of(test)
                    .into_iter()
                    .chain([pair.config.clone(), reason, note.assignee, note.comments])
                    .chain(sides.iter().flat_map(side));
                lines.push(std::array::from_fn(|_| cells.next().unwrap_or_default()));
            }
        }
        lines.sort_unstable();
        let header = [
            "test_file",
            "test_class",
            "test_name",
            "test_config",
            "skip_reason",
            "assignee",
            "comments",
            "status_rocm",
            "message_rocm",
            "running_time_rocm",
            "status_cuda",
            "message_cuda",
            "running_time_cuda",
            "abs_time_diff",
            "relative_time_diff",
            "shard_rocm",
            "shard_cuda",
        ];
        Ok(table::write(b',', header, lines)?)
    }
}
