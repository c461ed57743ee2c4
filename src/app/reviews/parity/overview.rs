//! How far each target is from CUDA.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::{
        App, Result,
        sorting::{Key, Sortable},
    },
    model::{Target, Time},
    store::{
        results::lanes,
        reviews::{parity, parity_runs},
    },
    triage::{parity::ParityFigures, parity_basis::Basis},
};

#[derive(Serialize, JsonSchema)]
pub struct ParityRow {
    pub project: String,
    pub target: Target,
    /// `None` where no commit has complete runs on both sides.
    pub basis: Option<Basis>,
    pub figures: Option<ParityFigures>,
}

/// Each ROCm target of the projects that have CUDA results.
pub async fn rows(app: &App, project: Option<&str>) -> Result<Vec<ParityRow>> {
    let mut db = app.store.db().await?;
    let left_out = &app.config.review.parity_leaves_out;
    let lanes = lanes::live(&mut db, project).await?;
    let mut rows = Vec::new();
    for of_project in lanes.chunk_by(|a, b| a.project == b.project) {
        let targets = of_project.iter().map(|lane| &lane.target);
        let (cuda, mut rocm): (Vec<&Target>, Vec<&Target>) =
            targets.partition(|target| **target == Target::cuda());
        if cuda.is_empty() {
            continue;
        }
        rocm.sort_by_cached_key(|target| app.config.targets.sort_key(target));
        rocm.dedup();
        let project = &of_project[0].project;
        let commits = parity_runs::commits(&mut db, project, Time::MAX_UTC).await?;
        for target in rocm {
            let basis = commits.basis(target, None, Time::MAX_UTC);
            let figures = match &basis {
                Some(basis) => Some(parity::figures(&mut db, basis, left_out).await?),
                None => None,
            };
            rows.push(ParityRow {
                project: project.clone(),
                target: target.clone(),
                basis,
                figures,
            });
        }
    }
    Ok(rows)
}

impl Sortable for ParityRow {
    fn key(&self, column: &str) -> Option<Key> {
        let figures = self.figures.as_ref();
        Some(match column {
            "target" => Key::target(&self.target),
            "agree" => Key::maybe(figures, |own| Key::fraction(own.agree_percent)),
            "cuda" => Key::maybe(figures, |own| Key::number(own.cuda_total)),
            "rocm" => Key::maybe(figures, |own| Key::number(own.rocm_total)),
            "skipped" => Key::maybe(figures, |own| Key::number(own.skipped)),
            "missed" => Key::maybe(figures, |own| Key::number(own.missed)),
            "failed" => Key::maybe(figures, |own| Key::number(own.failed)),
            _ => return None,
        })
    }
}
