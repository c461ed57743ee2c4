//! What a name or a text says by itself, in the words that all projects share.

use super::{condition::Condition, value::Value};
use crate::{
    model::Target,
    recognize::{Targets, regex},
    skips::guards,
};

const AMD_WORDS: [&str; 4] = ["rocm", "hip", "amd", "amdgpu"];
const OTHER_DEVICES: [&str; 8] = ["tpu", "xpu", "npu", "hpu", "mps", "musa", "sycl", "oneapi"];
/// Beside the name of a vendor, they only ask whether the machine is that vendor's.
const FILLERS: &str = "is on in has have use uses using with test running get k built build \
    device gpu platform backend runtime env ci available enabled installed extension pytorch torch \
    tensorflow version compute capability cc id cloud";

/// In lower case, whether they are joined by underscores or by capitals.
fn words(name: &str) -> Vec<String> {
    let name = name.replace("ROCm", "Rocm").replace("OneAPI", "Oneapi");
    let words = regex!(r"[A-Z][a-z0-9]+|[A-Z][A-Z0-9]*|[a-z0-9]+").find_iter(&name);
    words.map(|word| word.as_str().to_lowercase()).collect()
}

/// For a name that asks only for a vendor or an OS, such as `is_hip` or `kUsingGpuRocm`.
pub fn plain_meaning(name: &str) -> Option<Value<'static>> {
    // Most names are of no interest, and this is asked of each.
    if !regex!(r"(?i-u)rocm|hip|amd|cuda|nvidia|[txnh]pu|mps|musa|sycl|oneapi|win|linux|wsl")
        .is_match(name)
    {
        return None;
    }
    let all = words(name);
    let mut telling = all.iter().filter(|word| !FILLERS.split(' ').any(|filler| filler == *word));
    let word = telling.next().filter(|_| telling.next().is_none())?.as_str();
    let asks = all.iter().any(|word| matches!(word.as_str(), "is" | "on" | "using"));
    // PyTorch calls ROCm's devices `cuda` too, so only a direct question is about NVIDIA.
    let is_about_nvidia = (asks && !name.contains("available")) || name == "CUDA";
    let condition = match word {
        _ if AMD_WORDS.contains(&word) => return Some(Value::OfRocm),
        "cuda" | "nvidia" if is_about_nvidia => Condition::Nvidia,
        _ if OTHER_DEVICES.contains(&word) && asks => Condition::OtherDevice,
        _ => Condition::Os(guards::os_in(word).filter(|_| asks)?),
    };
    Some(Value::Truth(condition))
}

/// For a predicate that cannot be followed. `None` if its name says nothing of AMD's hardware.
pub fn guess(name: &str, text: &str, targets: &Targets) -> Option<Condition> {
    if !regex!(r"(?i-u)gfx|mi\d|navi|[cr]dna|rocm|hip|amd").is_match(name) {
        return None;
    }
    let all = words(name);
    // `gfx9_mi200` names a generation, and then the chips of it that it means.
    let named = all.iter().filter(|word| *word != "gfx").map(|word| chips_named(word, targets));
    let chips = named.filter(|chips| !chips.is_empty()).min_by_key(Vec::len).unwrap_or_default();
    let is_about_amd = |word: &String| {
        AMD_WORDS.contains(&word.as_str()) || regex!(r"^(gfx\d|mi\d|navi|[cr]dna)").is_match(word)
    };
    let asks = all.iter().any(|word| matches!(word.as_str(), "is" | "on"));
    let guess = if !chips.is_empty() {
        Condition::Chips(chips)
    } else if asks && all.iter().any(is_about_amd) {
        Condition::All(vec![Condition::Rocm, Condition::open(text)])
    } else {
        return None;
    };
    Some(Condition::Unsettled(name.to_owned(), Box::new(guess)))
}

pub fn is_name_of_chips(text: &str) -> bool {
    regex!(r"(?i)^\W*(gfx\d*\w*(:.*)?|(amd instinct )?mi\d{2,3}[a-z]*)\W*$").is_match(text)
}

/// The chips whose names start so, or that a family, a product or an architecture stands for.
pub fn chips_named(text: &str, targets: &Targets) -> Vec<Target> {
    let text = text.to_lowercase();
    let fits = |chip: &Target| match regex!(r"gfx[0-9a-f]*|^[cr]dna\d?$").find(&text) {
        Some(start) if start.as_str().starts_with("gfx") => {
            chip.as_str().starts_with(start.as_str())
        }
        Some(_) => targets.architecture(chip).to_lowercase().starts_with(&text),
        None => false,
    };
    if !regex!(r"gfx|dna|mi\d|navi").is_match(&text) {
        return Vec::new();
    }
    let products = if text.contains("gfx") { Vec::new() } else { targets.find(&text) };
    let is_product = |chip: &Target| products.iter().any(|one| targets.overlap(one, chip));
    targets.chips().filter(|chip| fits(chip) || is_product(chip)).collect()
}

/// The vendor or the OS that a text names, where something unknown is compared with it.
pub fn machine_named(text: &str) -> Option<Condition> {
    let lower = text.to_lowercase();
    match lower.as_str() {
        word if AMD_WORDS.contains(&word) => Some(Condition::Rocm),
        _ if text == "CUDA" || lower == "nvidia" => Some(Condition::Nvidia),
        word if OTHER_DEVICES.contains(&word) => Some(Condition::OtherDevice),
        "linux" | "windows" | "win32" => guards::os_in(&lower).map(Condition::Os),
        _ => None,
    }
}
