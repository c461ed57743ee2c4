//! The files in which the sample projects skip their tests.

pub fn workflow(command: &str) -> String {
    format!("on: push\njobs:\n  test:\n    steps:\n      - run: {command}\n")
}

pub const ARCH_CONSTANTS: &str = "MI200_ARCH = (\"gfx90a\",)\nMI300_ARCH = (\"gfx942\",)\n";

pub fn test_nn(skips_depthwise: bool) -> String {
    let decorator =
        "    # No MIOpen solver, SWDEV-561207\n    @skipIfRocmArch(MI200_ARCH + MI300_ARCH)\n";
    format!(
        "class TestNNDeviceType(NNTestCase):\n{}    def test_conv3d_depthwise(self, device, dtype):\n        self.check_conv(groups=4)\n\n    \
         @skipIfRocm\n    def test_ctc_loss(self, device, dtype):\n        self.check_loss(F.ctc_loss)\n",
        if skips_depthwise { decorator } else { "" }
    )
}

pub const RELEASE_RUNNER: &str =
    "from skip_tests.generic import skip_tests\n\nrun_pytest(leaving_out=skip_tests)\n";

pub const RELEASE_SKIPS: &str = r#"skip_tests = {
    "common": {
        "nn": [
            # Times out on shared runners, ROCM-21877
            "test_max_pool2d_cuda_float64",
            # Wrong in half precision
            "test_layer_norm_cuda_float16"
            "test_layer_norm_cuda_bfloat16",
        ],
    },
    "gfx120": {
        "linalg": [
            # Did not converge, SWDEV-552904
            "test_lstsq",
            "test_lstsq_cuda_float64",
        ],
    },
}
"#;

pub fn test_categories(patterns: &[&str]) -> String {
    let items: String = patterns.iter().map(|pattern| format!("      - \"{pattern}\"\n")).collect();
    format!(
        "exclude_gpu:\n  exclude_gpu_gfx950:\n    test_patterns:\n      # Off by more than the tolerance, SWDEV-559310\n{items}"
    )
}
