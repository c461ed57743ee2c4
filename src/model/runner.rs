//! A test runner of a project's own, which starts one script for each file.

use regex::Regex;
use serde::Deserialize;

/// The lines by which its log is read. A pattern's group `file` names the file that the line is
/// about; without one it is about the file that was started last.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScriptRunner {
    pub name: String,
    pub start: Pattern,
    /// For a runner that names the file on the line after `start`.
    pub command: Option<Pattern>,
    /// Its first group finds the file's name in a longer path.
    pub path: Option<Pattern>,
    /// Of several verdicts on one try, any other counts for more than this one.
    pub passed: Pattern,
    pub failed: Pattern,
    pub timed_out: Option<Pattern>,
    pub skipped: Option<Pattern>,
    /// Has the group `seconds`.
    pub time: Option<Pattern>,
    /// A case announces itself. Has the groups `class` and `name`.
    pub case: Option<Pattern>,
    /// Its group `files` tells how many files it meant to start.
    pub planned: Option<Pattern>,
}

impl ScriptRunner {
    /// Fails with a sentence on the first pattern that lacks a group.
    pub fn check(&self) -> Result<(), String> {
        let names_file = match &self.command {
            Some(command) => ("command", Some(command), "file"),
            None => ("start", Some(&self.start), "file"),
        };
        let needs = [
            names_file,
            ("time", self.time.as_ref(), "seconds"),
            ("case", self.case.as_ref(), "name"),
            ("planned", self.planned.as_ref(), "files"),
        ];
        for (key, pattern, group) in needs {
            if pattern.is_some_and(|pattern| !pattern.has_group(group)) {
                return Err(format!("`{key}` needs the group (?<{group}>...)"));
            }
        }
        match &self.path {
            Some(Pattern(path)) if path.captures_len() < 2 => Err("`path` needs a group".into()),
            _ => Ok(()),
        }
    }
}

/// A regular expression of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl Pattern {
    fn has_group(&self, name: &str) -> bool {
        self.0.capture_names().any(|own| own == Some(name))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Regex::new(&text).map(Self).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is no regular expression: {cause}")
        })
    }
}
