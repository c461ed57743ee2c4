//! What a call gives.

use tree_sitter::Node;

use super::{
    Evaluator,
    lookup::{last_name, unless_it_fails},
};
use crate::{
    recognize::regex,
    skips::meaning::{
        comparison,
        condition::Condition,
        marks, names,
        source::{Argument, Bound, Form, Language, Module},
        value::{Arguments, Frame, Value},
    },
};

/// They give their first argument back, as far as a condition cares.
const TRANSPARENT: &str = "bool any all str tuple list set frozenset sorted Version parse";

impl<'a> Evaluator<'a> {
    pub(super) fn call(
        &self,
        call: Node<'a>,
        function: Node<'a>,
        arguments: &[Argument<'a>],
        frame: &Frame<'a>,
    ) -> Value<'a> {
        let name = last_name(&frame.module, function).unwrap_or_default();
        let path = frame.module.of(function);
        if let Some(stated) = self.stated(name, path) {
            return stated;
        }
        let arguments = self.arguments(arguments, frame);
        if let Some(mark) = marks::known(path, &arguments, self.library.targets) {
            return Value::Mark(mark);
        }
        if let Some(value) = self.built_in(name, path, &arguments) {
            return value;
        }
        let callee = if name.is_empty() {
            self.value(function, frame)
        } else {
            self.followed(function, frame)
        };
        let is_method = matches!(frame.module.form(function), Some(Form::Member { .. }));
        let result = match callee {
            Value::Unknown if is_method => self.rocm_method(name, &arguments, frame),
            _ => callee.map(&mut |one| self.result_of(one, &arguments)),
        };
        let by_arguments = if result.says_nothing() { self.by_arguments(&arguments) } else { None };
        by_arguments.unwrap_or_else(|| self.settle(result, name, frame.module.of(call)))
    }

