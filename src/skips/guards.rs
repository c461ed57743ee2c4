//! The scope that a list takes from the keys and the `if`s around it.

use crate::{
    model::Scope,
    recognize::{Targets, regex},
};

pub fn is_for_other_hardware(text: &str) -> bool {
    let other = regex!(
        r"(?ix)(^|[^a-z])
        ( cuda | nvidia | [ahbv][12]00 | l40s? | a10g | [lt]4
        | [txnh]pu | cpu | oneapi | sycl | intel | gaudi | ascend | neuron | musa | mps | macos | kokoro
        )([^a-z]|$)"
    );
    other.is_match(text) && !regex!(r"(?i)rocm|amd($|[^6])|hip|gfx|mi\d{2}|[cr]dna").is_match(text)
}

pub fn os_in(text: &str) -> Option<String> {
    let named = regex!(r"(?i)(?:^|[^a-z])(linux|windows|win32|wsl)").captures(text)?;
    Some(named[1].to_lowercase().replace("win32", "windows"))
}

/// Narrows the scope by a condition that holds, or with `holds` false does not, where the list is
/// used. One that speaks of nothing known is taken to be plumbing.
pub fn narrow(scope: &mut Scope, condition: &str, holds: bool, targets: &Targets) {
    let holds = holds != regex!(r"!=|!~|\bnot\b|(^|\[\[? )! ").is_match(condition);
    let named = targets.find(condition);
    let configuration =
        regex!(r"(?i)(?:^|[^a-z])([at]san|quick|standard|comprehensive)").captures(condition);
    if holds {
        scope.targets.extend(named);
        scope.os = scope.os.take().or(os_in(condition));
        scope.configuration =
            scope.configuration.take().or(configuration.map(|word| word[1].to_lowercase()));
    } else {
        scope.except_targets.extend(named);
        let other =
            os_in(condition).map(|os| if os == "linux" { "windows" } else { "linux" }.to_owned());
        scope.os = scope.os.take().or(other);
        scope.condition =
            scope.condition.take().or(configuration.map(|word| format!("not {}", &word[1])));
    }
}

/// The library that a list in a monorepo, or a script such as `test_hipblas.py`, is for.
pub fn component_of(path: &str) -> Option<String> {
    let parts =
        regex!(r"(?:^|/)(?:projects|shared)/([\w-]+)/|scripts/test_(\w+)\.py$").captures(path)?;
    Some(parts.get(1).or(parts.get(2))?.as_str().to_owned())
}
