//! What a decorator does to a test, through aliases and the functions that make or wrap it.

use tree_sitter::Node;

use super::Evaluator;
use crate::skips::{
    meaning::{
        condition::Condition,
        marks,
        source::Form,
        value::{Arguments, Frame, Mark, Value},
    },
    syntax,
};

impl<'a> Evaluator<'a> {
    /// Those that an expression stands for: a decorator, or an item of `pytestmark` or `marks=`.
    pub fn marks(&self, node: Node<'a>, frame: &Frame<'a>) -> Vec<Mark> {
        let text = frame.module.of(node);
        match frame.module.form(node) {
            Some(Form::Name(_) | Form::Member { .. }) => {
                match marks::known(text, &Arguments::default(), self.library.targets) {
                    Some(mark) => vec![mark],
                    None => self.marks_in(self.followed(node, frame), false),
                }
            }
            _ => self.marks_in(self.value(node, frame), false),
        }
    }

    /// `is_applied`: the value is what a decorator has made of the test.
    fn marks_in(&self, value: Value<'a>, is_applied: bool) -> Vec<Mark> {
        let found = self.step(|| match value {
            Value::Mark(mark) => Some(vec![mark]),
            Value::Items(items) => {
                Some(items.into_iter().flat_map(|item| self.marks_in(item, is_applied)).collect())
            }
            Value::Either(condition, values) => {
                let branches = values.into_iter().zip([true, false]).flat_map(|(value, holds)| {
                    let limit = condition.clone().holding(holds);
                    self.marks_in(value, is_applied).into_iter().map(move |mark| Mark {
                        condition: Condition::All(vec![limit.clone(), mark.condition]),
                        ..mark
                    })
                });
                Some(branches.collect())
            }
            Value::Function(wrapper, around) if is_applied => {
                Some(self.raised_by(wrapper, &around))
            }
            Value::Function(..) => {
                let test = Arguments {
                    by_place: vec![Value::Unknown],
                    texts: vec!["the test"],
                    ..Arguments::default()
                };
                Some(self.marks_in(self.result_of(value, &test), true))
            }
            _ => None,
        });
        found.unwrap_or_default()
    }

    /// The skips that a wrapper around the test raises.
    fn raised_by(&self, wrapper: Node<'a>, around: &Frame<'a>) -> Vec<Mark> {
        let module = around.module;
        if !module.of(wrapper).contains("kip") {
            return Vec::new();
        }
        let outermost = self.frame_of_call(wrapper, around, None);
        let mark = |call: Node<'a>| {
            let kind = marks::is_skip_call(module.field(call, "function"))?;
            let frame = self.descend(outermost.clone(), call);
            let message = self.arguments_of(call, &frame).message();
            Some(Mark { kind, condition: self.reaches(call, &frame), message })
        };
        syntax::descendants(wrapper).filter(|node| node.kind() == "call").filter_map(mark).collect()
    }
}
