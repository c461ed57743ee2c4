//! What an event changed, where its own detail is a whole document or only a name.

use foldhash::HashMap;

use crate::{
    app::Result,
    model::{
        Annotation, KnownIssue, ShowCount, Target,
        text::{few, one_line},
    },
    store::{
        Db,
        operations::audit::{self, Amended, AnnotationChange},
    },
    triage::categories::STARTING_SET,
};

const LINES_NAMED: usize = 3;

/// By the event's id.
pub(super) async fn in_words(db: &mut Db, events: &[i64]) -> Result<HashMap<i64, String>> {
    let mut words = HashMap::default();
    for (id, [before, after]) in audit::rule_changes(db, events).await? {
        words.insert(id, of_rule(&before, &after));
    }
    for change in audit::category_changes(db, events).await? {
        let before = change.before.as_deref().unwrap_or(STARTING_SET);
        words.insert(change.id, of_lines(before, &change.after));
    }
    for change in audit::annotation_changes(db, events).await? {
        words.insert(change.id, of_annotations(&change));
    }
    Ok(words)
}

/// Such as `note from “a” to “b”`, for each field that differs.
fn differences<const N: usize>(before: [(&str, String); N], after: [(&str, String); N]) -> String {
    let changed = before.into_iter().zip(after).filter(|(old, new)| old != new);
    let words = changed.map(|((name, old), (_, new))| match (old.is_empty(), new.is_empty()) {
        (true, _) => format!("{name} set to “{}”", one_line(&new)),
        (_, true) => format!("{name} “{}” cleared", one_line(&old)),
        _ => format!("{name} from “{}” to “{}”", one_line(&old), one_line(&new)),
    });
    Vec::from_iter(words).join(", ")
}

fn of_rule(before: &KnownIssue, after: &KnownIssue) -> String {
    let fields = |rule: &KnownIssue| {
        let rule = rule.clone();
        [
            ("state", if rule.is_active { "active" } else { "withdrawn" }.to_owned()),
            ("ticket", rule.ticket),
            ("causes", rule.causes.len().counting("cause")),
            ("title", rule.message.unwrap_or_default()),
            ("tests", rule.tests.unwrap_or_default()),
            ("targets", Vec::from_iter(rule.targets.iter().map(Target::as_str)).join(" ")),
            ("components", rule.components.unwrap_or_default()),
            ("OS", rule.os.map(|os| os.to_string()).unwrap_or_default()),
            ("branches", rule.branches.unwrap_or_default()),
            ("repository", rule.repository.unwrap_or_default()),
            ("note", rule.note),
        ]
    };
    differences(fields(before), fields(after))
}

fn of_lines(before: &str, after: &str) -> String {
    let only_in = |own: &str, other: &str| {
        let rules =
            own.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let missing = rules.filter(|line| other.lines().all(|kept| kept.trim() != *line));
        Vec::from_iter(missing.map(|line| format!("“{}”", one_line(line))))
    };
    let lists = [("added", only_in(after, before)), ("removed", only_in(before, after))];
    let filled = lists.iter().filter(|(_, lines)| !lines.is_empty());
    let words =
        Vec::from_iter(filled.map(|(verb, lines)| format!("{verb} {}", few(lines, LINES_NAMED))));
    if words.is_empty() {
        "only their order or their comments".to_owned()
    } else {
        words.join("; ")
    }
}

fn of_annotations(change: &AnnotationChange) -> String {
    let fields = |note: &Annotation| {
        let Annotation { reason, assignee, comments } = note.clone();
        [("category", reason), ("assignee", assignee), ("comments", comments)]
    };
    let of_test = |Amended { test, before, after }: &Amended| {
        format!("for {test}, {}", differences(fields(before), fields(after)))
    };
    let mut words = Vec::from_iter(change.first.iter().map(of_test));
    let others = (change.tests as usize).saturating_sub(words.len());
    if others > 0 {
        words.push(format!("and those of {}", others.counting("other test")));
    }
    words.join("; ")
}
