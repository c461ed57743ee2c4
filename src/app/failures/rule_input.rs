//! A known issue as a person types it.

use std::collections::BTreeSet;

use serde::Deserialize;

use crate::{
    app::input::{Problems, any_text},
    config::{Config, check_name},
    model::{CauseId, KnownIssue, Os, Target, text::regex},
};

const MAX_PATTERN_BYTES: usize = 500;
const MAX_WILDCARDS: usize = 8;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct RuleInput {
    /// The one that is being changed.
    pub revision: i32,
    /// In place of the rule: an earlier revision to return to, or 0 to withdraw it.
    #[serde(rename = "back-to")]
    pub back_to: Option<i32>,
    pub project: String,
    pub ticket: String,
    #[serde(rename = "cause")]
    pub causes: Vec<CauseId>,
    /// The causes that the form has a box for, ticked or not.
    pub offered: Vec<CauseId>,
    pub message: String,
    pub tests: String,
    pub branches: String,
    /// With spaces or commas between them.
    pub targets: String,
    pub components: String,
    pub os: String,
    pub repository: String,
    pub note: String,
}

impl RuleInput {
    pub(super) fn of(rule: &KnownIssue, revision: i32) -> Self {
        Self {
            revision,
            back_to: None,
            project: rule.project.clone(),
            ticket: rule.ticket.clone(),
            causes: rule.causes.clone(),
            offered: rule.causes.clone(),
            message: rule.message.clone().unwrap_or_default(),
            tests: rule.tests.clone().unwrap_or_default(),
            branches: rule.branches.clone().unwrap_or_default(),
            targets: Vec::from_iter(rule.targets.iter().map(Target::as_str)).join(" "),
            components: rule.components.clone().unwrap_or_default(),
            os: rule.os.map(|os| os.to_string()).unwrap_or_default(),
            repository: rule.repository.clone().unwrap_or_default(),
            note: rule.note.clone(),
        }
    }

    /// All but the ticket. A field that is wrong is left out of the rule. A stored rule stays in its
    /// `own_project`.
    pub(super) fn read(
        &self,
        config: &Config,
        own_project: Option<&str>,
        problems: &mut Problems,
    ) -> KnownIssue {
        let project = match own_project {
            Some(project) => Some(project.to_owned()),
            None => problems.read("project", &self.project, check_name),
        };
        let targets = problems.read("targets", limit(&self.targets), |text| targets(config, text));
        KnownIssue {
            project: project.unwrap_or_default(),
            ticket: String::new(),
            causes: self.causes.clone(),
            message: problems.read("message", &self.message, pattern),
            tests: problems.read("tests", &self.tests, pattern),
            branches: problems.read("branches", limit(&self.branches), branches),
            targets: targets.unwrap_or_default(),
            components: problems.read("components", limit(&self.components), pattern),
            os: problems.read("os", limit(&self.os), os),
            repository: problems.read("repository", limit(&self.repository), check_name),
            note: problems.read("note", &self.note, any_text).unwrap_or_default(),
            is_active: true,
        }
    }
}

/// The words that the form shows in an empty field mean the same when they are typed.
fn limit(typed: &str) -> &str {
    if regex!(r"(?i)^\s*(all|both)( targets| branches| components)?\s*$").is_match(typed) {
        ""
    } else {
        typed
    }
}

/// No branch has a space in its name.
fn branches(text: &str) -> Result<String, String> {
    let names = text.split([' ', ',']).filter(|name| !name.is_empty());
    let patterns: Vec<String> = names.map(pattern).collect::<Result<_, _>>()?;
    pattern(&patterns.join(", "))
}

/// A family stands for its chips too.
fn targets(config: &Config, text: &str) -> Result<Vec<Target>, String> {
    let mut all = BTreeSet::new();
    for name in text.split([' ', ',']).filter(|name| !name.is_empty()) {
        let target = config.targets.parse(name)?;
        if target.is_family() {
            all.extend(config.targets.with_relatives(&target));
        }
        all.insert(target);
    }
    Ok(all.into_iter().collect())
}

fn os(text: &str) -> Result<Os, String> {
    Os::named(text).ok_or_else(|| "Write linux or windows, or leave it empty for both.".to_owned())
}

fn pattern(text: &str) -> Result<String, String> {
    if text.trim_matches('*').is_empty() {
        return Err("This matches everything; leave the field empty instead.".to_owned());
    }
    if regex!(r"^\^|\$$|\\[dws]|\.[*+]\w|\(\?").is_match(text) {
        return Err("This is no regular expression: write * for any text.".to_owned());
    }
    if text.len() > MAX_PATTERN_BYTES || text.matches('*').count() > MAX_WILDCARDS {
        return Err(format!(
            "A pattern has at most {MAX_PATTERN_BYTES} bytes and {MAX_WILDCARDS} stars."
        ));
    }
    Ok(text.to_owned())
}
