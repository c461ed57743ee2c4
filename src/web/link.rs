//! The address of a page with its filters, from which the links to its neighbours are made.

use std::collections::BTreeMap;

use axum::{extract::FromRequestParts, http::request::Parts};

use super::{
    error::{PageError, PageResult},
    extract::filters_of,
};
use crate::app::Window;

/// It says what a form has just done, which is true only once. No link passes it on.
pub const DEED_PARAMETER: &str = "did";
const SORT_PARAMETER: &str = "sort";

#[derive(Clone)]
pub struct Link {
    path: String,
    values: BTreeMap<String, String>,
}

impl<S: Sync> FromRequestParts<S> for Link {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, _: &S) -> PageResult<Self> {
        let mut values = filters_of(&request.uri);
        values.remove(DEED_PARAMETER);
        Ok(Self { path: request.uri.path().to_owned(), values })
    }
}

/// A drop-down filter.
pub struct Choice {
    pub name: &'static str,
    pub label: &'static str,
    pub options: Vec<String>,
    pub chosen: String,
    /// What choosing no option means.
    pub unchosen: &'static str,
}

pub struct Pager {
    pub first: i64,
    pub last: i64,
    pub total: Option<i64>,
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Link {
    pub fn at(path: impl Into<String>) -> Self {
        Self { path: path.into(), values: BTreeMap::new() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.values.get(key).map(String::as_str)
    }

    /// What stands in the search field of the list's filters.
    pub fn search_text(&self) -> &str {
        self.get("q").unwrap_or_default()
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

    /// As [`Self::with`], for what does not change the list.
    #[must_use]
    pub fn on_same_page_with(&self, key: &str, value: impl ToString) -> Self {
        let mut changed = self.clone();
        changed.values.insert(key.to_owned(), value.to_string());
        changed
    }

    pub fn is_sorted(&self) -> bool {
        self.get(SORT_PARAMETER).is_some()
    }

    /// In this order, or the other way round if the list is already sorted by that column.
    #[must_use]
    pub fn sorted_by(&self, order: &str) -> Self {
        let column = order.trim_start_matches('-');
        match self.direction(order) {
            "ascending" => self.with(SORT_PARAMETER, format!("-{column}")),
            "descending" => self.with(SORT_PARAMETER, column),
            _ => self.with(SORT_PARAMETER, order),
        }
    }

    /// How the list is sorted by the order's column, in the words of `aria-sort`.
    pub fn direction(&self, order: &str) -> &'static str {
        match self.get(SORT_PARAMETER) {
            Some(own) if own.trim_start_matches('-') != order.trim_start_matches('-') => "none",
            Some(own) if own.starts_with('-') => "descending",
            Some(_) => "ascending",
            None => "none",
        }
    }

    /// The same filters on another page.
    #[must_use]
    pub fn on(&self, path: impl Into<String>) -> Self {
        Self { path: path.into(), ..self.with(SORT_PARAMETER, "") }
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
        Choice {
            name,
            label,
            options: options.collect(),
            chosen: chosen.to_owned(),
            unchosen: "All",
        }
    }

    #[must_use]
    pub fn without(&self, key: &str) -> Self {
        let mut changed = self.clone();
        changed.values.remove(key);
        changed
    }

    /// The filters that a form has to carry along, since it has no field for them.
    pub fn hidden(&self, choices: &[Choice]) -> Vec<(&String, &String)> {
        let has_field = |key: &str| {
            key == "page" || key == "q" || choices.iter().any(|choice| choice.name == key)
        };
        self.values.iter().filter(|(key, _)| !has_field(key)).collect()
    }

    /// Without a total, a full page is taken to have a next one. For a page past the end, the error
    /// leads to the last one, or to the first where the length of the list is not known.
    pub fn pager(&self, window: Window, shown: usize, total: Option<i64>) -> PageResult<Pager> {
        let (page, last) = (window.offset / window.limit + 1, window.offset + shown as i64);
        if shown == 0 && page > 1 {
            let last_page = (total.unwrap_or(0) - 1) / window.limit + 1;
            let instead = self.with("page", last_page.clamp(1, page - 1));
            return Err(PageError::PastTheEnd(instead.to_string()));
        }
        let has_next = total.map_or(shown as i64 == window.limit, |total| last < total);
        // What the last edit did is told once.
        let turned_to = |page: i64| self.without("done").with("page", page).to_string();
        Ok(Pager {
            first: window.offset + 1,
            last,
            total,
            previous: (page > 1).then(|| turned_to(page - 1)),
            next: has_next.then(|| turned_to(page + 1)),
        })
    }
}

impl std::fmt::Display for Link {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&self.values)
            .finish();
        write!(f, "{}{}{query}", self.path, if query.is_empty() { "" } else { "?" })
    }
}
