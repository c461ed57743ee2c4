//! A cause as the text of a ticket.

use std::collections::BTreeSet;

use super::{cause::Dossier, on_pulls::OnBumpPull, onset::Onset};
use crate::{
    app::ci::bumps::{OpenedBump, Suspect},
    config::Config,
    model::{
        ShowCount, Target,
        text::{cut, few, short_sha},
    },
    store::{failures::open_failures::OpenFailure, results::run_details::RunJob},
    triage::{diagnosis::Diagnosis, onset::End},
};

const MAX_TITLE_BYTES: usize = 160;
const MAX_ERROR_BYTES: usize = 1000;
const MAX_LANDINGS: usize = 3;
const MAX_JOBS: usize = 6;
const MAX_COMPONENTS: usize = 12;
const MAX_EXCERPT_BYTES: usize = 3000;
const MAX_SUSPECTS: usize = 3;
const MAX_CHANGES: usize = 6;

pub(super) struct WriteUp<'a> {
    pub config: &'a Config,
    pub dossier: &'a Dossier,
    /// The first of its open failures.
    pub open: &'a [OpenFailure],
    /// Those of the runs in which they last failed.
    pub jobs: &'a [RunJob],
}

impl WriteUp<'_> {
    /// Such as `[jax][gfx942] title`.
    pub fn summary(&self) -> String {
        let project = self.open.first().map(|failure| failure.project.clone());
        let targets = self.dossier.diagnosis.as_ref().map(|found| listed(&found.reach.failing));
        let tags = [project, targets].into_iter().flatten().filter(|tag| !tag.is_empty());
        let tags: String = tags.map(|tag| format!("[{tag}]")).collect();
        let title = cut(&self.dossier.cause.title, MAX_TITLE_BYTES);
        format!("{tags} {title}").trim().to_owned()
    }

    pub fn text(&self) -> String {
        let dossier = self.dossier;
        let mut lines = Vec::new();
        if let Some(error) = &dossier.error {
            lines.push(format!("Error:\n{}\n", cut(&error.message, MAX_ERROR_BYTES).trim()));
        }
        lines.extend(self.place_lines());
        lines.extend(dossier.diagnosis.iter().flat_map(diagnosis_lines));
        lines.extend(self.timeout_line());
        if let Some(answer) = dossier.machine_answer().filter(|answer| answer.is_a_lead) {
            lines.push(format!("Is it the machine? {}. {}", answer.headline, answer.evidence));
        }
        lines.extend(dossier.onsets.iter().flat_map(onset_lines));
        lines.extend(dossier.on_bump_pulls.iter().flat_map(pull_lines));
        if let Some(command) = &dossier.reproduce {
            lines.push(format!("\nTo reproduce its job, as the log says:\n{command}"));
        }
        if let Some(command) = &dossier.repro.command {
            let source = if dossier.repro.is_command_from_log { ", as the log says" } else { "" };
            lines.push(format!("\nTo reproduce{source}:\n{command}"));
        }
        lines.extend(self.job_lines());
        if dossier.failures > 0 {
            lines.push(format!("\n{}:", dossier.failures.counting("open failure")));
        }
        let tests = self.open.iter().map(|failure| format!("- {}", failure.test.brief()));
        lines.extend(BTreeSet::from_iter(tests));
        if let Some(error) = dossier.error.as_ref().filter(|_| dossier.job_failures > 0)
            && !error.trace.is_empty()
        {
            lines.push(format!("\nFrom the log:\n{}", cut(&error.trace, MAX_EXCERPT_BYTES)));
        }
        let page = self.config.page_url(&format!("/causes/{}", dossier.cause.id));
        lines.push(format!("\nAll of them: {page}"));
        lines.join("\n")
    }

    fn timeout_line(&self) -> Option<String> {
        let times = self.dossier.timed_out.as_ref()?;
        let is_of_error =
            self.dossier.error.as_ref().is_some_and(|error| error.job_id == Some(times.job));
        let start = if is_of_error { "" } else { "From another of its jobs: " };
        Some(format!("{start}{}", times.timeout.as_ref()?.sentence()))
    }

    fn place_lines(&self) -> Vec<String> {
        let Dossier { components, systems, blocked, .. } = self.dossier;
        let mut lines = Vec::new();
        if !components.is_empty() {
            lines.push(format!("Components: {}", few(components, MAX_COMPONENTS)));
            lines.push(format!(
                "OS: {}",
                Vec::from_iter(systems.iter().map(|os| os.label())).join(", ")
            ));
        }
        if *blocked > 0 {
            lines.push(format!("It blocks {}.", blocked.counting("test suite")));
        }
        lines
    }

    fn job_lines(&self) -> Vec<String> {
        let describe = |job: &RunJob| {
            let url = job.url.as_ref()?;
            let runner = job.runner.as_deref().unwrap_or("an unnamed runner");
            let has_failure = self.open.iter().any(|failure| failure.job_url == job.url);
            has_failure.then(|| format!("- {} on {runner}\n  {url}", job.name))
        };
        let mut lines: Vec<String> = self.jobs.iter().filter_map(describe).take(MAX_JOBS).collect();
        if !lines.is_empty() {
            lines.insert(0, "\nJobs:".to_owned());
        }
        lines
    }
}

