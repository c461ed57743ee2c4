//! Which jobs a build has, and how each ended, from all that is known of it.

use crate::{
    clients::jenkins::Build,
    model::{Job, LineShape, Pipeline, Report, ReportedAs, StoredJob, text::one_line},
    recognize::Targets,
    reports::{Console, ConsoleStage, JobLog, jenkins_json::Stages},
};

pub struct Evidence<'a> {
    pub build: &'a Build,
    /// The checks and statuses on GitHub that link to it.
    pub checks: &'a [StoredJob],
    pub report: Stages,
    pub console: Option<Console>,
}

pub struct Stage {
    pub job: Job,
    /// Its part of the test report.
    pub report: Option<Report>,
    /// Its part of the console.
    pub log: Option<JobLog>,
}

/// A stage before it has its name.
struct Part {
    path: Vec<String>,
    conclusion: &'static str,
    report: Option<Report>,
    log: Option<JobLog>,
}

impl Evidence<'_> {
    /// A report that has a failed test explains why the build failed.
    pub fn needs_console(&self) -> bool {
        let has_failed_test = self.report.values().any(|report| report.counts().failed > 0);
        let is_red = self.bad_end().is_some() || self.is_unstable();
        self.report.is_empty() || (is_red && !has_failed_test)
    }

    /// Something in it failed, and it went on.
    fn is_unstable(&self) -> bool {
        self.build.result.as_deref() == Some("UNSTABLE")
    }

    /// The conclusion of the stage in which the build stopped, if it stopped.
    fn bad_end(&self) -> Option<&'static str> {
        match self.build.result.as_deref()? {
            "FAILURE" => Some("failure"),
            "ABORTED" => Some("cancelled"),
            _ => None,
        }
    }

    /// Whether the stage failed, by the newest status that is named for it.
    fn status_of(&self, path: &[String]) -> Option<bool> {
        let ending = format!(" - {}", path.last()?);
        let is_its = |check: &&StoredJob| {
            check.reported_as == ReportedAs::Status
                && (check.name.ends_with(&ending) || Some(&check.name) == path.last())
        };
        let newest = self.checks.iter().filter(is_its).max_by_key(|status| status.started_at)?;
        Some(newest.has_failed())
    }

    fn parts_of_console(&self, console: Console) -> Vec<Part> {
        let is_known_failed =
            |stage: &ConsoleStage| stage.has_failed || self.status_of(&stage.path) == Some(true);
        let failed = console.stages.iter().filter(|stage| is_known_failed(stage));
        let failed_paths = Vec::from_iter(failed.map(|stage| stage.path.clone()));
        // A stage that has failed explains the build's end, unless it only holds the one that stopped.
        let stop_path = console.stages[console.stopped_in].path.clone();
        let bad_end =
            self.bad_end().filter(|_| failed_paths.iter().all(|path| stop_path.starts_with(path)));

        let mut parts = Vec::new();
        for (index, ConsoleStage { path, log, .. }) in console.stages.into_iter().enumerate() {
            let has_timed_out = log.end.as_ref().is_some_and(|end| end.shape == LineShape::Timeout);
            let conclusion = match bad_end.filter(|_| index == console.stopped_in) {
                Some(_) if has_timed_out => "timed_out",
                Some(conclusion) => conclusion,
                None if failed_paths.contains(&path) => "failure",
                None if self.is_unstable() && log.report.counts().failed > 0 => "failure",
                None => "success",
            };
            let has_tests = log.report.counts().total() > 0;
            if has_tests || conclusion != "success" || self.status_of(&path).is_some() {
                let log = Some(log).filter(|log| has_tests || log.end.is_some());
                parts.push(Part { path, conclusion, report: None, log });
            }
        }
        without_mere_holders(parts)
    }
}

