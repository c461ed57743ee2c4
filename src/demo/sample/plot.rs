//! The terms in which a sample project's weeks are told.

use std::ops::RangeInclusive;

use chrono::TimeDelta;

use crate::{demo::world::Pull, model::Time};

/// Days are counted from the start of the sample; older things have negative ones.
pub type Day = i32;
pub const TODAY: Day = 41;

pub struct Project {
    pub repo: &'static str,
    pub workflow: &'static str,
    /// The first is the default branch.
    pub branches: Vec<Branch>,
    /// Test ids as `file::Class::name`, by file.
    pub tests: Vec<String>,
    /// Of several that fit a test, the last counts.
    pub events: Vec<Event>,
    /// The branch, target and day of jobs that leave no report.
    pub lost_shards: Vec<(&'static str, &'static str, Day)>,
    pub first_pull: i32,
    pub everyday_titles: &'static [&'static str],
    /// The branch, target and last day of lanes that have stopped running.
    pub stopped: Vec<(&'static str, &'static str, Day)>,
    /// A shard's job and artifact; `{job}` stands for the job's id.
    pub names: fn(&Rig, usize) -> (String, String),
    /// With none, the job uploads nothing.
    pub report_files: fn(&[Case<'_>]) -> Vec<(String, String)>,
    pub log: fn(&Rig, &[Case<'_>]) -> String,
}

#[derive(Default)]
pub struct Branch {
    pub name: &'static str,
    /// Zero for one that is never tested.
    pub every_days: Day,
    pub rigs: Vec<Rig>,
    pub landings: Vec<Landing>,
    pub open_pulls: Vec<Landing>,
}

impl Branch {
    pub fn runs_on(&self, day: Day) -> bool {
        self.every_days > 0 && day >= 0 && (TODAY - day) % self.every_days == 0
    }
}

#[derive(Clone, Copy)]
pub struct Rig {
    pub target: &'static str,
    pub label: &'static str,
    pub shards: usize,
}

/// A pull request, and the commit that it becomes.
#[derive(Clone, Default)]
pub struct Landing {
    pub day: Day,
    pub number: i32,
    pub title: &'static str,
    /// What the commit says, where that is not the title.
    pub subject: Option<&'static str>,
    pub body: &'static str,
    pub files: Vec<(String, String)>,
    /// A bot or an import lands it, with these lines in its commit, and GitHub calls it closed.
    pub trailer: Option<&'static str>,
    /// Its head is tested the day before, with the events of a branch of this name.
    pub tested_as: Option<&'static str>,
    /// What Jenkins publishes on its head: a name, a title and a text each.
    pub checks: Vec<(&'static str, &'static str, String)>,
}

impl Landing {
    pub fn new(day: Day, number: i32, title: &'static str) -> Self {
        Self { day, number, title, ..Self::default() }
    }

    pub fn with_file(mut self, path: &str, content: impl Into<String>) -> Self {
        self.files.push((path.to_owned(), content.into()));
        self
    }

    pub fn commit_message(&self) -> String {
        format!(
            "{} (#{})\n\n{}",
            self.subject.unwrap_or(self.title),
            self.number,
            self.trailer.unwrap_or_default()
        )
        .trim()
        .to_owned()
    }

    pub fn pull(&self, base: &str, updated_at: Time) -> Pull {
        Pull {
            number: self.number,
            title: self.title.into(),
            body: (!self.body.is_empty()).then(|| self.body.into()),
            base: base.into(),
            head_branch: format!("change-{}", self.number),
            head_sha: blake3::hash(self.commit_message().as_bytes()).to_hex()[..40].into(),
            updated_at,
            is_closed: self.trailer.is_some(),
            commit_messages: vec![self.subject.unwrap_or(self.title).into()],
            ..Pull::default()
        }
    }
}

#[derive(Clone, Copy)]
pub enum Effect {
    /// `{n}` in a message becomes a number that changes with every run.
    Fail(&'static str),
    /// Fails at first in one run out of so many.
    Flake(u64, &'static str),
    /// Fails on the second runner of its pool, which takes every third day.
    OnBadRunner(&'static str),
    /// Takes its process down, so that only the log tells of it.
    Crash(&'static str),
    Skip(&'static str),
    Deselect,
    /// Passes, and takes so many times as long.
    Slow(f64),
}

pub struct Event {
    /// Part of the ids of the tests that it affects.
    pub tests: &'static str,
    /// Separated by spaces; empty for all.
    pub targets: &'static str,
    pub branches: &'static str,
    pub days: RangeInclusive<Day>,
    pub effect: Effect,
}

impl Event {
    pub fn new(
        tests: &'static str,
        targets: &'static str,
        days: RangeInclusive<Day>,
        effect: Effect,
    ) -> Self {
        Self { tests, targets, branches: "", days, effect }
    }

    pub fn on(self, branches: &'static str) -> Self {
        Self { branches, ..self }
    }
}

pub struct Case<'a> {
    pub file: &'a str,
    /// `Class::name`
    pub name: &'a str,
    pub verdict: Verdict,
    pub seconds: f64,
}

pub enum Verdict {
    Passed,
    Failed(String),
    Crashed(String),
    Flaky(String),
    Skipped(&'static str),
}

impl Case<'_> {
    pub fn failed(&self) -> bool {
        matches!(self.verdict, Verdict::Failed(_) | Verdict::Crashed(_))
    }
}

impl Project {
    pub fn results(&self, branch: &str, rig: &Rig, shard: usize, day: Day) -> Vec<Case<'_>> {
        let names =
            |list: &str, name: &str| list.is_empty() || list.split(' ').any(|item| item == name);
        let applies = |event: &&Event| {
            event.days.contains(&day)
                && names(event.targets, rig.target)
                && names(event.branches, branch)
        };
        let events: Vec<&Event> = self.events.iter().filter(applies).collect();
        let files = self.tests.chunk_by(|a, b| a.split("::").next() == b.split("::").next());
        let cases = files.skip(shard - 1).step_by(rig.shards).flatten().filter_map(|id| {
            let (file, name) = id.split_once("::")?;
            let chance = || {
                let hash = blake3::hash(format!("{id} {branch} {} {day}", rig.target).as_bytes());
                u64::from(u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]))
            };
            let fill = |message: &str| message.replace("{n}", &(chance() % 900 + 17).to_string());
            let effect =
                events.iter().rfind(|event| id.contains(event.tests)).map(|event| event.effect);
            let verdict = match effect {
                Some(Effect::Deselect) => return None,
                Some(Effect::Fail(message)) => Verdict::Failed(fill(message)),
                Some(Effect::Flake(one_in, message)) if chance() % one_in == 0 => {
                    Verdict::Flaky(fill(message))
                }
                Some(Effect::Crash(message)) => Verdict::Crashed(fill(message)),
                Some(Effect::Skip(reason)) => Verdict::Skipped(reason),
                Some(Effect::OnBadRunner(message)) if runner_on(day) == 2 => {
                    Verdict::Failed(fill(message))
                }
                Some(Effect::Flake(..) | Effect::OnBadRunner(_) | Effect::Slow(_)) | None => {
                    Verdict::Passed
                }
            };
            let factor = if let Some(Effect::Slow(factor)) = effect { factor } else { 1.0 };
            let noise = 0.95 + (chance() % 100) as f64 / 1000.0;
            Some(Case { file, name, verdict, seconds: usual_seconds(id) * factor * noise })
        });
        cases.collect()
    }
}

fn usual_seconds(id: &str) -> f64 {
    0.6 + f64::from(blake3::hash(id.as_bytes()).as_bytes()[0]) / 64.0
}

/// Each of the functions with each of the endings, both separated by spaces.
pub fn generate(class: &str, functions: &str, endings: &str) -> Vec<String> {
    let with_endings =
        |function| endings.split(' ').map(move |ending| format!("{class}::{function}{ending}"));
    functions.split_whitespace().flat_map(with_endings).collect()
}

/// The number of the runner that takes the day's jobs in each pool.
pub fn runner_on(day: Day) -> Day {
    (day + 2) % 3 + 1
}

#[derive(Clone, Copy)]
pub struct Calendar {
    pub today: Time,
}

impl Calendar {
    /// When the day's runs start.
    pub fn morning(self, day: Day) -> Time {
        self.today - TimeDelta::days((TODAY - day).into())
    }
}
