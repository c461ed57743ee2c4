//! A test file's classes and functions, and which tests a place in it belongs to.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::callers;
use crate::{
    model::{Functions, Selector, text::file_name},
    recognize::regex,
    skips::{file::File, syntax},
};

/// What a skip keeps from running.
pub struct Subject<'a> {
    /// Of the function, the class or the file.
    pub name: &'a str,
    pub selector: Selector,
    /// The tests only may get to it.
    pub is_helper: bool,
}

pub struct Outline<'a> {
    /// Each function's name and its class.
    functions: Vec<(&'a str, &'a str)>,
    /// Each class with a base of it, or with a template whose tests are copied into it.
    heirs: Vec<(&'a str, &'a str)>,
}

impl<'a> Outline<'a> {
    pub fn of(file: &File<'a>, root: Node<'_>) -> Self {
        let mut outline = Self { functions: Vec::new(), heirs: Vec::new() };
        let mut pending = vec![(root, "")];
        while let Some((node, mut class)) = pending.pop() {
            match node.kind() {
                "function_definition" => {
                    outline.functions.push((file.field(node, "name"), class));
                    continue;
                }
                "class_definition" => {
                    class = file.field(node, "name");
                    outline.heirs.extend(
                        regex!(r"\w+")
                            .find_iter(file.field(node, "superclasses"))
                            .map(|base| (class, base.as_str())),
                    );
                }
                _ => {}
            }
            pending.extend(syntax::children(node).into_iter().map(|child| (child, class)));
        }
        let copies = regex!(r"copy_tests\(\s*(\w+),\s*(\w+)").captures_iter(file.text);
        outline.heirs.extend(
            copies.map(|parts| parts.extract().1).map(|[template, class]| (class, template)),
        );
        outline
    }

    /// `None` in the wrapper that a decorator makes, which counts where the decorator is used.
    pub fn subject(&self, file: &File<'a>, node: Node<'_>) -> Option<Subject<'a>> {
        let around = definitions_around(node);
        let is_function = |outer: &&Node<'_>| outer.kind() == "function_definition";
        let outermost = around.iter().rposition(|outer| is_function(&outer));
        let class = around[outermost.unwrap_or(0)..].iter().find(|outer| !is_function(outer));
        let class = class.map(|class| file.field(*class, "name"));
        let classes = class.map(|class| self.with_heirs(class)).unwrap_or_default();
        let Some(function) = outermost.map(|index| around[index]) else {
            return Some(whole(file, class, file_name(file.path), classes));
        };
        let name = file.field(function, "name");
        let decorators = decorators_of(file, function);
        let is_set_up =
            regex!(r"^(set[uU]p(Class|Module)?|setup_(method|class|module))$").is_match(name);
        if is_set_up || decorators.contains("autouse=True") {
            return Some(whole(file, class, name, classes));
        }
        if name.starts_with("test") && !decorators.contains("fixture") {
            let mut functions = self.functions(classes, vec![name.to_owned()]);
            functions.runs_on = decorators.contains("named_parameters");
            return Some(Subject {
                name,
                selector: Selector::Functions(functions),
                is_helper: false,
            });
        }
        let is_wrapper = |inner: &Node<'_>| {
            file.field(*inner, "parameters").contains("*args")
                || decorators_of(file, *inner).contains("wraps")
        };
        if around[..outermost.unwrap_or(0)].iter().any(is_wrapper) {
            return None;
        }
        Some(self.users_of(file, name, classes))
    }

    /// The tests that get to a helper, a fixture or a list of cases.
    pub fn users_of(&self, file: &File<'a>, name: &'a str, classes: Vec<String>) -> Subject<'a> {
        let own = callers::tests_in(file.text, name);
        let selector = if own.is_empty() {
            Selector::Callers { files: callers::elsewhere(file, name) }
        } else {
            Selector::Functions(self.functions(classes, own))
        };
        Subject { name, selector, is_helper: true }
    }

    fn functions(&self, classes: Vec<String>, names: Vec<String>) -> Functions {
        let is_rival = |&&(other, class): &&(&str, &str)| {
            (classes.is_empty() || classes.iter().any(|own| own == class))
                && !names.iter().any(|own| own == other)
                && names.iter().any(|own| other.starts_with(own))
        };
        let rivals = self.functions.iter().filter(is_rival).map(|(name, _)| (*name).to_owned());
        Functions { rivals: rivals.collect(), classes, names, ..Functions::default() }
    }

    /// Empty, which leaves the class open, for a template whose users are not in sight.
    fn with_heirs(&self, class: &str) -> Vec<String> {
        let mut classes = vec![class.to_owned()];
        for index in 0..self.heirs.len() {
            let Some(base) = classes.get(index).cloned() else { break };
            for (heir, _) in self.heirs.iter().filter(|(_, own)| *own == base) {
                if !classes.iter().any(|known| known == heir) {
                    classes.push((*heir).to_owned());
                }
            }
        }
        if classes.len() == 1 && regex!(r"Template|Mixin").is_match(class) {
            Vec::new()
        } else {
            classes
        }
    }
}

/// The classes and functions that a node is in or decorates, the innermost first.
pub fn definitions_around<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    let definition = |node: Node<'t>| match node.kind() {
        "decorator" => node.parent()?.child_by_field_name("definition"),
        "function_definition" | "class_definition" => Some(node),
        _ => None,
    };
    [node].into_iter().chain(syntax::ancestors(node)).filter_map(definition).collect()
}

fn decorators_of<'a>(file: &File<'a>, function: Node<'_>) -> &'a str {
    let decorated = function.parent().filter(|parent| parent.kind() == "decorated_definition");
    decorated
        .and_then(|all| file.text.get(all.start_byte()..function.start_byte()))
        .unwrap_or_default()
}

/// All tests of a class or of a file, or all below a `conftest.py`.
fn whole<'a>(
    file: &File<'a>,
    class: Option<&'a str>,
    name: &'a str,
    classes: Vec<String>,
) -> Subject<'a> {
    let selector = match file.path.strip_suffix("conftest.py") {
        Some(folder) => {
            Selector::Callers { files: BTreeMap::from([(folder.to_owned(), Vec::new())]) }
        }
        None => Selector::Functions(Functions { classes, ..Functions::default() }),
    };
    Subject { name: class.unwrap_or(name), selector, is_helper: false }
}
