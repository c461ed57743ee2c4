//! The few forms of expressions and statements that are followed, whatever the language.

use tree_sitter::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Cpp,
}

/// A parsed file.
#[derive(Clone, Copy)]
pub struct Module<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub root: Node<'a>,
    pub language: Language,
}

impl<'a> Module<'a> {
    pub fn of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// The text of a named part of the node, or nothing.
    pub fn field(&self, node: Node<'_>, name: &str) -> &'a str {
        node.child_by_field_name(name).map_or("", |part| self.of(part))
    }
}

/// One level of an expression.
pub enum Form<'a> {
    Boolean(bool),
    /// `None` or `nullptr`.
    Nothing,
    Number,
    Text(String),
    Name(&'a str),
    Member {
        object: Node<'a>,
        name: &'a str,
    },
    Call {
        function: Node<'a>,
        arguments: Vec<Argument<'a>>,
    },
    Items(Vec<Node<'a>>),
    /// Each key with its value.
    Table(Vec<(Node<'a>, Node<'a>)>),
    Index {
        object: Node<'a>,
        index: Node<'a>,
    },
    /// Brackets, or anything else that changes nothing of interest.
    Same(Node<'a>),
    /// The body of a comprehension, which has variables of its own.
    Each(Node<'a>),
    Not(Node<'a>),
    And(Node<'a>, Node<'a>),
    Or(Node<'a>, Node<'a>),
    Plus(Node<'a>, Node<'a>),
    Comparison {
        left: Node<'a>,
        operator: Operator,
        right: Node<'a>,
    },
    Choice {
        condition: Node<'a>,
        then: Node<'a>,
        otherwise: Node<'a>,
    },
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    ByPlace(Node<'a>),
    ByKeyword(&'a str, Node<'a>),
    /// `*list` or `**dict`.
    Unpacked(Node<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Is,
    IsNot,
    In,
    NotIn,
    Less,
    AtMost,
    AtLeast,
    More,
}

impl Operator {
    pub fn parse(text: &str) -> Option<Self> {
        Some(match Vec::from_iter(text.split_whitespace())[..] {
            ["==" | "is"] => Self::Is,
            ["!="] | ["is", "not"] => Self::IsNot,
            ["in"] => Self::In,
            ["not", "in"] => Self::NotIn,
            ["<"] => Self::Less,
            ["<="] => Self::AtMost,
            [">="] => Self::AtLeast,
            [">"] => Self::More,
            _ => return None,
        })
    }
}

/// What the statements of a module, a class or a function do, less those of the scopes inside it.
#[derive(Default)]
pub struct Body<'a> {
    /// In the order of the text.
    pub bindings: Vec<Binding<'a>>,
    pub returns: Vec<Return<'a>>,
    /// The files whose names all count here: `import *` and `#include`.
    pub included: Vec<&'a str>,
}

pub struct Binding<'a> {
    pub name: &'a str,
    pub statement: Node<'a>,
    pub bound: Bound<'a>,
    /// It runs only after an exception.
    pub is_fallback: bool,
}

#[derive(Clone, Copy)]
pub enum Bound<'a> {
    Value(Node<'a>),
    /// The variable of a loop over this.
    EachOf(Node<'a>),
    Function(Node<'a>),
    Class(Node<'a>),
    Module(&'a str),
    Import {
        module: &'a str,
        name: &'a str,
    },
    Unknown,
}

pub struct Return<'a> {
    pub statement: Node<'a>,
    pub value: Option<Node<'a>>,
    pub is_fallback: bool,
}

pub struct Parameter<'a> {
    pub name: &'a str,
    pub default: Option<Node<'a>>,
}

/// A condition that leads to a statement.
#[derive(Clone, Copy)]
pub struct Guard<'a> {
    pub condition: Node<'a>,
    pub holds: bool,
    /// The branch that it leads to.
    pub branch: Node<'a>,
}
