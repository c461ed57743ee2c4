//! PyTorch's constants for groups of chips, such as `MI300_ARCH`.

use tree_sitter::Node;

use crate::{
    model::Target,
    recognize::{Targets, regex},
    skips::{
        file::File,
        meaning::{Condition, Mark},
    },
};

/// PyTorch's own decorators for chips have quirks, which reading their argument does not show.
pub fn correct(file: &File<'_>, decorator: Node<'_>, marks: &mut [Mark]) {
    let name = super::callee(file, decorator).to_lowercase().replace('_', "");
    let Some(parts) = regex!(r"^(skip(?:cuda)?if|runon)rocmarch(multiprocess|)$").captures(&name)
    else {
        return;
    };
    let argument = super::argument(file, decorator, 0, "arch");
    let Some(chips) = argument.and_then(|argument| chips(file, argument, parts[2].is_empty()))
    else {
        return;
    };
    let limit = Condition::Chips(chips).holding(&parts[1] != "runon");
    for mark in marks {
        mark.condition = Condition::All(vec![Condition::Rocm, limit.clone()]);
    }
}

/// Read at the scanned commit, since they change. Only a file that is scanned alone falls back on
/// what the constant's name says.
fn chips(file: &File<'_>, expression: Node<'_>, walks_letters: bool) -> Option<Vec<Target>> {
    let shared = file
        .tree
        .texts
        .iter()
        .filter(|(path, _)| path.ends_with("common_utils.py"))
        .filter_map(|(_, text)| text.as_deref().ok());
    let sources: Vec<&str> = [file.text].into_iter().chain(shared).collect();
    let mut parts: Vec<String> = Vec::new();
    let mut pending = vec![file.of(expression).to_owned()];
    for _ in 0..crate::skips::syntax::MAX_DEPTH {
        let Some(text) = pending.pop() else { break };
        // `any(x in name for x in "gfx90a")` goes through the letters, and so is true of any chip.
        let is_bare = regex!(r#"^\(?\s*["'][^"']*["']\s*\)?$"#).is_match(text.trim());
        if is_bare && walks_letters && sources.iter().any(|source| source.contains("any(x in")) {
            return Some(file.targets.chips().collect());
        }
        parts.extend(regex!(r"gfx\d\w*").find_iter(&text).map(|name| name.as_str().to_owned()));
        for constant in
            regex!(r"\b[A-Z][A-Z0-9_]*_ARCH(?:S|ES)?\b").find_iter(&text).map(|name| name.as_str())
        {
            let definitions = sources.iter().flat_map(|source| {
                regex!(r"(?m)^(\w+_ARCH\w*)(?::[^=\n]*)? = ([(\[][^)\]]*[)\]].*|.*)")
                    .captures_iter(source)
            });
            match definitions.into_iter().find(|parts| &parts[1] == constant) {
                Some(definition) => pending.push(definition[2].to_owned()),
                None => parts.extend(by_name(constant, file.targets)?),
            }
        }
    }
    let chips: Vec<Target> = file
        .targets
        .chips()
        .filter(|chip| parts.iter().any(|part| chip.as_str().contains(part)))
        .collect();
    (!parts.is_empty()).then_some(chips)
}

fn by_name(constant: &str, targets: &Targets) -> Option<Vec<String>> {
    let chips = match constant.trim_end_matches("_ARCH") {
        "NAVI3" => "gfx1100 gfx1101",
        "NAVI3_5" => "gfx1150 gfx1151",
        "NAVI4" => "gfx1200 gfx1201",
        "NAVI" => "gfx1030 gfx1100 gfx1101 gfx1150 gfx1151 gfx1200 gfx1201",
        product => return targets.narrowest([product]).map(|chip| vec![chip.to_string()]),
    };
    Some(chips.split(' ').map(str::to_owned).collect())
}
