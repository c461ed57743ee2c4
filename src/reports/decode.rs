//! Bytes to valid UTF-8. A byte order mark always decides, and a stray byte becomes U+FFFD.

use std::io::{self, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::{
    encoding::{DetectedEncoding, detect_encoding},
    events::Event,
};

const BUFFER_BYTES: usize = 64 * 1024;
/// How much of a file is held in memory and searched for words that show its encoding.
const MAX_SEARCHED_BYTES: usize = 256 << 20;
/// The detector is slow, so it is shown no more of those words than this.
const MAX_SAMPLE_BYTES: usize = 64 * 1024;
/// The detector takes its hint as a top-level domain. With a Western one, a lone `ï` or `£` is
/// read as Windows-1252 and not as a Baltic or Polish letter.
const WESTERN_HINT: &[u8] = b"uk";

/// The text of a file that a person saved, such as a sheet, in whatever encoding their program chose.
pub fn to_utf8(mut input: impl Read) -> io::Result<impl Read> {
    let mut start = Vec::new();
    input.by_ref().take(MAX_SEARCHED_BYTES as u64).read_to_end(&mut start)?;
    let encoding = guess(&start);
    from_encoding(encoding, Cursor::new(start).chain(input))
}

pub fn from_encoding(encoding: &'static Encoding, input: impl Read) -> io::Result<impl Read> {
    DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .build_with_buffer(input, vec![0; BUFFER_BYTES])
}

/// The encoding of a file that a program wrote: UTF-8, unless it is XML that declares another.
/// It is not guessed, since one stray byte in a test's output would rule UTF-8 out.
pub fn declared(start: &[u8]) -> &'static Encoding {
    match detect_encoding(start) {
        Some(DetectedEncoding::Utf16LeLike) => UTF_16LE,
        Some(DetectedEncoding::Utf16BeLike) => UTF_16BE,
        _ => in_xml_declaration(start).unwrap_or(UTF_8),
    }
}

fn in_xml_declaration(start: &[u8]) -> Option<&'static Encoding> {
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_reader(start).read_event() else {
        return None;
    };
    let label = declaration.encoding()?.ok()?;
    // A declaration that can be read as ASCII is not in UTF-16, even if it says so.
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}

fn guess(start: &[u8]) -> &'static Encoding {
    let telling = start.split_inclusive(u8::is_ascii_whitespace).filter(|word| !word.is_ascii());
    let sample: Vec<u8> = telling.flatten().copied().take(MAX_SAMPLE_BYTES).collect();
    // A sample that was cut may end in the middle of a character.
    let is_whole = start.len() < MAX_SEARCHED_BYTES && sample.len() < MAX_SAMPLE_BYTES;
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&sample, is_whole);
    detector.guess(Some(WESTERN_HINT), Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;

    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        io::read_to_string(to_utf8(bytes).unwrap()).unwrap()
    }

    fn as_declared(bytes: &[u8]) -> String {
        io::read_to_string(from_encoding(declared(bytes), bytes).unwrap()).unwrap()
    }

    fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let marked = "\u{feff}<é/>";
        let little = utf_16(marked, u16::to_le_bytes);
        let big = utf_16(marked, u16::to_be_bytes);
        for bytes in ["<é/>".as_bytes(), marked.as_bytes(), b"<\xE9/>", &little, &big] {
            assert_eq!(decoded(bytes), "<é/>");
        }
    }

    #[test]
    fn xml_in_utf_16_needs_no_byte_order_mark() {
        let xml = "<?xml version='1.0' encoding='UTF-16'?><é/>";
        assert_eq!(as_declared(&utf_16(xml, u16::to_le_bytes)), xml);
        assert_eq!(as_declared(&utf_16(xml, u16::to_be_bytes)), xml);
    }

    #[test]
    fn xml_is_read_in_the_encoding_that_it_declares() {
        let xml = "<?xml version='1.0' encoding='ISO-8859-1'?><é/>";
        assert_eq!(as_declared(&WINDOWS_1252.encode(xml).0), xml);
    }

    #[test]
    fn a_declaration_that_the_bytes_disprove_is_passed_over() {
        let says_utf_16 = "<?xml version='1.0' encoding='UTF-16'?><é/>";
        assert_eq!(as_declared(says_utf_16.as_bytes()), says_utf_16);
        let says_latin = "<?xml version='1.0' encoding='ISO-8859-1'?><é/>";
        assert_eq!(as_declared(format!("\u{feff}{says_latin}").as_bytes()), says_latin);
    }

    #[test]
    fn a_stray_byte_in_a_program_s_output_spoils_nothing_around_it() {
        assert_eq!(as_declared(b"\xC3\xA9 \xFF \xE2\x82\xAC"), "é \u{fffd} €");
    }

    #[test]
    fn one_word_is_enough_to_tell_windows_1252_however_late_it_stands() {
        let rows = "test_a,T,test_x,slow\r\n".repeat(10_000);
        let words = "née naïve São Muñoz Søren Müller £5 5€ 20µs 90° don’t “why” 1–2 wait… café";
        for word in words.split(' ') {
            let sheet = format!("{rows}test_a,T,test_y,{word}");
            let text = decoded(&WINDOWS_1252.encode(&sheet).0);
            assert_eq!(text.rsplit(',').next(), Some(word));
        }
    }

    #[test]
    fn a_character_across_two_chunks_stays_whole() {
        for length in [BUFFER_BYTES, MAX_SAMPLE_BYTES] {
            for before in length - 2..length + 4 {
                let text = format!("{}€ end", "x".repeat(before));
                assert_eq!(decoded(text.as_bytes()), text);
            }
        }
    }
}
