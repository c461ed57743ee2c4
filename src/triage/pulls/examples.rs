//! What the tests of these rules start from.

use chrono::TimeDelta;

use crate::model::{PullBrief, PullId, PullState, RepositoryId, Time};

pub const REPOSITORY: RepositoryId = RepositoryId(1);

/// Day 0 is 1970-01-01.
pub fn day(number: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::days(number)
}

/// The higher its number, the later it was opened.
pub fn pull(number: i32, branch: &str, state: PullState) -> PullBrief {
    PullBrief {
        id: PullId(number),
        repository_id: REPOSITORY,
        change_id: PullId(1),
        project: "lib".into(),
        repo: "acme/lib".into(),
        number,
        title: String::new(),
        author: None,
        branch: branch.into(),
        state,
        is_conflicted: false,
        head: String::new(),
        landed_commit: None,
        landed_at: None,
        created_at: day(number.into()),
        updated_at: day(number.into()),
        closed_at: None,
        default_branch: Some("main".into()),
    }
}
