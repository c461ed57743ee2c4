//! Reads JSON reports as a stream, so that one that is cut off keeps what it holds.

use std::{
    fmt,
    io::{self, BufReader, Read},
    marker::PhantomData,
    ops::Deref,
};

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{MAX_PIECE_BYTES, ReadError};
use crate::model::Took;

/// Text after the object is an error, since damage can close it before its last results.
pub fn read_object<R: Read>(
    input: R,
    visitor: impl Visitor<'static, Value = ()>,
) -> serde_json::Result<()> {
    let mut json = deserializer(input);
    json.deserialize_map(visitor)?;
    json.end()
}

/// A deserializer that also takes the `NaN` and `Infinity` which Python writes, as zeros.
pub fn deserializer<R: Read>(
    input: R,
) -> serde_json::Deserializer<impl serde_json::de::Read<'static>> {
    // serde_json reads byte by byte, which is quick only on a buffer of a known type.
    serde_json::Deserializer::from_reader(BufReader::new(FiniteNumbers {
        input,
        place: Place::Between,
        string_bytes: 0,
    }))
}

struct FiniteNumbers<R> {
    input: R,
    place: Place,
    /// About how long the string is that is being read.
    string_bytes: u64,
}

#[derive(Clone, Copy)]
enum Place {
    Between,
    InString,
    AfterBackslash,
    InConstant,
}

impl<R: Read> Read for FiniteNumbers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.input.read(buffer)?;
        self.string_bytes += length as u64;
        if self.string_bytes > MAX_PIECE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut rest = &mut buffer[..length];
        while !rest.is_empty() {
            // Most bytes change nothing, so the next one that may is searched for.
            let next = match self.place {
                Place::Between => {
                    self.string_bytes = 0;
                    memchr::memchr3(b'"', b'N', b'I', rest)
                }
                Place::InString => memchr::memchr2(b'"', b'\\', rest),
                Place::AfterBackslash | Place::InConstant => Some(0),
            };
            let Some((byte, after)) = next.and_then(|at| rest[at..].split_first_mut()) else {
                break;
            };
            rest = after;
            (self.place, *byte) = match (self.place, *byte) {
                (Place::InString, b'\\') => (Place::AfterBackslash, b'\\'),
                (Place::InString, b'"') => (Place::Between, b'"'),
                (Place::InString | Place::AfterBackslash, other) | (_, other @ b'"') => {
                    (Place::InString, other)
                }
                (Place::InConstant, b'a'..=b'z' | b'N') => (Place::InConstant, b' '),
                (_, b'N' | b'I') => (Place::InConstant, b'0'),
                (_, other) => (Place::Between, other),
            };
        }
        Ok(length)
    }
}

/// A string that may hold the lone surrogates which Python writes for undecodable output.
#[derive(Debug, Default)]
pub struct Text(String);

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bytes;
        impl Visitor<'_> for Bytes {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                Ok(Text(String::from_utf8_lossy(bytes).into_owned()))
            }
        }
        deserializer.deserialize_bytes(Bytes)
    }
}

/// Any value at all, so that a field which is only nice to have never costs a result.
#[derive(Deserialize)]
pub struct Loose(Box<RawValue>);

impl Loose {
    /// A string without its quotes, or else the value as it is written.
    pub fn text(&self) -> &str {
        self.0.get().trim_matches('"')
    }

    pub fn seconds(&self) -> Option<Took> {
        Took::parse(self.text())
    }
}

/// Hands each item of an array to a function as soon as it is read.
pub struct Each<T, F>(F, PhantomData<T>);

pub fn each<T, F: FnMut(T)>(visit: F) -> Each<T, F> {
    Each(visit, PhantomData)
}

impl<'de, T: Deserialize<'de>, F: FnMut(T)> DeserializeSeed<'de> for Each<T, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de, T: Deserialize<'de>, F: FnMut(T)> Visitor<'de> for Each<T, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            (self.0)(item);
        }
        Ok(())
    }
}

/// Whether a document ended early. One that is wrong before its first result is an error.
pub fn was_cut(ending: serde_json::Result<()>, has_results: bool) -> Result<bool, ReadError> {
    match ending {
        Ok(()) => Ok(false),
        Err(error) if error.io_error_kind() == Some(io::ErrorKind::FileTooLarge) => {
            Err(ReadError::piece_too_long("a string"))
        }
        Err(error) if error.is_io() => Err(ReadError::Io(error.into())),
        Err(error) if error.is_eof() || has_results => Ok(true),
        Err(error) => Err(ReadError::Damaged(error.to_string())),
    }
}
