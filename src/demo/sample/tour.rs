//! The things to try that the demo opens with.

use super::night_plot;
use crate::model::{CauseId, Story, Week};

/// `week` is one that has most of its results.
pub fn tour(cause_of: impl Fn(&str) -> CauseId, week: Week) -> Vec<Story> {
    let story = |task, plot, address: &str| Story { task, plot, address: address.to_owned() };
    vec![
        story(
            "See last night on one page",
            "A build broke, and one pool had the wrong chip.",
            "/pipelines/latest",
        ),
        story(
            "Triage this morning",
            "Give the worst cause a ticket, such as ROCM-26001.",
            "/inbox",
        ),
        story(
            "Find what broke it",
            "One commit inside a submodule bump is the suspect.",
            &format!("/causes/{}", cause_of(night_plot::BAD_KERNEL)),
        ),
        story(
            "Decide whether a pull request may merge",
            "This bump breaks a build that the nightly passes.",
            "/pulls/ROCm/TheRock/7412",
        ),
        story(
            "Clean up skips",
            "Some were added, yet their tests still run.",
            "/skips?remedy=repair",
        ),
        story(
            "Check a backport",
            "A fix has not reached one release branch.",
            "/backports?project=pytorch",
        ),
        story(
            "See one team's work",
            "Its components bring it their causes.",
            "/mine?owner=math-libs",
        ),
        story(
            "Run the weekly meeting",
            "Go down the page, and record a decision.",
            &format!("/reviews/{week}"),
        ),
    ]
}
