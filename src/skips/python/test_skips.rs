//! Skips in the tests themselves: decorators and marks, and calls such as `skipTest`.

use std::cell::OnceCell;

use foldhash::HashSet;
use tree_sitter::Node;

use super::{
    Part, arch,
    outline::{self, Outline, Subject},
    places::{self, Place},
};
use crate::{
    model::Selector,
    recognize::{cut, regex},
    skips::{
        comments,
        file::{File, Found, Removal},
        meaning::{Condition, Evaluator, Frame, Mark, MarkKind, Module},
        syntax,
    },
};

pub const PART: Part = Part { may_be_in, read };

const MAX_CASE_BYTES: usize = 120;

/// A file need not name ROCm: what it imports may.
fn may_be_in(file: &File<'_>) -> bool {
    let has_tests =
        regex!(r"(?m-u)^\s*(async )?def test|^class Test|\bTestCase\b").is_match(file.text);
    places::candidates(file).any(|found| has_tests || !found.as_str().contains('@'))
}

fn read(file: &File<'_>, root: Node<'_>) -> Vec<Found> {
    let mut reader = Reader {
        file,
        module: super::module(file, root),
        evaluator: Evaluator::new(file.library),
        outline: OnceCell::new(),
        harmless: HashSet::default(),
    };
    places::all(file, root).into_iter().filter_map(|place| reader.entry(place)).collect()
}

struct Reader<'a, 'f> {
    file: &'a File<'f>,
    module: Module<'a>,
    evaluator: Evaluator<'a>,
    outline: OnceCell<Outline<'f>>,
    /// Decorators that were found to skip nothing on ROCm. A file has the same few many times.
    harmless: HashSet<&'a str>,
}

impl<'a, 'f> Reader<'a, 'f> {
    fn entry(&mut self, place: Place<'a>) -> Option<Found> {
        let file = self.file;
        let node = node_of(place);
        let decorator = matches!(place, Place::Decorator(_)).then(|| file.of(node));
        if decorator.is_some_and(|text| self.harmless.contains(text)) {
            return None;
        }
        let frame = self.evaluator.frame_at(self.module, node);
        let ours = self.marks(place, &frame).into_iter().find_map(|mark| {
            Some((mark.condition.clone().scope(&mark.message, file.targets)?, mark))
        });
        let Some((scope, mark)) = ours else {
            self.harmless.extend(decorator);
            return None;
        };

        let Subject { name, mut selector, is_helper } = self.subject(place)?;
        if let Selector::Functions(functions) = &mut selector {
            functions.gpu_only = decorator.is_some_and(|text| text.contains("skipCUDA"));
        }
        let mut one = file.found(syntax::row(node), mechanism(place, &mark), selector, name);
        one.entry.scope = scope;
        if let Place::CaseMark { case, .. } = place {
            let first = super::argument(file, case, 0, "id").map_or("", |first| file.of(first));
            let first = Vec::from_iter(first.split_whitespace()).join(" ");
            one.entry.scope.condition =
                Some(format!("the case is {}", cut(&first, MAX_CASE_BYTES)));
        } else if is_helper {
            one.entry.scope.condition.get_or_insert_with(|| format!("the test gets to {name}"));
        }
        let guard = syntax::ancestors(node).take(4).find(|outer| outer.kind() == "if_statement");
        let rows = [Some(node), guard].into_iter().flatten().map(syntax::row);
        let notes = rows.map(|row| comments::own(file.lines(), row));
        one.removal = removal_of(file, place, &mark, guard);
        one.entry.reason = comments::joined([mark.message].into_iter().chain(notes));
        Some(one)
    }

