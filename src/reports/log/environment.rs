//! What a log says of the machine and the software that its job ran with.

use std::collections::BTreeSet;

use regex::Regex;

use crate::{
    model::Environment,
    recognize::{cut, facts, regex},
};

const MAX_CHIPS: usize = 16;
/// CI prints a step's script and settings between a command and its answer.
const LINES_UNTIL_ANSWER: u8 = 40;
/// `sha256:` and twelve digits, as Docker shortens it.
const SHORT_DIGEST_BYTES: usize = 19;
/// No name of a fact is longer, so the rest of a line need not be searched for its end.
const MAX_KEY_BYTES: usize = 40;

/// A rule's own fact. The first group of the pattern is its value.
#[derive(Clone)]
pub struct FactPattern {
    pub name: String,
    pub pattern: Regex,
}

#[derive(Default)]
pub(super) struct FactFinder {
    found: Environment,
    chips: BTreeSet<String>,
    /// `amd-smi static` has a `VERSION` in other blocks too.
    is_in_driver_block: bool,
    /// For how many more lines `uname -r` may answer.
    kernel_lines_left: u8,
    /// The image that has been noted, while its digest is still to come.
    pulling: Option<String>,
}

impl FactFinder {
    pub fn line(&mut self, line: &str, own_patterns: &[FactPattern]) {
        let text = line.trim_start();
        self.read_uname(text);
        // This runs on every line, so a look at its first byte comes before all else.
        match text.as_bytes().first() {
            Some(b'A'..=b'Z' | b'g') => self.read_statement(text),
            Some(b'a'..=b'z') => self.read_package_row(text),
            Some(b'|') if text.starts_with("| AMD-SMI ") => self.read_versions_of_amd_smi(text),
            // uv lists what it installs so.
            Some(b'+') => self.read_package_row(text[1..].trim_start()),
            _ => {}
        }
        if text.starts_with(['#', '+', '$', 'd']) {
            self.read_pull(text);
        }
        for FactPattern { name, pattern } in own_patterns {
            if let Some(value) = pattern.captures(line).and_then(|parts| parts.get(1)) {
                self.note(name, value.as_str());
            }
        }
    }

    pub fn finish(mut self) -> Environment {
        if self.found.get(Environment::CHIP).is_none() {
            let chips = Vec::from_iter(std::mem::take(&mut self.chips)).join(" ");
            self.note(Environment::CHIP, &chips);
        }
        self.found
    }

    fn note(&mut self, name: &str, value: &str) {
        facts::note(&mut self.found, name, value);
    }

    fn note_first_group(&mut self, name: &str, pattern: &Regex, text: &str) {
        if let Some(parts) = pattern.captures(text) {
            self.note(name, &parts[1]);
        }
    }

    fn read_uname(&mut self, text: &str) {
        if text.ends_with("uname -r") {
            self.kernel_lines_left = LINES_UNTIL_ANSWER;
        } else if self.kernel_lines_left > 0 {
            self.kernel_lines_left -= 1;
            if regex!(r"^\d+\.\d+\.\d+\S*$").is_match(text) {
                self.note(Environment::KERNEL, text);
                self.kernel_lines_left = 0;
            }
        }
    }

    fn read_statement(&mut self, text: &str) {
        if let Some(packages) = text.strip_prefix("Successfully installed ") {
            self.read_installed(packages);
        } else if let Some(rest) = text.strip_prefix("Requirement already satisfied: ") {
            if let Some(parts) = regex!(r"^([\w.-]+).* \(([^ ()]+)\)$").captures(rest) {
                facts::note_if_known(&mut self.found, &parts[1], &parts[2]);
            }
        } else if text.starts_with("Linux ") {
            self.note_first_group(Environment::KERNEL, regex!(r"^Linux \S+ (\S+) #"), text);
        } else if text.starts_with("ROCk module version ") {
            self.note_first_group(Environment::DRIVER, regex!(r"version (\S+) is loaded"), text);
        } else if text.starts_with("AMDSMI Tool: ") {
            self.read_versions_of_amd_smi(text);
        } else if let Some(end) = cut(text, MAX_KEY_BYTES).find([':', '=']) {
            self.read_pair(text[..end].trim_end(), text[end + 1..].trim_start());
        }
    }

