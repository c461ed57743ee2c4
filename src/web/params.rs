//! Reads filters out of an address by their names.

use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::{
    error::{PageError, PageResult},
    link::Link,
};
use crate::{
    config::Config,
    model::Target,
    store::{Db, Window, results::lanes},
};

const MAX_PAGE: i64 = 1_000_000;

impl Link {
    /// A value that must be one of an enum's names.
    pub fn one_of<T: DeserializeOwned>(&self, key: &str) -> PageResult<Option<T>> {
        let parse =
            |text: &str| T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(text));
        self.get(key)
            .map(parse)
            .transpose()
            .map_err(|error| PageError::BadRequest(format!("The filter {key} has an {error}.")))
    }

    pub fn parsed<T: std::str::FromStr>(&self, key: &str) -> PageResult<Option<T>> {
        let wrong = |text| PageError::BadRequest(format!("The filter {key} cannot be “{text}”."));
        self.get(key).map(|text| text.parse().map_err(|_| wrong(text))).transpose()
    }

    /// The target, and after it its chips or its family.
    pub fn targets(&self, config: &Config) -> PageResult<Option<Vec<Target>>> {
        let target = self
            .get("target")
            .map(|name| config.targets.parse(name))
            .transpose()
            .map_err(PageError::BadRequest)?;
        Ok(target.map(|target| config.targets.with_relatives(&target)))
    }

    /// A mistyped name must not read as "nothing happened".
    pub async fn project(&self, db: &mut Db) -> PageResult<Option<&str>> {
        match self.get("project") {
            Some(name) if !lanes::project_names(db).await?.iter().any(|own| own == name) => {
                Err(PageError::NotFound(format!("There is no project “{name}”.")))
            }
            name => Ok(name),
        }
    }

    pub async fn needed_project(&self, db: &mut Db) -> PageResult<&str> {
        self.project(db)
            .await?
            .ok_or_else(|| PageError::BadRequest("Name a project, as in ?project=pytorch.".into()))
    }

    pub fn window(&self, per_page: i64) -> PageResult<Window> {
        let page = self.parsed::<i64>("page")?.unwrap_or(1).clamp(1, MAX_PAGE);
        Ok(Window { offset: (page - 1) * per_page, limit: per_page })
    }
}
