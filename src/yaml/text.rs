//! Bytes to text and back, in the encoding that the input had.

use std::borrow::Cow;

use super::error::{Error, Problem};

/// The largest input that is read.
pub const MAX_BYTES: usize = 512 << 20;

#[derive(Clone, Copy, Debug)]
enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// Decoded input. A byte order mark stays in the text, so it comes back out where it was.
#[derive(Debug)]
pub struct Text<'a> {
    content: Cow<'a, str>,
    encoding: Encoding,
}

impl<'a> Text<'a> {
    /// Reads UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(Problem::TooLarge));
        }
        let (encoding, content) = match bytes {
            [0xff, 0xfe, ..] => (Encoding::Utf16Le, utf16(bytes, u16::from_le_bytes)?.into()),
            [0xfe, 0xff, ..] => (Encoding::Utf16Be, utf16(bytes, u16::from_be_bytes)?.into()),
            _ => (Encoding::Utf8, Cow::Borrowed(utf8(bytes)?)),
        };
        match memchr::memchr(0, content.as_bytes()) {
            Some(nul) => Err(not_text(&content[..nul])),
            None => Ok(Self { content, encoding }),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.content
    }

    /// Writes `text` in this input's encoding.
    pub fn encode(&self, text: String) -> Vec<u8> {
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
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
