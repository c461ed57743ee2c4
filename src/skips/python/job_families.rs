//! Families that a whole job is not run on, in TheRock's table of test jobs.

use tree_sitter::Node;

use super::{Part, literals};
use crate::{
    model::{Scope, Selector, Target},
    recognize::regex,
    skips::{
        file::{File, Found, Removal},
        guards, syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    regex!(r#"["'](ex|in)clude_family["']\s*:"#).is_match(file.text) && !super::is_test_module(file)
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let mut found = Vec::new();
    for (_, value, statement) in literals::bindings(file, root) {
        let items = literals::items(file, value);
        for list in items.chunk_by(|a, b| a.node.parent() == b.node.parent()) {
            let [.., (job, _), (kind, _), (os, key)] = &list[0].keys[..] else { continue };
            let mechanism = match kind.as_str() {
                "exclude_family" => "job-exclude-family",
                "include_family" => "job-include-family",
                _ => continue,
            };
            let mut one = file.found(syntax::row(*key), mechanism, Selector::Unknown, job);
            list[0].describe(file, statement, &mut one);
            let named: Vec<Target> =
                list.iter().flat_map(|item| file.targets.find(&item.text)).collect();
            let unknown = list.iter().find(|item| file.targets.find(&item.text).is_empty());
            one.entry.defect = unknown
                .map(|item| format!("`{}` matches no target.", item.text))
                .or(one.entry.defect);
            let (targets, except_targets) =
                if kind == "exclude_family" { (named, Vec::new()) } else { (Vec::new(), named) };
            one.entry.scope = Scope {
                targets,
                except_targets,
                os: guards::os_in(os),
                component: Some(job.clone()),
                ..Scope::default()
            };
            one.removal =
                key.parent().map_or(Removal::ByHand, |pair| super::removal_of_node(file, pair));
            found.push(one);
        }
    }
    found
}