fn listed(targets: &[Target]) -> String {
    Vec::from_iter(targets.iter().map(Target::as_str)).join(", ")
}

fn diagnosis_lines(found: &Diagnosis) -> Vec<String> {
    let mut lines = vec![format!("Behaviour: {}", found.behaviour)];
    let reach = &found.reach;
    let failing = if reach.has_wrong_chip { reach.verdict.clone() } else { listed(&reach.failing) };
    for (label, targets) in [("Fails", failing), ("Passes", listed(&reach.passing))] {
        if !targets.is_empty() {
            lines.push(format!("{label} on: {targets}"));
        }
    }
    lines
}

fn onset_lines(onset: &Onset) -> Vec<String> {
    let last_pass = onset.last_pass.as_ref().map_or("none seen".to_owned(), describe_end);
    let mut lines = vec![
        format!("\n{} {}", onset.project, onset.branch),
        format!("First failure: {}", describe_end(&onset.first_failure)),
        format!("Last pass: {last_pass}"),
    ];
    if let Some(at) = onset.seen_before {
        lines.push(format!(
            "It has come and gone since {}, so the changes below may have nothing to do with it.",
            at.date_naive()
        ));
    }
    if let Some(at) = onset.strays_since {
        lines.push(format!("A few failures had it earlier, the first on {}.", at.date_naive()));
    }
    lines.extend(onset.other_changes.iter().take(MAX_CHANGES).cloned());
    let are_few = onset.landings.len() <= MAX_LANDINGS;
    for landing in onset.landings.iter().take(MAX_LANDINGS) {
        if are_few || landing.touches_test {
            let address = landing.pull.as_ref().map_or(&landing.sha, |pull| &pull.url);
            lines.push(format!("Landed in between: {} {address}", landing.title));
        }
    }
    lines.extend(bump_lines(&onset.bumps, &onset.suspects));
    lines
}

fn pull_lines(pull: &OnBumpPull) -> Vec<String> {
    let mut lines = vec![format!("\nIt has shown on {}#{}.", pull.repo, pull.number)];
    lines.extend(bump_lines(&pull.bumps, &pull.suspects));
    lines
}

fn bump_lines(bumps: &[OpenedBump], suspects: &[Suspect]) -> Vec<String> {
    let bumps = bumps.iter().map(|bump| {
        let url = bump.compare_url.as_deref().unwrap_or_default();
        format!("{} {url}", bump.sentence()).trim_end().to_owned()
    });
    let suspects = (1..).zip(suspects).take(MAX_SUSPECTS);
    bumps
        .chain(suspects.map(|(place, suspect)| format!("Suspect {place}: {}", suspect.line())))
        .collect()
}

fn describe_end(end: &End) -> String {
    let commit = short_sha(end.commit.as_deref().unwrap_or_default());
    format!("{} on {} {commit}", end.at.date_naive(), end.target).trim().to_owned()
}
