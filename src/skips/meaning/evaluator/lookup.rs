//! Follows a name to what it was bound to.

use tree_sitter::Node;

use super::Evaluator;
use crate::skips::{
    meaning::{
        condition::Condition,
        names,
        source::{Binding, Bound, Form, Language, Module},
        value::{Frame, Value},
    },
    syntax,
};

/// A position after all statements, from which a scope is seen as it ends up.
const END: usize = usize::MAX;

impl<'a> Evaluator<'a> {
    /// The value of a name, or of a member of something.
    pub(super) fn named(&self, node: Node<'a>, frame: &Frame<'a>) -> Value<'a> {
        let Some(name) = last_name(&frame.module, node) else { return Value::Unknown };
        let text = frame.module.of(node);
        self.stated(name, text)
            .unwrap_or_else(|| self.settle(self.followed(node, frame), name, text))
    }

    /// What the settings say of a name, or else what it says itself.
    pub(super) fn stated(&self, name: &str, text: &str) -> Option<Value<'a>> {
        if let Some(chips) = self.library.predicates.chips(name) {
            return Some(Value::Truth(Condition::Chips(chips.to_vec())));
        }
        if text.ends_with("version.cuda") {
            return Some(Value::Truth(Condition::Nvidia));
        }
        names::plain_meaning(name)
    }

    /// Where following a name has led nowhere, the name is all that there is to go by.
    pub(super) fn settle(&self, value: Value<'a>, name: &str, text: &str) -> Value<'a> {
        if !value.says_nothing() {
            return value;
        }
        names::guess(name, text, self.library.targets).map_or(Value::Unknown, Value::Truth)
    }

    /// By the definitions alone.
    pub(super) fn followed(&self, node: Node<'a>, frame: &Frame<'a>) -> Value<'a> {
        let found = self.step(|| match frame.module.form(node)? {
            Form::Name(name) => self.lookup(name, node.start_byte(), frame),
            Form::Same(inner) => Some(self.followed(inner, frame)),
            Form::Member { object, name } if frame.module.language == Language::Python => {
                let object = self.followed(object, frame);
                Some(object.map(&mut |one| self.member(&one, name).unwrap_or(Value::Unknown)))
            }
            _ => None,
        });
        found.unwrap_or(Value::Unknown)
    }

    fn member(&self, object: &Value<'a>, name: &str) -> Option<Value<'a>> {
        self.step(|| match object {
            Value::Module(module) => self.of_module(*module, name),
            Value::Class(class) => self.in_scope(name, END, class, &|| None).or_else(|| {
                let bases = syntax::children(class.scope.child_by_field_name("superclasses")?);
                let outer = class.outer.as_deref()?;
                bases.into_iter().find_map(|base| self.member(&self.followed(base, outer), name))
            }),
            _ => None,
        })
    }

    pub(super) fn of_module(&self, module: Module<'a>, name: &str) -> Option<Value<'a>> {
        let submodule = || self.library.submodule(module.path, name).map(Value::Module);
        submodule().or_else(|| self.lookup(name, END, &Frame::of_module(module)))
    }

    /// `at` is where the name is used.
    fn lookup(&self, name: &str, at: usize, frame: &Frame<'a>) -> Option<Value<'a>> {
        let before = || match frame.given.iter().find(|(own, _)| *own == name) {
            Some((_, value)) => Some(value.clone()),
            None => self.outside(name, at, frame),
        };
        self.step(|| self.in_scope(name, at, frame, &before))
    }

    fn outside(&self, name: &str, at: usize, frame: &Frame<'a>) -> Option<Value<'a>> {
        let Some(mut outer) = frame.outer.as_deref() else {
            let body = self.body(frame);
            let included =
                body.included.iter().flat_map(|one| self.library.included(frame.module.path, one));
            let mut with_name = included.filter(|module| module.text.contains(name));
            return with_name.find_map(|module| self.of_module(module, name));
        };
        if frame.scope.kind() != "function_definition" {
            return self.lookup(name, at, outer);
        }
        // A method does not see its class's names, and runs only after its module has.
        while let Some(next) = outer.outer.as_deref().filter(|_| outer.is_of_class()) {
            outer = next;
        }
        let is_python = frame.module.language == Language::Python;
        let nearest = if is_python { None } else { self.lookup(name, at, outer) };
        nearest.or_else(|| self.lookup(name, END, outer))
    }

    /// The name's value after its bindings in this one scope. `before` gives it as it was before.
    pub(super) fn in_scope(
        &self,
        name: &str,
        at: usize,
        frame: &Frame<'a>,
        before: &dyn Fn() -> Option<Value<'a>>,
    ) -> Option<Value<'a>> {
        let body = self.body(frame);
        let own = body.bindings.iter().filter(|one| one.name == name && one.is_in_force_at(at));
        let (fallbacks, own): (Vec<_>, Vec<_>) = own.partition(|binding| binding.is_fallback);

        // The last binding that surely runs hides all before it.
        let mut uncertain = Vec::new();
        let mut value = None;
        for binding in own.into_iter().rev() {
            let mut guards = frame.module.guards(binding.statement);
            guards.retain(|guard| !guard.branch.byte_range().contains(&at));
            if guards.is_empty() {
                value = Some(self.bound(binding, frame));
                break;
            }
            uncertain.push((binding, guards));
        }
        let mut value = value.or_else(before);
        for (binding, guards) in uncertain.into_iter().rev() {
            let new = self.bound(binding, frame);
            value = Some(match value {
                Some(old) => {
                    Value::either(Condition::All(self.conditions_of(guards, frame)), new, old)
                }
                None => new,
            });
        }
        value.map(|value| if fallbacks.is_empty() { value } else { unless_it_fails(value) })
    }

    fn bound(&self, binding: &Binding<'a>, frame: &Frame<'a>) -> Value<'a> {
        let imported = |name: &str| self.library.imported(frame.module.path, name);
        let found = self.step(|| match binding.bound {
            Bound::Value(node) => Some(self.value(node, frame)),
            Bound::EachOf(node) => match self.value(node, frame) {
                Value::Items(items) => Some(Value::OneOf(items)),
                _ => None,
            },
            Bound::Function(node) => Some(Value::Function(node, frame.clone())),
            Bound::Class(node) => Some(Value::Class(frame.inner(node, Vec::new()))),
            Bound::Module(name) => imported(name).map(Value::Module),
            Bound::Import { module, name } => {
                let separator = if module.ends_with('.') { "" } else { "." };
                let in_module = imported(module).and_then(|module| self.of_module(module, name));
                in_module
                    .or_else(|| imported(&format!("{module}{separator}{name}")).map(Value::Module))
            }
            Bound::Unknown => None,
        });
        found.unwrap_or(Value::Unknown)
    }
}

impl Binding<'_> {
    /// A loop's variable holds inside the loop, and a comprehension's stands after its use.
    fn is_in_force_at(&self, at: usize) -> bool {
        match self.bound {
            Bound::EachOf(list) if self.statement.kind() == "for_statement" => {
                list.end_byte() <= at
            }
            Bound::EachOf(list) => !list.byte_range().contains(&at),
            _ => self.statement.end_byte() <= at,
        }
    }
}

/// For a value that is another after an exception. Asking the GPU does not fail on a test
/// machine, but importing a package may.
pub(super) fn unless_it_fails(value: Value<'_>) -> Value<'_> {
    let is_plain = matches!(value, Value::Truth(_) | Value::Either(..) | Value::Nothing);
    if is_plain && !value.names_machine() { Value::Unknown } else { value }
}

/// `c` of `a.b.c` or of `a::b::c`.
pub(super) fn last_name<'a>(module: &Module<'a>, mut node: Node<'a>) -> Option<&'a str> {
    loop {
        match module.form(node)? {
            Form::Name(name) | Form::Member { name, .. } => return Some(name),
            Form::Same(inner) => node = inner,
            _ => return None,
        }
    }
}
