//! One target against CUDA, down to the tests.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::slower::{self, SlowerThanCuda};
pub use crate::triage::{
    parity::{GapKind, ParityFigures},
    parity_basis::Basis,
};
use crate::{
    app::{App, Error, Result, filters},
    config::Config,
    model::{Annotations, Target, TestId, TestName, Time, Week},
    store::{
        Db,
        caches::{Question, memory},
        results::tests,
        reviews::{annotations, category_rules, parity, parity_runs},
    },
    triage::categories::{self, Categories, Category},
};

pub const UNCLASSIFIED: &str = "unclassified";

/// What is compared with CUDA. The project and the target are needed.
#[derive(Deserialize)]
pub struct ParityChoice {
    pub project: Option<String>,
    pub target: Option<String>,
    pub branch: Option<String>,
    /// For the figure at the end of that week, and not today's.
    pub week: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct ParityReport {
    #[serde(flatten)]
    pub basis: Basis,
    #[serde(flatten)]
    pub figures: ParityFigures,
    pub configs: BTreeMap<String, ParityFigures>,
    /// How many of the skipped and missed tests are in each.
    pub categories: BTreeMap<String, i64>,
    pub slower: SlowerThanCuda,
    /// By name and configuration.
    #[serde(skip)]
    pub(super) tests: Arc<[GapTest]>,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct GapTest {
    pub id: TestId,
    pub test: TestName,
    pub config: String,
    pub status: GapKind,
    pub message: String,
    /// A person's reason, else the first rule's that fits. A failure has only the former.
    pub category: String,
    pub is_debt: bool,
    /// The category of a `not ours` rule that fits, and does not count since the message blames ROCm.
    pub passed_over: Option<String>,
    pub assignee: String,
    pub comments: String,
}

/// Whether a report lists the tests that failed on ROCm, of which there can be a multitude.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Failures {
    Listed,
    OnlyCounted,
}

/// Why there is no figure, for the middle of a sentence.
pub fn no_basis(project: &str, target: &Target) -> String {
    format!("no commit of {project} has complete runs on both {target} and cuda")
}

pub async fn of_target(app: &App, choice: &ParityChoice) -> Result<ParityReport> {
    let mut db = app.store.db().await?;
    load(&mut db, &app.config, choice, Failures::OnlyCounted).await
}

/// People drill down into one report page by page.
#[derive(Hash)]
struct SortedGaps<'a> {
    basis: &'a Basis,
    left_out: &'a [String],
    rules: &'a str,
    notes: &'a Annotations,
}

impl Question for SortedGaps<'_> {
    type Answer = ParityReport;
}

pub(super) async fn load(
    db: &mut Db,
    config: &Config,
    choice: &ParityChoice,
    failures: Failures,
) -> Result<ParityReport> {
    let basis = basis_of(db, config, choice).await?;
    let rules = category_rules::load(db, &basis.project).await?;
    let notes = annotations::of_project(db, &basis.project).await?;
    let question = SortedGaps {
        basis: &basis,
        left_out: &config.review.parity_leaves_out,
        rules: &rules.text,
        notes: &notes,
    };
    match failures {
        // Such a report can be too large to keep.
        Failures::Listed => build(db, &question, &rules, failures).await,
        Failures::OnlyCounted => {
            let slot = memory::for_good(db, &question);
            slot.get_or_try_init(|| build(db, &question, &rules, failures)).await.cloned()
        }
    }
}

async fn basis_of(db: &mut Db, config: &Config, choice: &ParityChoice) -> Result<Basis> {
    let project = filters::needed_project(db, choice.project.as_deref()).await?;
    let target = choice.target.as_deref().unwrap_or_default();
    let target = config.targets.parse(target).map_err(Error::BadRequest)?;
    let week =
        choice.week.as_deref().map(str::parse::<Week>).transpose().map_err(Error::BadRequest)?;
    let until = week.map_or(Time::MAX_UTC, |week| week.end(config.review.time_zone));
    let commits = parity_runs::commits(db, project, until).await?;
    let basis = commits.basis(&target, choice.branch.as_deref(), until);
    basis.ok_or_else(|| {
        Error::NotFound(format!("There is no figure: {}.", no_basis(project, &target)))
    })
}

async fn build(
    db: &mut Db,
    question: &SortedGaps<'_>,
    rules: &Categories,
    failures: Failures,
) -> Result<ParityReport> {
    let mut measured = parity::measure(db, question.basis, question.left_out).await?;
    if failures == Failures::OnlyCounted {
        measured.gaps.retain(|gap| gap.kind != GapKind::Failed);
    }
    let failed = measured.gaps.iter().filter(|gap| gap.kind == GapKind::Failed);
    let failed = Vec::from_iter(failed.flat_map(|gap| gap.tests.iter().copied()));
    let mut names = tests::names(db, &failed).await?;
    names.extend(measured.take_names());
    let reason_ids = Vec::from_iter(measured.gaps.iter().filter_map(|gap| gap.reason));
    let reasons = tests::reasons(db, &reason_ids).await?;

    let mut tests = Vec::new();
    for gap in &measured.gaps {
        let message = gap.reason.and_then(|id| reasons.get(&id)).map_or("", String::as_str);
        let candidates = rules.for_message(message);
        for &id in &gap.tests {
            let Some(test) = names.get(&id) else { continue };
            let note = question.notes.get(test).cloned().unwrap_or_default();
            let name = test.to_string();
            let rule = candidates.of_test(&name);
            let by_person = rules.named(&note.reason);
            tests.push(GapTest {
                id,
                test: test.clone(),
                config: gap.config.clone(),
                status: gap.kind,
                message: message.to_owned(),
                category: category_of(gap.kind, &note.reason, rule).to_owned(),
                is_debt: categories::is_debt(by_person.or(rule)),
                passed_over: candidates
                    .passed_over(&name)
                    .filter(|_| note.reason.is_empty())
                    .map(|rule| rule.name.clone()),
                assignee: note.assignee,
                comments: note.comments,
            });
        }
    }
    tests.sort_unstable_by(|a, b| (&a.test, &a.config).cmp(&(&b.test, &b.config)));
    Ok(ParityReport {
        basis: question.basis.clone(),
        figures: measured.total,
        configs: measured.configs,
        categories: count_categories(&tests),
        slower: slower::find(db, question.basis).await?,
        tests: tests.into(),
    })
}

fn category_of<'a>(kind: GapKind, annotated: &'a str, rule: Option<&'a Category>) -> &'a str {
    if annotated.is_empty() && kind != GapKind::Failed {
        rule.map_or(UNCLASSIFIED, |rule| &rule.name)
    } else {
        annotated
    }
}

fn count_categories(tests: &[GapTest]) -> BTreeMap<String, i64> {
    let mut counts = BTreeMap::from([(UNCLASSIFIED.to_owned(), 0)]);
    for test in tests.iter().filter(|test| test.status != GapKind::Failed) {
        *counts.entry(test.category.clone()).or_default() += 1;
    }
    counts
}
