//! TheRock's `skip_tests` dicts. For PyTorch each name, and for JAX each `deny`, ends up in one
//! `-k` for all modules; the second key is only a label.

use tree_sitter::Node;

use super::{Part, literals};
use crate::{
    model::{Scope, Selector, Target},
    recognize::{Targets, regex},
    skips::{
        file::{File, Found, Removal},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    regex!(r"(?m)^skip_tests\b[^=\n]*= *\{").is_match(file.text)
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let version =
        regex!(r"_(\d+(?:\.\d+)+)\.py$").captures(file.path).map(|parts| parts[1].to_owned());
    let mut found = Vec::new();
    for (_, value, statement) in
        literals::bindings(file, root).into_iter().filter(|binding| binding.0 == "skip_tests")
    {
        let items = literals::items(file, value);
        for item in &items {
            let (Some((section, _)), Some((key, key_node))) = (item.keys.first(), item.keys.last())
            else {
                continue;
            };
            let is_jax = item.keys.len() > 2;
            let rule = key_node.parent().and_then(|pair| pair.parent()).filter(|_| is_jax);
            let mut expression = item.text.clone();
            match rule {
                Some(_) if key != "deny" => continue,
                Some(rule) => {
                    let spared = literals::items(file, rule)
                        .into_iter()
                        .filter(|other| other.keys.last().is_some_and(|(key, _)| key == "unless"));
                    expression.extend(spared.map(|other| format!(" and not {}", other.text)));
                }
                None => {}
            }
            let mechanism = if is_jax { "therock-jax" } else { "therock-pytorch" };
            let mut one = file.found(
                syntax::row(item.node),
                mechanism,
                Selector::Keywords { expression },
                &item.text,
            );
            match section_scope(section, is_jax, file.targets) {
                Some(scope) => one.entry.scope = scope,
                None => {
                    one.entry.defect =
                        Some(format!("The key `{section}` matches no target and no OS."))
                }
            }
            one.entry.scope.version.clone_from(&version);
            one.group = file.path.trim_end_matches(file.name()).to_owned();
            item.describe(file, statement, &mut one);
            if let Some(rule) = rule {
                let rows = syntax::rows_of(rule);
                let stands_alone = file.lines()[rows.start]
                    .trim_start()
                    .starts_with(file.of(rule).lines().next().unwrap_or_default());
                one.removal = if stands_alone { Removal::Rows(rows) } else { Removal::ByHand };
            }
            found.push(one);
        }
    }
    found
}

/// A section applies where its key is part of `common`, of the OS's name, or of the chip's name; for
/// JAX, of the family's name, such as `gfx94X-dcgpu`.
fn section_scope(key: &str, by_family: bool, targets: &Targets) -> Option<Scope> {
    if "common".contains(key) {
        return Some(Scope::default());
    }
    if let Some(os) = ["linux", "windows"].into_iter().find(|os| os.contains(key)) {
        return Some(Scope { os: Some(os.to_owned()), ..Scope::default() });
    }
    let fits = |chip: &Target| {
        if !by_family {
            return chip.as_str().contains(key);
        }
        // A Radeon chip can be built as a family of its own, while Instinct's are always built whole.
        let mut names = targets.with_relatives(chip);
        if names.len() > 1 && chip.as_str().starts_with("gfx94") {
            names.remove(0);
        }
        let kinds = ["-dcgpu", "-dgpu", "-igpu", "-all"];
        names.iter().any(|name| kinds.iter().any(|kind| format!("{name}{kind}").contains(key)))
    };
    let chips: Vec<Target> = targets.chips().filter(fits).collect();
    (!chips.is_empty()).then(|| Scope { targets: targets.folded(&chips), ..Scope::default() })
}
