//! The suspects for a cause that has shown on pull requests that bump a submodule.

use schemars::JsonSchema;
use serde::Serialize;

use super::onset::Inquiry;
use crate::{
    app::{
        Result,
        ci::bumps::{self, MadeBy, OpenedBump, Suspect},
    },
    store::{Db, failures::bump_evidence},
    triage::suspects::Clues,
};

const MAX_PULLS: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub struct OnBumpPull {
    pub repo: String,
    pub number: i32,
    pub bumps: Vec<OpenedBump>,
    /// Among the commits inside the bumps, the likeliest first.
    pub suspects: Vec<Suspect>,
}

/// The newest first.
pub(super) async fn find(db: &mut Db, inquiry: &Inquiry<'_>) -> Result<Vec<OnBumpPull>> {
    let Inquiry { config, cause, error } = *inquiry;
    let sightings = bump_evidence::on_bump_pulls(db, cause).await?;
    let by_pull =
        sightings.chunk_by(|a, b| (a.repository_id, a.number) == (b.repository_id, b.number));
    let mut found = Vec::new();
    for of_pull in by_pull.take(MAX_PULLS) {
        let pull = &of_pull[0];
        let bumps =
            bumps::open(db, config, pull.repository_id, MadeBy::PullHead(&pull.head_sha)).await?;
        let mut clues = Clues::of_error(error);
        of_pull.iter().for_each(|seen| clues.add(&seen.path, &seen.components, &seen.target));
        let suspects = bumps::suspects(db, config, &bumps, cause, &clues).await?;
        found.push(OnBumpPull {
            repo: pull.repository.clone(),
            number: pull.number,
            bumps,
            suspects,
        });
    }
    Ok(found)
}
