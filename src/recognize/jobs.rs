//! What a CI job's name tells besides its target.

use super::regex;

/// The parts of a name that tell apart jobs which run the same tests side by side.
pub fn variant_words(text: &str) -> Vec<String> {
    let text = text.to_lowercase();
    let mut words = Vec::new();
    // `test (config, shard, total, runner)`
    if let Some(parts) = regex!(r"\(([a-z]\w*), \d+, \d+[,)]").captures(&text) {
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

pub fn rocm_version(text: &str) -> Option<String> {
    let version = regex!(r"(?i)\brocm[ =_-]?(\d{1,2}\.\d{1,2}(?:\.\d{1,2})?)");
    version.captures(text).map(|parts| parts[1].to_owned())
}

/// Whether a job ran on NVIDIA hardware. ROCm jobs say `cuda` too, so any sign of AMD overrules.
pub fn is_cuda(text: &str) -> bool {
    regex!(r"(?i)cuda|nvidia|\b[ahb][12]00\b").is_match(text)
        && !regex!(r"(?i)rocm|\bhip|\bamd\b").is_match(text)
}

/// Of how many shards the name says that the job is one.
pub fn shard_total(job_name: &str) -> Option<i32> {
    let total = regex!(r"(?i)\bshard[ _-]?\d+(?: of |/)(\d{1,3})\b|\([a-z]\w*, \d+, (\d{1,3})[,)]");
    let parts = total.captures(job_name)?;
    parts.get(1).or(parts.get(2))?.as_str().parse().ok()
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
    fn reads_gpu_counts_and_versions() {
        let name = "Windows / gfx950 4-GPU, ROCm 7.2.0, py3.12";
        assert_eq!(variant_words(name), ["windows", "py3.12", "4-gpu"]);
        assert_eq!(rocm_version(name).as_deref(), Some("7.2.0"));
        assert!(is_cuda("linux-cuda13.2 / test") && !is_cuda("rocm / test_cuda"));
    }
}
