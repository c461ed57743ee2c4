//! Python's syntax as forms.

use tree_sitter::Node;

use super::source::{
    Argument, Binding, Body, Bound, Form, Guard, Module, Operator, Parameter, Return,
};
use crate::skips::syntax::{self, children};

pub fn form<'a>(module: &Module<'a>, node: Node<'a>) -> Option<Form<'a>> {
    let part = |name: &str| node.child_by_field_name(name);
    Some(match node.kind() {
        "true" => Form::Boolean(true),
        "false" => Form::Boolean(false),
        "none" => Form::Nothing,
        "integer" | "float" => Form::Number,
        "string" | "concatenated_string" => Form::Text(text_of(module, node)),
        "identifier" => Form::Name(module.of(node)),
        "attribute" => {
            Form::Member { object: part("object")?, name: module.field(node, "attribute") }
        }
        "call" => Form::Call {
            function: part("function")?,
            arguments: arguments(module, part("arguments")?),
        },
        "list" | "tuple" | "set" | "expression_list" => Form::Items(children(node)),
        "dictionary" => Form::Table(children(node).into_iter().map(pair).collect::<Option<_>>()?),
        "subscript" => Form::Index { object: part("value")?, index: part("subscript")? },
        "parenthesized_expression" => Form::Same(*children(node).first()?),
        "named_expression" => Form::Same(part("value")?),
        "generator_expression" | "list_comprehension" => Form::Each(part("body")?),
        "not_operator" => Form::Not(part("argument")?),
        "boolean_operator" | "binary_operator" => match module.field(node, "operator") {
            "and" => Form::And(part("left")?, part("right")?),
            "or" => Form::Or(part("left")?, part("right")?),
            "+" | "|" => Form::Plus(part("left")?, part("right")?),
            _ => return None,
        },
        "comparison_operator" => {
            let [left, right] = children(node)[..] else { return None };
            let operator = Operator::parse(module.field(node, "operators"))?;
            Form::Comparison { left, operator, right }
        }
        "conditional_expression" => {
            let [then, condition, otherwise] = children(node)[..] else { return None };
            Form::Choice { condition, then, otherwise }
        }
        _ => return None,
    })
}

/// With what an f-string fills in as it is written.
fn text_of(module: &Module<'_>, string: Node<'_>) -> String {
    let parts = syntax::descendants(string)
        .filter(|part| matches!(part.kind(), "string_content" | "interpolation"));
    parts.map(|part| module.of(part)).collect()
}

fn pair(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    node.child_by_field_name("key").zip(node.child_by_field_name("value"))
}

fn arguments<'a>(module: &Module<'a>, list: Node<'a>) -> Vec<Argument<'a>> {
    if list.kind() == "generator_expression" {
        return vec![Argument::ByPlace(list)];
    }
    let argument = |node: Node<'a>| {
        Some(match node.kind() {
            "keyword_argument" => {
                Argument::ByKeyword(module.field(node, "name"), node.child_by_field_name("value")?)
            }
            "list_splat" | "dictionary_splat" => Argument::Unpacked(node.named_child(0)?),
            _ => Argument::ByPlace(node),
        })
    };
    children(list).into_iter().filter_map(argument).collect()
}

pub fn parameters<'a>(module: &Module<'a>, function: Node<'a>) -> Vec<Parameter<'a>> {
    let parameter = |node: Node<'a>| {
        let name = syntax::descendants(node).find(|part| part.kind() == "identifier")?;
        Some(Parameter { name: module.of(name), default: node.child_by_field_name("value") })
    };
    let list = function.child_by_field_name("parameters");
    list.map(children).into_iter().flatten().filter_map(parameter).collect()
}

pub fn body<'a>(module: &Module<'a>, scope: Node<'a>) -> Body<'a> {
    let mut body = Body::default();
    let mut pending: Vec<_> = children(scope).into_iter().rev().map(|node| (node, false)).collect();
    while let Some((node, is_fallback)) = pending.pop() {
        let bindings = bindings(module, node, &mut body.included).into_iter();
        body.bindings.extend(bindings.map(|(name, bound)| Binding {
            name,
            statement: node,
            bound,
            is_fallback,
        }));
        if node.kind() == "return_statement" {
            let value = children(node).first().copied();
            body.returns.push(Return { statement: node, value, is_fallback });
        } else if has_statements(node.kind()) {
            let is_fallback = is_fallback || node.kind() == "except_clause";
            pending.extend(children(node).into_iter().rev().map(|inner| (inner, is_fallback)));
        }
    }
    body
}

