//! Links between the pages of results.

use crate::{app::LiveLane, web::link::Link};

/// The open failures of the lane's branch on its target.
pub fn to_failures_of(lane: &LiveLane) -> Link {
    Link::at(format!("/targets/{}", lane.target))
        .with("project", &lane.project)
        .with("branch", &lane.branch)
}
