//! Filters and paging, which live in the address.

use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::{
    error::{PageError, PageResult},
    page::Frame,
};
use crate::{
    config::Config,
    model::Target,
    store::{
        Db, Window,
        results::lanes::{self, LiveLane},
    },
};

const MAX_PAGE: i64 = 1_000_000;

#[derive(Clone)]
pub struct Params {
    path: String,
    values: BTreeMap<String, String>,
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let pairs = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
        let values =
            pairs.map(|(key, value)| (key.into_owned(), value.replace('\0', "").trim().to_owned()));
        Ok(Self {
            path: request.uri.path().to_owned(),
            values: values.filter(|(_, value)| !value.is_empty()).collect(),
        })
    }
}

/// A drop-down filter.
pub struct Choice {
    pub name: &'static str,
    pub label: &'static str,
    pub options: Vec<String>,
    pub chosen: String,
}

pub struct Pager {
    pub first: i64,
    pub last: i64,
    pub total: Option<i64>,
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Params {
    pub fn at(path: impl Into<String>) -> Self {
        Self { path: path.into(), values: BTreeMap::new() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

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

    pub fn is_filtered(&self) -> bool {
        !self.values.is_empty()
    }

    /// The same list with one filter changed, from its first page. An empty value clears it.
    #[must_use]
    pub fn with(&self, key: &str, value: impl ToString) -> Self {
        let mut changed = self.clone();
        changed.values.remove("page");
        changed.values.insert(key.to_owned(), value.to_string());
        changed.values.retain(|_, value| !value.is_empty());
        changed
    }

    /// The same filters on another page.
    #[must_use]
    pub fn on(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.with("page", "") }
    }

    pub fn choice<'a>(
        &self,
        name: &'static str,
        label: &'static str,
        options: impl IntoIterator<Item = &'a str>,
    ) -> Choice {
        let chosen = self.get(name).unwrap_or_default();
        let mut seen = std::collections::HashSet::new();
        let options = options.into_iter().map(str::to_owned).chain([chosen.to_owned()]);
        let options = options.filter(|option| !option.is_empty() && seen.insert(option.clone()));
        Choice { name, label, options: options.collect(), chosen: chosen.to_owned() }
    }

    #[must_use]
    pub fn without(&self, key: &str) -> Self {
        let mut changed = self.clone();
        changed.values.remove(key);
        changed
    }

    /// Project, branch and target.
    pub fn lane_choices(&self, frame: &Frame<'_>, lanes: &[LiveLane]) -> Vec<Choice> {
        let in_project = || {
            lanes
                .iter()
                .filter(|lane| self.get("project").is_none_or(|project| project == lane.project))
        };
        vec![
            self.choice("project", "Project", lanes.iter().map(|lane| lane.project.as_str())),
            self.choice("branch", "Branch", in_project().map(|lane| lane.branch.as_str())),
            self.choice(
                "target",
                "Target",
                frame.in_order(in_project().map(|lane| &lane.target)).iter().map(Target::as_str),
            ),
        ]
    }

    /// The filters that a form has to carry along, since it has no field for them.
    pub fn hidden(&self, choices: &[Choice]) -> Vec<(&String, &String)> {
        let has_field = |key: &str| {
            key == "page" || key == "q" || choices.iter().any(|choice| choice.name == key)
        };
        self.values.iter().filter(|(key, _)| !has_field(key)).collect()
    }

    pub fn window(&self, per_page: i64) -> PageResult<Window> {
        let page = self.parsed::<i64>("page")?.unwrap_or(1).clamp(1, MAX_PAGE);
        Ok(Window { offset: (page - 1) * per_page, limit: per_page })
    }

    /// Without a total, a full page is taken to have a next one.
    pub fn pager(&self, window: Window, shown: usize, total: Option<i64>) -> Pager {
        let (page, last) = (window.offset / window.limit + 1, window.offset + shown as i64);
        let has_next = total.map_or(shown as i64 == window.limit, |total| last < total);
        Pager {
            first: window.offset + 1,
            last,
            total,
            previous: (page > 1).then(|| self.with("page", page - 1).to_string()),
            next: has_next.then(|| self.with("page", page + 1).to_string()),
        }
    }
}

impl std::fmt::Display for Params {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.values)
            .finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
