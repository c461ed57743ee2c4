//! Joins a pull request with another, splits it off, or says whether a branch needs its change.

use serde::Deserialize;

use super::name::PullName;
use crate::{
    app::{App, Error, Result, input::Problems},
    config::check_name,
    model::PullId,
    store::{
        Db, events,
        pulls::changes::{self, Decision},
    },
};

/// As it was typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ChangeCommand {
    #[serde(rename = "do")]
    pub action: Action,
    /// The pull request to join it with.
    pub other: String,
    pub branch: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Split,
    Unsplit,
    /// The branch needs it after all.
    Needed,
    /// With a branch, that one does not need it. Without, it is joined with the other.
    #[default]
    #[serde(other)]
    NotNeededOrJoin,
}

struct Edit {
    decision: Decision,
    /// What the history says that it was about.
    detail: String,
}

pub async fn apply(app: &App, actor: &str, name: &PullName, command: &ChangeCommand) -> Result<()> {
    let mut transaction = app.store.begin().await?;
    let pull = name.find(&mut transaction).await?.ok_or_else(|| name.missing())?;
    let Edit { decision, detail } = read(&mut transaction, name, command).await?;
    if matches!(decision, Decision::Join(other) if other == pull) {
        return Err(Error::refused("other", "That is this pull request. Name another one."));
    }
    changes::decide(&mut transaction, pull, &decision).await?;
    let subjects = [history_subject(pull)];
    events::record_once(&mut transaction, actor, &subjects, describe(&decision), &detail).await?;
    changes::regroup(&mut transaction).await?;
    Ok(transaction.commit().await?)
}

/// What a pull request's history is kept under.
pub(super) fn history_subject(pull: PullId) -> String {
    format!("pull {pull}")
}

async fn read(db: &mut Db, own: &PullName, command: &ChangeCommand) -> Result<Edit> {
    let mut problems = Problems::default();
    let branch = problems.read("branch", &command.branch, check_name);
    let other = problems.read("other", &command.other, |text| own.neighbour(text));
    let edit = match (command.action, branch, other) {
        (Action::Split, ..) => Some(Edit { decision: Decision::Split, detail: String::new() }),
        (Action::Unsplit, ..) => Some(Edit { decision: Decision::Unsplit, detail: String::new() }),
        (Action::Needed, Some(branch), _) => {
            Some(Edit { decision: Decision::NeededOn(branch.clone()), detail: branch })
        }
        (Action::NotNeededOrJoin, Some(branch), _) => {
            Some(Edit { decision: Decision::NotNeededOn(branch.clone()), detail: branch })
        }
        (_, None, Some(other)) => {
            let stored = other.find(db).await?;
            stored.map(|id| Edit { decision: Decision::Join(id), detail: other.to_string() })
        }
        (_, None, None) => None,
    };
    match edit {
        Some(edit) if problems.is_empty() => Ok(edit),
        _ => {
            problems.add("other", "Name a pull request that is stored here.");
            Err(problems.into())
        }
    }
}

fn describe(decision: &Decision) -> &'static str {
    match decision {
        Decision::Join(_) => "joined it with",
        Decision::Split => "split it from its change",
        Decision::Unsplit => "took back the split",
        Decision::NotNeededOn(_) => "marked it not needed on",
        Decision::NeededOn(_) => "marked it needed on",
    }
}
