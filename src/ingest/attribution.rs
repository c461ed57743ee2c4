//! Which jobs of a workflow run really ran, and which of them uploaded an artifact. GitHub tells
//! neither.

use std::collections::HashSet;

use chrono::TimeDelta;

use crate::{
    model::{Job, Time},
    recognize::{Targets, regex},
};

/// An artifact's time is stamped by another machine than its job's.
const CLOCK_SLACK: TimeDelta = TimeDelta::seconds(30);
/// An artifact is stamped as its upload step ends.
const UPLOAD_SLACK: TimeDelta = TimeDelta::seconds(5);

/// "Re-run failed jobs" copies the other jobs into the new attempt, with new ids and old times.
pub fn without_copies(jobs: &[Job]) -> Vec<Job> {
    let is_copy = |job: &&Job| {
        (jobs.iter()).any(|first| {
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
        .and_then(|parts| parts[1].parse::<i64>().ok());
    if let Some(job) = jobs.iter().find(|job| Some(job.id) == named_id) {
        return vec![job];
    }
    let artifact_target = targets.narrowest([artifact]);
    let artifact_words = words(artifact);
    let named_attempt = regex!(r"attempt[_-]?(\d+)")
        .captures(artifact)
        .and_then(|parts| parts[1].parse::<i32>().ok());
    let fit = |job: &Job| {
        let job_target =
            targets.narrowest(job.labels.iter().chain([&job.name]).map(String::as_str));
        let same_target = match (&artifact_target, &job_target) {
            (Some(a), Some(b)) => targets.overlap(a, b).then_some(true),
            _ => Some(false),
        }?;
        let started =
            created_at.zip(job.started_at).is_none_or(|(at, start)| at >= start - CLOCK_SLACK);
        let unfinished =
            created_at.zip(job.completed_at).is_none_or(|(at, end)| at <= end + CLOCK_SLACK);
        let was_uploading = created_at
            .is_some_and(|at| job.uploaded_at.iter().any(|&end| (end - at).abs() <= UPLOAD_SLACK));
        let job_words = words(&job.name);
        let shared_words = artifact_words
            .iter()
            .collect::<HashSet<_>>()
            .into_iter()
            .filter(|w| job_words.contains(w))
            .count();
        // `1-2` and `2-2` differ only in the order and count of their words.
        let shared_pairs = artifact_words
            .windows(2)
            .filter(|pair| job_words.windows(2).any(|other| other == *pair))
            .count();
        let is_test_job = job_target.is_some() || job.name.to_lowercase().contains("test");
        Some((
            started && unfinished,
            named_attempt == Some(job.attempt),
            same_target,
            shared_words + shared_pairs,
            is_test_job,
            was_uploading,
            started,
        ))
    };
    let candidates: Vec<_> = (jobs.iter())
        .filter(|job| job.conclusion.as_deref() != Some("skipped"))
        .filter_map(|job| Some((fit(job)?, job)))
        .collect();
    let best = candidates.iter().map(|(fit, _)| *fit).max();
    let mut found: Vec<&Job> =
        candidates.into_iter().filter(|(fit, _)| Some(*fit) == best).map(|(_, job)| job).collect();
    // Of two attempts of one job that both fit, the later has replaced the earlier's artifact.
    let all = found.clone();
    found.retain(|job| {
        !all.iter().any(|other| other.name == job.name && other.attempt > job.attempt)
    });
    found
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
            id,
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
        assert!(jobs.iter().all(|job| job.id != 5));
        let of = |name, hour| {
            let at = Time::default() + TimeDelta::hours(hour) + TimeDelta::minutes(29);
            uploaders(name, Some(at), &jobs, &Targets::default())
                .iter()
                .map(|job| job.id)
                .collect::<Vec<_>>()
        };
        assert_eq!(of("reports-default-1-2", 0), [2]);
        assert_eq!(of("reports-gfx942-default-2-2", 0), [3]);
        assert_eq!(of("reports-default-2-2", 0), [3, 4]);
        assert_eq!(of("reports-default-2-2", 5), [612345]);
        assert_eq!(of("reports_612345.zip", 0), [612345]);
    }
}