    fn marks(&self, place: Place<'a>, frame: &Frame<'a>) -> Vec<Mark> {
        let evaluator = &self.evaluator;
        let called = |call, kind| {
            let message = evaluator.arguments_of(call, frame).message();
            vec![Mark { kind, condition: Condition::Always, message }]
        };
        let mut marks = match place {
            Place::Decorator(decorator) => {
                let Some(expression) = decorator.named_child(0) else { return Vec::new() };
                let mut marks = evaluator.marks(expression, frame);
                arch::correct(self.file, expression, &mut marks);
                return marks;
            }
            Place::FileMark { mark, .. }
            | Place::CaseMark { mark, .. }
            | Place::AddedMark { mark, .. } => evaluator.marks(mark, frame),
            Place::Call(call, kind) => called(call, kind),
            Place::Registration(call) => {
                Vec::from_iter(evaluator.arguments_of(call, frame).disabling())
            }
        };
        for mark in &mut marks {
            let reached = evaluator.reaches(node_of(place), frame);
            mark.condition = Condition::All(vec![reached, mark.condition.clone()]);
        }
        marks
    }

    fn subject(&self, place: Place<'a>) -> Option<Subject<'f>> {
        let file = self.file;
        let outline = self.outline.get_or_init(|| Outline::of(file, self.module.root));
        let node = node_of(place);
        if matches!(place, Place::CaseMark { .. }) && outline::definitions_around(node).is_empty() {
            let list =
                syntax::ancestors(node).filter(|outer| outer.kind() == "assignment").last()?;
            return Some(outline.users_of(file, file.field(list, "left"), Vec::new()));
        }
        outline.subject(file, node)
    }
}

fn node_of(place: Place<'_>) -> Node<'_> {
    match place {
        Place::Decorator(node) | Place::Call(node, _) | Place::Registration(node) => node,
        Place::FileMark { mark, .. } | Place::CaseMark { mark, .. } => mark,
        Place::AddedMark { call, .. } => call,
    }
}

fn mechanism(place: Place<'_>, mark: &Mark) -> &'static str {
    match place {
        _ if mark.kind == MarkKind::ExpectFailure => "xfail",
        Place::Decorator(_) | Place::FileMark { .. } | Place::CaseMark { .. } => "decorator",
        Place::Call(..) | Place::AddedMark { .. } => "skip-call",
        Place::Registration(_) => "ci-registration",
    }
}

/// Only what is there for ROCm alone can go whole.
fn removal_of(file: &File<'_>, place: Place<'_>, mark: &Mark, guard: Option<Node<'_>>) -> Removal {
    let is_shared = |node: Node<'_>| {
        let names_others = regex!(r#"\bor\b|["'](cuda|tpu|cpu)["']"#).is_match(file.of(node));
        names_others
            && (mark.condition.can_hold_without_rocm() || file.of(node).contains("devices"))
    };
    let whole = match place {
        Place::Decorator(decorator) => Some(decorator).filter(|_| {
            let call = decorator.named_child(0).unwrap_or(decorator);
            let by_devices = super::callee(file, call).ends_with("devices").then_some(call);
            !by_devices.or_else(|| super::argument(file, call, 0, "")).is_some_and(is_shared)
        }),
        Place::FileMark { mark, statement } => {
            let is_only = statement.child_by_field_name("right") == Some(mark) && guard.is_none();
            Some(if is_only { statement } else { mark }).filter(|_| !is_shared(mark))
        }
        Place::CaseMark { mark, .. } => {
            let keyword = mark.parent().filter(|parent| parent.kind() == "keyword_argument");
            Some(keyword.unwrap_or(mark)).filter(|_| !is_shared(mark))
        }
        Place::Registration(call) => {
            super::argument(file, call, usize::MAX, "disabled").and_then(|value| value.parent())
        }
        Place::Call(..) | Place::AddedMark { .. } => guard.filter(|guard| {
            does_nothing_else(*guard)
                && !guard.child_by_field_name("condition").is_some_and(is_shared)
        }),
    };
    whole.map_or(Removal::ByHand, |whole| super::removal_of_node(file, whole))
}

/// Whether the `if` has one statement and no other branch, and leaves no empty block behind.
fn does_nothing_else(guard: Node<'_>) -> bool {
    let statements =
        |block: Option<Node<'_>>| block.map_or(0, |block| syntax::children(block).len());
    statements(guard.child_by_field_name("consequence")) == 1
        && statements(guard.parent()) > 1
        && guard.child_by_field_name("alternative").is_none()
}
