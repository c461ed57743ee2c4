//! Which GPU a job name, runner label, artifact name or run title speaks of.

use std::collections::HashMap;

use serde::Deserialize;

use super::{gfx_table, regex};
use crate::model::Target;

/// A row of the target table. Configuration adds rows, or adds to a built-in one, in this form.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chip {
    pub name: String,
    pub family: Option<String>,
    pub architecture: Option<String>,
    pub products: Option<String>,
    #[serde(default)]
    pub aliases: Vec<String>,
}

#[derive(Debug)]
pub struct Targets {
    chips: Vec<Chip>,
    /// By lower-case letters and digits alone.
    names: HashMap<String, Target>,
    /// Configured names such as `linux.rocm.gpu.2`, which only mean something whole.
    phrases: Vec<(String, Target)>,
}

impl Default for Targets {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Targets {
    pub fn new(configured: &[Chip]) -> Self {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let mut chips: Vec<Chip> = gfx_table::CHIPS
            .iter()
            .map(|&(name, family, architecture, products, aliases)| Chip {
                name: name.to_owned(),
                family: text(family),
                architecture: text(architecture),
                products: text(products),
                aliases: aliases.split_whitespace().map(str::to_owned).collect(),
            })
            .collect();
        let mut phrases = Vec::new();
        for chip in configured {
            match chips.iter_mut().find(|known| known.name == chip.name) {
                Some(known) => {
                    known.family = chip.family.clone().or(known.family.take());
                    known.architecture = chip.architecture.clone().or(known.architecture.take());
                    known.products = chip.products.clone().or(known.products.take());
                }
                None => chips.push(Chip { aliases: Vec::new(), ..chip.clone() }),
            }
            let target = Target::from(chip.name.as_str());
            phrases.extend(chip.aliases.iter().map(|alias| (alias.to_lowercase(), target.clone())));
        }
        let mut names = HashMap::new();
        for chip in &chips {
            for name in chip.aliases.iter().chain([&chip.name]) {
                names.insert(name.to_lowercase(), Target::from(chip.name.as_str()));
            }
            if let Some(family) = &chip.family {
                names.insert(family.to_lowercase(), Target::from(family.as_str()));
            }
        }
        for &(alias, family) in gfx_table::FAMILY_ALIASES {
            names.insert(alias.to_owned(), family.into());
        }
        Self { chips, names, phrases }
    }

    /// The targets that the text names. A family gives way to its own chips.
    pub fn find(&self, text: &str) -> Vec<Target> {
        let text = text.to_lowercase();
        // A generic target is something to compile for, and no proof of hardware.
        let text = regex!(r"gfx[\d-]+generic").replace_all(&text, " ");
        let text = regex!(r"rdna ?3[._]5").replace_all(&text, "rdna35");
        let text = regex!(r"\bmax\+? pro\b").replace_all(&text, "max");
        let mut found: Vec<Target> = (self.phrases.iter())
            .filter(|(phrase, _)| contains_whole(&text, phrase))
            .map(|(_, target)| target.clone())
            .collect();
        let words: Vec<&str> =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty()).collect();
        for (index, word) in words.iter().enumerate() {
            // `mi-250` and `Strix Halo` are one name in two words; `gfx94-2` is not gfx942.
            let next =
                words.get(index + 1).filter(|_| word.bytes().all(|b| b.is_ascii_alphabetic()));
            let named = next.and_then(|next| self.named(&format!("{word}{next}")));
            match named.or_else(|| self.named(word)) {
                Some(target) => found.push(target),
                None => found.extend(self.wildcard(word)),
            }
        }
        let mut targets: Vec<Target> = Vec::new();
        for target in &found {
            if !targets.contains(target) && !found.iter().any(|other| self.includes(target, other))
            {
                targets.push(target.clone());
            }
        }
        targets
    }

    /// The one target that several texts about a job agree on. Earlier texts are trusted more,
    /// and a later one can only narrow a family to its chip.
    pub fn narrowest<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Option<Target> {
        let mut best: Option<Target> = None;
        for text in texts {
            if let [only] = self.find(text).as_slice()
                && best.as_ref().is_none_or(|best| self.includes(best, only))
            {
                best = Some(only.clone());
            }
        }
        best
    }

