//! Stores AMD's parity sheets as runs of both sides, with a variant for each configuration.

use anyhow::Result;

use crate::{
    model::{Comparison, Lane, NewRun, Report, Target},
    recognize::Targets,
    store::{
        Db,
        results::reports::{self, NewReport, Saved},
        reviews::annotations,
    },
    triage::retries::Attempt,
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
    let mut saved = Vec::new();
    for Comparison { name, rocm, cuda, annotations } in sheets {
        let file = name.rsplit('/').next().unwrap_or_default();
        let own = targets
            .and_then(|targets| targets.narrowest([file]))
            .unwrap_or_else(|| lane.target.clone());
        anyhow::ensure!(
            own != Target::cuda(),
            "{name} holds both sides; give its ROCm side as the target"
        );
        for (target, side) in [(own, rocm), (Target::cuda(), cuda)] {
            for (variant, results) in side {
                let key = format!("parity {}", reports::digest(&results));
                let report = Report { format: "parity-csv".into(), results, ..Report::default() };
                let new = NewReport {
                    attempt: Attempt::new(&key, 0),
                    key,
                    name: name.clone(),
                    job_id: None,
                    report,
                };
                let stored = reports::save(
                    db,
                    &Lane { target: target.clone(), variant, ..lane.clone() },
                    run,
                    &[new],
                )
                .await?;
                saved.extend((target != Target::cuda()).then_some(stored));
            }
        }
        annotations::add_missing(db, &lane.project, &annotations).await?;
    }
    Ok(saved)
}
