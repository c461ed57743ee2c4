//! A skip as an item of a review.

use super::document::{Item, plain, quoted};
use crate::{
    model::{Finding, ShowCount},
    store::skips::ledger::Skip,
    triage::decisions::Subject,
};

/// `evidence` is a sentence on why it is in its list.
pub fn item(skip: &Skip, evidence: Option<String>) -> Item {
    let mut detail = format!(
        "In {} of {} ({}); it covers {}.",
        quoted(&skip.place()),
        skip.project,
        plain(skip.branch.as_deref().unwrap_or("all branches")),
        skip.tests.counting("known test"),
    );
    if let Some(evidence) = evidence {
        detail += &format!(" {evidence}");
    }
    Item {
        subject: Subject::Skip(skip.id).to_string(),
        project: skip.project.clone(),
        title: quoted(&skip.pattern),
        detail,
        url: format!("/skips/{}", skip.id),
        tickets: skip.tickets.clone(),
        needs_ticket: skip.has(Finding::Untracked),
        ..Item::default()
    }
}
