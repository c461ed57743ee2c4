//! What a CI job's name tells besides its target.

use super::{Targets, regex};
use crate::model::{Job, Os, Role, speaks_of_tests, text::own_job_name};

/// The parts of a name that tell apart jobs which run the same tests side by side.
pub fn variant_words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let mut words = Vec::new();
    // `test (config, shard, total, runner)`
    if let Some(parts) = regex!(r"\(([a-z][\w-]*), \d+, \d+[,)]").captures(&text) {
        words.push(parts[1].to_owned());
    }
    let kinds =
        regex!(r"\b(windows|wsl|asan|tsan|debug|quick|standard|comprehensive|mem_leak_check)\b");
    words.extend(kinds.find_iter(&text).map(|word| word.as_str().to_owned()));
    if let Some(parts) = regex!(r"\bpy(?:thon)?[ =-]?3[._](\d{1,2})\b").captures(&text) {
        words.push(format!("py3.{}", &parts[1]));
    }
    if let Some(parts) = regex!(r"(?:^|[ (,_-])([2-9]|16)[ -]?gpus?\b").captures(&text) {
        words.push(format!("{}-gpu", &parts[1]));
    }
    let mut seen = std::collections::HashSet::new();
    words.retain(|word| seen.insert(word.clone()));
    words
}

/// The name that all shards of one job share.
pub fn series(job_name: &str) -> String {
    let shard = regex!(r"(?i)(shard[ _-]?)\d+|\b\d+( of |/)\d+\b|, \d+, \d+\b|[(,] ?\d+\)");
    shard.replace_all(job_name, "#").into_owned()
}

/// As [`series`], also for a job whose provider says which shard it is.
pub fn series_of(job: &Job) -> String {
    series(&without_shard(job, "#"))
}

/// Buildkite puts a bare number into a shard's name, which counts from 1 or from 0.
fn without_shard(job: &Job, stand_in: &str) -> String {
    let Some(shard) = job.shard.filter(|_| series(&job.name) == job.name) else {
        return job.name.clone();
    };
    let numbers = Vec::from_iter(regex!(r"\b\d+\b").find_iter(&job.name));
    let last = |number: i32| numbers.iter().rfind(|found| found.as_str() == number.to_string());
    match last(shard.number).or(last(shard.number - 1)) {
        Some(own) => [&job.name[..own.start()], stand_in, &job.name[own.end()..]].concat(),
        None => job.name.clone(),
    }
}

/// A step's label without what it says of other hardware, as `(H100-MI300)` does.
pub fn without_nvidia_chips(label: &str) -> String {
    regex!(r"\([^()]*[AHB][12]00[^()]*\)").replace_all(label, "").into_owned()
}

/// As [`component`], for a step of Buildkite, whose label may have its queue before or after it.
pub fn component_of_step(job: &Job, targets: &Targets) -> String {
    let name = without_shard(job, "");
    let queue = regex!(r"^(?:amd_)?mi\d+x?_\d+: | \((?:amd_)?mi\d+x?_\d+\)$");
    let label = queue.replace_all(&name, "");
    // Another step may have the same label without these brackets.
    let label = regex!(r"\(MI\d{3}X?\)").replace(&label, "(AMD)");
    component(&label, targets)
}

pub fn rocm_version(text: &str) -> Option<String> {
    let version = regex!(r"(?i)\brocm[ =_-]?(\d{1,2}\.\d{1,2}(?:\.\d{1,2})?)");
    version.captures(text).map(|parts| parts[1].to_owned())
}

/// Whether a job ran on NVIDIA hardware. ROCm jobs say `cuda` too, so any sign of AMD overrules.
pub fn is_cuda(text: &str) -> bool {
    regex!(r"(?i)cuda|nvidia|(\b|_|\dx)[ahb][12]00(\b|_)").is_match(text)
        && !regex!(r"(?i)rocm|\bhip|(\b|_)amd(\b|_)").is_match(text)
}

/// Of how many shards the name says that the job is one.
pub fn shard_total(job_name: &str) -> Option<i32> {
    let total =
        regex!(r"(?i)\bshard[ _-]?\d+(?: of |/)(\d{1,3})\b|\([a-z][\w-]*, \d+, (\d{1,3})[,)]");
    let parts = total.captures(job_name)?;
    parts.get(1).or(parts.get(2))?.as_str().parse().ok()
}

/// Which of several shards the name says that the job is.
pub fn shard_number(job_name: &str) -> Option<i32> {
    let number = regex!(r"(?i)\bshard[ _-]?(\d{1,3})\b|\([a-z][\w-]*, (\d{1,3}), \d+[,)]");
    let parts = number.captures(job_name).filter(|_| shard_total(job_name) != Some(1))?;
    parts.get(1).or(parts.get(2))?.as_str().parse().ok()
}

