//! The bumps that a pull request makes, and which commits inside them may explain its new failures.

use schemars::JsonSchema;
use serde::Serialize;

use super::assessment::{Assessment, CauseRow};
use crate::{
    app::{
        Result,
        ci::bumps::{self, MadeBy, OpenedBump, Suspect},
    },
    config::Config,
    model::{CauseId, PullBrief, TestName},
    store::Db,
    triage::{pulls::verdict::Verdict, suspects::Clues},
};

const MAX_CAUSES: usize = 10;

#[derive(Debug, Serialize, JsonSchema)]
pub struct InsideBumps {
    /// The submodules that it moves.
    pub bumps: Vec<OpenedBump>,
    /// For each cause of its new failures that has any.
    pub suspects: Vec<CauseSuspects>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CauseSuspects {
    pub cause: CauseId,
    pub title: String,
    /// The likeliest first.
    pub commits: Vec<Suspect>,
}

pub(super) async fn of_pull(
    db: &mut Db,
    config: &Config,
    pull: &PullBrief,
    assessment: &Assessment,
) -> Result<InsideBumps> {
    let mut bumps =
        bumps::open(db, config, pull.repository_id, MadeBy::PullHead(&pull.head)).await?;
    // One that landed before it was first read has only its commit on the branch.
    if let Some(sha) = pull.landed_commit.as_deref().filter(|_| bumps.is_empty()) {
        bumps = bumps::open(db, config, pull.repository_id, MadeBy::Landings(&[sha])).await?;
    }
    let mut suspects = Vec::new();
    let mut rows = assessment.by_cause();
    rows.retain(|row| matches!(row.verdict, Verdict::New | Verdict::NoBaseline));
    for row in rows.iter().take(MAX_CAUSES) {
        let Some(cause) = row.cause else { continue };
        let commits = bumps::suspects(db, config, &bumps, cause, &clues_of(row)).await?;
        let is_listed = suspects.iter().any(|listed: &CauseSuspects| listed.cause == cause);
        if !commits.is_empty() && !is_listed {
            suspects.push(CauseSuspects { cause, title: row.title.to_owned(), commits });
        }
    }
    Ok(InsideBumps { bumps, suspects })
}

fn clues_of(row: &CauseRow<'_>) -> Clues {
    let mut clues = Clues::of_error(row.failures.first().map_or("", |failure| &failure.message));
    for failure in &row.failures {
        let file = match failure.test_id {
            Some(_) => TestName::as_written(&failure.test).file,
            None => TestName::JOB_PREFIX.to_owned(),
        };
        clues.add(&file, failure.component.as_slice(), &failure.target);
    }
    clues
}
