//! Whether a condition makes a skip one of ROCm's, and where. It is worked out for each chip and
//! for a machine without ROCm, with whatever else it asks left open.

use tree_sitter::Node;

use super::arch;
use crate::{
    model::{Scope, Target},
    recognize::{Targets, blames_rocm, cut, regex},
    skips::{
        file::File,
        guards,
        syntax::{self, MAX_DEPTH},
    },
};

#[derive(Clone, Debug)]
pub enum Condition {
    Always,
    Rocm,
    /// A TPU, a CPU or NVIDIA's.
    OtherDevice,
    Chips(Vec<Target>),
    /// ROCm's version is below this.
    Below(String),
    Os(String),
    Open(String),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl Condition {
    pub fn of(file: &File<'_>, node: Node<'_>) -> Self {
        Self::parse(file, node, 0)
    }

    pub fn holding(self, holds: bool) -> Self {
        match self {
            _ if holds => self,
            Self::Not(inner) => *inner,
            _ => Self::Not(Box::new(self)),
        }
    }

    /// The devices that JAX's helpers are given. A ROCm device has the tags `gpu` and `rocm`.
    pub fn of_tags(text: &str) -> Self {
        if regex!(r#"["']gpu["']"#).is_match(text) {
            Self::Always
        } else if regex!(r#"["']rocm["']"#).is_match(text) {
            Self::Rocm
        } else if text.contains(['"', '\'']) {
            Self::OtherDevice
        } else {
            Self::Open(text.to_owned())
        }
    }

    fn parse(file: &File<'_>, node: Node<'_>, depth: usize) -> Self {
        let text = file.of(node);
        let open = || {
            Self::Open(cut(&text.split_whitespace().collect::<Vec<_>>().join(" "), 200).to_owned())
        };
        let parts =
            || syntax::children(node).into_iter().map(|part| Self::parse(file, part, depth + 1));
        let is_negated = || regex!(r"!=|\bnot in\b|\bis None\b").is_match(text);
        match node.kind() {
            _ if depth > MAX_DEPTH => open(),
            "true" => Self::Always,
            "false" => Self::Always.holding(false),
            "parenthesized_expression" => Self::All(parts().collect()),
            "not_operator" => parts().next().map_or_else(open, |inner| inner.holding(false)),
            "boolean_operator" if file.field(node, "operator") == "and" => {
                Self::All(parts().collect())
            }
            "boolean_operator" => Self::Any(parts().collect()),
            "call" if super::callee(file, node) == "bool" => super::argument(file, node, 0, "")
                .map_or_else(open, |inner| Self::parse(file, inner, depth + 1)),
            "call" if super::callee(file, node) == "test_device_matches" => {
                Self::of_tags(file.field(node, "arguments"))
            }
            _ => {
                let version =
                    regex!(r#"(?is)^[^<>]*(?:rocm|hip)[^<>]*?([<>]=?)\D*(\d+(?:[.,] ?\d+)*)"#)
                        .captures(text);
                let chips = || {
                    regex!(r"gfx\d|_ARCH\b")
                        .is_match(text)
                        .then(|| arch::chips(file, node, text.contains("AnyOf")))?
                };
                if let Some(parts) = version {
                    let mut numbers: Vec<u64> = parts[2].split(['.', ',']).filter_map(|number| number.trim().parse().ok()).collect();
                    if let Some(last) = numbers.last_mut().filter(|_| matches!(&parts[1], "<=" | ">")) {
                        *last = last.saturating_add(1);
                    }
                    let version: Vec<String> = numbers.iter().map(u64::to_string).collect();
                    Self::Below(version.join(".")).holding(parts[1].starts_with('<'))
                } else if let Some(chips) = chips() {
                    let named = if chips.is_empty() { file.targets.find(text).iter().flat_map(|family| file.targets.with_relatives(family)).collect() } else { chips };
                    Self::Chips(named).holding(!is_negated())
                } else if regex!(r#"(?i)^[\w.]*?\b_?(test_with_|is_?(device_|built_with_)?|on_|use_|has_)?(rocm|hip)(_extension|_pytorch|_build|_platform|_backend)?(\(\))?( is( not)? None)?$|["'](rocm|hip)["']"#).is_match(text) {
                    Self::Rocm.holding(!is_negated())
                } else if regex!(r#"(?i)is_(device_)?(cuda|tpu|cloud_tpu)\w*\(|version\.cuda$|^[\w.]*device_under_test\(\) *== *["'](tpu|cpu)"#).is_match(text) {
                    Self::OtherDevice
                } else {
                    guards::os_in(text).map_or_else(open, |os| Self::Os(os).holding(!is_negated()))
                }
            }
        }
    }

    /// `None` is the machine without ROCm.
    fn on(&self, chip: Option<&Target>) -> Truth {
        let known = |is_so| if is_so { Truth::Yes } else { Truth::No };
        match self {
            Self::Always => Truth::Yes,
            Self::Rocm => known(chip.is_some()),
            Self::Chips(chips) => known(chip.is_some_and(|chip| chips.contains(chip))),
            Self::OtherDevice if chip.is_some() => Truth::No,
            Self::Below(_) if chip.is_none() => Truth::No,
            Self::OtherDevice | Self::Below(_) | Self::Os(_) | Self::Open(_) => Truth::Maybe,
            Self::Not(inner) => match inner.on(chip) {
                Truth::Maybe => Truth::Maybe,
                truth => known(truth == Truth::No),
            },
            Self::All(parts) => parts.iter().map(|part| part.on(chip)).min().unwrap_or(Truth::Yes),
            Self::Any(parts) => parts.iter().map(|part| part.on(chip)).max().unwrap_or(Truth::No),
        }
    }

    fn names_rocm(&self) -> bool {
        match self {
            Self::Rocm | Self::Chips(_) | Self::Below(_) => true,
            Self::Not(inner) => inner.names_rocm(),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(Self::names_rocm),
            _ => false,
        }
    }

    /// Moves the limits that must all hold into the scope, and leaves the rest.
    fn without_limits(self, scope: &mut Scope) -> Self {
        match self {
            Self::All(parts) => {
                return Self::All(
                    parts.into_iter().map(|part| part.without_limits(scope)).collect(),
                );
            }
            Self::Below(version) => scope.rocm_below = Some(version),
            Self::Os(os) => {
                scope.os = Some(os);
                return Self::Always;
            }
            Self::Not(inner) => match *inner {
                Self::Below(version) => scope.rocm_from = Some(version),
                other => return other.holding(false),
            },
            other => return other,
        }
        Self::Rocm
    }

    fn open_parts(&self) -> Vec<String> {
        match self {
            Self::Open(text) | Self::Os(text) => vec![text.clone()],
            Self::Below(version) => vec![format!("ROCm {version}")],
            Self::Not(inner) => inner.open_parts(),
            Self::All(parts) | Self::Any(parts) => {
                parts.iter().flat_map(Self::open_parts).collect()
            }
            _ => Vec::new(),
        }
    }

    /// `None` for a skip that is not ROCm's. One whose condition is silent is so by its message.
    pub fn scope(self, message: &str, targets: &Targets) -> Option<Scope> {
        let mut scope = Scope::default();
        let rest = self.without_limits(&mut scope);
        let truths: Vec<(Target, Truth)> = targets
            .chips()
            .map(|chip| {
                let truth = rest.on(Some(&chip));
                (chip, truth)
            })
            .collect();
        let least = truths.iter().map(|(_, truth)| *truth).min()?;
        let most = truths.iter().map(|(_, truth)| *truth).max()?;
        let is_ours = if rest.names_rocm() {
            most > rest.on(None) || least != most
        } else {
            most != Truth::No && scope.os.is_none() && blames_rocm(message)
        };
        let (hit, spared): (Vec<_>, Vec<_>) =
            truths.into_iter().partition(|(_, truth)| *truth == most);
        let names = |chips: Vec<(Target, Truth)>| {
            targets.folded(&chips.into_iter().map(|(chip, _)| chip).collect::<Vec<_>>())
        };
        if spared.len() < hit.len() {
            scope.except_targets = names(spared)
        } else {
            scope.targets = names(hit)
        }
        scope.condition =
            (most == Truth::Maybe).then(|| cut(&rest.open_parts().join("; "), 400).to_owned());
        is_ours.then_some(scope)
    }
}
