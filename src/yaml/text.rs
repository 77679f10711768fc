//! Bytes to text and back, in the encoding that the input had.

use std::borrow::Cow;

use super::error::{Error, Problem};
use super::rewrite::Rewrite;

/// The largest input that is read.
pub const MAX_BYTES: usize = 512 << 20;

/// Bytes to write one after the other. Most are borrowed from the input.
pub type Output<'a> = Vec<Cow<'a, [u8]>>;

/// Decoded input. A byte order mark stays in the text, so it comes back out where it was.
#[derive(Debug)]
pub enum Text<'a> {
    Utf8(&'a str),
    /// With the function that puts a code unit back in its byte order.
    Utf16(String, fn(u16) -> [u8; 2]),
}

impl<'a> Text<'a> {
    /// Reads UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(Problem::TooLarge));
        }
        let text = match bytes {
            [0xff, 0xfe, ..] => Self::Utf16(utf16(bytes, u16::from_le_bytes)?, u16::to_le_bytes),
            [0xfe, 0xff, ..] => Self::Utf16(utf16(bytes, u16::from_be_bytes)?, u16::to_be_bytes),
            _ => Self::Utf8(utf8(bytes)?),
        };
        match memchr::memchr(0, text.as_str().as_bytes()) {
            Some(nul) => Err(not_text(&text.as_str()[..nul])),
            None => Ok(text),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::Utf8(text) => text,
            Self::Utf16(text, _) => text,
        }
    }

    /// The text with its changes, in the encoding that it had.
    pub fn rewritten(&self, rewrite: &Rewrite) -> Output<'a> {
        match self {
            Self::Utf8(text) => rewrite.weave(text),
            Self::Utf16(text, bytes) => {
                vec![rewrite.apply(text).encode_utf16().flat_map(bytes).collect()]
            }
        }
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    str::from_utf8(bytes)
        .map_err(|error| not_text(&String::from_utf8_lossy(&bytes[..error.valid_up_to()])))
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Error> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| not_text(&text))?);
    }
    if odd_byte.is_empty() {
        Ok(text)
    } else {
        Err(not_text(&text))
    }
}

fn not_text(valid_prefix: &str) -> Error {
    Error::at(Problem::NotText, valid_prefix, valid_prefix.len())
}
