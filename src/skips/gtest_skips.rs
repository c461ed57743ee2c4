//! `GTEST_SKIP()` under a condition on ROCm or on its chips.

use tree_sitter::Node;

use super::{
    ParseError, Reader, comments,
    file::{File, Found, Removal},
    meaning::{Evaluator, Language, Module},
    syntax,
};
use crate::{model::Selector, recognize::regex};

pub const READER: Reader = Reader { accepts, read, is_implied: true };

/// Each costs a walk through the file where errors have flattened its syntax tree.
const MAX_SKIPS: usize = 2000;

fn accepts(file: &File<'_>) -> bool {
    Language::of(file.path) == Some(Language::Cpp) && file.text.contains("GTEST_SKIP")
}

/// Macros make errors in any syntax tree of C++, so a file is read as far as it goes.
fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let tree = file.parse(file.text, syntax::Grammar::Cpp)?;
    let root = tree.root_node();
    let module = Module { path: file.path, text: file.text, root, language: Language::Cpp };
    let evaluator = Evaluator::new(file.library);
    let calls = regex!(r"\bGTEST_SKIP\s*\(").find_iter(file.text);
    let offsets = Vec::from_iter(calls.map(|call| call.start()));
    if let Some(&offset) = offsets.get(MAX_SKIPS) {
        let problem = format!("it has more than the limit of {MAX_SKIPS} GTEST_SKIPs");
        return Err(file.error(file.row_at(offset), problem));
    }
    if let Some(&offset) = offsets.iter().find(|&&offset| syntax::is_too_deep(root, offset)) {
        return Err(file.error(file.row_at(offset), syntax::Unparsed::TooDeep.to_string()));
    }
    let names =
        syntax::nodes_at(root, offsets.into_iter()).filter(|node| node.kind() == "identifier");
    let entry = |name| {
        let statement =
            syntax::ancestors(name).find(|outer| outer.kind().ends_with("statement"))?;
        let message = message_of(file, statement);
        let frame = evaluator.frame_at(module, statement);
        let condition = evaluator.reaches(statement, &frame);
        let is_for_rocm_alone = !condition.can_hold_without_rocm();
        // Under a condition, a message that names ROCm mostly says what the test needs.
        let is_unconditional = module.guards(statement).is_empty();
        let scope = condition.scope(if is_unconditional { &message } else { "" }, file.targets)?;

        let subject = Subject::of(&module, statement)?;
        let selector = Selector::GtestCases { cases: subject.cases };
        let mut one = file.found(syntax::row(name), "gtest-skip", selector, &subject.name);
        one.entry.scope = scope;
        if subject.is_helper {
            one.entry.scope.condition.get_or_insert(format!("the test gets to {}", subject.name));
        }
        let guard =
            syntax::ancestors(statement).take(2).find(|outer| outer.kind() == "if_statement");
        let rows = [Some(statement), guard].into_iter().flatten().map(syntax::row);
        one.entry.reason =
            comments::joined([message].into_iter().chain(rows.map(|row| comment_at(file, row))));
        let whole = guard.filter(|guard| is_for_rocm_alone && can_go_whole(file, *guard));
        one.removal = whole.map_or(Removal::ByHand, |guard| Removal::Rows(syntax::rows_of(guard)));
        Some(one)
    };
    Ok(names.filter_map(entry).collect())
}

fn message_of(file: &File<'_>, statement: Node<'_>) -> String {
    let parts = syntax::descendants(statement).filter(|part| part.kind() == "string_content");
    parts.map(|part| file.of(part)).collect()
}

/// The comment at the end of the row, or else the lines of comment right above it.
fn comment_at(file: &File<'_>, row: usize) -> String {
    let lines = file.lines();
    if let Some(beside) = lines.get(row).and_then(|line| regex!(r"[;{)]\s+//(.*)").captures(line)) {
        return beside[1].trim().to_owned();
    }
    let above = lines.iter().take(row).rev().map_while(|line| line.trim().strip_prefix("//"));
    let mut block: Vec<&str> = above.map(str::trim).collect();
    block.reverse();
    block.join(" ")
}

/// Whether the `if` does nothing but skip, and has its lines to itself.
fn can_go_whole(file: &File<'_>, guard: Node<'_>) -> bool {
    let body = guard.child_by_field_name("consequence");
    let is_alone = body.is_some_and(|body| {
        body.kind() != "compound_statement" || syntax::children(body).len() == 1
    });
    let lines = file.lines().get(syntax::rows_of(guard)).unwrap_or_default();
    is_alone
        && guard.child_by_field_name("alternative").is_none()
        && guard.parent().is_some_and(|block| block.kind() == "compound_statement")
        && lines.join("\n").trim() == file.of(guard)
}

/// What a skip in a function keeps from running.
struct Subject {
    name: String,
    cases: Vec<String>,
    /// The cases only may get to it.
    is_helper: bool,
}

impl Subject {
    fn of<'a>(module: &Module<'a>, statement: Node<'a>) -> Option<Self> {
        // A case is found in the text, which holds where macros have upset the syntax tree.
        let before = &module.text[..statement.start_byte()];
        let open_part = before.rsplit("\n}").next().unwrap_or_default();
        if let Some((case, _)) = cases_in(open_part).last() {
            return Some(Self { name: case.clone(), cases: vec![case], is_helper: false });
        }
        let is_function = |outer: &Node<'_>| outer.kind() == "function_definition";
        let function = syntax::ancestors(statement).filter(is_function).last()?;
        let written = module.name_of(function);
        let (class, name) = written.rsplit_once("::").unwrap_or(("", written));
        let around = syntax::ancestors(function).find(|outer| outer.kind().ends_with("_specifier"));
        let class = around.map_or(class, |around| module.field(around, "name"));
        if name.starts_with("SetUp") && !class.is_empty() {
            let suites = with_heirs(module.text, class).into_iter();
            let cases = suites.map(|suite| format!("{suite}.*")).collect();
            return Some(Self { name: class.to_owned(), cases, is_helper: false });
        }
        Some(Self { name: name.to_owned(), cases: callers(module.text, name), is_helper: true })
    }
}

/// Each `Suite.Case` that a text defines, with its offset.
fn cases_in(text: &str) -> impl Iterator<Item = (String, usize)> {
    let heads = regex!(r"(?m)^(?:\w+_)?TEST(?:_[FP])?\(\s*(\w+),\s*(\w+)").captures_iter(text);
    heads.map(|parts| (format!("{}.{}", &parts[1], &parts[2]), parts.get_match().start()))
}

fn callers(text: &str, function: &str) -> Vec<String> {
    let call = format!("{function}(");
    let calls_it = |(_, at): &(String, usize)| {
        text[*at..].split("\n}").next().is_some_and(|body| body.contains(&call))
    };
    cases_in(text).filter(calls_it).map(|(case, _)| case).collect()
}

/// The class, and those of the file that derive from it or are other names for it.
fn with_heirs<'a>(text: &'a str, class: &'a str) -> Vec<&'a str> {
    let heir = regex!(r"(?:class|struct|using) (\w+)\s*(?:final\s*)?[:=]([^{;]*)");
    let heirs: Vec<[&str; 2]> = heir.captures_iter(text).map(|parts| parts.extract().1).collect();
    let mut classes = vec![class];
    for index in 0..heirs.len() {
        let Some(&base) = classes.get(index) else { break };
        for &[heir, bases] in &heirs {
            let derives = regex!(r"\w+").find_iter(bases).any(|word| word.as_str() == base);
            if derives && !classes.contains(&heir) {
                classes.push(heir);
            }
        }
    }
    classes
}
