//! What a process prints as it dies.

use crate::recognize::regex;

/// What the ROCm runtime prints before it aborts, without whatever stood before it on its line.
pub fn gpu_fault(text: &str) -> Option<&str> {
    let fault = regex!(
        r"(Memory access fault by GPU|HW Exception by GPU|HSA_STATUS_ERROR_\w+|GPU Hang|aborting with (status|error)).*"
    );
    let found = fault.find(text)?.as_str();
    Some(found.find("HSA_STATUS_ERROR_").map_or(found, |name| &found[name..]).trim_end())
}

/// The line of a dead process's output that says most about why it died.
pub fn crash_line(output: &str) -> Option<&str> {
    let lesser = [
        regex!(r"(rocBLAS error|HIP error|hipError\w+|CUDA error)\b.*|what\(\): .*"),
        regex!(
            r"Command took >.*|The (action|job) .*(timed out|exceeded the maximum).*|\+ Timeout \+|Timeout \(\d.*\)!"
        ),
        regex!(
            r"(Fatal Python error|Windows fatal exception): .*|terminate called .*|\w+Sanitizer: .*|Assertion .* failed.*"
        ),
        regex!(
            r"Segmentation fault|Bus error|Illegal instruction|Floating point exception|\bAborted\b|\bKilled\b"
        ),
    ];
    let line = gpu_fault(output)
        .or_else(|| lesser.iter().find_map(|pattern| Some(pattern.find(output)?.as_str())));
    line.map(|line| line.trim_matches(['+', ' ']))
}