    /// Those of a call. None for anything else.
    pub fn arguments_of(&self, call: Node<'a>, frame: &Frame<'a>) -> Arguments<'a> {
        match frame.module.form(call) {
            Some(Form::Call { arguments, .. }) => self.arguments(&arguments, frame),
            _ => Arguments::default(),
        }
    }

    fn arguments(&self, written: &[Argument<'a>], frame: &Frame<'a>) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let mut keyword_texts = Vec::new();
        for &argument in written {
            let (Argument::ByPlace(node) | Argument::ByKeyword(_, node) | Argument::Unpacked(node)) =
                argument;
            match (argument, self.value(node, frame)) {
                (Argument::ByKeyword(keyword, _), value) => {
                    arguments.by_keyword.push((keyword.to_owned(), value));
                }
                (Argument::Unpacked(_), Value::Items(items)) => arguments.by_place.extend(items),
                (Argument::Unpacked(_), Value::Table(pairs)) => arguments.by_keyword.extend(pairs),
                (_, value) => arguments.by_place.push(value),
            }
            arguments.texts.resize(arguments.by_place.len(), frame.module.of(node));
            keyword_texts.resize(arguments.by_keyword.len(), frame.module.of(node));
        }
        arguments.texts.extend(keyword_texts);
        arguments
    }

    fn built_in(&self, name: &str, path: &str, arguments: &Arguments<'a>) -> Option<Value<'a>> {
        let first = || arguments.by_place.first();
        let by_name =
            |place: usize| names::plain_meaning(arguments.by_place.get(place)?.texts().pop()?);
        match name {
            _ if TRANSPARENT.split(' ').any(|own| own == name) => first().cloned(),
            // Every machine in question has a GPU, and PyTorch calls each of them `cuda`.
            _ if path == "torch.cuda.is_available" => Some(Value::boolean(true)),
            "dict" => Some(Value::Table(arguments.by_keyword.clone())),
            "test_device_matches" => {
                Some(Value::Truth(Condition::of_tags(arguments.texts.first()?)))
            }
            "getattr" => Some(by_name(1).unwrap_or(Value::Unknown)),
            _ if regex!(r"(?i-u)env").is_match(path) => by_name(0),
            _ => None,
        }
    }

    /// A function that cannot be followed, but is given names of chips or of ROCm, asks for them.
    fn by_arguments(&self, arguments: &Arguments<'a>) -> Option<Value<'a>> {
        let all = Value::Items(arguments.by_place.clone());
        match &arguments.by_place[..] {
            [Value::OfRocm] => Some(Value::OfRocm),
            [Value::Text(text)] if !names::is_name_of_chips(text) => {
                let is_os = |machine: &Condition| matches!(machine, Condition::Os(_));
                names::machine_named(text).filter(is_os).map(Value::Truth)
            }
            _ => comparison::chips_in(&all, self.library.targets).map(Value::Truth),
        }
    }

    /// The type of an object is not known. But where a class for ROCm has a method of the name that
    /// tells chips apart, that is the one which runs there.
    fn rocm_method(&self, name: &str, arguments: &Arguments<'a>, frame: &Frame<'a>) -> Value<'a> {
        if !arguments.texts.is_empty() {
            return Value::Unknown;
        }
        let modules = self.library.with_rocm_method(frame.module.language, name);
        let methods = modules.into_iter().flat_map(|module| self.rocm_methods_of(module, name));
        let mut results = methods.map(|method| self.result_of(method, arguments));
        match results.find(Value::names_chips) {
            Some(result) if frame.module.language == Language::Cpp => result,
            Some(result) => Value::either(Condition::Rocm, result, Value::Unknown),
            None => Value::Unknown,
        }
    }

    fn rocm_methods_of(&self, module: Module<'a>, name: &str) -> Vec<Value<'a>> {
        if module.language == Language::Cpp {
            return Vec::from_iter(self.of_module(module, name));
        }
        let frame = Frame::of_module(module);
        let body = self.body(&frame);
        let is_for_rocm = |name: &str| regex!(r"(?i-u)rocm|hip|amd").is_match(name);
        let methods = body.bindings.iter().filter_map(|binding| match binding.bound {
            Bound::Class(class) if is_for_rocm(binding.name) => {
                self.in_scope(name, usize::MAX, &frame.inner(class, Vec::new()), &|| None)
            }
            _ => None,
        });
        methods.collect()
    }

    pub(super) fn result_of(&self, callee: Value<'a>, arguments: &Arguments<'a>) -> Value<'a> {
        match callee {
            Value::Function(function, around) => {
                let frame = self.frame_of_call(function, &around, Some(arguments));
                self.step(|| self.returned(&frame)).unwrap_or(Value::Unknown)
            }
            // A test that a mark is applied to stands for the mark.
            Value::Mark(_) => callee,
            _ => Value::Unknown,
        }
    }

    /// `arguments` is `None` where it is not known who calls it, and then no default holds.
    pub(super) fn frame_of_call(
        &self,
        function: Node<'a>,
        around: &Frame<'a>,
        arguments: Option<&Arguments<'a>>,
    ) -> Frame<'a> {
        let mut parameters = around.module.parameters(function).into_iter().peekable();
        let mut given = Vec::new();
        if around.is_of_class()
            && let Some(own) = parameters.next_if(|first| matches!(first.name, "self" | "cls"))
        {
            given.push((own.name, Value::Class(around.clone())));
        }
        for (place, parameter) in parameters.enumerate() {
            let default = parameter.default.filter(|_| arguments.is_some());
            let passed = arguments.and_then(|arguments| arguments.get(place, parameter.name));
            let value = match (passed, default) {
                (Some((value, _)), _) => value.clone(),
                (None, Some(default)) => self.value(default, around),
                (None, None) => Value::Unknown,
            };
            given.push((parameter.name, value));
        }
        around.inner(function, given)
    }

    /// The first `return` that is reached counts.
    fn returned(&self, frame: &Frame<'a>) -> Option<Value<'a>> {
        let body = self.body(frame);
        let (fallbacks, returns): (Vec<_>, Vec<_>) =
            body.returns.iter().partition(|one| one.is_fallback);
        let mut exits = Vec::new();
        for one in returns {
            let guards = frame.module.guards(one.statement);
            let is_certain = guards.is_empty();
            let value = one.value.map_or(Value::Nothing, |node| self.value(node, frame));
            exits.push((Condition::All(self.conditions_of(guards, frame)), value));
            if is_certain {
                break;
            }
        }
        // Where all others are passed, the last is reached or the function ends without a value.
        let (last_condition, last) = exits.pop()?;
        let mut value = match last_condition {
            Condition::All(guards) if guards.is_empty() || !exits.is_empty() => last,
            only => Value::either(only, last, Value::Nothing),
        };
        for (condition, early) in exits.into_iter().rev() {
            value = Value::either(condition, early, value);
        }
        Some(if fallbacks.is_empty() { value } else { unless_it_fails(value) })
    }
}
