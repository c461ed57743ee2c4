//! The project whose rules or annotations are shown or changed.

use crate::app::{App, Result, filters};

/// The name of a project that exists. Commands take it, so that a mistyped name stores nothing.
pub struct KnownProject(String);

impl KnownProject {
    pub async fn find(app: &App, name: Option<&str>) -> Result<Self> {
        let mut db = app.store.db().await?;
        let name = filters::needed_project(&mut db, name).await?;
        Ok(Self(name.to_owned()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }
}
