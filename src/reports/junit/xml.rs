//! Attributes and references, read so that a faulty one loses nothing else, and the limit on open tags.

use std::borrow::Cow;

use quick_xml::{
    escape::{resolve_predefined_entity, unescape},
    events::{BytesRef, BytesStart, Event},
};

use crate::{
    recognize::regex,
    reports::{MAX_PIECE_BYTES, ReadError},
};

/// Output that was not escaped leaves some open, but never so many.
const MAX_OPEN_TAGS: usize = 100_000;

/// The parser keeps the name of each tag until that is closed.
#[derive(Default)]
pub struct OpenTags {
    /// For each, the bytes of its own name and of those around it.
    bytes_so_far: Vec<usize>,
}

impl OpenTags {
    pub fn follow(&mut self, event: &Event<'_>) -> Result<(), ReadError> {
        match event {
            Event::Start(tag) => {
                let bytes = self.bytes_so_far.last().unwrap_or(&0) + tag.name().into_inner().len();
                self.bytes_so_far.push(bytes);
                if self.bytes_so_far.len() > MAX_OPEN_TAGS {
                    let problem =
                        format!("it leaves more than the limit of {MAX_OPEN_TAGS} tags open");
                    return Err(ReadError::OverLimit(problem));
                }
                if bytes as u64 > MAX_PIECE_BYTES {
                    return Err(ReadError::piece_too_long("a run of open tags"));
                }
            }
            Event::End(_) => drop(self.bytes_so_far.pop()),
            _ => {}
        }
        Ok(())
    }
}

pub fn for_attributes(tag: &BytesStart<'_>, mut visit: impl FnMut(&str, Cow<'_, str>)) {
    for attribute in tag.attributes().with_checks(false).flatten() {
        let value = unescape(&attribute.value).unwrap_or_else(|_| {
            let reference =
                |parts: &regex::Captures<'_>| resolved(&BytesRef::new(&parts[1])).into_owned();
            regex!(r"&(#?\w+);").replace_all(&attribute.value, reference)
        });
        visit(attribute.key.into_inner(), value);
    }
}

/// Entities that a document defines itself stay as written: expanding them can fill the memory.
pub fn resolved(reference: &BytesRef<'_>) -> Cow<'static, str> {
    match (resolve_predefined_entity(reference), reference.resolve_char_ref()) {
        (Some(text), _) => text.into(),
        (None, Ok(Some(character))) => character.to_string().into(),
        (None, Ok(None)) => format!("&{};", &**reference).into(),
        (None, Err(_)) => "".into(),
    }
}
