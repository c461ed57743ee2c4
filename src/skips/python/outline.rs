//! A test file's classes and functions, and which tests a place in it belongs to.

use tree_sitter::Node;

use crate::{
    model::Functions,
    recognize::regex,
    skips::{
        file::{self, File},
        syntax,
    },
};

pub struct Outline<'a> {
    /// Each function's name, its class, and its text.
    functions: Vec<(&'a str, &'a str, &'a str)>,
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
                    outline.functions.push((file.field(node, "name"), class, file.of(node)));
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

    /// The name of what the node skips, its tests, and whether that is a helper which they call.
    /// `None` for a helper that no test here calls, such as a decorator's own definition.
    pub fn subject(&self, file: &File<'a>, node: Node<'_>) -> Option<(&'a str, Functions, bool)> {
        let decorated = node
            .parent()
            .filter(|_| node.kind() == "decorator")
            .and_then(|parent| parent.child_by_field_name("definition"));
        let around: Vec<Node<'_>> = decorated.into_iter().chain(syntax::ancestors(node)).collect();
        let outermost = around.iter().rposition(|outer| outer.kind() == "function_definition");
        let class = around[outermost.unwrap_or(0).min(around.len())..]
            .iter()
            .find(|outer| outer.kind() == "class_definition");
        let class = class.map(|class| file.field(*class, "name"));
        let mut functions = Functions {
            classes: class.map(|class| self.with_heirs(class)).unwrap_or_default(),
            ..Functions::default()
        };
        let Some(function) = outermost.map(|index| around[index]) else {
            return Some((class.unwrap_or(file::name_of(file.path)), functions, false));
        };
        let name = file.field(function, "name");
        if regex!(r"^(set[uU]p(Class|Module)?|setup_(method|class|module))$").is_match(name) {
            return Some((class.unwrap_or(name), functions, false));
        }
        let is_test = name.starts_with("test");
        let calls_it = |text: &str| text.contains(&format!("{name}("));
        let tests = self.functions.iter().filter(|(other, _, _)| other.starts_with("test"));
        let callers = tests
            .clone()
            .filter(|(_, _, text)| calls_it(text))
            .map(|(caller, _, _)| (*caller).to_owned());
        functions.names = if is_test { vec![name.to_owned()] } else { callers.collect() };
        let rivals = tests.filter(|(other, _, _)| {
            !functions.names.iter().any(|own| own == other)
                && functions.names.iter().any(|own| other.starts_with(own))
        });
        let in_class = |(_, owner, _): &&(&str, &str, &str)| {
            functions.classes.is_empty() || functions.classes.iter().any(|class| class == owner)
        };
        functions.rivals =
            rivals.filter(in_class).map(|(other, _, _)| (*other).to_owned()).collect();
        functions.runs_on = function.parent().is_some_and(|parent| {
            parent.kind() == "decorated_definition" && file.of(parent).contains("named_parameters")
        });
        (!functions.names.is_empty()).then_some((name, functions, !is_test))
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