    fn read_versions_of_amd_smi(&mut self, text: &str) {
        self.note_first_group(Environment::ROCM, regex!(r"ROCm version: (\S+)"), text);
        self.note_first_group(Environment::DRIVER, regex!(r"amdgpu version: (\S+)"), text);
    }

    fn read_pair(&mut self, key: &str, value: &str) {
        if value.is_empty() {
            self.is_in_driver_block = key == "DRIVER";
            return;
        }
        match key {
            "Name" | "gcnArchName" | "TARGET_GRAPHICS_VERSION" => self.read_chip(value),
            "VERSION" if self.is_in_driver_block => {
                self.is_in_driver_block = false;
                self.note(Environment::DRIVER, value);
            }
            "Driver version" => self.note(Environment::DRIVER, value),
            "OS_KERNEL_VERSION" => self.note(Environment::KERNEL, value),
            // A step's setting is only what was asked for, so it replaces no version that a tool found.
            "ROCM_VERSION" if self.found.get(Environment::ROCM).is_some() => {}
            "ROCM_VERSION" | "ROCm version" | "HIP version" | "PyTorch version" => {
                self.note(key, value);
            }
            "Digest" => {
                if let Some(image) = self.pulling.take() {
                    let digest = cut(value, SHORT_DIGEST_BYTES);
                    self.note(Environment::IMAGE, &format!("{image}@{digest}"));
                }
            }
            _ => {}
        }
    }

    fn read_chip(&mut self, value: &str) {
        let chip = regex!(r"^gfx[0-9a-f]{3,4}\b").find(value);
        if let Some(chip) = chip.filter(|_| self.chips.len() < MAX_CHIPS) {
            self.chips.insert(chip.as_str().to_owned());
        }
    }

    fn read_installed(&mut self, packages: &str) {
        for (name, version) in packages.split(' ').filter_map(|one| one.rsplit_once('-')) {
            facts::note_if_known(&mut self.found, name, version);
        }
    }

    /// A row of `pip list` or `pip freeze`.
    fn read_package_row(&mut self, text: &str) {
        let is_of_name = |byte: &u8| byte.is_ascii_lowercase() || matches!(byte, b'-' | b'_');
        let (name, rest) = text.split_at(text.bytes().take_while(is_of_name).count());
        let version = rest.strip_prefix("==").or_else(|| rest.strip_prefix(' '));
        // The folder of an editable install follows its version.
        let version =
            version.unwrap_or_default().trim_start().split(" /").next().unwrap_or_default();
        if version.starts_with(|c: char| c.is_ascii_digit()) {
            facts::note_if_known(&mut self.found, name, version);
        }
    }

