//! Rules that say where a job's results go.

use std::{collections::BTreeMap, num::NonZeroU16};

use anyhow::{Result, anyhow, ensure};
use chrono::NaiveDate;
use regex::Regex;
use serde::Deserialize;

use crate::{
    model::{Job, Os, Pattern, Pipeline, RepoName, Role},
    recognize::{Targets, regex},
};

/// Names that every template may use, besides those that patterns capture.
const BUILT_IN: [&str; 4] = ["run_id", "attempt", "job_id", "sha"];

pub type Captures = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    workflow: Option<Pattern>,
    job: Option<Pattern>,
    runner: Option<Pattern>,
    title: Option<Pattern>,
    head_branch: Option<Pattern>,
    event: Option<Pattern>,
    since: Option<Day>,
    until: Option<Day>,

    /// Later rules are tried too, for what this one leaves unsaid.
    #[serde(rename = "continue")]
    pub continues: bool,
    /// It is for old or rare names, so it is no news that it matches nothing.
    optional: bool,
    pub ignore: bool,
    pub project: Option<Template>,
    pub repo: Option<Template>,
    pub branch: Option<Template>,
    pub pull: Option<Template>,
    pub commit: Option<Template>,
    pub target: Option<Template>,
    pub variant: Option<Template>,
    pub component: Option<Template>,
    pub shard: Option<Template>,
    pub os: Option<Template>,
    pub role: Option<Role>,
    /// Its first group finds, in a job's log, the id of the pipeline that dispatched the job's own.
    parent_in_log: Option<Pattern>,
    /// The commit is the one of `repo` that the pipeline's jobs check out.
    pub commit_from_log: Option<bool>,
    pub rocm_version: Option<Template>,
    /// By a fact's name, the pattern whose first group finds its value in a job's log.
    environment: BTreeMap<String, Pattern>,
    pub time_limit_minutes: Option<NonZeroU16>,
    pub muted: Option<bool>,
    pub evidence_only: Option<bool>,
    pub log: Option<LogUse>,
    pub reports_url: Option<Template>,
    pub log_url: Option<Template>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogUse {
    Always,
    #[default]
    WhenUseful,
    Never,
}

/// A date, with or without quotes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Day(NaiveDate);

impl TryFrom<toml::Value> for Day {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        text.parse().map(Self).map_err(|_| "write a date such as 2026-01-31")
    }
}

/// Text in which `{name}` stands for a capture.
#[derive(Clone, Debug, Deserialize)]
pub struct Template(String);

impl Template {
    /// `None` if nothing is left of it. A capture that took no part is empty.
    pub fn fill(&self, captures: &Captures, escape: fn(&str) -> String) -> Option<String> {
        let filled = placeholder().replace_all(&self.0, |name: &regex::Captures<'_>| {
            captures.get(&name[1]).map(|value| escape(value)).unwrap_or_default()
        });
        Some(filled.split_whitespace().collect::<Vec<_>>().join(" "))
            .filter(|text| !text.is_empty())
    }

    fn literal(&self) -> Option<&str> {
        Some(self.0.as_str()).filter(|text| !placeholder().is_match(text))
    }
}

fn placeholder() -> &'static Regex {
    regex!(r"\{(\w+)\}")
}

impl Rule {
    /// What its patterns capture, if all of them match.
    pub fn matches(&self, run: &Pipeline, job: Option<&Job>) -> Option<Captures> {
        let day = run.created_at.date_naive();
        if self.since.is_some_and(|since| day < since.0)
            || self.until.is_some_and(|until| day > until.0)
        {
            return None;
        }
        let runner = job.iter().flat_map(|job| job.labels.iter().chain(&job.runner));
        let conditions: [(_, Vec<&str>); 6] = [
            (&self.workflow, vec![run.workflow()]),
            (&self.title, vec![&run.title]),
            (&self.head_branch, vec![&run.head_branch]),
            (&self.event, vec![&run.event]),
            (&self.job, job.iter().map(|job| job.name.as_str()).collect()),
            (&self.runner, runner.map(String::as_str).collect()),
        ];
        let mut captures = Captures::new();
        for (pattern, texts) in conditions {
            let Some(Pattern(pattern)) = pattern else { continue };
            let found = texts.into_iter().find_map(|text| pattern.captures(text))?;
            let named = pattern.capture_names().flatten();
            captures.extend(
                named.filter_map(|name| Some((name.into(), found.name(name)?.as_str().into()))),
            );
        }
        Some(captures)
    }

    /// Whether it asks for runs on this branch or tag, tracked or not.
    pub fn claims_head(&self, head_branch: &str) -> bool {
        !self.ignore
            && self.head_branch.as_ref().is_some_and(|pattern| pattern.0.is_match(head_branch))
    }

    /// Whether it should still match jobs on this day.
    pub fn is_expected_to_match(&self, day: NaiveDate) -> bool {
        let is_in_force = self.since.is_none_or(|since| since.0 <= day)
            && self.until.is_none_or(|until| day <= until.0);
        is_in_force && !self.optional && self.patterns().next().is_some()
    }

    /// Its patterns, as the settings write them.
    pub fn conditions(&self) -> String {
        let written = self.patterns().map(|(key, pattern)| format!("{key} = '{pattern}'"));
        Vec::from_iter(written).join(", ")
    }