    /// A target as a person typed it.
    pub fn parse(&self, text: &str) -> Result<Target, String> {
        let lower = text.trim().to_lowercase();
        if ["cuda", "any", "unknown"].contains(&lower.as_str()) {
            return Ok(lower.into());
        }
        match self.find(&lower).as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(format!(
                "`{text}` is no known target. Use a chip (gfx942), a family (gfx110X), a product \
                 (mi300), `cuda` or `unknown`, or add a [[target]] to gfxtriage.toml"
            )),
            several => {
                let names: Vec<&str> = several.iter().map(Target::as_str).collect();
                Err(format!("`{text}` names several targets; pick one of {}", names.join(", ")))
            }
        }
    }

    /// Whether `family` is the family of `chip`.
    pub fn includes(&self, family: &Target, chip: &Target) -> bool {
        self.chip(chip).is_some_and(|chip| chip.family.as_deref() == Some(family.as_str()))
    }

    /// The targets whose results belong on this one's page: a family's chips, a chip's family.
    pub fn with_relatives(&self, target: &Target) -> Vec<Target> {
        let family = self.chip(target).and_then(|chip| chip.family.as_deref());
        let members = self.members(target).map(|chip| chip.name.as_str());
        [target.as_str()].into_iter().chain(family).chain(members).map(Target::from).collect()
    }

    pub fn chips(&self) -> impl Iterator<Item = Target> {
        self.chips.iter().map(|chip| chip.name.as_str().into())
    }

    /// Whether the two are the same, or a chip and its family.
    pub fn overlap(&self, a: &Target, b: &Target) -> bool {
        a == b || self.includes(a, b) || self.includes(b, a)
    }

    /// The chips, with each family that is there whole in place of its members.
    pub fn folded(&self, chips: &[Target]) -> Vec<Target> {
        let mut folded = Vec::new();
        for chip in chips {
            let family = self.chip(chip).and_then(|chip| chip.family.as_deref()).map(Target::from);
            let is_whole = |family: &Target| {
                self.members(family).count() > 1
                    && self
                        .members(family)
                        .all(|member| chips.iter().any(|chip| chip.as_str() == member.name))
            };
            let name = family.filter(is_whole).unwrap_or_else(|| chip.clone());
            if !folded.contains(&name) {
                folded.push(name);
            }
        }
        folded
    }

    pub fn products(&self, target: &Target) -> String {
        match (self.chip(target), target.as_str()) {
            (Some(chip), _) => chip.products.clone().unwrap_or_default(),
            (None, "cuda") => "NVIDIA baseline".to_owned(),
            (None, "any") => "Jobs that serve every target".to_owned(),
            (None, "unknown") => "GPU not named".to_owned(),
            (None, _) => format!("{} family", self.architecture(target)).trim().to_owned(),
        }
    }

    /// Such as `CDNA3`; empty where it is not known.
    pub fn architecture(&self, target: &Target) -> &str {
        let chip = self.chip(target).or_else(|| self.members(target).last());
        chip.and_then(|chip| chip.architecture.as_deref()).unwrap_or_default()
    }

    /// The heading that a target stands under.
    pub fn group(&self, target: &Target) -> &'static str {
        match self.architecture(target) {
            name if name.starts_with("CDNA") => "CDNA",
            name if name.starts_with("RDNA") => "RDNA",
            _ => "Other",
        }
    }

    /// The one order of targets: CDNA, RDNA, then the rest, with a family after its chips.
    pub fn sort_key(&self, target: &Target) -> (usize, usize, Target) {
        let group = ["CDNA", "RDNA"].iter().position(|group| *group == self.group(target));
        let name = Some(target.as_str());
        let row = (self.chips.iter())
            .rposition(|chip| chip.name == target.as_str() || chip.family.as_deref() == name);
        let place = row.map_or(usize::MAX, |row| row * 2 + usize::from(target.is_family()));
        (group.unwrap_or(2), place, target.clone())
    }

    /// Each target once, in the order of [`Self::sort_key`].
    pub fn in_order<'t>(&self, targets: impl IntoIterator<Item = &'t Target>) -> Vec<Target> {
        let mut targets: Vec<Target> = targets.into_iter().cloned().collect();
        targets.sort_by_cached_key(|target| self.sort_key(target));
        targets.dedup();
        targets
    }

    fn chip(&self, target: &Target) -> Option<&Chip> {
        self.chips.iter().find(|chip| chip.name == target.as_str())
    }

    fn members<'a>(&'a self, family: &Target) -> impl Iterator<Item = &'a Chip> {
        self.chips.iter().filter(move |chip| chip.family.as_deref() == Some(family.as_str()))
    }

    fn named(&self, word: &str) -> Option<Target> {
        // `8xMI300X`, `8gfx908` and `w7900x2` say how many there are.
        let counted = regex!(r"^\d{1,2}x?((?:mi|gfx|navi|[rw])\w+)$|^(\w+?)x\d{1,2}$");
        let word = match counted.captures(word) {
            Some(parts) => parts.get(1).or(parts.get(2))?.as_str(),
            None => word,
        };
        let model = || ["xtx", "xt", "gre"].iter().find_map(|edition| word.strip_suffix(edition));
        self.names.get(word).or_else(|| self.names.get(model()?)).cloned()
    }

    /// `gfx94`, `gfx95X` and `gfx11X` stand for every family, or lone chip, that starts so.
    fn wildcard(&self, word: &str) -> Vec<Target> {
        let Some(parts) = regex!(r"^(gfx\d{2,3})x{0,2}$").captures(word) else { return Vec::new() };
        let chips = || self.chips.iter().filter(|chip| chip.name.starts_with(&parts[1]));
        let families: Vec<Target> =
            chips().filter_map(|chip| chip.family.as_deref()).map(Target::from).collect();
        if families.is_empty() {
            return chips().map(|chip| Target::from(chip.name.as_str())).collect();
        }
        families
    }
}