    /// A job may pull small helpers too. The first image counts, unless a later one is of ROCm.
    fn read_pull(&mut self, text: &str) {
        let command = regex!(
            r#"^(?:##\[command\]|\++ |\$ )?\S*docker pull (?:--platform \S+ |-\S+ )*"?([^\s"]+)"#
        );
        let Some(parts) = command.captures(text) else { return };
        let is_of_rocm = |image: &str| image.contains("rocm");
        self.pulling = None;
        let known = self.found.get(Environment::IMAGE);
        if known.is_some_and(|known| is_of_rocm(known) || !is_of_rocm(&parts[1])) {
            return;
        }
        match parts[1].split_once('@') {
            Some((image, digest)) => {
                let digest = cut(digest, SHORT_DIGEST_BYTES);
                self.note(Environment::IMAGE, &format!("{image}@{digest}"));
            }
            None => {
                self.note(Environment::IMAGE, &parts[1]);
                self.pulling = Some(parts[1].to_owned());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn facts_of(log: &str) -> Vec<String> {
        let pattern = Regex::new(r"MEC firmware: (\d+)").unwrap();
        let own = [FactPattern { name: "firmware".into(), pattern }];
        let mut finder = FactFinder::default();
        log.lines().for_each(|line| finder.line(line, &own));
        finder.finish().facts().map(|(name, value)| format!("{name}={value}")).collect()
    }

    #[test]
    fn the_driver_is_told_from_the_other_versions_of_amd_smi() {
        let log = "GPU: 0
    ASIC:
        TARGET_GRAPHICS_VERSION: gfx950
    IFWI:
        VERSION: 1.2.3
    DRIVER:
        NAME: amdgpu
        VERSION: 6.17.4
        OS_KERNEL_VERSION: 6.8.0-71-generic
    BOARD:
        VERSION: 4.5.6
  Name:   gfx1036
card0 MEC firmware: 177";
        let expected =
            ["chip=gfx1036, gfx950", "driver=6.17.4", "firmware=177", "kernel=6.8.0-71-generic"];
        assert_eq!(facts_of(log), expected);
    }

    #[test]
    fn each_tool_gives_its_fact() {
        for (log, expected) in [
            ("ROCk module version 6.12.12 is loaded", "driver=6.12.12"),
            ("gcnArchName:      gfx1151", "chip=gfx1151"),
            ("##[group]Run uname -r\nshell: bash\n##[endgroup]\n6.8.0-1", "kernel=6.8.0-1"),
            ("Linux box 5.15.0-9-generic #9-Ubuntu SMP x86_64", "kernel=5.15.0-9-generic"),
            ("  ROCM_VERSION: 7.1.1", "rocm=7.1.1"),
            ("Successfully installed six-1.16.0 rocm-sdk-core-7.11.0a1", "rocm=7.11.0a1"),
            ("ROCm version: 7.1.0\n  ROCM_VERSION: 6.4", "rocm=7.1.0"),
            ("| AMD-SMI 26.0.0   amdgpu version: 6.14.14  ROCm version: N/A |", "driver=6.14.14"),
            (" + torch==2.9.1+rocm7.1", "torch=2.9.1+rocm7.1"),
            ("torch    2.9.0a0+git1c57644   /work/pytorch", "torch=2.9.0a0+git1c57644"),
            ("+ docker pull --platform linux/amd64 rocm/dev:7", "image=rocm/dev:7"),
            ("jax==0.8.0\nSuccessfully installed jax-0.8.1", "jax=0.8.1"),
            ("numpy      2.1.0\ntorch      2.9.1+rocm7.1", "torch=2.9.1+rocm7.1"),
            ("Requirement already satisfied: vllm>=0.9 in /x (from a) (0.13.0)", "vllm=0.13.0"),
        ] {
            assert_eq!(facts_of(log), [expected], "{log}");
        }
    }

    #[test]
    fn the_image_has_its_own_digest_and_is_not_a_helper() {
        let log = "##[command]/usr/bin/docker pull alpine
Digest: sha256:aaaaaaaaaaaaaaaaaaaa
+ docker pull -q lab.test/rocm/dev:7.1
Digest: sha256:bbbbbbbbbbbbbbbbbbbb
+ docker pull busybox
Digest: sha256:cccccccccccccccccccc";
        assert_eq!(facts_of(log), ["image=lab.test/rocm/dev:7.1@sha256:bbbbbbbbbbbb"]);
    }

    #[test]
    fn what_only_looks_like_a_fact_is_left_out() {
        let log =
            "DRIVER:\n  VERSION: N/A\nROCM_VERSION: ${{ inputs.rocm }}\n6.8.0-1\nName: gfxtriage
torch 3 tests failed\n+ docker pull $IMAGE";
        assert_eq!(facts_of(log), [""; 0]);
    }
}
