//! The syntax of C++ as forms. Types are not known, so a file is one scope with all that its
//! classes and namespaces define.

use tree_sitter::Node;

use super::source::{
    Argument, Binding, Body, Bound, Form, Guard, Module, Operator, Parameter, Return,
};
use crate::skips::syntax::{self, MAX_DEPTH, children};

pub fn form<'a>(module: &Module<'a>, node: Node<'a>) -> Option<Form<'a>> {
    let part = |name: &str| node.child_by_field_name(name);
    Some(match node.kind() {
        "true" => Form::Boolean(true),
        "false" => Form::Boolean(false),
        "null" | "nullptr" => Form::Nothing,
        "number_literal" => Form::Number,
        "string_literal" => Form::Text(module.of(node).trim_matches('"').to_owned()),
        "identifier" => Form::Name(module.of(node)),
        "qualified_identifier" | "template_function" => Form::Same(part("name")?),
        "field_expression" => {
            Form::Member { object: part("argument")?, name: module.field(node, "field") }
        }
        "call_expression" => Form::Call {
            function: part("function")?,
            arguments: children(part("arguments")?).into_iter().map(Argument::ByPlace).collect(),
        },
        "initializer_list" => Form::Items(children(node)),
        "condition_clause" => Form::Same(part("value")?),
        "declaration" => Form::Same(part("value")?),
        "parenthesized_expression" | "preproc_defined" => Form::Same(*children(node).first()?),
        "pointer_expression" => Form::Same(part("argument")?),
        "unary_expression" if module.field(node, "operator") == "!" => Form::Not(part("argument")?),
        "binary_expression" => {
            let (left, right) = (part("left")?, part("right")?);
            match module.field(node, "operator") {
                "&&" => Form::And(left, right),
                "||" => Form::Or(left, right),
                other => Form::Comparison { left, operator: Operator::parse(other)?, right },
            }
        }
        "conditional_expression" => Form::Choice {
            condition: part("condition")?,
            then: part("consequence")?,
            otherwise: part("alternative")?,
        },
        _ => return None,
    })
}

/// A declaration's declarators, from the outermost to the name.
fn declarators(declaration: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let first = declaration.child_by_field_name("declarator");
    let nested = std::iter::successors(first, |node| match node.kind() {
        "reference_declarator" => node.named_child(0),
        _ => node.child_by_field_name("declarator"),
    });
    nested.take(MAX_DEPTH)
}

/// The name that is declared.
pub fn declared(declaration: Node<'_>) -> Option<Node<'_>> {
    declarators(declaration).last()
}

pub fn parameters<'a>(module: &Module<'a>, function: Node<'a>) -> Vec<Parameter<'a>> {
    let parameter = |node: Node<'a>| Parameter {
        name: declared(node).map_or("", |name| module.of(name)),
        default: node.child_by_field_name("default_value"),
    };
    let list = declarators(function).find_map(|node| node.child_by_field_name("parameters"));
    list.map(children).into_iter().flatten().map(parameter).collect()
}

pub fn body<'a>(module: &Module<'a>, scope: Node<'a>) -> Body<'a> {
    let mut body = Body::default();
    let mut pending: Vec<_> = children(scope).into_iter().rev().collect();
    while let Some(node) = pending.pop() {
        if let Some((name, bound)) = binding(node) {
            let name = module.of(name).rsplit("::").next().unwrap_or_default();
            body.bindings.push(Binding { name, statement: node, bound, is_fallback: false });
            continue;
        }
        match node.kind() {
            "preproc_include" => body.included.push(module.field(node, "path").trim_matches('"')),
            "return_statement" => {
                let value = children(node).first().copied();
                body.returns.push(Return { statement: node, value, is_fallback: false });
            }
            "lambda_expression" | "call_expression" => {}
            _ => pending.extend(children(node).into_iter().rev()),
        }
    }
    body
}

fn binding(node: Node<'_>) -> Option<(Node<'_>, Bound<'_>)> {
    let value = |field: &str| node.child_by_field_name(field).map(Bound::Value);
    match node.kind() {
        "function_definition" => Some((declared(node)?, Bound::Function(node))),
        "init_declarator" | "declaration" => Some((declared(node)?, value("value")?)),
        "field_declaration" => Some((declared(node)?, value("default_value")?)),
        "assignment_expression" => Some((node.child_by_field_name("left")?, value("right")?)),
        _ => None,
    }
}

/// Those of the preprocessor count outside the function too.
pub fn guards(node: Node<'_>) -> Vec<Guard<'_>> {
    let mut guards = Vec::new();
    let mut branch = node;
    for outer in syntax::ancestors(node) {
        let condition = match outer.kind() {
            "if_statement" | "preproc_if" | "preproc_elif" => {
                outer.child_by_field_name("condition")
            }
            "preproc_ifdef" if !is_header_guard(outer) => outer.child_by_field_name("name"),
            _ => None,
        };
        if let Some(condition) = condition.filter(|condition| *condition != branch) {
            let is_negated = outer.child(0).is_some_and(|word| word.kind() == "#ifndef");
            let is_alternative = outer.child_by_field_name("alternative") == Some(branch);
            guards.push(Guard { condition, holds: is_negated == is_alternative, branch });
        }
        branch = outer;
    }
    guards
}

/// An `#ifndef` that goes on by defining something.
fn is_header_guard(directive: Node<'_>) -> bool {
    directive.named_child(1).is_some_and(|first| first.kind() == "preproc_def")
}
