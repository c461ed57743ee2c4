//! A repository to sync, and its habits.

use anyhow::{Result, anyhow};
use serde::Deserialize;

use crate::{
    model::RepoName,
    recognize::{Targets, glob, regex},
};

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
    project: Option<String>,
    branches: Option<Vec<String>>,
    /// For jobs that name no GPU.
    pub target: Option<String>,
    artifacts: Option<Vec<String>>,
    #[serde(default)]
    pub skips: SkipSettings,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkipSettings {
    /// By default, every file that holds skips and is not named for other hardware.
    pub files: Option<Vec<String>>,
    pub prefix: Option<String>,
    /// The lists of the default branch are for tests on every branch of the project.
    pub all_branches: bool,
}

impl Source {
    pub fn bare(repo: RepoName) -> Self {
        Self {
            repo,
            project: None,
            branches: None,
            target: None,
            artifacts: None,
            skips: SkipSettings::default(),
        }
    }

    pub(super) fn check(&self, targets: &Targets) -> Result<()> {
        check_name(self.project()).map_err(|problem| anyhow!("project: {problem}"))?;
        self.target
            .as_deref()
            .map(|target| targets.parse(target))
            .transpose()
            .map_err(|problem| anyhow!(problem))?;
        Ok(())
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
                regex!(r"(?i)report|junit|xunit|result|pytest|\.xml$").is_match(artifact)
                    && !regex!(r"(?i)coverage|benchmark").is_match(artifact)
            }
        }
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
