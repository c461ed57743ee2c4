//! Asks the module's own language.

use tree_sitter::Node;

use super::{
    cpp, python,
    source::{Body, Form, Guard, Language, Module, Parameter},
};

impl<'a> Module<'a> {
    /// `None` for an expression that is not followed.
    pub(super) fn form(&self, node: Node<'a>) -> Option<Form<'a>> {
        match self.language {
            Language::Python => python::form(self, node),
            Language::Cpp => cpp::form(self, node),
        }
    }

    pub(super) fn body(&self, scope: Node<'a>) -> Body<'a> {
        match self.language {
            Language::Python => python::body(self, scope),
            Language::Cpp => cpp::body(self, scope),
        }
    }

    pub(super) fn parameters(&self, function: Node<'a>) -> Vec<Parameter<'a>> {
        match self.language {
            Language::Python => python::parameters(self, function),
            Language::Cpp => cpp::parameters(self, function),
        }
    }

    /// The conditions that lead to the node within its function, the innermost first.
    pub fn guards(&self, node: Node<'a>) -> Vec<Guard<'a>> {
        match self.language {
            Language::Python => python::guards(node),
            Language::Cpp => cpp::guards(node),
        }
    }

    /// What a function's definition calls it, with any class in front.
    pub fn name_of(&self, function: Node<'a>) -> &'a str {
        match self.language {
            Language::Python => self.field(function, "name"),
            Language::Cpp => cpp::declared(function).map_or("", |name| self.of(name)),
        }
    }
}
