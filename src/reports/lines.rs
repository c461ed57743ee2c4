//! The lines of a stream of any length, in bounded memory.

use std::io::{BufRead, Read};

use encoding_rs::UTF_8;

use super::{MAX_PIECE_BYTES, ReadError};
use crate::recognize::regex;

/// Lines are taken in blocks, since decoding and searching are much quicker on long texts.
const BLOCK_BYTES: u64 = 64 * 1024;

/// Hands over each line, without its end. A carriage return ends a line too, as in a progress bar.
pub fn for_each_line(
    input: &mut dyn BufRead,
    mut visit: impl FnMut(&str),
) -> Result<(), ReadError> {
    let mut block = Vec::new();
    loop {
        let mut limited = input.take(MAX_PIECE_BYTES + 1 - block.len() as u64);
        limited.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)?;
        limited.read_until(b'\n', &mut block)?;
        let length = match limited.limit() {
            0 => length_of_whole_lines(&block)?,
            _ if block.is_empty() => return Ok(()),
            _ => block.len(),
        };
        let (text, _) = UTF_8.decode_without_bom_handling(&block[..length]);
        regex!(r"\r+\n?").replace_all(&text, "\n").lines().for_each(&mut visit);
        block.drain(..length);
    }
}

/// For a block that reached the limit before it came to a line feed.
fn length_of_whole_lines(block: &[u8]) -> Result<usize, ReadError> {
    let last_end = memchr::memrchr2(b'\n', b'\r', block);
    last_end.map(|at| at + 1).ok_or_else(|| ReadError::piece_too_long("a line"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(text: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for_each_line(&mut text.as_bytes(), |line| lines.push(line.to_owned())).unwrap();
        lines
    }

    #[test]
    fn every_kind_of_line_end_counts_once() {
        assert_eq!(lines_of("a\nb\r\nc\rd\r\r\n\r\ne"), ["a", "b", "c", "d", "", "e"]);
    }

    #[test]
    fn the_end_of_a_block_parts_neither_a_line_nor_its_end() {
        for length in BLOCK_BYTES as usize - 4..BLOCK_BYTES as usize + 1 {
            let first = "x".repeat(length) + "é";
            assert_eq!(lines_of(&format!("{first}\r\nb\r\n")), [first.as_str(), "b"]);
        }
    }

    #[test]
    fn the_limit_is_on_a_line_and_not_on_the_distance_between_line_feeds() {
        let line = "x".repeat(1 << 20) + "\r";
        let mut lengths = Vec::new();
        for_each_line(&mut line.repeat(65).as_bytes(), |line| lengths.push(line.len())).unwrap();
        assert_eq!(lengths, [1 << 20; 65]);
    }
}
