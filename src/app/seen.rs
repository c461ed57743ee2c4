//! Keeps a form on a stale page from replacing what its sender has never seen.

use std::{collections::BTreeSet, fmt};

use serde::Deserialize;

use super::{App, Event, Result, input::Problems};
use crate::store::{Db, events};

/// The newest event when a page was made, which its forms send back. A program sends none, and is
/// never refused for it.
#[derive(Clone, Default, Deserialize)]
#[serde(transparent)]
pub struct Seen(String);

/// A field that an edit is about to set.
pub(super) struct Overwrite {
    pub field: &'static str,
    /// Those of the events that set or clear it.
    pub actions: &'static [&'static str],
    /// As the detail of such an event would have it.
    pub value: String,
}

impl Seen {
    /// To be read before all else that the page shows.
    pub async fn now(app: &App) -> Result<Self> {
        let mut db = app.store.db().await?;
        Ok(Self(events::newest_id(&mut db).await?.to_string()))
    }

    /// Newest first.
    pub(super) async fn missed(&self, db: &mut Db, subjects: &[String]) -> Result<Vec<Event>> {
        match self.0.parse() {
            Ok(id) => Ok(events::since(db, subjects, id).await?),
            Err(_) => Ok(Vec::new()),
        }
    }

    /// Adds a problem for each field that somebody else has set meanwhile.
    pub(super) async fn check(
        &self,
        db: &mut Db,
        subjects: &[String],
        overwrites: Vec<Overwrite>,
        problems: &mut Problems,
    ) -> Result<()> {
        let missed = self.missed(db, subjects).await?;
        for overwrite in overwrites {
            overwrite.check(&missed, problems);
        }
        Ok(())
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Overwrite {
    /// `missed` are newest first. One that has set the same value, as a double click does, is no problem.
    fn check(&self, missed: &[Event], problems: &mut Problems) {
        let mut subjects = BTreeSet::new();
        let of_field = missed.iter().filter(|event| self.actions.contains(&event.action.as_str()));
        let mut standing = of_field.filter(|event| subjects.insert(&event.subject));
        if let Some(event) = standing.find(|event| event.detail != self.value) {
            let to = if event.action.starts_with("set ") { " to" } else { "" };
            let deed = format!("{}{to} {}", event.action, event.detail);
            problems.add(self.field, refusal(event, deed.trim_end()));
        }
    }
}

/// `deed` follows the name of the event's actor.
pub(super) fn refusal(event: &Event, deed: &str) -> String {
    let actor = event.actor.as_deref().unwrap_or("gfxtriage");
    format!(
        "Nothing was saved, because {actor} {deed} after this page was loaded. \
         Do it again if you still want to."
    )
}