/// Whether `phrase` stands in `text`, and not as the start or end of a longer dotted name.
fn contains_whole(text: &str, phrase: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric() || (c == '.' && phrase.contains('.'));
    text.match_indices(phrase).any(|(at, _)| {
        !text[..at].ends_with(joins) && !text[at + phrase.len()..].starts_with(joins)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(targets: &Targets, text: &str) -> String {
        targets.find(text).iter().map(Target::as_str).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn reads_chips_products_and_families() {
        let targets = Targets::default();
        for (text, expected) in [
            ("rocm-mi300 / test", "gfx942"),
            ("NAVI31", "gfx1100"),
            ("runner mi-250", "gfx90a"),
            ("Radeon RX 7900 XTX", "gfx1100"),
            ("gfx90a:sramecc+:xnack-", "gfx90a"),
            ("Test gfx110X-all", "gfx110X"),
            ("gfx94X-dcgpu on linux-mi325-1gpu", "gfx942"),
            ("gfx11X", "gfx110X gfx115X"),
            ("gfx95", "gfx950"),
            ("8xMI300X and 2xH100", "gfx942"),
            ("16gfx90a or w7900x2", "gfx90a gfx1100"),
            ("Ryzen AI MAX+ PRO 395", "gfx1151"),
            ("hip_rdna3_O3, RDNA 3.5, rdna4", "gfx110X gfx115X gfx120X"),
            ("mi250x2 rx7900xtx", "gfx90a gfx1100"),
            ("linux.rocm.gpu.2", ""),
            ("gfx11-generic miopen sm100", ""),
        ] {
            assert_eq!(found(&targets, text), expected, "{text}");
        }
    }

    #[test]
    fn configuration_adds_chips_and_whole_labels() {
        let chip = |name: &str, alias: &str| Chip {
            name: name.into(),
            family: None,
            architecture: None,
            products: None,
            aliases: vec![alias.into()],
        };
        let targets = Targets::new(&[chip("gfx90a", "linux.rocm.gpu"), chip("gfx1499", "bigiron")]);
        assert_eq!(found(&targets, "test (default, 1, 2, linux.rocm.gpu)"), "gfx90a");
        assert_eq!(found(&targets, "linux.rocm.gpu.gfx942.1"), "gfx942");
        assert_eq!(found(&targets, "linux-bigiron-8"), "gfx1499");
        assert_eq!(targets.products(&"gfx90a".into()), "MI210, MI250");
    }

    #[test]
    fn a_later_text_narrows_a_family_but_never_overrules_a_chip() {
        let targets = Targets::default();
        assert_eq!(targets.narrowest(["gfx103X-all", "linux-gfx1030"]), Some("gfx1030".into()));
        assert_eq!(targets.narrowest(["gfx950", "nightly mi300"]), Some("gfx950".into()));
        assert_eq!(targets.narrowest(["gfx942 and gfx950"]), None);
    }

    #[test]
    fn cdna_stands_before_rdna_and_a_family_after_its_chips() {
        let targets = Targets::default();
        let mut names =
            ["unknown", "gfx110X", "cuda", "gfx1100", "gfx1250", "gfx90a"].map(Target::from);
        names.sort_by_key(|target| targets.sort_key(target));
        assert_eq!(
            names,
            ["gfx90a", "gfx1250", "gfx1100", "gfx110X", "cuda", "unknown"].map(Target::from)
        );
    }
}
