//! A file of Bazel targets, in which a leading `-` takes one away.

use crate::{
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found},
        guards, options, syntax,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["txt", "bazelrc"])
        && regex!(r"(?m)^\s*-(@[\w.-]+)?//|JAX_EXCLUDE_TEST_TARGETS").is_match(file.text)
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let mut text = file.text.to_owned();
    for line in regex!(r"#.*|(?m)^\w+:\w+ .*").find_iter(file.text) {
        if line.as_str().starts_with('#')
            || guards::is_for_other_hardware(line.as_str().split(' ').next().unwrap_or_default())
        {
            syntax::blank(&mut text, line.range(), ' ');
        }
    }
    for command in regex!(r"(?m)^bazel .*").find_iter(file.text) {
        if !regex!(r"(?i)config=\w*rocm").is_match(command.as_str()) {
            syntax::blank(&mut text, command.range(), ' ');
        }
    }
    let mut found = options::entries(file, 0, &text, "");
    for one in &mut found {
        one.entry.reason = comments::reason(file.lines(), one.row(), |row| {
            file.lines()[row].trim_start().starts_with('-')
        });
    }
    Ok(found)
}