    fn patterns(&self) -> impl Iterator<Item = (&'static str, &Regex)> {
        let all = [
            ("workflow", &self.workflow),
            ("job", &self.job),
            ("runner", &self.runner),
            ("title", &self.title),
            ("head_branch", &self.head_branch),
            ("event", &self.event),
        ];
        all.into_iter().filter_map(|(key, pattern)| Some((key, &pattern.as_ref()?.0)))
    }

    fn capture_names(&self) -> impl Iterator<Item = &str> {
        self.patterns().flat_map(|(_, pattern)| pattern.capture_names().flatten())
    }

    /// A template may use the captures of any rule of the source.
    pub(super) fn check(&self, all: &[Self], targets: &Targets) -> Result<()> {
        let urls = [&self.reports_url, &self.log_url];
        let names = [
            &self.project,
            &self.repo,
            &self.branch,
            &self.pull,
            &self.commit,
            &self.target,
            &self.variant,
            &self.component,
            &self.shard,
            &self.os,
            &self.rocm_version,
        ];
        for Template(text) in names.into_iter().chain(urls).flatten() {
            for name in placeholder().captures_iter(text) {
                let mut known = all.iter().flat_map(Self::capture_names).chain(BUILT_IN);
                ensure!(
                    known.any(|known| known == &name[1]),
                    "nothing captures {}; write (?<{}>...) in one of the patterns",
                    &name[0],
                    &name[1]
                );
            }
        }
        for Template(url) in urls.into_iter().flatten() {
            // A job's name must not choose the host that is contacted.
            ensure!(
                regex!(r"^https?://[^/{}]+/").is_match(url),
                "`{url}` must start with https://HOST/, with no capture in the host"
            );
        }
        if let Some(target) = self.target.as_ref().and_then(Template::literal) {
            targets.parse(target).map_err(|problem| anyhow!(problem))?;
        }
        if let Some(os) = self.os.as_ref().and_then(Template::literal) {
            ensure!(Os::named(os).is_some(), "`{os}` is no OS; write linux or windows");
        }
        if let Some(Pattern(pattern)) = &self.parent_in_log {
            ensure!(pattern.captures_len() > 1, "parent_in_log needs a group, such as (\\d+)");
        }
        for (name, Pattern(pattern)) in &self.environment {
            ensure!(pattern.captures_len() > 1, "environment.{name} needs a group, such as (\\S+)");
        }
        if let Some(repo) = self.repo.as_ref().and_then(Template::literal) {
            repo.parse::<RepoName>().map_err(|problem| anyhow!(problem))?;
        }
        Ok(())
    }
}

/// The rules that apply to a job, in their order, with all that they capture.
pub struct Matched<'a> {
    rules: Vec<&'a Rule>,
    captures: Captures,
}

impl<'a> Matched<'a> {
    pub fn find(all: &'a [Rule], run: &Pipeline, job: Option<&Job>) -> Self {
        let (id, attempt) = job.map_or(("0", run.attempt), |job| (&job.provider_id, job.attempt));
        let run_id =
            run.number.map_or_else(|| run.provider_id.clone(), |number| number.to_string());
        let values = [run_id, attempt.to_string(), id.to_owned(), run.head_sha.clone()];
        let captures = BUILT_IN.into_iter().map(str::to_owned).zip(values).collect();
        let mut matched = Self { rules: Vec::new(), captures };
        for rule in all {
            let Some(mut captures) = rule.matches(run, job) else { continue };
            captures.append(&mut matched.captures);
            matched.captures = captures;
            matched.rules.push(rule);
            if !rule.continues {
                break;
            }
        }
        matched
    }

    pub fn ignores(&self) -> bool {
        self.rules.iter().any(|rule| rule.ignore)
    }

    /// A rule that continues only adds detail; it takes a final one to place a job.
    pub fn places(&self) -> bool {
        self.rules.last().is_some_and(|rule| !rule.continues)
    }

    pub fn parent_in_log(&self) -> Option<Regex> {
        self.rules.iter().find_map(|rule| Some(rule.parent_in_log.as_ref()?.0.clone()))
    }

    /// Each fact's name, with the pattern of the first rule that has one for it.
    pub fn fact_patterns(&self) -> BTreeMap<String, Regex> {
        let patterns = self.rules.iter().rev().flat_map(|rule| &rule.environment);
        patterns.map(|(name, pattern)| (name.clone(), pattern.0.clone())).collect()
    }

    pub fn setting<T>(&self, field: fn(&Rule) -> Option<T>) -> Option<T> {
        self.rules.iter().find_map(|rule| field(rule))
    }

    pub fn text(&self, field: fn(&Rule) -> &Option<Template>) -> Option<String> {
        self.filled(field, str::to_owned)
    }

    pub fn url(&self, field: fn(&Rule) -> &Option<Template>) -> Option<String> {
        const KEPT: &percent_encoding::AsciiSet =
            &percent_encoding::NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        self.filled(field, |text| percent_encoding::utf8_percent_encode(text, KEPT).to_string())
    }

    fn filled(
        &self,
        field: fn(&Rule) -> &Option<Template>,
        escape: fn(&str) -> String,
    ) -> Option<String> {
        self.rules.iter().find_map(|rule| field(rule).as_ref()?.fill(&self.captures, escape))
    }
}
