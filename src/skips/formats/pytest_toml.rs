//! pytest options under `addopts` in `pyproject.toml` or `pytest.toml`.

use crate::{
    recognize::regex,
    skips::{
        ParseError, Reader, comments,
        file::{File, Found},
        options, syntax,
    },
};

pub const READER: Reader = Reader { accepts, read, is_implied: false };

fn accepts(file: &File<'_>) -> bool {
    file.has_ending(&["toml"]) && file.text.contains("addopts")
}

fn read(file: &File<'_>) -> Result<Vec<Found>, ParseError> {
    let document = toml::de::DeTable::parse(file.text).map_err(|error| {
        file.error(file.row_at(error.span().map_or(0, |span| span.start)), error.message())
    })?;
    let at = |keys: &[&str]| {
        keys[1..]
            .iter()
            .try_fold(document.get_ref().get(keys[0])?, |table, key| table.get_ref().get(*key))
    };
    let places: [&[&str]; 3] = [
        &["tool", "pytest", "ini_options", "addopts"],
        &["tool", "pytest", "addopts"],
        &["pytest", "addopts"],
    ];
    let Some(span) = places.into_iter().find_map(at).map(|value| value.span()) else {
        return Ok(Vec::new());
    };
    let mut text = file.text[span.clone()].to_owned();
    for comment in regex!(r"(?m)(^|\s)#.*").find_iter(&file.text[span.clone()]) {
        syntax::blank(&mut text, comment.range(), ' ');
    }
    let mut found = options::entries(file, span.start, &text, "pytest");
    for one in &mut found {
        one.entry.reason =
            comments::reason(file.lines(), one.row(), |row| row >= file.row_at(span.start));
    }
    Ok(found)
}
