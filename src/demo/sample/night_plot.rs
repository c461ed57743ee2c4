//! What goes wrong in the sample's nightlies, and when.

use super::plot::Day;

pub type Night = Day;

pub const LAST_NIGHT: Night = 6;
const RUNNERS_PER_POOL: usize = 14;

pub const COMPONENTS: &str = "hip-tests hipblas hipblaslt hipcub hipdnn hipfft hiprand hipsolver \
    hipsparse hiptensor miopen rccl rocalution rocblas rocdecode rocfft rocjpeg rocprim rocrand \
    rocroller rocsolver rocsparse rocthrust rocwmma rpp";

pub struct Pool {
    pub os: &'static str,
    pub family: &'static str,
    pub label: &'static str,
    /// A job gets whichever is free.
    pub chips: &'static [&'static str],
}

pub const POOLS: [Pool; 6] = [
    Pool { os: "Linux", family: "gfx94X", label: "linux-gfx942-1gpu", chips: &["gfx942"] },
    Pool { os: "Linux", family: "gfx950", label: "linux-gfx950-1gpu", chips: &["gfx950"] },
    Pool { os: "Linux", family: "gfx90a", label: "linux-gfx90a-1gpu", chips: &["gfx90a"] },
    Pool {
        os: "Linux",
        family: "gfx110X",
        label: "linux-gfx110X-gpu",
        chips: &["gfx1100", "gfx1101"],
    },
    Pool { os: "Linux", family: "gfx1201", label: "linux-gfx1201-gpu", chips: &["gfx1201"] },
    Pool { os: "Windows", family: "gfx1151", label: "windows-gfx1151-gpu", chips: &["gfx1151"] },
];

#[derive(Clone, Copy)]
pub enum Fate {
    Passes,
    /// It passes, in so many minutes.
    Takes(i64),
    Fails {
        tests: usize,
        error: &'static str,
    },
    /// Its tests are still passing when the step runs out of time.
    IsTooSlow,
    /// Before any test.
    Stops {
        step: &'static str,
        error: &'static str,
    },
}

pub const BUILD_ERROR: &str =
    "wmma_kernels.cpp:233:9: error: use of undeclared identifier 'load_tile_transposed'";
pub const BAD_KERNEL: &str = "hipErrorInvalidKernelFile: no code object fits this device";
const NO_DEVICE: &str = "hipErrorNoDevice: the runtime lists no usable device";
const NO_QUEUE: &str = "hsa_queue_create failed: the ring buffer could not be mapped";
const HUNG: &str = "##[error]The action 'GPU sanity check' has timed out after 3 minutes.";
const TOO_FAR: &str = "the residual of the factorization is above its bound";
const NO_IMAGE: &str =
    "Error response from daemon: Head \"https://registry.invalid/v2/\": i/o timeout";
const NO_SYMBOL: &str = "rocminfo: symbol lookup error: undefined symbol: hsa_amd_queue_get_info";

/// The commit that is new in a night without a bump.
pub fn landing(night: Night) -> &'static str {
    match night {
        6 => "Move the gfx950 jobs to the new runner image",
        _ => "Update the release notes",
    }
}

pub fn is_build_broken(pool: &Pool, night: Night) -> bool {
    pool.family == "gfx1201" && night >= 5
}

/// What a job gets, which may not be what it asked for.
pub struct Machine {
    pub label: &'static str,
    pub runner: String,
    pub chip: &'static str,
    pub driver: &'static str,
    pub minutes_waited: i64,
}

/// `place` is that of the job among those of its pool in that night.
pub fn machine(component: &str, place: usize, pool: &Pool, night: Night) -> Machine {
    let has_moved = (pool.family, component) == ("gfx94X", "rocroller") && night >= 4;
    let label = if has_moved { "linux-gfx942-shared" } else { pool.label };
    let is_mislabelled = pool.family == "gfx950" && night == LAST_NIGHT;
    Machine {
        label,
        runner: format!("{label}-{}", (place + night as usize) % RUNNERS_PER_POOL + 1),
        chip: if is_mislabelled { "gfx942" } else { pool.chips[place % pool.chips.len()] },
        driver: if pool.family == "gfx110X" && night >= 5 { "6.18.2" } else { "6.16.13" },
        minutes_waited: if pool.family == "gfx950" { 35 } else { 4 },
    }
}

impl Fate {
    pub fn minutes(self) -> i64 {
        match self {
            Self::Passes | Self::Fails { .. } => 12,
            Self::Takes(minutes) => minutes,
            Self::IsTooSlow => 42,
            Self::Stops { .. } => 3,
        }
    }
}

pub fn fate(component: &str, pool: &Pool, machine: &Machine, night: Night) -> Fate {
    match (pool.family, component, night) {
        ("gfx90a", "sanity", 5..) => Fate::Stops { step: "GPU sanity check", error: NO_SYMBOL },
        (_, "sanity", _) => Fate::Passes,
        ("gfx1151", _, 3..) if machine.runner.ends_with("-12") => {
            Fate::Stops { step: "GPU sanity check", error: HUNG }
        }
        ("gfx110X", "rocrand", 5..) => Fate::Fails { tests: 3, error: NO_QUEUE },
        ("gfx110X", "rocthrust", 4..) => Fate::Takes(26),
        ("gfx110X", "rccl", _) => Fate::Takes(36),
        ("gfx950", "rocblas" | "rocfft" | "rocprim" | "rocsolver" | "rocsparse", 6) => {
            Fate::Fails { tests: 6, error: NO_DEVICE }
        }
        ("gfx110X", _, 6) if component.starts_with("hip") => {
            Fate::Stops { step: "Initialize containers", error: NO_IMAGE }
        }
        ("gfx94X", "hipblaslt" | "miopen", 3..) => Fate::Fails { tests: 2, error: BAD_KERNEL },
        ("gfx94X", "rocroller", 4..) | ("gfx1151", "rocfft", 2 | 5) => Fate::IsTooSlow,
        ("gfx1151", "rocsolver", _) => Fate::Fails { tests: 1, error: TOO_FAR },
        _ => Fate::Passes,
    }
}
