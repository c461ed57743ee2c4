//! Whether a condition makes a skip one of ROCm's, and where. It is worked out for each chip and
//! for a machine of NVIDIA's, with whatever else it asks left open.

use crate::{
    model::{Scope, Target},
    recognize::{Targets, blames_rocm, cut, regex},
};

const MAX_OPEN_BYTES: usize = 200;
const MAX_CONDITION_BYTES: usize = 400;

#[derive(Clone, Debug)]
pub enum Condition {
    Always,
    Rocm,
    Nvidia,
    /// Some device that is not AMD's, such as a TPU or a CPU.
    OtherDevice,
    Chips(Vec<Target>),
    /// ROCm's version is below this.
    Below(String),
    Os(String),
    /// As it is written.
    Open(String),
    /// A predicate that cannot be followed, with what its name says.
    Unsettled(String, Box<Self>),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The second where the first holds, and otherwise the third.
    If(Box<[Self; 3]>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Truth {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Truth {
    fn from(is_so: bool) -> Self {
        if is_so { Self::Yes } else { Self::No }
    }
}

impl Condition {
    pub fn open(text: &str) -> Self {
        let words: Vec<&str> = cut(text, 4 * MAX_OPEN_BYTES).split_whitespace().collect();
        Self::Open(cut(&words.join(" "), MAX_OPEN_BYTES).to_owned())
    }

    #[must_use]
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
            Self::open(text)
        }
    }

    /// `None` is NVIDIA's machine.
    fn on(&self, chip: Option<&Target>) -> Truth {
        match self {
            Self::Always => Truth::Yes,
            Self::Rocm => chip.is_some().into(),
            Self::Nvidia => chip.is_none().into(),
            Self::Chips(chips) => chip.is_some_and(|chip| chips.contains(chip)).into(),
            Self::OtherDevice if chip.is_some() => Truth::No,
            Self::Below(_) if chip.is_none() => Truth::No,
            Self::OtherDevice | Self::Below(_) | Self::Os(_) | Self::Open(_) => Truth::Maybe,
            Self::Unsettled(_, guess) => guess.on(chip),
            Self::Not(inner) => match inner.on(chip) {
                Truth::Maybe => Truth::Maybe,
                truth => (truth == Truth::No).into(),
            },
            Self::All(parts) => parts.iter().map(|part| part.on(chip)).min().unwrap_or(Truth::Yes),
            Self::Any(parts) => parts.iter().map(|part| part.on(chip)).max().unwrap_or(Truth::No),
            Self::If(parts) => match parts.each_ref().map(|part| part.on(chip)) {
                [Truth::Yes, then, _] => then,
                [Truth::No, _, otherwise] => otherwise,
                [Truth::Maybe, then, otherwise] if then == otherwise => then,
                [Truth::Maybe, ..] => Truth::Maybe,
            },
        }
    }

    pub fn can_hold_without_rocm(&self) -> bool {
        self.on(None) != Truth::No
    }

    /// Itself and all that it is made of.
    pub(super) fn parts(&self) -> Vec<&Self> {
        let mut all = Vec::new();
        let mut pending = vec![self];
        while let Some(part) = pending.pop() {
            all.push(part);
            match part {
                Self::Not(inner) | Self::Unsettled(_, inner) => pending.push(inner),
                Self::All(parts) | Self::Any(parts) => pending.extend(parts.iter().rev()),
                Self::If(parts) => pending.extend(parts.iter().rev()),
                _ => {}
            }
        }
        all
    }

    pub fn names_rocm(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::Rocm | Self::Chips(_) | Self::Below(_)))
    }

    pub(super) fn names_chips(&self) -> bool {
        self.parts().iter().any(|part| matches!(part, Self::Chips(_)))
    }

    /// Whether it asks about anything that a scope can say.
    pub(super) fn names_machine(&self) -> bool {
        let is_other =
            |part: &&Self| matches!(part, Self::Nvidia | Self::OtherDevice | Self::Os(_));
        self.names_rocm() || self.parts().iter().any(is_other)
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

    /// What keeps it from being certain on the chip, each part once.
    fn open_parts(&self, chip: &Target, found: &mut Vec<String>) {
        if self.on(Some(chip)) != Truth::Maybe {
            return;
        }
        let text = match self {
            Self::Open(text) | Self::Os(text) => text.clone(),
            Self::Below(version) => format!("ROCm {version}"),
            Self::Not(inner) | Self::Unsettled(_, inner) => return inner.open_parts(chip, found),
            Self::All(parts) | Self::Any(parts) => {
                return parts.iter().for_each(|part| part.open_parts(chip, found));
            }
            Self::If(parts) => return parts.iter().for_each(|part| part.open_parts(chip, found)),
            _ => return,
        };
        if !found.contains(&text) {
            found.push(text);
        }
    }

    fn unsettled_names(&self) -> Vec<String> {
        let names = self.parts().into_iter().filter_map(|part| match part {
            Self::Unsettled(name, _) => Some(name.clone()),
            _ => None,
        });
        Vec::from_iter(std::collections::BTreeSet::from_iter(names))
    }

    /// `None` for a skip that is not ROCm's. One whose condition is silent is so by its message.
    pub fn scope(self, message: &str, targets: &Targets) -> Option<Scope> {
        let mut scope = Scope::default();
        let rest = self.without_limits(&mut scope);
        let is_by_message = !rest.names_rocm();
        if is_by_message && (scope.os.is_some() || !blames_rocm(message)) {
            return None;
        }
        let most = targets.chips().map(|chip| rest.on(Some(&chip))).max()?;
        let (hit, spared): (Vec<Target>, Vec<Target>) =
            targets.chips().partition(|chip| rest.on(Some(chip)) == most);
        let is_ours = is_by_message || most > rest.on(None) || !spared.is_empty();
        if most == Truth::No || !is_ours {
            return None;
        }
        let mut open = Vec::new();
        rest.open_parts(hit.first()?, &mut open);
        scope.condition =
            (most == Truth::Maybe).then(|| cut(&open.join("; "), MAX_CONDITION_BYTES).to_owned());
        scope.unsettled = rest.unsettled_names();
        if spared.len() < hit.len() {
            scope.except_targets = targets.folded(&spared);
        } else {
            scope.targets = targets.folded(&hit);
        }
        Some(scope)
    }
}
