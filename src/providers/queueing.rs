//! How urgent the reading of a pipeline is.

use chrono::{TimeDelta, Utc};

use crate::{
    model::{StoredPipeline, TaskClass, Time},
    store::operations::tasks::NewTask,
};

/// What has not changed for this long when it is queued is part of a backfill.
const NEW_FOR: TimeDelta = TimeDelta::hours(24);

pub fn by_age(changed_at: Time, if_new: TaskClass) -> TaskClass {
    if Utc::now() - changed_at < NEW_FOR { if_new } else { TaskClass::Backfill }
}

/// A task that reads a pipeline or a part of it is as urgent as that pipeline.
pub fn for_pipeline(task: NewTask, pipeline: &StoredPipeline) -> NewTask {
    let is_of_pull = pipeline.is_for_pull();
    let if_new = if is_of_pull { TaskClass::PullResults } else { TaskClass::BranchResults };
    NewTask {
        class: by_age(pipeline.updated_at, if_new),
        // The newest results come first.
        priority: pipeline.created_at.timestamp(),
        part_of: format!("pipeline {}", pipeline.id),
        ..task
    }
}