/// The name without its target, OS and shard. Empty if it has nothing else.
pub fn component(job_name: &str, targets: &Targets) -> String {
    let shard = regex!(r"(?i)shard[ _-]?\d+(( of |/)\d+)?|\b\d+( of |/)\d+\b|, \d+, \d+\b[^)]*");
    let word = regex!(r"(?i)[a-z0-9]+(-(all|dcgpu|dgpu|igpu)\b)?");
    let name = shard.replace_all(job_name, "");
    let name = word.replace_all(&name, |word: &regex::Captures<'_>| {
        let is_place = Os::named(&word[0]).is_some() || !targets.find(&word[0]).is_empty();
        if is_place { String::new() } else { word[0].to_owned() }
    });
    let leftovers = [
        (regex!(r"[-_.]{2,}"), "-"),
        (regex!(r"[-_,|: ]+([)\]])"), "$1"),
        (regex!(r"([(\[])[-_,|: ]+"), "$1"),
        (regex!(r"\(\)|\[\]|[-_]( |$)\B"), " "),
        (regex!(r"\s+"), " "),
        (regex!(r"( [/|])+ "), "$1 "),
        (regex!(r"^[-_,.:|/ ]+|[-_,.:|/ ]+$"), ""),
    ];
    leftovers.iter().fold(name.into_owned(), |name, (pattern, with)| {
        pattern.replace_all(&name, *with).into_owned()
    })
}

/// By a job's name and its runner's labels.
pub fn os(text: &str) -> Os {
    let is_windows = regex!(r"(?i)(\b|_)(windows|win(32|64|1[01])?|msvc)(\b|_)").is_match(text);
    if is_windows { Os::Windows } else { Os::Linux }
}

/// Of a job that is not known to run tests. A called workflow's job has its callers' names in front
/// of its own, and a build's may say so only there.
pub fn role(job_name: &str) -> Role {
    let own_name = own_job_name(job_name);
    let builds = regex!(r"(?i)(\b|_)(build|compile)");
    if regex!(r"(?i)\bsanity\b").is_match(own_name) {
        Role::Sanity
    } else if builds.is_match(own_name) || (builds.is_match(job_name) && !speaks_of_tests(own_name))
    {
        Role::Build
    } else {
        Role::Other
    }
}

/// Whether a runner's labels promise a GPU, even if they do not say which.
pub fn has_gpu(labels: &str) -> bool {
    regex!(r"(?i)gpu|gfx|\bmi-?\d{3}").is_match(labels)
}

/// Whether the name says that the job's failures cannot fail CI.
pub fn is_muted(job_name: &str) -> bool {
    regex!(r"\bunstable\b|\(xfail\)").is_match(job_name)
}

pub fn reruns_skipped_tests(job_name: &str) -> bool {
    job_name.contains("rerun_disabled_tests")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_share_a_variant_and_a_series() {
        let name =
            |shard| format!("linux-rocm-py3.12-mi300 / test (distributed, {shard}, 3, gpu.4)");
        assert_eq!(variant_words(&name(1)), ["distributed", "py3.12"]);
        assert_eq!(series(&name(1)), series(&name(3)));
        assert_eq!(series("Test blas (shard 1 of 4)"), series("Test blas (shard 4 of 4)"));
        assert_ne!(series("Test blas (shard 1/4)"), series("Test fft (shard 1/4)"));
    }

    #[test]
    fn a_component_is_the_name_without_target_os_and_shard() {
        for (name, expected) in [
            ("Test blas (shard 2/6) (gfx94X-dcgpu)", "Test blas"),
            ("mi300 / default (shard 1 of 2)", "default"),
            (
                "linux-rocm-mi300 / test (inductor, 1, 2, linux.gpu.gfx942.1)",
                "rocm / test (inductor)",
            ),
            ("Windows / build (gfx1151, release)", "build (release)"),
            ("gfx950", ""),
        ] {
            assert_eq!(component(name, &Targets::default()), expected);
        }
        assert_eq!(shard_number("Test blas (shard 2/6)"), Some(2));
        assert_eq!(shard_number("Test fft (shard 1/1)"), None);
    }

    #[test]
    fn a_step_s_component_outlasts_its_queue_and_its_shards_share_it() {
        let step = |name: &str, number: Option<i32>| Job {
            name: name.into(),
            shard: number.map(|number| crate::model::Shard { number, total: 4 }),
            ..Job::default()
        };
        for (job, expected) in [
            (step("mi325_2: Compile Tests (2xH100-2xMI325)", None), "Compile Tests (2xH100)"),
            (step("mi300_2: Compile Tests (2xH100-2xMI300)", None), "Compile Tests (2xH100)"),
            (step("mi300_1: Eval (MI300)", None), "Eval (AMD)"),
            (step("mi250_1: Kernels 2 (2 GPUs) 2", Some(2)), "Kernels 2 (2 GPUs)"),
            (step("LoRA 0 (mi250_1)", Some(1)), "LoRA"),
            (step("LoRA (shard 2/4)", Some(2)), "LoRA"),
            (step("mi250_1: API Server 2", None), "API Server 2"),
        ] {
            assert_eq!(component_of_step(&job, &Targets::default()), expected);
        }
        let series = |number| series_of(&step(&format!("mi250_1: LoRA {number}"), Some(number)));
        assert_eq!(series(1), series(3));
    }

    #[test]
    fn reads_gpu_counts_and_versions() {
        let name = "Windows / gfx950 4-GPU, ROCm 7.2.0, py3.12";
        assert_eq!(variant_words(name), ["windows", "py3.12", "4-gpu"]);
        assert_eq!(rocm_version(name).as_deref(), Some("7.2.0"));
        assert!(is_cuda("linux-cuda13.2 / test") && !is_cuda("rocm / test_cuda"));
    }
}
