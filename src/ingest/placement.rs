//! The target and variant of a job's results.

use crate::{
    config::Source,
    model::{Job, Target, WorkflowRun},
    recognize::{Targets, jobs},
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub target: Target,
    pub variant: String,
    pub rocm_version: Option<String>,
}

/// Events whose runs test a change that has not landed.
pub fn is_for_pull(run: &WorkflowRun) -> bool {
    run.from_fork || run.event.starts_with("pull_request") || run.event == "merge_group"
}

/// `uploaders` are the jobs that may have made the artifact; only what they agree on is used.
pub fn place(
    source: &Source,
    targets: &Targets,
    run: &WorkflowRun,
    uploaders: &[&Job],
    artifact: &str,
) -> Placement {
    let mut placements =
        uploaders.iter().map(|job| place_job(source, targets, run, Some(job), artifact));
    let without_job = || place_job(source, targets, run, None, artifact);
    let Some(first) = placements.next() else { return without_job() };
    placements.fold(first, |agreed, other| Placement {
        target: if agreed.target == other.target { agreed.target } else { without_job().target },
        variant: if agreed.variant == other.variant {
            agreed.variant
        } else {
            without_job().variant
        },
        rocm_version: agreed
            .rocm_version
            .filter(|version| Some(version) == other.rocm_version.as_ref()),
    })
}

fn place_job(
    source: &Source,
    targets: &Targets,
    run: &WorkflowRun,
    job: Option<&Job>,
    artifact: &str,
) -> Placement {
    let name = job.map_or("", |job| job.name.as_str());
    let labels = job.map(|job| job.labels.join(" ")).unwrap_or_default();
    let runner = job.and_then(|job| job.runner.as_deref()).unwrap_or_default();
    // Otherwise the title is a commit's or a pull request's, which may speak of any GPU.
    let title = if run.event == "push" || is_for_pull(run) { "" } else { run.title.as_str() };
    let own_texts = [&labels, name, artifact, runner];
    let target = (targets.narrowest(own_texts).is_none() && jobs::is_cuda(&own_texts.join(" ")))
        .then(Target::cuda)
        .or_else(|| targets.narrowest(own_texts.into_iter().chain([title, &run.workflow_name])))
        .or_else(|| targets.parse(source.target.as_deref()?).ok())
        .unwrap_or_else(Target::unknown);

    // Two workflows on one target run different tests, and would each look like the other's gaps.
    let file = run
        .workflow_path
        .split('@')
        .next()
        .unwrap_or_default()
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let workflow = file.trim_end_matches(".yml").trim_end_matches(".yaml");
    let mut variant = jobs::variant_words(&format!("{name} {labels}"));
    variant.insert(0, workflow.to_owned());
    Placement {
        target,
        variant: variant.join(" ").trim().to_owned(),
        rocm_version: [name, artifact, title].into_iter().find_map(jobs::rocm_version),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn target(event: &str, title: &str, job_names: &[&str]) -> String {
        let run =
            WorkflowRun { event: event.into(), title: title.into(), ..WorkflowRun::default() };
        let jobs: Vec<Job> =
            job_names.iter().map(|&name| Job { name: name.into(), ..Job::default() }).collect();
        let source = Source::bare("a/b".parse().unwrap());
        place(&source, &Targets::default(), &run, &jobs.iter().collect::<Vec<_>>(), "reports")
            .target
            .to_string()
    }

    #[test]
    fn a_target_is_never_guessed() {
        assert_eq!(target("workflow_dispatch", "Test (gfx120X-all)", &["test"]), "gfx120X");
        assert_eq!(target("push", "Fix a hang on MI300", &["test"]), "unknown");
        assert_eq!(target("push", "", &["test mi300", "test navi31"]), "unknown");
        assert_eq!(target("push", "", &["test mi300 1", "test mi325 2"]), "gfx942");
        assert_eq!(target("push", "", &["linux-cuda13 / test"]), "cuda");
    }
}
