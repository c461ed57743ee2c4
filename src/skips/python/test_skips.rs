//! Decorators on tests, and calls such as `skipTest` in their bodies.

use tree_sitter::Node;

use super::{Part, arch, condition::Condition, outline};
use crate::{
    model::Selector,
    recognize::regex,
    skips::{
        comments,
        file::{File, Found, Removal},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    regex!(r"(?i)rocm|\bhip\b|_hip|gfx\d").is_match(file.text)
        && regex!(r"(?m)^\s*(@[\w.]*([sS]kip|[rR]un_?[oO]n)|pytestmark)|[sS]kipTest|pytest\.skip")
            .is_match(file.text)
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let outline = std::cell::LazyCell::new(|| outline::Outline::of(file, root));
    let mut found = Vec::new();
    for node in syntax::descendants(root) {
        let (call, mechanism, condition) = match node.kind() {
            "decorator" => {
                let Some(call) = node.named_child(0) else { continue };
                let Some(condition) = of_decorator(file, call) else { continue };
                (call, "decorator", condition)
            }
            "assignment" if file.field(node, "left") == "pytestmark" => {
                let calls = syntax::descendants(node).filter(|inner| inner.kind() == "call");
                let Some((call, condition)) =
                    calls.into_iter().find_map(|call| Some((call, of_decorator(file, call)?)))
                else {
                    continue;
                };
                (call, "decorator", condition)
            }
            "call"
                if regex!(r"(^|\.)([sS]kipTest|pytest\.skip)$")
                    .is_match(file.field(node, "function")) =>
            {
                let guards = super::guards_of(node)
                    .into_iter()
                    .map(|(guard, holds)| Condition::of(file, guard).holding(holds));
                let is_caught =
                    syntax::ancestors(node).any(|outer| outer.kind() == "except_clause");
                let caught = is_caught.then(|| Condition::Open("an exception".into()));
                (node, "skip-call", Condition::All(guards.chain(caught).collect()))
            }
            _ => continue,
        };
        let message = message_of(file, call);
        let Some(scope) = condition.scope(&message, file.targets) else { continue };
        let Some((pattern, mut functions, is_shared)) = outline.subject(file, node) else {
            continue;
        };
        functions.gpu_only = super::callee(file, call).starts_with("skipCUDA");
        let mut one =
            file.found(syntax::row(node), mechanism, Selector::Functions(functions), pattern);
        one.entry.scope = scope;
        if is_shared {
            one.entry.scope.condition.get_or_insert_with(|| format!("the test gets to {pattern}"));
        }
        let guard = syntax::ancestors(node).take(4).find(|outer| outer.kind() == "if_statement");
        let rows = [Some(node), guard].into_iter().flatten().map(syntax::row);
        one.entry.reason = comments::joined(
            [message].into_iter().chain(rows.map(|row| comments::own(file.lines(), row))),
        );
        one.removal = removal_of(file, node, call, guard);
        found.push(one);
    }
    found
}

pub fn of_decorator(file: &File<'_>, call: Node<'_>) -> Option<Condition> {
    let argument = |place, keyword| super::argument(file, call, place, keyword);
    let first = || syntax::children(call.child_by_field_name("arguments")?).first().copied();
    let version = |node: Option<Node<'_>>| {
        Some(
            regex!(r"\d+")
                .find_iter(file.of(node?))
                .map(|number| number.as_str())
                .collect::<Vec<_>>()
                .join("."),
        )
        .filter(|version| !version.is_empty())
    };
    let on_rocm = |condition: Option<Condition>| {
        Some(Condition::All(vec![
            Condition::Rocm,
            condition.unwrap_or_else(|| Condition::Open(file.field(call, "arguments").to_owned())),
        ]))
    };
    let name = super::callee(file, call).to_lowercase().replace('_', "");
    match name.replace("skipcudaif", "skipif").trim_end_matches("multiprocess") {
        "skipifrocm" | "skipifhip" => Some(Condition::Rocm),
        "skipifrocmarch" => on_rocm(
            arch::chips(file, first()?, !name.ends_with("multiprocess")).map(Condition::Chips),
        ),
        "runonrocmarch" => on_rocm(
            arch::chips(file, first()?, true).map(|chips| Condition::Chips(chips).holding(false)),
        ),
        "skipifrocmversionlessthan" | "skipifrocmverlessthan" => {
            on_rocm(version(first()).map(Condition::Below))
        }
        "skipifrocmversionatleast" | "skipifrocmveratleast" => {
            on_rocm(version(first()).map(|from| Condition::Below(from).holding(false)))
        }
        "skipifrocmversioninrange" => {
            let ends = version(first()).zip(version(argument(1, "first_good")));
            on_rocm(ends.map(|(from, below)| {
                Condition::All(vec![Condition::Below(from).holding(false), Condition::Below(below)])
            }))
        }
        "skiprocmiftorchinductor" => {
            on_rocm(Some(Condition::Open("it runs under Inductor".into())))
        }
        "skipondevices" => Some(Condition::of_tags(file.field(call, "arguments"))),
        "skipif" | "skipbutpassinsandcastleif" => {
            Some(Condition::of(file, argument(0, "condition")?))
        }
        "skipunless" => Some(Condition::of(file, argument(0, "condition")?).holding(false)),
        "skip" => Some(Condition::Always),
        _ => None,
    }
}

/// The text among the arguments, with f-strings as they are written.
pub fn message_of(file: &File<'_>, call: Node<'_>) -> String {
    let takes_text = !regex!(r"(?i)devices|arch").is_match(super::callee(file, call));
    let last = super::argument(file, call, usize::MAX, "reason")
        .or_else(|| syntax::children(call.child_by_field_name("arguments")?).pop());
    let last = last.map(|node| {
        node.child_by_field_name("value")
            .filter(|_| node.kind() == "keyword_argument")
            .unwrap_or(node)
    });
    let text = last.filter(|node| {
        takes_text
            && matches!(
                node.kind(),
                "string" | "concatenated_string" | "parenthesized_expression" | "binary_operator"
            )
    });
    let parts = text
        .into_iter()
        .flat_map(syntax::descendants)
        .filter(|part| matches!(part.kind(), "string_content" | "interpolation"));
    parts.map(|part| file.of(part)).collect()
}

/// Only what is there for ROCm alone can go whole.
fn removal_of(file: &File<'_>, node: Node<'_>, call: Node<'_>, guard: Option<Node<'_>>) -> Removal {
    let is_shared = |text: &str| regex!(r#"\bor\b|["'](cuda|tpu|cpu)["']"#).is_match(text);
    let whole = match guard {
        _ if node.kind() == "decorator" => Some(node).filter(|_| {
            let deciding = if super::callee(file, call).ends_with("devices") {
                Some(call)
            } else {
                super::argument(file, call, 0, "")
            };
            !deciding.is_some_and(|part| is_shared(file.of(part)))
        }),
        Some(guard) => Some(guard).filter(|guard| {
            let is_alone = guard
                .child_by_field_name("consequence")
                .is_some_and(|block| syntax::children(block).len() == 1);
            let has_siblings =
                guard.parent().is_some_and(|block| syntax::children(block).len() > 1);
            is_alone
                && has_siblings
                && guard.child_by_field_name("alternative").is_none()
                && !is_shared(file.field(*guard, "condition"))
        }),
        None => None,
    };
    whole.map_or(Removal::ByHand, |whole| Removal::Rows(super::rows_of(whole)))
}
