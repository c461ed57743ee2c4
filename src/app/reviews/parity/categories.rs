//! A project's rules for sorting skip reasons.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::project::KnownProject;
pub use crate::triage::categories::STARTING_SET;
use crate::{
    app::{App, Error, Result, input::Problems},
    store::{events, reviews::category_rules},
    triage::categories::Categories,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CategoryRules {
    pub rules: String,
    /// In a change, the one that is being replaced.
    pub revision: i32,
}

pub async fn rules(app: &App, project: &str) -> Result<CategoryRules> {
    let mut db = app.store.db().await?;
    let stored = category_rules::text(&mut db, project).await?;
    Ok(CategoryRules { rules: stored.text, revision: stored.revision })
}

/// As [`replace`], for a form, in which an empty field is more likely a slip than a wish.
pub async fn replace_unless_empty(
    app: &App,
    actor: &str,
    project: &KnownProject,
    change: &CategoryRules,
) -> Result<()> {
    if change.rules.trim().is_empty() {
        let problem = "Nothing was saved, since this would remove all rules. \
            To have none, leave a line that starts with #.";
        return Err(Error::refused("rules", problem));
    }
    replace(app, actor, project, change).await
}

pub async fn replace(
    app: &App,
    actor: &str,
    project: &KnownProject,
    change: &CategoryRules,
) -> Result<()> {
    let mut problems = Problems::default();
    let parsed = problems.read("rules", &change.rules, Categories::parse);
    problems.check()?;
    let text = parsed.map(|rules| rules.text).unwrap_or_default();

    let mut db = app.store.begin().await?;
    let is_saved = category_rules::save(&mut db, project.name(), &text, change.revision).await?;
    if !is_saved {
        // The second half of a double click finds its text stored.
        if category_rules::text(&mut db, project.name()).await?.text == text {
            return Ok(());
        }
        return Err(Error::refused(
            "rules",
            "Someone changed the rules while you had them open. \
             Compare theirs with yours, and save again to replace them.",
        ));
    }
    let subject = format!("categories {}", project.name());
    events::record_one(&mut db, actor, &subject, "changed the rules to", &text).await?;
    Ok(db.commit().await?)
}
