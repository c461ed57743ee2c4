//! Attributes and references, read so that a faulty one loses nothing else.

use std::borrow::Cow;

use quick_xml::{
    escape::{resolve_predefined_entity, unescape},
    events::{BytesRef, BytesStart},
};

use crate::recognize::regex;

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
