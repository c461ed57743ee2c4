//! What was different about the machines and the software of a pipeline?

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    app::Result,
    model::PipelineId,
    recognize::Targets,
    store::{
        Db,
        ci::machines::{self, PipelineJob},
    },
    triage::{
        pipeline_changes::{self, JobSetting, PipelineChange},
        wrong_chip::WrongChip,
    },
};

const MAX_CHANGES: usize = 30;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Surroundings {
    /// Against the pipeline before.
    pub changes: Vec<PipelineChange>,
    pub wrong_chips: Vec<WrongChip>,
}

pub(super) async fn of_pipeline(
    db: &mut Db,
    targets: &Targets,
    id: PipelineId,
    earlier: Option<PipelineId>,
) -> Result<Surroundings> {
    let jobs = machines::of_wholes(db, &Vec::from_iter([id].into_iter().chain(earlier))).await?;
    let (own, before): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.whole == id);
    let wrong_chips =
        WrongChip::among(own.iter().map(|job| (&job.target, &job.chips[..])), targets);
    let mut changes = pipeline_changes::between(&settings(before), &settings(own));
    changes.truncate(MAX_CHANGES);
    Ok(Surroundings { changes, wrong_chips })
}

fn settings(jobs: Vec<PipelineJob>) -> Vec<JobSetting> {
    let setting = |job: PipelineJob| JobSetting {
        series: format!("{} {}", job.name, job.variant),
        platform: job.os.with(&job.target),
        facts: job.facts,
    };
    jobs.into_iter().map(setting).collect()
}
