//! A decorator on the test's own function, made of names that its file already has.

use tree_sitter::Node;

use super::wish::{Place, Wish, quoted};
use crate::{
    model::{LineEdit, Target},
    recognize::regex,
    skips::{file::File, syntax},
};

/// The narrowest first.
pub fn edits(file: &File<'_>, wish: &Wish<'_>, place: Place<'_>) -> Vec<LineEdit> {
    let Ok(tree) = file.parse(file.text, syntax::Grammar::Python) else { return Vec::new() };
    let Some(function) = definition(file, tree.root_node(), wish) else { return Vec::new() };
    // Those that generate tests must stay outermost, so it goes right above the `def`.
    let row = syntax::row(function);
    let indent = " ".repeat(function.start_position().column);
    let edit = |lines: Vec<String>| LineEdit {
        rows: row..row,
        lines: lines.into_iter().map(|line| format!("{indent}{line}")).collect(),
    };
    decorators(file, wish, place).into_iter().map(edit).collect()
}

/// The function with the longest name that the test's starts with, in its class if it is there.
fn definition<'t>(file: &File<'_>, root: Node<'t>, wish: &Wish<'_>) -> Option<Node<'t>> {
    let class = wish.class();
    let name_of = |function: &Node<'_>| file.field(*function, "name");
    let is_in_class = |function: &Node<'_>| {
        syntax::ancestors(*function)
            .any(|outer| outer.kind() == "class_definition" && name_of(&outer) == class)
    };
    let offsets = regex!(r"\bdef test").find_iter(file.text).map(|head| head.end() - 1);
    let functions = syntax::nodes_at(root, offsets).filter_map(|name| name.parent());
    let functions = functions.filter(|node| node.kind() == "function_definition");
    let fitting = functions.filter(|function| wish.test.leaf().starts_with(name_of(function)));
    fitting.max_by_key(|function| (name_of(function).len(), is_in_class(function)))
}

fn decorators(file: &File<'_>, wish: &Wish<'_>, place: Place<'_>) -> Vec<Vec<String>> {
    let imports = |name: &str| {
        let statements =
            regex!(r"(?m)^(?:from \S+ )?import (\([^)]*\)|.*)").captures_iter(file.text);
        let mut lists = statements.filter_map(|parts| parts.get(1));
        lists.any(|list| list.as_str().split([',', '(', ')', ' ', '\n']).any(|own| own == name))
    };
    let (comment, reason) = (format!("# {}", wish.note), quoted(wish.note));
    let skip_if = |condition: String| match (imports("pytest"), imports("unittest")) {
        (_, true) => Some(format!("@unittest.skipIf({condition}, {reason})")),
        (true, _) => Some(format!("@pytest.mark.skipif({condition}, reason={reason})")),
        _ => None,
    };
    let mut all = Vec::new();
    if place.target.is_some() {
        let chips = Vec::from_iter(wish.targets.iter().map(Target::stem).map(quoted)).join(", ");
        if imports("skipIfRocmArch") {
            all.push(vec![comment.clone(), format!("@skipIfRocmArch(({chips},))")]);
        }
        let chip = "torch.cuda.get_device_properties(0).gcnArchName";
        let on_chips = format!("torch.version.hip is not None and {chip}.startswith(({chips},))");
        all.extend(skip_if(on_chips).filter(|_| imports("torch")).map(|line| vec![line]));
    }
    if imports("skipIfRocm") {
        all.push(vec![comment.clone(), "@skipIfRocm".to_owned()]);
    }
    if imports("jtu") {
        all.push(vec![comment, "@jtu.skip_on_devices(\"rocm\")".to_owned()]);
    }
    let on_rocm = "torch.version.hip is not None".to_owned();
    all.extend(skip_if(on_rocm).filter(|_| imports("torch")).map(|line| vec![line]));
    // What another decorator of the file asks for needs no new import either.
    let own =
        regex!(r"(?im)^ *@[\w.]*skipif\(\s*([\w.]*(?:rocm|hip)\w*(?:\(\))?),").captures(file.text);
    all.extend(own.and_then(|parts| skip_if(parts[1].to_owned())).map(|line| vec![line]));
    all
}
