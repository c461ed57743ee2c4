//! Which jobs of a workflow run really ran, and which of them uploaded an artifact. GitHub tells
//! neither.

use std::collections::HashSet;

use chrono::TimeDelta;

use crate::{
    model::{Job, Target, Time},
    recognize::{Targets, regex},
};

/// An artifact's time is stamped by another machine than its job's.
const CLOCK_SLACK: TimeDelta = TimeDelta::seconds(30);
/// An artifact is stamped as its upload step ends.
const UPLOAD_SLACK: TimeDelta = TimeDelta::seconds(5);

/// "Re-run failed jobs" copies the other jobs into the new attempt, with new ids and old times.
pub fn without_copies(jobs: &[Job]) -> Vec<Job> {
    let is_copy = |job: &&Job| {
        jobs.iter().any(|first| {
            first.attempt < job.attempt
                && first.name == job.name
                && first.started_at == job.started_at
        })
    };
    jobs.iter().filter(|job| !is_copy(job)).cloned().collect()
}

/// The jobs that fit the artifact best. More than one means that its name and time do not tell.
pub fn uploaders<'a>(
    artifact: &str,
    created_at: Option<Time>,
    jobs: &'a [Job],
    targets: &Targets,
) -> Vec<&'a Job> {
    let named_id = regex!(r"[_-](\d{5,})(?:\.zip)?$")
        .captures(artifact)
        .and_then(|parts| parts[1].parse::<i64>().ok())
        .map(|id| id.to_string());
    if let Some(job) = jobs.iter().find(|job| Some(&job.provider_id) == named_id.as_ref()) {
        return vec![job];
    }
    let clues = Clues {
        created_at,
        target: targets.narrowest([artifact]),
        words: words(artifact),
        attempt: regex!(r"attempt[_-]?(\d+)")
            .captures(artifact)
            .and_then(|parts| parts[1].parse().ok()),
    };
    let candidates: Vec<(Fit, &Job)> = jobs
        .iter()
        .filter(|job| job.conclusion.as_deref() != Some("skipped"))
        .filter_map(|job| Some((clues.fit(job, targets)?, job)))
        .collect();
    let best_fit = candidates.iter().map(|(fit, _)| *fit).max();
    let best: Vec<&Job> =
        candidates.iter().filter(|(fit, _)| Some(*fit) == best_fit).map(|(_, job)| *job).collect();
    // Of two attempts of one job that both fit, the later has replaced the earlier's artifact.
    let is_replaced =
        |job: &Job| best.iter().any(|other| other.name == job.name && other.attempt > job.attempt);
    best.iter().copied().filter(|job| !is_replaced(job)).collect()
}

/// What an artifact's name and time tell of its job.
struct Clues {
    created_at: Option<Time>,
    target: Option<Target>,
    words: Vec<String>,
    attempt: Option<i32>,
}

/// How well a job fits an artifact. Each field outweighs all that follow it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    was_running: bool,
    is_named_attempt: bool,
    has_same_target: bool,
    likeness_of_names: usize,
    is_test_job: bool,
    was_uploading: bool,
    had_started: bool,
}

impl Clues {
    /// `None` for a job on another target.
    fn fit(&self, job: &Job, targets: &Targets) -> Option<Fit> {
        let job_target =
            targets.narrowest(job.labels.iter().chain([&job.name]).map(String::as_str));
        let has_same_target = match (&self.target, &job_target) {
            (Some(own), Some(other)) if !targets.overlap(own, other) => return None,
            (Some(_), Some(_)) => true,
            _ => false,
        };
        let created_at = self.created_at;
        let had_started =
            created_at.zip(job.started_at).is_none_or(|(at, start)| at >= start - CLOCK_SLACK);
        let had_ended =
            created_at.zip(job.completed_at).is_some_and(|(at, end)| at > end + CLOCK_SLACK);
        let was_uploading = created_at
            .is_some_and(|at| job.uploaded_at.iter().any(|&end| (end - at).abs() <= UPLOAD_SLACK));
        Some(Fit {
            was_running: had_started && !had_ended,
            is_named_attempt: self.attempt == Some(job.attempt),
            has_same_target,
            likeness_of_names: likeness(&self.words, &words(&job.name)),
            is_test_job: job_target.is_some() || job.name.to_lowercase().contains("test"),
            was_uploading,
            had_started,
        })
    }
}

/// How many words, and pairs of words, they share. `1-2` and `2-2` differ only in their pairs.
fn likeness(artifact: &[String], job: &[String]) -> usize {
    let distinct: HashSet<&String> = artifact.iter().collect();
    let shared_words = distinct.into_iter().filter(|word| job.contains(word));
    let shared_pairs = artifact.windows(2).filter(|pair| job.windows(2).any(|own| own == *pair));
    shared_words.count() + shared_pairs.count()
}

fn words(name: &str) -> Vec<String> {
    let words =
        regex!(r"[A-Za-z]+\d*|\d+").find_iter(name).map(|word| word.as_str().to_lowercase());
    words.filter(|word| word != "of").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(id: i64, name: &str, attempt: i32, hour: i64) -> Job {
        let started = Time::default() + TimeDelta::hours(hour);
        let completed_at = Some(started + TimeDelta::minutes(30));
        Job {
            provider_id: id.to_string(),
            name: name.into(),
            attempt,
            started_at: Some(started),
            completed_at,
            ..Job::default()
        }
    }

    #[test]
    fn an_artifact_finds_its_shard_target_and_attempt() {
        let jobs = without_copies(&[
            job(1, "build", 1, 0),
            job(2, "mi300 / default (shard 1/2)", 1, 0),
            job(3, "mi300 / default (shard 2/2)", 1, 0),
            job(4, "navi31 / default (shard 2/2)", 1, 0),
            job(5, "mi300 / default (shard 1/2)", 2, 0),
            job(612345, "mi300 / default (shard 2/2)", 2, 5),
        ]);
        assert!(jobs.iter().all(|job| job.provider_id != "5"));
        let of = |name, hour| {
            let at = Time::default() + TimeDelta::hours(hour) + TimeDelta::minutes(29);
            uploaders(name, Some(at), &jobs, &Targets::default())
                .iter()
                .map(|job| job.provider_id.parse::<i64>().unwrap())
                .collect::<Vec<_>>()
        };
        assert_eq!(of("reports-default-1-2", 0), [2]);
        assert_eq!(of("reports-gfx942-default-2-2", 0), [3]);
        assert_eq!(of("reports-default-2-2", 0), [3, 4]);
        assert_eq!(of("reports-default-2-2", 5), [612345]);
        assert_eq!(of("reports_612345.zip", 0), [612345]);
    }
}
