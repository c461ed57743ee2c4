//! Tests in Bazel's build files with a tag that ROCm's CI filters out.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{
    ParseError, Reader, comments,
    file::{File, Found, Removal},
    syntax,
    tree::Tree,
};
use crate::{model::Selector, recognize::regex};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

fn accepts(file: &File<'_>) -> bool {
    matches!(file.name(), "BUILD" | "BUILD.bazel")
        && regex!(r#""[\w-]*(cuda|nvidia|roc|amd|hip)[\w-]*""#).is_match(file.text)
        && file.text.contains("tags")
}

/// Starlark has Python's syntax.
fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let filtered = file.library.filtered_tags.get_or_init(|| filtered_tags(file.tree));
    if !filtered.iter().any(|tag| file.text.contains(tag)) {
        return Ok(Vec::new());
    }
    let tree = file.parse_strictly(syntax::Grammar::Python, "Starlark")?;
    let is_test = |node: &Node<'_>| {
        node.kind() == "call" && regex!(r"test(s|_suite)?$").is_match(file.field(*node, "function"))
    };
    let rules = syntax::descendants(tree.root_node()).filter(is_test);
    Ok(rules.filter_map(|rule| entry(file, rule, filtered)).collect())
}

fn entry(file: &File<'_>, rule: Node<'_>, filtered: &BTreeSet<String>) -> Option<Found> {
    let attribute = |name: &str| {
        let all = syntax::children(rule.child_by_field_name("arguments")?);
        all.into_iter().find(|one| file.field(*one, "name") == name)?.child_by_field_name("value")
    };
    let tags = syntax::descendants(attribute("tags")?);
    let is_filtered =
        |node: &Node<'_>| node.kind() == "string_content" && filtered.contains(file.of(*node));
    let tags: Vec<Node<'_>> = tags.filter(is_filtered).collect();
    // One that only asks for NVIDIA's hardware says least.
    let tag = *tags.iter().min_by_key(|tag| file.of(**tag).starts_with("requires"))?;

    let package = file.path.trim_end_matches(file.name()).trim_end_matches('/');
    let label = format!("//{package}:{}", file.of(attribute("name")?).trim_matches('"'));
    let row = syntax::row(tag);
    let mut one = file.found(row, "bazel-tag", Selector::BazelTarget, &label);
    let own = comments::own(file.lines(), row);
    one.entry.reason = comments::joined([format!("Tagged {}", file.of(tag)), own]);
    one.removal =
        if tags.len() == 1 { Removal::Text(file.of(tag).to_owned()) } else { Removal::ByHand };
    Some(one)
}

/// The tags that ROCm's scripts and settings filter out, and that speak of AMD or of NVIDIA. The
/// rest are for other hardware, or are left out of every CI.
fn filtered_tags(tree: &Tree) -> BTreeSet<String> {
    let is_script = |path: &&str| regex!(r"\.(sh|bazelrc|ya?ml)$").is_match(path);
    let filter = regex!(r"(?im)^.*tag_filters?\+?=(\([^)]*\)|.*)");
    let mut tags = BTreeSet::new();
    for path in tree.paths().filter(is_script) {
        let Some(text) = tree.text(path) else { continue };
        let is_ours = |line: &regex::Match<'_>| {
            let start = line.as_str().split([' ', '=']).next().unwrap_or_default();
            [path, start].iter().any(|text| regex!(r"(?i)rocm").is_match(text))
        };
        for line in filter.find_iter(text).filter(is_ours) {
            let negative = regex!(r#"[\s,="'(]-(\w[\w-]*)"#).captures_iter(line.as_str());
            tags.extend(negative.map(|parts| parts[1].to_owned()));
        }
    }
    tags.retain(|tag| {
        let needs_amd = regex!(r"(rocm|amd)-only$|^requires.*(amd|rocm)").is_match(tag);
        regex!(r"cuda|nvidia|roc|amd|hip").is_match(tag) && !needs_amd
    });
    tags
}
