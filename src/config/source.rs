//! A repository to sync, and its habits.

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;

use super::Rule;
use crate::{
    model::{Pipeline, ProviderName, RepoName, StateLabels},
    recognize::{Targets, glob, regex},
};

/// Checked-in reports with made-up failures, which uploads of `**/*.xml` take along.
pub const FIXTURE_FILES: &[&str] = &["*/junit_xml_testdata/*"];
/// Tracked, besides the default branch, where a source names no branches.
const USUAL_BRANCHES: &[&str] = &[
    "main", "master", "develop", "nightly", "stable", "amd-*", "release*", "rocm*", "v?.*", "v??.*",
];

/// An artifact whose name does not promise reports is not worth a larger download than this.
const MAX_UNPROMISING_BYTES: u64 = 20 * 1024 * 1024;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub repo: RepoName,
    /// Another source, whose settings and rules fill in what this one leaves unsaid.
    pub(super) like: Option<RepoName>,
    #[serde(default)]
    pub(super) disabled: bool,
    project: Option<String>,
    branches: Option<Vec<String>>,
    /// For jobs that name no GPU.
    pub target: Option<String>,
    /// Patterns of file names without their ending. By default, all workflows.
    pub workflows: Option<Vec<String>>,
    /// Its pipelines on Buildkite, each as `ORG/SLUG`.
    buildkite: Option<Vec<String>>,
    /// The addresses of its jobs on Jenkins that are followed directly.
    #[serde(default)]
    pub jenkins: Vec<String>,
    artifacts: Option<Vec<String>>,
    ignore_files: Option<Vec<String>>,
    checks: Option<bool>,
    only_rules: Option<bool>,
    /// Patterns of the branches that changes are ported to.
    pub(super) release_branches: Option<Vec<String>>,
    pub(super) state_labels: Option<StateLabels>,
    /// Keep a comment with the verdicts on each pull request that has a failure.
    #[serde(default)]
    pub comment: bool,
    /// Push a new branch and open a draft pull request, when somebody asks for one that changes skips.
    #[serde(default)]
    pub write: bool,
    #[serde(default, rename = "rule")]
    pub rules: Vec<Rule>,
    #[serde(default)]
    pub skips: SkipSettings,
    /// Only a preset names it, so it is no error if the token cannot see it.
    #[serde(skip)]
    pub is_optional: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkipSettings {
    /// By default, every file that holds skips and is not named for other hardware.
    pub files: Option<Vec<String>>,
    pub prefix: Option<String>,
    /// The lists of the default branch are for tests on every branch of the project.
    pub all_branches: bool,
    /// Open issues titled `DISABLED …` are skips too.
    pub disabled_issues: bool,
    /// Lists that are for another project's tests.
    #[serde(rename = "for")]
    pub others: Vec<ListsFor>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListsFor {
    pub project: String,
    pub files: Vec<String>,
    /// A pattern of the variants whose jobs use them.
    pub variants: Option<String>,
}

impl Source {
    pub fn bare(repo: RepoName) -> Self {
        Self {
            repo,
            like: None,
            disabled: false,
            project: None,
            branches: None,
            target: None,
            workflows: None,
            buildkite: None,
            jenkins: Vec::new(),
            artifacts: None,
            ignore_files: None,
            checks: None,
            only_rules: None,
            release_branches: None,
            state_labels: None,
            comment: false,
            write: false,
            rules: Vec::new(),
            skips: SkipSettings::default(),
            is_optional: false,
        }
    }

    /// Takes the other's settings where this has none, and its rules after its own.
    pub(super) fn fall_back_on(&mut self, other: Self) {
        // A build belongs to one repository, so a source that is only like another does not share it.
        if self.repo.is(other.repo.as_str()) {
            self.buildkite = self.buildkite.take().or(other.buildkite);
        }
        self.project = self.project.take().or(other.project);
        self.branches = self.branches.take().or(other.branches);
        self.target = self.target.take().or(other.target);
        self.workflows = self.workflows.take().or(other.workflows);
        self.artifacts = self.artifacts.take().or(other.artifacts);
        self.ignore_files = self.ignore_files.take().or(other.ignore_files);
        self.checks = self.checks.or(other.checks);
        self.only_rules = self.only_rules.or(other.only_rules);
        self.release_branches = self.release_branches.take().or(other.release_branches);
        self.state_labels = self.state_labels.take().or(other.state_labels);
        self.rules.extend(other.rules);
        if self.skips == SkipSettings::default() {
            self.skips = other.skips;
        }
    }

    pub(super) fn check(&self, targets: &Targets) -> Result<()> {
        check_name(self.project()).map_err(|problem| anyhow!("project: {problem}"))?;
        if let Some(target) = &self.target {
            targets.parse(target).map_err(|problem| anyhow!(problem))?;
        }
        for name in self.buildkite() {
            anyhow::ensure!(
                regex!(r"^[A-Za-z0-9][\w-]*/[A-Za-z0-9][\w-]*$").is_match(name),
                "`{name}` is no pipeline of Buildkite; write ORG/SLUG, as in its address"
            );
        }
        for (index, other) in self.skips.others.iter().enumerate() {
            check_name(&other.project).map_err(|problem| anyhow!("skips.for: {problem}"))?;
            let is_repeat = other.project == self.project()
                || self.skips.others[..index]
                    .iter()
                    .any(|earlier| earlier.project == other.project);
            anyhow::ensure!(!is_repeat, "skips.for names the project {} twice", other.project);
        }
        for (number, rule) in (1..).zip(&self.rules) {
            rule.check(&self.rules, targets).with_context(|| format!("rule {number}"))?;
        }
        Ok(())
    }

    pub fn buildkite(&self) -> &[String] {
        self.buildkite.as_deref().unwrap_or_default()
    }

    /// Whether some of its CI can be read without GitHub.
    pub fn has_feeds(&self) -> bool {
        !self.buildkite().is_empty() || !self.jenkins.is_empty()
    }

    pub fn reads_checks(&self) -> bool {
        self.checks.unwrap_or(true)
    }

    /// Whether jobs that no rule places are left alone, rather than placed by their names.
    pub fn has_only_rules(&self) -> bool {
        self.only_rules.unwrap_or(false)
    }

    pub fn ignored_files(&self) -> Vec<String> {
        let fixtures = FIXTURE_FILES.iter().map(|&pattern| pattern.to_owned());
        fixtures.chain(self.ignore_files.iter().flatten().cloned()).collect()
    }

    pub fn has_artifacts(&self) -> bool {
        self.artifacts.as_ref().is_none_or(|patterns| !patterns.is_empty())
    }

    /// The branches that are named in full.
    pub fn named_branches(&self) -> impl Iterator<Item = &String> {
        self.branches.iter().flatten().filter(|pattern| !pattern.contains(['*', '?']))
    }

    pub fn wants(&self, run: &Pipeline, default_branch: Option<&str>) -> bool {
        let workflows = self.workflows.as_ref().filter(|_| run.provider == ProviderName::GitHub);
        let of_workflow = workflows.is_none_or(|all| glob::matches_any(all, run.workflow()));
        of_workflow
            && (run.is_for_pull()
                || self.tracks(&run.head_branch, default_branch)
                || self.rules.iter().any(|rule| rule.claims_head(&run.head_branch)))
    }

    /// Names the source in the task queue.
    pub fn key(&self) -> String {
        self.repo.as_str().to_lowercase()
    }

    pub fn project(&self) -> &str {
        self.project.as_deref().unwrap_or(self.repo.name())
    }

    pub fn tracks(&self, branch: &str, default_branch: Option<&str>) -> bool {
        match &self.branches {
            Some(patterns) => glob::matches_any(patterns, branch),
            None => Some(branch) == default_branch || glob::matches_any(USUAL_BRANCHES, branch),
        }
    }

    /// Whether the artifact should hold reports, so that it is a problem if it does not.
    pub fn expects_reports_in(&self, artifact: &str) -> bool {
        match &self.artifacts {
            Some(patterns) => glob::matches_any(patterns, artifact),
            None => {
                regex!(r"(?i)report|junit|xunit|result|pytest|parity|\.xml$").is_match(artifact)
                    && !regex!(r"(?i)coverage|benchmark").is_match(artifact)
            }
        }
    }

    /// As [`Self::downloads`], where each file is an artifact and costs a request of its own.
    pub fn downloads_file(&self, path: &str, bytes: u64) -> bool {
        let may_be_report = regex!(r"(?i)\.(xml|jsonl?|csv|zip|tgz|tar|gz)$").is_match(path);
        let is_promising =
            may_be_report && regex!(r"(?i)test|\.xml$|report|unit|result").is_match(path);
        (self.artifacts.is_some() || is_promising) && self.downloads(path, bytes)
    }

    pub fn downloads(&self, artifact: &str, bytes: u64) -> bool {
        let is_something_else = || {
            regex!(r"(?i)wheel|\.whl|coredump|dockerbuild|coverage|profiler|tlparse|test-jsons")
                .is_match(artifact)
        };
        let is_about_tests = regex!(r"(?i)test|logs?\b").is_match(artifact);
        self.expects_reports_in(artifact)
            || (self.artifacts.is_none()
                && !is_something_else()
                && (is_about_tests || bytes <= MAX_UNPROMISING_BYTES))
    }
}

/// Checks a name that a person gives to a project, branch or variant.
pub fn check_name(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("the name is empty".to_owned()),
        name if name.len() > 200 || name.contains(char::is_control) => {
            Err("a name has at most 200 bytes, and no control characters".to_owned())
        }
        name => Ok(name.to_owned()),
    }
}

/// Has each source that is `like` one above it take over that one's settings.
pub(super) fn resolve_likes(sources: Vec<Source>) -> Result<Vec<Source>> {
    let mut resolved: Vec<Source> = Vec::new();
    for mut source in sources {
        if let Some(like) = source.like.take() {
            let model = resolved.iter().find(|other| other.repo.is(like.as_str()));
            let model = model.with_context(|| {
                format!("{} is like {like}, which is no source above it", source.repo)
            })?;
            source.fall_back_on(model.clone());
        }
        resolved.push(source);
    }
    Ok(resolved)
}
