//! Any encoding that test runners write, to valid UTF-8.

use std::io::{self, Cursor, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

const CHUNK_BYTES: u64 = 64 * 1024;

pub fn to_utf8<'a>(mut input: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut start = Vec::new();
    input.by_ref().take(4).read_to_end(&mut start)?;
    let wide = match start.as_slice() {
        [0xFF, 0xFE, ..] | [1..=0xFF, 0, 1..=0xFF, 0] => Some(UTF_16LE),
        [0xFE, 0xFF, ..] | [0, 1..=0xFF, 0, 1..=0xFF] => Some(UTF_16BE),
        _ => None,
    };
    if start.starts_with(b"\xEF\xBB\xBF") {
        start.drain(..3);
    }
    let input = Cursor::new(start).chain(input);
    Ok(match wide {
        Some(_) => {
            Box::new(DecodeReaderBytesBuilder::new().encoding(wide).strip_bom(true).build(input))
        }
        None => Box::new(Repaired { input, ready: Cursor::default(), unfinished: Vec::new() }),
    })
}

/// Passes UTF-8 through and reads every other byte as Latin-1. A declared encoding is not
/// trusted: reports mix the runner's text with whatever the tests printed.
struct Repaired<R> {
    input: R,
    ready: Cursor<Vec<u8>>,
    /// The start of a character that the last chunk ended in.
    unfinished: Vec<u8>,
}

impl<R: Read> Repaired<R> {
    fn refill(&mut self) -> io::Result<()> {
        let mut chunk = std::mem::take(self.ready.get_mut());
        chunk.clear();
        chunk.append(&mut self.unfinished);
        let more =
            self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? as u64 == CHUNK_BYTES;
        if std::str::from_utf8(&chunk).is_err() {
            let mut repaired = Vec::with_capacity(chunk.len());
            let mut parts = chunk.utf8_chunks().peekable();
            while let Some(part) = parts.next() {
                repaired.extend(part.valid().bytes());
                if more && parts.peek().is_none() {
                    self.unfinished = part.invalid().to_vec();
                } else {
                    repaired
                        .extend(WINDOWS_1252.decode_without_bom_handling(part.invalid()).0.bytes());
                }
            }
            chunk = repaired;
        }
        self.ready = Cursor::new(chunk);
        Ok(())
    }
}

impl<R: Read> Read for Repaired<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.refill()?;
        }
        self.ready.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decoded(bytes: &[u8]) -> String {
        io::read_to_string(to_utf8(bytes).unwrap()).unwrap()
    }

    #[test]
    fn every_encoding_gives_the_same_text() {
        let wide: Vec<u8> = "\u{feff}<é/>".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["<é/>".as_bytes(), "\u{feff}<é/>".as_bytes(), b"<\xE9/>", &wide, &wide[2..]]
        {
            assert_eq!(decoded(bytes), "<é/>");
        }
    }

    #[test]
    fn a_character_across_two_chunks_stays_whole() {
        let text = format!("{}€ end", "x".repeat(CHUNK_BYTES as usize - 1));
        assert_eq!(decoded(text.as_bytes()), text);
    }
}