fn has_statements(kind: &str) -> bool {
    matches!(kind, "block" | "decorated_definition")
        || kind.ends_with("_statement")
        || kind.ends_with("_clause")
}

fn bindings<'a>(
    module: &Module<'a>,
    node: Node<'a>,
    included: &mut Vec<&'a str>,
) -> Vec<(&'a str, Bound<'a>)> {
    let name = || module.field(node, "name");
    match node.kind() {
        "function_definition" => vec![(name(), Bound::Function(node))],
        "class_definition" => vec![(name(), Bound::Class(node))],
        "assignment" => targets(module, node, Bound::Value),
        "augmented_assignment" => targets(module, node, |_| Bound::Unknown),
        "for_statement" | "for_in_clause" => targets(module, node, Bound::EachOf),
        "import_statement" | "import_from_statement" => {
            if children(node).iter().any(|part| part.kind() == "wildcard_import") {
                included.push(module.field(node, "module_name"));
            }
            imports(module, node)
        }
        _ => Vec::new(),
    }
}

/// What each name gets of a tuple that is taken apart is not followed.
fn targets<'a>(
    module: &Module<'a>,
    statement: Node<'a>,
    bound_to: fn(Node<'a>) -> Bound<'a>,
) -> Vec<(&'a str, Bound<'a>)> {
    let sides = statement.child_by_field_name("left").zip(statement.child_by_field_name("right"));
    match sides {
        Some((left, right)) if left.kind() == "identifier" => {
            vec![(module.of(left), bound_to(right))]
        }
        Some((left, _)) if left.kind().contains("pattern") => {
            children(left).into_iter().map(|name| (module.of(name), Bound::Unknown)).collect()
        }
        _ => Vec::new(),
    }
}

fn imports<'a>(module: &Module<'a>, statement: Node<'a>) -> Vec<(&'a str, Bound<'a>)> {
    let from = module.field(statement, "module_name");
    let import = |node: Node<'a>| {
        let alias = Some(module.field(node, "alias")).filter(|alias| !alias.is_empty());
        let name = if alias.is_some() { module.field(node, "name") } else { module.of(node) };
        let top = name.split('.').next().unwrap_or(name);
        match alias {
            _ if !from.is_empty() => (alias.unwrap_or(name), Bound::Import { module: from, name }),
            Some(alias) => (alias, Bound::Module(name)),
            None => (top, Bound::Module(top)),
        }
    };
    statement.children_by_field_name("name", &mut statement.walk()).map(import).collect()
}

pub fn guards(node: Node<'_>) -> Vec<Guard<'_>> {
    let mut guards = Vec::new();
    let mut branch = node;
    for outer in syntax::ancestors(node).take_while(|outer| outer.kind() != "function_definition") {
        let condition =
            outer.child_by_field_name("condition").filter(|condition| *condition != branch);
        match (outer.kind(), condition) {
            ("if_statement", Some(condition)) if branch.kind() != "block" => {
                // A chain of `elif` is followed as far as nested blocks would be.
                let mut cursor = outer.walk();
                let clauses = outer.named_children(&mut cursor).take(syntax::MAX_DEPTH);
                let earlier = clauses.take_while(|clause| *clause != branch);
                let earlier = earlier
                    .filter(|clause| clause.kind() == "elif_clause")
                    .filter_map(|clause| clause.child_by_field_name("condition"));
                let failed = [condition].into_iter().chain(earlier);
                guards.extend(failed.map(|condition| Guard { condition, holds: false, branch }));
            }
            ("if_statement" | "elif_clause", Some(condition)) => {
                guards.push(Guard { condition, holds: true, branch });
            }
            _ => {}
        }
        branch = outer;
    }
    guards
}
