//! `DecorateInfo` in PyTorch's tables of operators, which skips generated tests from afar.

use tree_sitter::Node;

use super::{Part, literals};
use crate::{
    model::Selector,
    recognize::{cut, regex},
    skips::{
        comments,
        file::{File, Found, Removal},
        meaning::{Condition, Evaluator, MarkKind, Module},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

fn may_be_in(file: &File<'_>) -> bool {
    file.text.contains("DecorateInfo(") && regex!(r"(?i)rocm").is_match(file.text)
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let calls = syntax::descendants(root)
        .filter(|node| node.kind() == "call" && super::callee(file, *node) == "DecorateInfo");
    let evaluator = Evaluator::new(file.library);
    let module = super::module(file, root);
    calls.filter_map(|call| entry(file, &evaluator, module, call)).collect()
}

fn entry<'a>(
    file: &File<'_>,
    evaluator: &Evaluator<'a>,
    module: Module<'a>,
    call: Node<'a>,
) -> Option<Found> {
    let text =
        |node, place, keyword| literals::string(file, super::argument(file, node, place, keyword)?);
    let keyword = |name| super::argument(file, call, usize::MAX, name);
    // An expected failure or a wider tolerance still runs the test.
    let action = super::argument(file, call, 0, "decorators")?;
    if !regex!(r"(?i)rocm|hip|_arch|gfx").is_match(file.of(call)) {
        return None;
    }
    let frame = evaluator.frame_at(module, call);
    let mark =
        evaluator.marks(action, &frame).into_iter().find(|mark| mark.kind == MarkKind::Skip)?;
    let active = keyword("active_if").map(|condition| evaluator.condition(condition, &frame));
    let condition = Condition::All([mark.condition].into_iter().chain(active).collect());
    let message = mark.message;
    let mut scope = condition.scope(&message, file.targets)?;
    if text(call, usize::MAX, "device_type").is_some_and(|device| device != "cuda") {
        return None;
    }
    let info = syntax::ancestors(call)
        .find(|outer| outer.kind() == "call" && super::callee(file, *outer).ends_with("Info"));
    let operator = info.and_then(|info| {
        let name = text(info, 0, "name").or_else(|| {
            Some(file.of(super::argument(file, info, 0, "")?).strip_prefix("torch.")?.to_owned())
        })?;
        Some(
            text(info, usize::MAX, "variant_test_name")
                .map_or(name.clone(), |variant| format!("{name}.{variant}")),
        )
    });
    let mut dtypes = Vec::new();
    if let Some(list) = keyword("dtypes").map(|list| file.of(list)) {
        dtypes.extend(
            regex!(r"torch\.(\w+)")
                .captures_iter(list)
                .map(|name| reported_dtype(&name[1]).to_owned()),
        );
        if regex!(r"\w\(").is_match(list) {
            dtypes.clear();
            scope.condition = Some(cut(list, 200).to_owned());
        }
    }
    let class = text(call, 1, "cls_name");
    let function = text(call, 2, "test_name");
    let pattern: Vec<&str> =
        [&operator, &class, &function].into_iter().flatten().map(String::as_str).collect();
    let pattern = if pattern.is_empty() { "DecorateInfo".to_owned() } else { pattern.join(" ") };
    let selector = operator.map_or(Selector::Unknown, |operator| Selector::Operator {
        operator,
        class,
        function,
        dtypes,
    });
    let mut one = file.found(syntax::row(call), "op-info", selector, &pattern);
    one.entry.scope = scope;
    one.entry.reason = comments::joined([message, comments::own(file.lines(), syntax::row(call))]);
    let rows = syntax::rows_of(call);
    let stands_alone =
        file.lines().get(rows.clone())?.join("\n").trim().trim_end_matches(',') == file.of(call);
    one.removal = if stands_alone && !file.of(call).contains(" or ") {
        Removal::Rows(rows)
    } else {
        Removal::ByHand
    };
    Some(one)
}

fn reported_dtype(name: &str) -> &str {
    match name {
        "half" => "float16",
        "float" => "float32",
        "double" => "float64",
        "chalf" => "complex32",
        "cfloat" => "complex64",
        "cdouble" => "complex128",
        "short" => "int16",
        "int" => "int32",
        "long" => "int64",
        other => other,
    }
}
