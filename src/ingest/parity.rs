//! Stores AMD's parity sheets as runs of both sides, with a variant for each configuration.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::{
    model::{
        Annotation, Annotations, Comparison, Lane, NewRun, Report, Results, Target, TestResult,
    },
    recognize::Targets,
    store::{
        Db,
        recording::reports::{self, NewReport, Saved},
        reviews::{annotations, category_rules},
    },
    triage::{categories::Categories, retries::Attempt},
};

/// Returns the runs of the ROCm side. With `targets`, a sheet whose file names one is of that
/// rather than the lane's. Must be called in a transaction.
pub async fn save(
    db: &mut Db,
    lane: &Lane,
    run: &NewRun,
    sheets: Vec<Comparison>,
    targets: Option<&Targets>,
) -> Result<Vec<Saved>> {
    if sheets.is_empty() {
        return Ok(Vec::new());
    }
    let rules = category_rules::load(db, &lane.project).await?;
    let mut saved = Vec::new();
    for Comparison { name, rocm, cuda, mut annotations } in sheets {
        drop_categories_of_rules(&mut annotations, &rocm, &rules);
        let file = name.rsplit('/').next().unwrap_or_default();
        let named_target = targets.and_then(|targets| targets.narrowest([file]));
        let target = named_target.unwrap_or_else(|| lane.target.clone());
        ensure!(
            target != Target::cuda(),
            "{name} holds both sides; give its ROCm side as the target"
        );
        let on = |target| Lane { target, ..lane.clone() };
        let rocm_runs = save_side(db, &on(target), run, &name, rocm).await?;
        saved.extend(rocm_runs);
        save_side(db, &on(Target::cuda()), run, &name, cuda).await?;
        annotations::add_missing(db, &lane.project, &annotations).await?;
    }
    Ok(saved)
}

/// A sheet that was downloaded here has the rules' categories beside those that people typed.
fn drop_categories_of_rules(
    annotations: &mut Annotations,
    rocm: &BTreeMap<String, Results>,
    rules: &Categories,
) {
    annotations.retain(|test, note| {
        let is_by_rule = |results: &Results| {
            let result =
                results.files.get(&test.file).and_then(|tests| tests.get(test.name.as_str()));
            rules.gives(result.map_or("", TestResult::message), test, &note.reason)
        };
        if rocm.values().any(is_by_rule) {
            note.reason.clear();
        }
        *note != Annotation::default()
    });
}

async fn save_side(
    db: &mut Db,
    lane: &Lane,
    run: &NewRun,
    sheet_name: &str,
    side: BTreeMap<String, Results>,
) -> Result<Vec<Saved>> {
    let mut saved = Vec::new();
    for (variant, results) in side {
        let key = format!("parity {}", reports::digest(&results));
        let report = Report { format: "parity-csv".into(), results, ..Report::default() };
        let new = NewReport {
            attempt: Attempt::new(&key, 0),
            key,
            name: sheet_name.to_owned(),
            job_id: None,
            report,
        };
        let lane = Lane { variant, ..lane.clone() };
        let stored = reports::save(db, &lane, run, &[new]).await?;
        saved.push(stored);
    }
    Ok(saved)
}
