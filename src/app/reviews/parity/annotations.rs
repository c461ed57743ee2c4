//! The reason, assignee and comments that people write beside tests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::annotation_table::{AnnotationEdit, Edits, write as write_table};
use super::{
    annotation_table::{self, Present},
    project::KnownProject,
};
use crate::{
    app::{
        App, Error, Result,
        input::{Problems, any_text},
        seen::{self, Seen},
    },
    model::{Annotation, Annotations, TestId, TestName},
    store::{
        Db, events,
        operations::audit::Amended,
        results::{lanes, tests},
        reviews::{annotations, category_rules},
    },
};

#[derive(Serialize, JsonSchema)]
pub struct Amendment {
    pub test: TestName,
    pub before: Annotation,
    pub after: Annotation,
    /// False if no result has named the test, whose name may then be mistyped.
    pub is_known: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Store,
    /// Only tells what would change.
    Preview,
}

pub async fn of_project(app: &App, project: &str) -> Result<Annotations> {
    let mut db = app.store.db().await?;
    Ok(annotations::of_project(&mut db, project).await?)
}

/// Makes all of the edits or none, and returns what they change.
pub async fn edit(
    app: &App,
    actor: &str,
    project: &KnownProject,
    edits: Edits,
    mode: Mode,
) -> Result<Vec<Amendment>> {
    let mut db = app.store.begin().await?;
    let amendments = apply(&mut db, actor, project, edits).await?;
    if mode == Mode::Store {
        db.commit().await?;
    }
    Ok(amendments)
}

/// As [`edit`], for a table from a spreadsheet. What is wrong with it is a problem of `file`.
pub async fn import(
    app: &App,
    actor: &str,
    project: &KnownProject,
    table: &[u8],
    mode: Mode,
) -> Result<Vec<Amendment>> {
    let refused = |problem: String| Error::refused("file", problem);
    let mut rows = annotation_table::read(table).map_err(refused)?;
    let mut db = app.store.db().await?;
    let stored = annotations::of_project(&mut db, project.name()).await?;
    rows.retain(|row| !row.is_idle(&stored));
    let names = Vec::from_iter(rows.iter().flat_map(|row| &row.names));
    let known = tests::known(&mut db, project.name(), &names).await?;
    let rules = category_rules::load(&mut db, project.name()).await?;
    drop(db);
    let present = Present { annotations: &stored, rules: &rules, tests: &known };
    let edits = annotation_table::edits(rows, &present).map_err(refused)?;
    edit(app, actor, project, edits, mode).await
}

/// One annotation for the tests that a person has ticked, as it was typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TickedTests {
    #[serde(rename = "id")]
    ids: Vec<String>,
    /// An empty field changes nothing.
    pub reason: String,
    pub assignee: String,
    #[serde(rename = "note")]
    pub comments: String,
    #[serde(rename = "do")]
    button: Button,
    seen: Seen,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Button {
    Clear,
    #[default]
    #[serde(other)]
    Save,
}

impl TickedTests {
    pub fn has(&self, test: &TestId) -> bool {
        self.ids.contains(&test.to_string())
    }

    pub fn count(&self) -> usize {
        self.ids.len()
    }

    fn read(&self, problems: &mut Problems) -> AnnotationEdit {
        let mut field = |name, typed: &str| match self.button {
            Button::Clear => Some(String::new()),
            Button::Save => problems.read(name, typed, any_text),
        };
        AnnotationEdit {
            reason: field("reason", &self.reason),
            assignee: field("assignee", &self.assignee),
            comments: field("note", &self.comments),
        }
    }
}

pub async fn edit_ticked(
    app: &App,
    actor: &str,
    project: &KnownProject,
    ticked: &TickedTests,
) -> Result<()> {
    let mut problems = Problems::default();
    let edit = ticked.read(&mut problems);
    let ids: Vec<TestId> = ticked.ids.iter().filter_map(|id| id.parse().ok()).collect();
    let mut db = app.store.begin().await?;
    let names = tests::names(&mut db, &ids).await?;
    if names.is_empty() || edit == AnnotationEdit::default() {
        problems.add("id", "Tick the tests and fill in a field first.");
    }
    let edits = names.into_values().map(|test| (test, edit.clone())).collect();
    check_overwrites(&mut db, project, &ticked.seen, &edits, &mut problems).await?;
    problems.check()?;
    apply(&mut db, actor, project, edits).await?;
    Ok(db.commit().await?)
}

/// Refuses to replace a cell that somebody has changed since the page was made.
async fn check_overwrites(
    db: &mut Db,
    project: &KnownProject,
    seen: &Seen,
    edits: &Edits,
    problems: &mut Problems,
) -> Result<()> {
    for event in seen.missed(db, &[subject(project.name())]).await? {
        for Amended { test, before, after } in
            serde_json::from_str::<Vec<_>>(&event.detail).unwrap_or_default()
        {
            let Some((_, edit)) = edits.iter().find(|(own, _)| own.to_string() == test) else {
                continue;
            };
            let cells = [
                ("reason", &edit.reason, &before.reason, &after.reason),
                ("assignee", &edit.assignee, &before.assignee, &after.assignee),
                ("note", &edit.comments, &before.comments, &after.comments),
            ];
            for (field, own, was, theirs) in cells {
                if theirs != was && own.as_ref().is_some_and(|own| own != theirs) {
                    problems
                        .add(field, seen::refusal(&event, &format!("changed it to “{theirs}”")));
                }
            }
        }
    }
    Ok(())
}

/// Whether any of them has changed since a page was made.
pub async fn have_changed(app: &App, project: &KnownProject, seen: &Seen) -> Result<bool> {
    let mut db = app.store.db().await?;
    Ok(!seen.missed(&mut db, &[subject(project.name())]).await?.is_empty())
}

fn subject(project: &str) -> String {
    format!("annotations {project}")
}

async fn apply(
    db: &mut Db,
    actor: &str,
    project: &KnownProject,
    edits: Edits,
) -> Result<Vec<Amendment>> {
    let project = project.name();
    lanes::lock_project(db, project).await?;
    let stored = annotations::of_project(db, project).await?;
    let known = tests::known(db, project, &Vec::from_iter(edits.keys())).await?;
    let mut amendments = Vec::new();
    for (test, edit) in edits {
        let before = stored.get(&test).cloned().unwrap_or_default();
        let after = edit.applied_to(before.clone());
        if before != after {
            amendments.push(Amendment { is_known: known.contains(&test), test, before, after });
        }
    }
    if amendments.is_empty() {
        return Ok(amendments);
    }
    let amended = amendments.iter().map(|one| (one.test.clone(), one.after.clone())).collect();
    annotations::replace(db, project, &amended).await?;
    let detail = serde_json::to_string(&amendments).map_err(anyhow::Error::from)?;
    events::record_one(db, actor, &subject(project), "changed", &detail).await?;
    Ok(amendments)
}
