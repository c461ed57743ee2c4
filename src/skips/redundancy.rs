//! Entries that another one makes needless, by their patterns alone.

use super::file::Found;
use crate::{
    model::{Scope, Selector, SkipEntry, Target},
    recognize::{Targets, glob},
};

/// Comparing each with each would take too long beyond this.
const MAX_GROUP: usize = 5000;

pub fn mark(mut all: Vec<(&str, &mut Found)>, targets: &Targets) {
    all.sort_by(|a, b| a.1.group.cmp(&b.1.group));
    for group in
        all.chunk_by_mut(|a, b| a.1.group == b.1.group).filter(|group| group.len() <= MAX_GROUP)
    {
        for index in 0..group.len() {
            let own = &group[index].1.entry;
            let makes_needless = |&(at, (_, other)): &(usize, &(&str, &mut Found))| {
                // Of two that are alike, the first stays.
                at != index
                    && includes(&other.entry, own, targets)
                    && (at < index || !includes(own, &other.entry, targets))
            };
            let wider = group.iter().enumerate().find(makes_needless);
            let place = wider.map(|(_, (path, other))| {
                format!("`{}` at {path}:{}", other.entry.pattern, other.entry.line)
            });
            group[index].1.entry.covered_by = place;
        }
    }
}

pub fn includes(wide: &SkipEntry, narrow: &SkipEntry, targets: &Targets) -> bool {
    let outer = wide.pattern.as_str();
    let inner = narrow.pattern.as_str();
    let is_word = |text: &str| !text.contains(' ');
    let by_pattern = match (&wide.selector, &narrow.selector) {
        (Selector::IdPrefix, Selector::IdPrefix) => inner.starts_with(outer),
        (Selector::Path, Selector::Path | Selector::IdPrefix) => inner
            .strip_prefix(outer.trim_end_matches('/'))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':'])),
        (Selector::Keywords { expression }, Selector::Keywords { .. })
            if is_word(expression) && is_word(inner) =>
        {
            inner.to_lowercase().contains(&expression.to_lowercase())
        }
        (Selector::GtestGlob, Selector::GtestGlob) | (Selector::WholeName, Selector::WholeName)
            if outer.contains('*') && !outer.contains('?') =>
        {
            glob::matches(outer, inner)
        }
        (Selector::CtestRegex, Selector::CtestRegex) => {
            inner == outer || (inner.contains(outer) && !inner.contains(['|', '?', '*', '(', '[']))
        }
        (Selector::Functions(class), Selector::Functions(own))
            if class.names.is_empty() && !class.gpu_only =>
        {
            !own.classes.is_empty() && own.classes.iter().all(|name| class.classes.contains(name))
        }
        (a, b) => a == b && outer == inner && wide.mechanism == narrow.mechanism,
    };
    by_pattern
        && wide.defect.is_none()
        && narrow.defect.is_none()
        && spans(&wide.scope, &narrow.scope, targets)
}

fn spans(wide: &Scope, narrow: &Scope, targets: &Targets) -> bool {
    let within = |wide: &Option<String>, narrow: &Option<String>| wide.is_none() || wide == narrow;
    let has =
        |chip: &Target| wide.targets.iter().any(|own| own == chip || targets.includes(own, chip));
    (wide.targets.is_empty() || (!narrow.targets.is_empty() && narrow.targets.iter().all(has)))
        && wide.except_targets.iter().all(|target| narrow.except_targets.contains(target))
        && wide.condition.is_none()
        && within(&wide.os, &narrow.os)
        && within(&wide.rocm_from, &narrow.rocm_from)
        && within(&wide.rocm_below, &narrow.rocm_below)
        && within(&wide.version, &narrow.version)
        && within(&wide.configuration, &narrow.configuration)
}
