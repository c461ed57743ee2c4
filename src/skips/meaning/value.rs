//! As much of a value as is known without running anything.

use std::rc::Rc;

use tree_sitter::Node;

use super::{condition::Condition, source::Module};

/// A value with more parts is taken to be unknown, so that no file can make them multiply.
const MAX_PARTS: usize = 600;

#[derive(Clone)]
pub enum Value<'a> {
    Unknown,
    /// `None` or `nullptr`.
    Nothing,
    Truth(Condition),
    /// Something that only ROCm has, such as its version or its member of an enum.
    OfRocm,
    Number(&'a str),
    Text(String),
    Items(Vec<Self>),
    /// Each key that is a text, with its value.
    Table(Vec<(String, Self)>),
    /// The variable of a loop over these.
    OneOf(Vec<Self>),
    Module(Module<'a>),
    /// A definition, with the scope around it.
    Function(Node<'a>, Frame<'a>),
    /// The scope of its body.
    Class(Frame<'a>),
    Mark(Mark),
    /// The first where the condition holds, and otherwise the second.
    Either(Condition, Box<[Self; 2]>),
}

/// A decorator that skips tests, or expects them to fail.
#[derive(Clone)]
pub struct Mark {
    pub kind: MarkKind,
    pub condition: Condition,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkKind {
    Skip,
    ExpectFailure,
}

/// A scope in which names are looked up: a module, a class, a comprehension or a call.
#[derive(Clone)]
pub struct Frame<'a> {
    pub(super) module: Module<'a>,
    pub(super) scope: Node<'a>,
    /// The values of a function's parameters.
    pub(super) given: Rc<[(&'a str, Value<'a>)]>,
    pub(super) outer: Option<Rc<Self>>,
}

impl<'a> Frame<'a> {
    pub(super) fn of_module(module: Module<'a>) -> Self {
        Self { module, scope: module.root, given: Rc::default(), outer: None }
    }

    pub(super) fn inner(&self, scope: Node<'a>, given: Vec<(&'a str, Value<'a>)>) -> Self {
        Self { module: self.module, scope, given: given.into(), outer: Some(Rc::new(self.clone())) }
    }

    pub(super) fn is_of_class(&self) -> bool {
        self.scope.kind() == "class_definition"
    }
}

/// Those of a call.
#[derive(Clone, Default)]
pub struct Arguments<'a> {
    pub by_place: Vec<Value<'a>>,
    pub by_keyword: Vec<(String, Value<'a>)>,
    /// Each of `by_place` and then of `by_keyword` as it is written, where it is.
    pub texts: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// By its keyword or its place, with its text.
    pub fn get(&self, place: usize, keyword: &str) -> Option<(&Value<'a>, &'a str)> {
        let text = |index: usize| self.texts.get(index).copied().unwrap_or_default();
        match self.by_keyword.iter().position(|(name, _)| name == keyword) {
            Some(index) => Some((&self.by_keyword[index].1, text(self.by_place.len() + index))),
            None => Some((self.by_place.get(place)?, text(place))),
        }
    }

    pub fn keyword(&self, keyword: &str) -> Option<&Value<'a>> {
        self.get(usize::MAX, keyword).map(|(value, _)| value)
    }
}

impl<'a> Value<'a> {
    pub(super) fn boolean(is_true: bool) -> Self {
        Self::Truth(Condition::Always.holding(is_true))
    }

    pub(super) fn either(condition: Condition, then: Self, otherwise: Self) -> Self {
        match (&then, &otherwise) {
            _ if matches!(&condition, Condition::All(parts) if parts.is_empty()) => then,
            (Self::Unknown, Self::Unknown) => Self::Unknown,
            _ => Self::Either(condition, Box::new([then, otherwise])),
        }
    }

    /// Applies `change` to each value that it can have.
    pub(super) fn map(self, change: &mut dyn FnMut(Self) -> Self) -> Self {
        match self {
            Self::Either(condition, values) => {
                let [then, otherwise] = *values;
                Self::either(condition, then.map(change), otherwise.map(change))
            }
            single => change(single),
        }
    }

    /// Where it counts as true. `text` stands for what is not known.
    pub fn truth(&self, text: &str) -> Condition {
        let known = |is_true| Condition::Always.holding(is_true);
        match self {
            Self::Truth(condition) => condition.clone(),
            Self::OfRocm => Condition::Rocm,
            Self::Nothing => known(false),
            Self::Number(digits) => known(*digits != "0"),
            Self::Either(condition, values) => {
                let [then, otherwise] = values.each_ref().map(|value| value.truth(text));
                Condition::If(Box::new([condition.clone(), then, otherwise]))
            }
            _ => Condition::open(text),
        }
    }

    /// Itself and all that it is made of.
    fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let part = pending.pop()?;
            match part {
                Self::Items(items) | Self::OneOf(items) => pending.extend(items.iter().rev()),
                Self::Table(pairs) => pending.extend(pairs.iter().rev().map(|(_, value)| value)),
                Self::Either(_, values) => pending.extend(values.iter().rev()),
                _ => {}
            }
            Some(part)
        })
    }

    fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.parts().filter_map(|part| match part {
            Self::Truth(condition) | Self::Either(condition, _) => Some(condition),
            Self::Mark(mark) => Some(&mark.condition),
            _ => None,
        })
    }

    pub(super) fn is_too_large(&self) -> bool {
        let in_conditions: usize = self.conditions().map(|one| one.parts().len()).sum();
        self.parts().count() + in_conditions > MAX_PARTS
    }

    pub(super) fn names_machine(&self) -> bool {
        self.parts().any(|part| matches!(part, Self::OfRocm))
            || self.conditions().any(Condition::names_machine)
    }

    pub(super) fn names_chips(&self) -> bool {
        self.conditions().any(Condition::names_chips)
    }

    /// Whether it is of no more use than an unknown value, and would read worse in a scope.
    pub(super) fn says_nothing(&self) -> bool {
        let is_open = |condition: &Condition| {
            condition.parts().iter().any(|part| matches!(part, Condition::Open(_)))
        };
        let is_plain =
            |part: &Self| !matches!(part, Self::Function(..) | Self::Mark(_) | Self::Module(_));
        let is_in_doubt = matches!(self, Self::Truth(_) | Self::Either(..))
            && self.parts().all(is_plain)
            && self.conditions().any(is_open);
        matches!(self, Self::Unknown) || (is_in_doubt && !self.names_machine())
    }

    /// The text itself, a collection's texts, or a table's keys.
    pub(super) fn texts(&self) -> Vec<&str> {
        match self {
            Self::Text(text) => vec![text],
            Self::Items(items) | Self::OneOf(items) => items.iter().flat_map(Self::texts).collect(),
            Self::Table(pairs) => pairs.iter().map(|(key, _)| key.as_str()).collect(),
            _ => Vec::new(),
        }
    }
}
