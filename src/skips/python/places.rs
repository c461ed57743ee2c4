//! The places in a test file where a skip can stand.

use tree_sitter::Node;

use crate::{
    recognize::regex,
    skips::{
        file::File,
        meaning::{MarkKind, is_skip_call},
        syntax,
    },
};

#[derive(Clone, Copy)]
pub enum Place<'t> {
    Decorator(Node<'t>),
    /// An item of `pytestmark`, with the statement that gives it.
    FileMark {
        mark: Node<'t>,
        statement: Node<'t>,
    },
    /// An item of `marks=`, with the call of `pytest.param`.
    CaseMark {
        mark: Node<'t>,
        case: Node<'t>,
    },
    /// A call that adds a mark while tests are collected or run.
    AddedMark {
        mark: Node<'t>,
        call: Node<'t>,
    },
    Call(Node<'t>, MarkKind),
    /// A call that enters the file in AMD's CI as disabled.
    Registration(Node<'t>),
}

/// The words that each place has. Searching the text is much quicker than walking the syntax tree.
pub fn candidates<'a>(file: &File<'a>) -> impl Iterator<Item = regex::Match<'a>> {
    let telling = regex!(
        r"(?mx-u) ^[\x20\t]*@[\w.]+ | \bpytestmark\b | \bmarks\x20?= | (?:[sS]kipTest|pytest\.(?:skip|xfail))\(
        | \.(?:add_marker|applymarker)\( | \bregister_\w*(?:amd|rocm|hip)\w*\("
    );
    // These decorators are on most tests, and skip none.
    let is_common = regex!(
        r"(?x-u) @( pytest\.(fixture|mark\.(parametrize|asyncio|timeout)) | (static|class|abstract)method
        | property | dataclass\w* | (torch|triton|tl|functools|contextlib|mock)\.[\w.]+ | patch[\w.]* )$"
    );
    telling.find_iter(file.text).filter(|found| !is_common.is_match(found.as_str()))
}

pub fn all<'t>(file: &File<'_>, root: Node<'t>) -> Vec<Place<'t>> {
    let last_letters = candidates(file)
        .map(|found| found.start() + found.as_str().trim_end_matches(['(', '=', ' ']).len() - 1);
    let names = syntax::nodes_at(root, last_letters).filter(|node| node.kind() == "identifier");
    names.flat_map(|name| at(file, name).unwrap_or_default()).collect()
}

fn at<'t>(file: &File<'_>, name: Node<'t>) -> Option<Vec<Place<'t>>> {
    let mut outer = syntax::ancestors(name).skip_while(|outer| outer.kind() == "attribute");
    let parent = outer.next()?;
    let first_argument =
        || syntax::children(parent.child_by_field_name("arguments")?).first().copied();
    let function = file.field(parent, "function");
    Some(match (file.of(name), parent.kind()) {
        (_, "decorator") => vec![Place::Decorator(parent)],
        ("pytestmark", kind) => {
            let marks =
                if kind == "call" { first_argument() } else { parent.child_by_field_name("right") };
            let marks = items(marks.filter(|marks| marks.start_byte() > name.start_byte())?);
            marks.into_iter().map(|mark| Place::FileMark { mark, statement: parent }).collect()
        }
        ("marks", "keyword_argument") => {
            let case = outer.nth(1)?;
            let marks = items(parent.child_by_field_name("value")?);
            marks.into_iter().map(|mark| Place::CaseMark { mark, case }).collect()
        }
        ("add_marker" | "applymarker", "call") => {
            vec![Place::AddedMark { mark: first_argument()?, call: parent }]
        }
        (_, "call") => match (outer.next()?, is_skip_call(function)) {
            (decorator, _) if decorator.kind() == "decorator" => vec![Place::Decorator(decorator)],
            (_, Some(kind)) => vec![Place::Call(parent, kind)],
            _ if function.contains("register_") => vec![Place::Registration(parent)],
            _ => return None,
        },
        _ => return None,
    })
}

fn items(marks: Node<'_>) -> Vec<Node<'_>> {
    if matches!(marks.kind(), "list" | "tuple") { syntax::children(marks) } else { vec![marks] }
}
