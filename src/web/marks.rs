//! Characters that change the direction of text can make one name look like another. Pages show each
//! by its code, as `⟨U+202E⟩`, and a form or filter that sends such a code means the character.

use std::{borrow::Cow, fmt};

use askama::filters::{Escaper, Html};

use crate::model::text::regex;

/// askama.toml has it write every value of a page.
#[derive(Clone, Copy)]
pub struct HtmlWithVisibleMarks;

impl Escaper for HtmlWithVisibleMarks {
    fn write_escaped_str<W: fmt::Write>(&self, page: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(page, &visible(text))
    }
}

fn visible(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    regex!(r"\p{Bidi_Control}").replace_all(text, |mark: &regex::Captures<'_>| {
        let codes = mark[0].chars().map(|mark| format!("⟨U+{:04X}⟩", u32::from(mark)));
        String::from_iter(codes)
    })
}

pub fn restored(text: &str) -> Cow<'_, str> {
    regex!(r"⟨U\+(061C|200[EF]|202[A-E]|206[6-9])⟩").replace_all(
        text,
        |code: &regex::Captures<'_>| {
            String::from_iter(u32::from_str_radix(&code[1], 16).ok().and_then(char::from_u32))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_is_shown_and_comes_back() {
        assert_eq!(visible("test_\u{202e}gnp.é"), "test_⟨U+202E⟩gnp.é");
        let all = String::from_iter('\u{600}'..'\u{2100}');
        assert!(!regex!(r"\p{Bidi_Control}").is_match(&visible(&all)));
        assert_eq!(restored(&visible(&all)), all);
    }
}
