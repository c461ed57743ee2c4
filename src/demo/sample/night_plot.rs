//! What goes wrong in the sample's nightlies, and when.

use super::plot::Day;

pub type Night = Day;

pub const LAST_NIGHT: Night = 6;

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
const TOO_FAR: &str = "the residual of the factorization is above its bound";
const NO_IMAGE: &str =
    "Error response from daemon: Head \"https://registry.invalid/v2/\": i/o timeout";
const NO_SYMBOL: &str = "rocminfo: symbol lookup error: undefined symbol: hsa_amd_queue_get_info";

/// The commit that is new in that night.
pub fn landing(night: Night) -> &'static str {
    match night {
        3 => "Bump rocm-libraries from 7b1e0c4 to c55a9f2",
        5 => "Bump rocm-systems from 0d9f3e1 to 41c07be",
        6 => "Move the gfx950 jobs to the new runner image",
        _ => "Update the release notes",
    }
}

pub fn is_build_broken(pool: &Pool, night: Night) -> bool {
    pool.family == "gfx1201" && night >= 5
}

pub fn fate(component: &str, pool: &Pool, night: Night) -> Fate {
    match (pool.family, component, night) {
        ("gfx90a", "sanity", 5..) => Fate::Stops { step: "GPU sanity check", error: NO_SYMBOL },
        (_, "sanity", _) => Fate::Passes,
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
