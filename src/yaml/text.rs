//! Decodes input bytes as UTF-8 or UTF-16, and encodes the output the same way.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::error::{Error, Problem};

/// The largest input that is read.
pub const MAX_BYTES: usize = 512 << 20;

/// Decoded input, which remembers its encoding.
#[derive(Debug)]
pub struct Text<'a> {
    decoded: Cow<'a, str>,
    encoding: &'static Encoding,
    /// The byte order mark, if the input has one.
    mark: &'a [u8],
    is_malformed: bool,
}

impl<'a> Text<'a> {
    /// Reads UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(Problem::TooLarge));
        }
        let text = Self::lossy(bytes);
        let replaced = text.is_malformed.then(|| text.decoded.find('\u{fffd}'));
        let nul = memchr::memchr(0, text.decoded.as_bytes());
        match nul.into_iter().chain(replaced.flatten()).min() {
            Some(offset) => Err(Error::at(Problem::NotText, &text.decoded, offset)),
            None => Ok(text),
        }
    }

    /// Decodes without failing: invalid bytes become U+FFFD. For searching a file, not for editing.
    pub fn lossy(bytes: &'a [u8]) -> Self {
        let (decoded, encoding, is_malformed) = UTF_8.decode(bytes);
        Self {
            decoded,
            encoding,
            mark: &bytes[..Encoding::for_bom(bytes).map_or(0, |(_, length)| length)],
            is_malformed,
        }
    }

    pub fn as_str(&self) -> &str {
        &self.decoded
    }

    /// Encodes `pieces` in the input's encoding, after the input's byte order mark if it had one.
    pub fn encode<'p>(&self, pieces: impl Iterator<Item = &'p str>) -> Vec<Cow<'p, [u8]>> {
        let encode = |piece: &'p str| match self.encoding {
            it if it == UTF_16LE => piece.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            it if it == UTF_16BE => piece.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => Cow::Borrowed(piece.as_bytes()),
        };
        let mark = Cow::Owned(self.mark.to_vec());
        [mark].into_iter().chain(pieces.map(encode)).collect()
    }
}
