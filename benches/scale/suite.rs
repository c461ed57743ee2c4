//! A made-up test suite shaped like PyTorch's, and its reports.

use std::{
    fmt::Write,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
};

use gfxtriage::internal::{Outcome, TestResult, Took};

const CHECKS: [&str; 6] = [
    "comprehensive",
    "noncontiguous_samples",
    "out_warning",
    "variant_consistency",
    "forward_mode_AD",
    "python_ref",
];
const OPERATORS: [&str; 8] = [
    "addmm",
    "linalg_svd",
    "nn_functional_conv2d",
    "scatter_reduce",
    "fft_rfftn",
    "masked_softmax",
    "index_put",
    "sort",
];
const DTYPES: [&str; 6] = ["float16", "bfloat16", "float32", "float64", "complex64", "int64"];
/// Those of every platform.
const REASONS: [&str; 3] = [
    "Only runs on cpu",
    "test is slow; run with PYTORCH_TEST_WITH_SLOW to enable test",
    "Skipped! Op does not support this dtype",
];
pub const ROCM_REASON: &str = "skipIfRocm: test doesn't currently work on the ROCm stack";
pub const FILES: usize = 300;

pub fn file(config: &str, index: usize) -> String {
    format!("{config}/test_area_{index:03}.py")
}

pub fn name(file: usize, index: usize) -> String {
    let pick = |words: &[&'static str], salt: usize| words[(index * salt + file) / 3 % words.len()];
    format!(
        "TestArea{file}CUDA::test_{}_{}_{file}x{index}_cuda_{}",
        pick(&CHECKS, 5),
        pick(&OPERATORS, 11),
        pick(&DTYPES, 17)
    )
}

/// A quarter is skipped everywhere, and one in 150 on ROCm alone.
pub fn usual(file: usize, index: usize, is_rocm: bool) -> Option<&'static str> {
    match fastrand::Rng::with_seed((file * 1_000_003 + index) as u64).usize(..600) {
        draw @ ..150 => Some(REASONS[draw % 3]),
        150..154 if is_rocm => Some(ROCM_REASON),
        _ => None,
    }
}

/// The message of one of many causes, with numbers that differ each time.
pub fn message(cause: usize, random: &mut fastrand::Rng) -> String {
    let code: String = [cause / 676, cause / 26 % 26, cause % 26]
        .map(|letter| char::from(b'A' + letter as u8))
        .iter()
        .collect();
    format!(
        "RuntimeError: HIPBLAS_STATUS_{code} after {} of 4096 elements at 0x{:012x}",
        random.u16(..4096),
        random.u64(..1 << 48)
    )
}

pub fn trace(file: &str, name: &str, message: &str) -> String {
    let wrappers: String = (0..4).map(|depth| format!("  File \"/work/torch/testing/_internal/common_utils.py\", line {}, in wrapper\n    return fn(*args, **kwargs)\n", 900 + depth * 37)).collect();
    format!(
        "Traceback (most recent call last):\n{wrappers}  File \"/work/pytorch/test/{file}\", line 412, in {name}\n    self.common(fn, args)\n{message}"
    )
}

pub fn result(outcome: Outcome, message: &str, trace: Option<String>) -> TestResult {
    TestResult { outcome, message: Some(message.into()), trace: trace.map(Into::into), took: None }
}

/// As in the real JAX runs, 7% of the tests take a second or more, and another 5% half a second. Each
/// varies by a tenth from run to run.
pub fn time(name: &str, random: &mut fastrand::Rng) -> Took {
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    let mut own = fastrand::Rng::with_seed(hasher.finish());
    let usual = match own.u32(..100) {
        ..7 => own.u32(1000..10_000),
        7..12 => own.u32(500..1000),
        _ => own.u32(..400),
    };
    Took::from_millis(usual * random.u32(90..=110) / 100)
}

pub struct Reports<'a> {
    pub config: &'a str,
    pub files: usize,
    pub cases_per_file: usize,
    pub seed: u64,
    /// How many of the tests that run fail alike, besides one in a thousand.
    pub broken: usize,
    pub cites_tickets: bool,
}

impl Reports<'_> {
    pub fn nightly(files: usize, seed: u64) -> Self {
        let (config, cases_per_file) = ("default", 1000);
        Self { config, files, cases_per_file, seed, broken: 0, cites_tickets: true }
    }

    /// With tickets, a quarter of the usual skips cite one of 800, as PyTorch's disabled tests do.
    fn reason(&self, file: usize, index: usize) -> Option<String> {
        let usual = usual(file, index, true)?;
        let mut random = fastrand::Rng::with_seed((index * 1_000_003 + file) as u64);
        let number = 150_000 + random.usize(..400);
        Some(match self.cites_tickets.then(|| random.usize(..8)) {
            Some(0) => format!("Fails on the nightly, see SWDEV-{number}"),
            Some(1) => {
                format!("Disabled on rocm by https://github.com/pytorch/pytorch/issues/{number}")
            }
            _ => usual.to_owned(),
        })
    }

    pub fn write(&self, folder: &Path) {
        let _ = std::fs::remove_dir_all(folder);
        std::fs::create_dir_all(folder).unwrap();
        let (mut random, mut broken) = (fastrand::Rng::with_seed(self.seed), self.broken);
        for number in 0..self.files {
            let (path, drifted) = (
                file(self.config, number),
                (random.usize(..50) == 0).then(|| random.usize(..self.cases_per_file)),
            );
            let mut xml = format!(
                "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites><testsuite name=\"pytest\" tests=\"{}\">\n",
                self.cases_per_file
            );
            for index in 0..self.cases_per_file {
                let id = name(number, index);
                let (class, name) = id.split_once("::").unwrap();
                let failure = |message: String| {
                    format!(
                        "<failure message=\"{message}\">{}</failure>",
                        trace(&path, name, &message)
                    )
                };
                let child = match self
                    .reason(number, index)
                    .or((drifted == Some(index)).then(|| ROCM_REASON.into()))
                {
                    Some(reason) => format!(
                        "<skipped type=\"pytest.skip\" message=\"{reason}\">/work/pytorch/test/{path}:{index}: {reason}</skipped>"
                    ),
                    None if broken > 0 => {
                        broken -= 1;
                        failure("RuntimeError: HIP error: invalid device function".into())
                    }
                    None if random.usize(..750) == 0 => {
                        failure(message(random.usize(..4), &mut random))
                    }
                    None => String::new(),
                };
                let end = if child.is_empty() {
                    " />".to_owned()
                } else {
                    format!(">{child}</testcase>")
                };
                writeln!(xml, "<testcase classname=\"{class}\" name=\"{name}\" time=\"{:.3}\" file=\"{path}\"{end}", time(&id, &mut random).seconds()).unwrap();
            }
            std::fs::write(
                folder.join(format!("{number:04}.xml")),
                xml + "</testsuite></testsuites>\n",
            )
            .unwrap();
        }
    }
}
