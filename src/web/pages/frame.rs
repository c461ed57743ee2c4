//! What all pages share.

use std::sync::atomic::Ordering;

use askama::Template;
use axum::response::Html;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    glossary,
    mentions::Mentions,
    navigation::{self, Entry, Section},
};
use crate::{
    app::App,
    config::Config,
    model::{Identity, Permission, Target},
    web::{assets, error::PageResult, link::Link},
};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct Frame<'a> {
    pub config: &'a Config,
    pub is_demo: bool,
    pub is_filling: bool,
    pub visitor: Option<Identity>,
    /// The address of the navigation's entry that the page belongs to.
    pub entry: &'static str,
    /// The page's own address, if the headings of its list sort it.
    sortable: Option<Link>,
    /// On a page with several lists, the columns of the one that sorts. Empty: all columns.
    sorted_columns: &'static [&'static str],
    pub mentions: Mentions,
}

impl<'a> Frame<'a> {
    pub fn new(app: &'a App, entry: &'static str) -> Self {
        Self {
            config: &app.config,
            is_demo: app.demo.is_some(),
            is_filling: app
                .demo
                .as_ref()
                .is_some_and(|demo| demo.is_filling.load(Ordering::Relaxed)),
            visitor: crate::web::auth::visitor::VISITOR.try_with(Clone::clone).ok(),
            entry,
            sortable: None,
            sorted_columns: &[],
            mentions: Mentions::default(),
        }
    }

    #[must_use]
    pub fn sorting(self, link: &Link) -> Self {
        Self { sortable: Some(link.clone()), ..self }
    }

    #[must_use]
    pub fn sorting_only(self, link: &Link, columns: &'static [&'static str]) -> Self {
        Self { sorted_columns: columns, ..self.sorting(link) }
    }

    /// The page's own address, if the heading that stands for this order sorts its list.
    pub fn sortable_by(&self, order: &str) -> Option<&Link> {
        let columns = self.sorted_columns;
        let sorts = columns.is_empty() || columns.contains(&order.trim_start_matches('-'));
        self.sortable.as_ref().filter(|_| sorts)
    }

    pub fn main_sections(&self) -> &'static [Section] {
        &navigation::MAIN
    }

    pub fn side_sections(&self) -> &'static [Section] {
        &navigation::ASIDE
    }

    pub fn neighbours(&self) -> &'static [Entry] {
        navigation::neighbours(self.entry)
    }

    /// What a word means among those of one group of the glossary.
    pub fn meaning(&self, group: &str, word: impl ToString) -> &'static str {
        glossary::meaning(group, &word.to_string())
    }

    pub fn is_read_only(&self) -> bool {
        self.visitor.as_ref().is_some_and(|visitor| visitor.permission < Permission::Write)
    }

    pub fn signed_in_as(&self) -> Option<&str> {
        self.visitor
            .as_ref()
            .filter(|_| self.config.access.mode == crate::config::AccessMode::Github)
            .map(|visitor| visitor.name.as_str())
    }

    /// The path of `public_url`, with which each of the site's own addresses starts.
    pub fn root(&self) -> &str {
        self.config.path_prefix()
    }

    /// An address as a link must have it. One on another site stays as it is.
    pub fn href(&self, address: impl ToString) -> String {
        let address = address.to_string();
        if address.starts_with('/') { format!("{}{address}", self.root()) } else { address }
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{}/static/{name}?v={}", self.root(), *assets::VERSION)
    }

    pub fn ticket_page(&self, key: &str) -> String {
        format!("/tickets/{}", key.replace('#', "%23"))
    }

    pub fn component_page(&self, name: &str) -> String {
        format!("/components/{}", utf8_percent_encode(name, ESCAPED_IN_PATH))
    }

    pub fn owner_of(&self, project: &str, component: Option<&str>) -> Option<&str> {
        self.config.owners.of(project, component)
    }

    pub fn owner_page(&self, name: &str) -> String {
        Link::at("/mine").with("owner", name).to_string()
    }

    /// That of a runner or a pool.
    pub fn machine_page(&self, name: &str) -> String {
        format!("/runners/{}", utf8_percent_encode(name, ESCAPED_IN_PATH))
    }

    /// Target names as a list, in their order.
    pub fn listed(&self, names: &[impl ToString]) -> String {
        let targets: Vec<Target> = names.iter().map(|name| name.to_string().into()).collect();
        self.in_order(&targets).iter().map(Target::as_str).collect::<Vec<_>>().join(", ")
    }

    pub fn products(&self, target: &Target) -> String {
        self.config.targets.products(target)
    }

    /// Each target once, in the order that all pages keep.
    pub fn in_order<'t>(&self, targets: impl IntoIterator<Item = &'t Target>) -> Vec<Target> {
        self.config.targets.in_order(targets)
    }

    /// Ordered targets under their headings.
    pub fn grouped<'t>(&self, targets: &'t [Target]) -> Vec<(&'static str, &'t [Target])> {
        let group = |target| self.config.targets.group(target);
        targets
            .chunk_by(|a, b| self.config.targets.group(a) == self.config.targets.group(b))
            .map(|run| (group(&run[0]), run))
            .collect()
    }
}

/// A count that links to its list.
pub struct Tile {
    /// The status mark's class, or nothing.
    pub mark: &'static str,
    pub label: &'static str,
    /// What the label means, or nothing.
    pub meaning: &'static str,
    pub count: i64,
    pub url: String,
    pub is_current: bool,
}

pub fn render(page: &impl Template) -> PageResult {
    Ok(Html(page.render()?))
}
