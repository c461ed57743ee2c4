//! Works out the values of expressions.

mod calls;
mod decorators;
mod lookup;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use foldhash::HashMap;
use tree_sitter::Node;

use super::{
    comparison::{self, Side},
    condition::Condition,
    library::Library,
    source::{Body, Form, Guard, Module, Operator},
    value::{Frame, Value},
};
use crate::skips::syntax;

/// How many expressions are worked out for one skip, and how deep they nest. Whatever lies beyond
/// is unknown, so that no file can use up the time or the stack.
const MAX_STEPS: u32 = 3000;
const MAX_DEPTH: u32 = 48;
/// A longer list holds data, and no condition.
const MAX_ITEMS: usize = 100;

pub struct Evaluator<'a> {
    library: &'a Library<'a>,
    /// By the id of each scope's node.
    bodies: RefCell<HashMap<usize, Rc<Body<'a>>>>,
    steps: Cell<u32>,
    depth: Cell<u32>,
}

impl<'a> Evaluator<'a> {
    pub fn new(library: &'a Library<'a>) -> Self {
        Self { library, bodies: RefCell::default(), steps: Cell::new(0), depth: Cell::new(0) }
    }

    /// The scope of a node, with nothing known of any parameter. It starts the count of steps anew.
    pub fn frame_at(&self, module: Module<'a>, node: Node<'a>) -> Frame<'a> {
        self.steps.set(0);
        self.descend(Frame::of_module(module), node)
    }

    /// From a scope to that of a node inside it.
    fn descend(&self, mut frame: Frame<'a>, node: Node<'a>) -> Frame<'a> {
        for outer in syntax::between(frame.scope, node) {
            frame = match outer.kind() {
                "function_definition" => self.frame_of_call(outer, &frame, None),
                "class_definition" => frame.inner(outer, Vec::new()),
                _ => frame,
            };
        }
        frame
    }

    pub fn condition(&self, node: Node<'a>, frame: &Frame<'a>) -> Condition {
        self.value(node, frame).truth(frame.module.of(node))
    }

    /// Where the statement is reached: its `if`s lead to it, and its function has not returned.
    pub fn reaches(&self, statement: Node<'a>, frame: &Frame<'a>) -> Condition {
        let mut parts = self.conditions_of(frame.module.guards(statement), frame);
        let body = self.body(frame);
        let earlier = body.returns.iter().filter(|one| !one.is_fallback);
        for early in earlier.filter(|one| one.statement.end_byte() <= statement.start_byte()) {
            let mut guards = frame.module.guards(early.statement);
            guards.retain(|guard| !guard.branch.byte_range().contains(&statement.start_byte()));
            let returns = Condition::All(self.conditions_of(guards, frame));
            parts.extend(returns.names_rocm().then(|| returns.holding(false)));
        }
        if syntax::ancestors(statement).any(|outer| outer.kind() == "except_clause") {
            parts.push(Condition::open("an exception"));
        }
        Condition::All(parts)
    }

    fn conditions_of(&self, guards: Vec<Guard<'a>>, frame: &Frame<'a>) -> Vec<Condition> {
        let condition =
            |guard: Guard<'a>| self.condition(guard.condition, frame).holding(guard.holds);
        guards.into_iter().map(condition).collect()
    }

    fn body(&self, frame: &Frame<'a>) -> Rc<Body<'a>> {
        let mut bodies = self.bodies.borrow_mut();
        let read = || Rc::new(frame.module.body(frame.scope));
        Rc::clone(bodies.entry(frame.scope.id()).or_insert_with(read))
    }

    /// Counts a step, and gives up beyond the limits.
    fn step<T>(&self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.get();
        if self.steps.get() >= MAX_STEPS || depth >= MAX_DEPTH {
            return None;
        }
        self.steps.set(self.steps.get() + 1);
        self.depth.set(depth + 1);
        let result = work();
        self.depth.set(depth);
        result
    }

    pub fn value(&self, node: Node<'a>, frame: &Frame<'a>) -> Value<'a> {
        let value = self.step(|| self.of_form(frame.module.form(node)?, node, frame));
        value.filter(|value| !value.is_too_large()).unwrap_or(Value::Unknown)
    }

    fn of_form(&self, form: Form<'a>, node: Node<'a>, frame: &Frame<'a>) -> Option<Value<'a>> {
        let value = |node| self.value(node, frame);
        let both = |left, right| vec![self.condition(left, frame), self.condition(right, frame)];
        Some(match form {
            Form::Boolean(is_true) => Value::boolean(is_true),
            Form::Nothing => Value::Nothing,
            Form::Number => Value::Number(frame.module.of(node)),
            Form::Text(text) => Value::Text(text),
            Form::Name(_) | Form::Member { .. } => self.named(node, frame),
            Form::Call { function, arguments } => self.call(node, function, &arguments, frame),
            Form::Items(items) if items.len() <= MAX_ITEMS => {
                Value::Items(items.into_iter().map(value).collect())
            }
            Form::Table(pairs) if pairs.len() <= MAX_ITEMS => {
                let pair = |(key, item)| Some((value(key).texts().pop()?.to_owned(), value(item)));
                Value::Table(pairs.into_iter().map(pair).collect::<Option<_>>()?)
            }
            Form::Items(_) | Form::Table(_) => return None,
            Form::Index { object, index } => item_of(value(object), &value(index))?,
            Form::Same(inner) => value(inner),
            Form::Each(body) => self.value(body, &frame.inner(node, Vec::new())),
            Form::Not(inner) => Value::Truth(self.condition(inner, frame).holding(false)),
            Form::And(left, right) => Value::Truth(Condition::All(both(left, right))),
            Form::Or(left, right) => Value::Truth(Condition::Any(both(left, right))),
            Form::Plus(left, right) => sum(value(left), value(right))?,
            Form::Comparison { left, operator, right } => {
                self.compare(left, operator, right, frame)?
            }
            Form::Choice { condition, then, otherwise } => {
                Value::either(self.condition(condition, frame), value(then), value(otherwise))
            }
        })
    }

    fn compare(
        &self,
        left: Node<'a>,
        operator: Operator,
        right: Node<'a>,
        frame: &Frame<'a>,
    ) -> Option<Value<'a>> {
        let values = [left, right].map(|node| self.value(node, frame));
        let left = Side { value: &values[0], text: frame.module.of(left) };
        let right = Side { value: &values[1], text: frame.module.of(right) };
        comparison::compare(left, operator, right, self.library.targets).map(Value::Truth)
    }
}

fn item_of<'a>(collection: Value<'a>, index: &Value<'a>) -> Option<Value<'a>> {
    match (collection, index) {
        (Value::OfRocm, _) => Some(Value::OfRocm),
        (Value::Items(items), Value::Number(place)) => items.into_iter().nth(place.parse().ok()?),
        (Value::Table(pairs), Value::Text(key)) => {
            pairs.into_iter().find(|(own, _)| own == key).map(|(_, value)| value)
        }
        _ => None,
    }
}

fn sum<'a>(left: Value<'a>, right: Value<'a>) -> Option<Value<'a>> {
    match (left, right) {
        (Value::Items(left), Value::Items(right)) => Some(Value::Items([left, right].concat())),
        (Value::Text(left), Value::Text(right)) => Some(Value::Text(left + &right)),
        // A message with something filled in still says why.
        (Value::Text(text), Value::Unknown) if text.contains(' ') => Some(Value::Text(text)),
        _ => None,
    }
}