/// A stage without tests says nothing of its own if one inside it ended in the same way.
fn without_mere_holders(mut parts: Vec<Part>) -> Vec<Part> {
    let all =
        Vec::from_iter(parts.iter().map(|part| (part.path.clone(), part.conclusion == "success")));
    parts.retain(|part| {
        let is_inner_twin = |(path, has_passed): &(Vec<String>, bool)| {
            path.len() > part.path.len()
                && path.starts_with(&part.path)
                && *has_passed == (part.conclusion == "success")
        };
        part.has_tests() || !all.iter().any(is_inner_twin)
    });
    parts
}

impl Part {
    fn has_tests(&self) -> bool {
        self.report.is_some()
            || self.log.as_ref().is_some_and(|log| log.report.counts().total() > 0)
    }
}

pub fn of(mut evidence: Evidence<'_>, pipeline: &Pipeline, targets: &Targets) -> Vec<Stage> {
    let console = evidence.console.take();
    let is_unexplained = console.is_none() && evidence.needs_console();
    let of_report = std::mem::take(&mut evidence.report).into_iter().map(|(path, report)| {
        let conclusion = if report.counts().failed > 0 { "failure" } else { "success" };
        Part { path, conclusion, report: Some(report), log: None }
    });
    let mut parts = Vec::from_iter(of_report);
    let has_report = !parts.is_empty();
    for part in console.map(|console| evidence.parts_of_console(console)).unwrap_or_default() {
        if has_report && part.conclusion == "success" {
            continue;
        }
        match parts.iter_mut().find(|known| known.path == part.path) {
            Some(known) => (known.conclusion, known.log) = (part.conclusion, part.log),
            None => parts.push(part),
        }
    }
    if let Some(conclusion) = evidence.bad_end().filter(|_| is_unexplained && !has_report) {
        parts.push(Part { path: Vec::new(), conclusion, report: None, log: None });
    }
    if evidence.is_unstable() && parts.iter().all(|part| part.conclusion == "success") {
        blame_whole_build(&mut parts);
    }
    let is_alone = parts.len() == 1;
    let to_stage = |part: Part| {
        let told = is_alone.then(|| name_by_checks(&part.path, evidence.checks, targets)).flatten();
        let name = match (told, part.path.join(" / ")) {
            (Some(name), _) => name.to_owned(),
            (None, path) if path.is_empty() => pipeline.workflow().to_owned(),
            (None, path) => path,
        };
        let job = Job {
            provider_id: format!("{} {}", pipeline.provider_id, short_id(&part.path)),
            name: one_line(&name),
            attempt: 1,
            conclusion: Some(part.conclusion.to_owned()),
            runner: evidence
                .build
                .built_on
                .as_deref()
                .map(one_line)
                .filter(|name| !name.is_empty()),
            url: pipeline.url.clone(),
            started_at: Some(evidence.build.timestamp),
            completed_at: evidence.build.ended_at(),
            has_test_step: part.has_tests(),
            ..Job::default()
        };
        Stage { job, report: part.report, log: part.log }
    };
    parts.into_iter().map(to_stage).collect()
}

fn blame_whole_build(parts: &mut Vec<Part>) {
    match parts.iter_mut().find(|part| part.path.is_empty()) {
        Some(whole) => whole.conclusion = "failure",
        None => {
            parts.push(Part { path: Vec::new(), conclusion: "failure", report: None, log: None })
        }
    }
}

/// For a build's only stage: the name of its one check that tells the GPU, where the stage's does not. A
/// stage without any name takes that of the build's only check.
fn name_by_checks<'a>(
    path: &[String],
    checks: &'a [StoredJob],
    targets: &Targets,
) -> Option<&'a str> {
    let only = |names: Vec<&'a str>| {
        names.first().copied().filter(|first| names.iter().all(|name| name == first))
    };
    let names = Vec::from_iter(checks.iter().map(|check| check.name.as_str()));
    let mut with_gpu = names.clone();
    with_gpu.retain(|name| !targets.find(name).is_empty());
    if !targets.find(&path.join(" ")).is_empty() {
        return None;
    }
    only(with_gpu).or_else(|| only(names).filter(|_| path.is_empty()))
}

fn short_id(path: &[String]) -> String {
    blake3::hash(path.join("\n").as_bytes()).to_hex()[..12].to_owned()
}
