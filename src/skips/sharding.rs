//! Options that only share a suite out among commands, and so skip nothing.

use foldhash::HashSet;

use super::file::{File, Found};
use crate::{model::Selector, recognize::regex};

/// Drops the entries whose tests another command of the same file asks for by name.
pub fn drop_run_elsewhere(file: &File<'_>, found: &mut Vec<Found>) {
    let can_shard = |one: &Found| {
        let selector = &one.entry.selector;
        one.entry.mechanism.starts_with("pytest-")
            || (*selector == Selector::BazelTarget && one.entry.mechanism != "bazel-tag")
    };
    if !found.iter().any(can_shard) {
        return;
    }
    let code = regex!(r"(?m)(^|\s)#.*").replace_all(file.text, "");
    let code = code.replace("\\\n", " ");
    let (arguments, keywords) = (asked_for(&code), keywords_asked_for(&code));
    found.retain(|one| {
        let pattern = one.entry.pattern.trim_start_matches("./").trim_end_matches('/');
        let is_run = match one.entry.selector {
            Selector::Keywords { .. } => keywords.contains(pattern),
            _ => arguments.contains(pattern),
        };
        !(can_shard(one) && is_run)
    });
}

/// What the commands of pytest and Bazel are given that is no option, nor the value of one.
fn asked_for(code: &str) -> HashSet<&str> {
    let mut arguments = HashSet::default();
    for command in regex!(r"(?m)(\bpy\.?test|\bbazel\w* .*?\btest|^test:\w+) .*").find_iter(code) {
        let words = command.as_str().split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let words: Vec<&str> = words.collect();
        let plain = words.windows(2).filter(|pair| {
            let takes_it = matches!(pair[0], "--ignore" | "--ignore-glob" | "--deselect");
            !takes_it && !pair[1].starts_with('-') && pair[1].contains(['/', '.'])
        });
        arguments.extend(plain.map(|pair| pair[1].trim_start_matches("./").trim_end_matches('/')));
    }
    arguments
}

/// The words of each `-k` that has no `not`.
fn keywords_asked_for(code: &str) -> HashSet<&str> {
    let options = regex!(r#"\s-k[ =](?:"([^"]*)"|'([^']*)'|(\w+))"#).captures_iter(code);
    let values = options.filter_map(|parts| (1..=3).find_map(|group| parts.get(group)));
    let positive = values.map(|value| value.as_str()).filter(|value| !value.contains("not "));
    positive.flat_map(|value| value.split(" or ")).map(str::trim).collect()
}
